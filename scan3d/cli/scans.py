"""Commands on single faces."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import AllFaces, Inputs, MarkedPoints, Run, with_run
from scan3d.cli.output import Lines, say
from scan3d.core.errors import Scan3dError

app = typer.Typer()
CONTACT_SHEET = "index.html"


@app.command()
@with_run
def process(
    run: Run, inputs: Inputs, out: Annotated[Path, Option(help="The folder for the results.")]
) -> None:
    """Align each scan, and write its mesh, landmarks, maps and pictures."""
    from scan3d.api import outputs
    from scan3d.io.writer import check_results, write_results
    from scan3d.view.contact_sheet import Review, contact_sheet

    settings = run.settings()
    lines = Lines(run.as_json)
    items = run.new_inputs(inputs, lambda path: outputs.is_result(path, out))
    check_results(out, [CONTACT_SHEET])
    outputs.record_settings(out, settings)
    tasks = outputs.plan_folders(items, out.absolute())
    failures = []
    for done, task in zip(run.each(outputs.process_into, tasks, settings=settings), tasks):
        if isinstance(done, dict):
            text = f"{done['quality']['coverage']:.0%} covered, written to {out / task.folder.name}"
            lines.ok(str(task), done, text)
            continue
        failure = done if isinstance(done, Review) else Review(str(task), b"", "", error=str(done))
        outputs.discard_results(task)
        failures.append(failure)
        lines.failed(failure.name, failure.error)
    write_results(out, {CONTACT_SHEET: contact_sheet([*failures, *outputs.reviews_in(out)])})
    say(f"contact sheet: {out / CONTACT_SHEET}")
    lines.finish()


@app.command()
@with_run
def landmarks(
    run: Run,
    inputs: Inputs,
    all_faces: AllFaces = False,
    points: MarkedPoints = None,
    landmarker: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Place its points on photos: from `scan3d train --landmarker`."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            help="Also write them to a .csv or .tps file, or one input's to a .pp, .json, .fcsv, "
            ".ljson or .lm3 file."
        ),
    ] = None,
) -> None:
    """Place named landmarks, on the input's own axes and units."""
    from scan3d.api import jobs, photo_tools
    from scan3d.api.registration import marked_points
    from scan3d.io.landmark_sets import check_set_file, landmark_set_bytes
    from scan3d.io.landmarks import write_landmarks
    from scan3d.io.writer import check_replaceable, write_files

    if landmarker and (points or run.landmarks):
        raise Scan3dError("--landmarker places its own points; leave out --points and --landmarks")
    arguments = {"settings": run.settings(), "every": all_faces}
    job = partial(jobs.landmarks, marked=marked_points(points))
    if landmarker:
        photo_tools.load_landmarker(landmarker)  # refuses a bad file at once
        job = partial(photo_tools.placed_fields, path=landmarker.absolute())
    items = run.inputs(inputs)
    lines = Lines(run.as_json)
    is_set = out is not None and (len(items) > 1 or out.suffix.lower() == ".tps")
    if out:
        (check_set_file if is_set else check_replaceable)(out)
    specimens = []
    for item, found in run.successes(job, items, lines, **arguments):
        largest = jobs.specimen(item, found[0])
        specimens.append(largest)
        if out and not is_set:
            write_landmarks(out, found[0]["landmarks"], estimated=largest.estimated, scan=item.path)
        text = " | ".join(map(_landmarks_text, found))
        if not found[0]["unit_guessed"]:  # a guessed one is added to every kind of line
            text += f" ({found[0]['unit']})"
        lines.ok(item.written, found[0] | ({"faces": found} if all_faces else {}), text)
    if out and is_set and specimens:
        write_files({out: landmark_set_bytes(out, specimens)})
    lines.finish()


@app.command()
@with_run
def measure(
    run: Run,
    inputs: Inputs,
    out: Annotated[Path | None, Option(help="Also write one CSV of all the scans.")] = None,
) -> None:
    """Measure distances, angles and asymmetry, in mm and degrees."""
    from scan3d.api import jobs
    from scan3d.io.tables import write_table
    from scan3d.io.writer import check_replaceable

    settings = run.settings()
    items = run.inputs(inputs)
    lines = Lines(run.as_json)
    if out:
        check_replaceable(out)
    names: list[str] = []
    rows = []
    for item, found in run.successes(jobs.measured, items, lines, settings=settings):
        values = found["measurements"]
        estimated = found["estimated"]
        texts = [_marked(f"{name} {value}", name in estimated) for name, value in values.items()]
        lines.ok(item.written, found, ", ".join(texts))
        names = [*values]
        cells = ["" if name in estimated else value for name, value in values.items()]
        guessed_unit = found["unit"] if found["unit_guessed"] else ""
        rows.append([item.written, item.subject or "", *cells, "; ".join(estimated), guessed_unit])
    if out:
        write_table(out, ["path", "subject", *names, "left out as estimated", "guessed unit"], rows)
    lines.finish()


@app.command()
@with_run
def expression(
    run: Run,
    inputs: Inputs,
    examples: Annotated[
        Path | None,
        Option(help="Classify photos by fuzzy LBP, trained on this manifest's condition column."),
    ] = None,
) -> None:
    """Describe the shape that each face is pulled into."""
    from scan3d.api import jobs
    from scan3d.api.modelling import ExpressionClassifier
    from scan3d.io.inputs import list_inputs

    settings = run.settings()
    items = run.inputs(inputs)
    lines = Lines(run.as_json)
    if examples:
        known = list_inputs(examples)
        classifier = ExpressionClassifier(known, [item.condition for item in known], settings)
        for item, faces in run.successes(jobs.faces, items, lines, settings=settings):
            with lines.guarding(item.written):
                label = classifier.classify(faces[0])
                lines.ok(
                    item.written, {"expression": label} | jobs.reading(faces[0].aligned), label
                )
    else:
        for item, found in run.successes(jobs.expression, items, lines, settings=settings):
            text = "{shape} ({expression}, strength {strength})".format(**found)
            lines.ok(item.written, found, text)
    lines.finish()


@app.command()
@with_run
def view(
    run: Run,
    source: Annotated[str, Argument(metavar="INPUT")],
    layer: Annotated[
        list[str] | None,
        Option(help="landmarks, stripes, curvature, filled or texture; repeat it for more panes."),
    ] = None,
    against: Annotated[
        str | None, Option(metavar="INPUT", help="Show the differences from this scan.")
    ] = None,
    raw: Annotated[
        bool, Option("--raw", help="Show the scan as it is, without looking for a face.")
    ] = False,
    out: Annotated[
        Path | None, Option(help="Write an .html page or a .png in place of opening a window.")
    ] = None,
) -> None:
    """Turn a scan about in 3D. Needs the `view` extra."""
    from scan3d.api.processing import faces_of
    from scan3d.api.sources import as_surface
    from scan3d.core.errors import require
    from scan3d.io.writer import check_replaceable
    from scan3d.view import live

    require("pyvista", "view")
    settings = run.settings()
    sources = [item.read() for item in run.inputs([source, against] if against else [source])]
    if out:
        check_replaceable(out)
    # A reconstruction is no scan, so there is no face to find in it.
    is_a_guess = not getattr(sources[0], "metric", True)
    if raw or (is_a_guess and not layer and not against):
        plotter = live.scan_plotter(as_surface(sources[0]))
    else:
        faces = [faces_of(loaded, settings)[0] for loaded in sources]
        for face in faces:
            if face.unit_guessed:
                say(f"{face.name}: unit guessed: {face.unit}")
            for note in face.notes:
                say(f"{face.name}: {note}")
        layers = layer or (live.DIFFERENCE_LAYERS if against else live.USUAL_LAYERS)
        plotter = live.face_plotter(faces[0], layers, faces[-1] if against else None)
    if out:
        live.save(plotter, out)
    else:
        live.open_window(plotter)


def _landmarks_text(found: dict[str, Any]) -> str:
    texts = []
    for name, point in found["landmarks"].items():
        place = " ".join(f"{x:.5g}" for x in point)
        texts.append(_marked(f"{name} {place}", name in found["estimated"]))
    return ", ".join(texts)


def _marked(text: str, is_estimated: bool) -> str:
    return f"{text} (estimated)" if is_estimated else text
