"""Commands on single faces."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import AllFaces, Inputs, Run, with_run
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
    items = [
        i for i in run.inputs(inputs) if i.written in inputs or not outputs.is_result(i.path, out)
    ]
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
    out: Annotated[
        Path | None,
        Option(help="Also write one input's to a .csv, .pp, .json, .fcsv, .ljson or .lm3 file."),
    ] = None,
) -> None:
    """Place named landmarks, on the input's own axes and units."""
    from scan3d.api import jobs
    from scan3d.io.landmarks import write_landmarks
    from scan3d.io.writer import check_replaceable

    settings, items, lines = run.settings(), run.inputs(inputs), Lines(run.as_json)
    if out:
        check_replaceable(out)
        if len(items) > 1:
            raise Scan3dError(
                "--out takes one input's landmarks; use --json or process for several"
            )
    for item, faces in run.successes(jobs.faces, items, lines, settings=settings, every=all_faces):
        found = [jobs.described(face) for face in faces]
        if out:
            write_landmarks(out, faces[0].landmarks, estimated=faces[0].estimated, scan=item.path)
        text = " | ".join(
            ", ".join(_landmark(name, own) for name in own["landmarks"]) for own in found
        )
        text += "" if faces[0].unit_guessed else f" ({faces[0].unit})"
        lines.ok(item.written, found[0] | ({"faces": found} if all_faces else {}), text)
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

    settings, items, lines, rows = run.settings(), run.inputs(inputs), Lines(run.as_json), []
    if out:
        check_replaceable(out)
    names: list[str] = []
    for item, found in run.successes(jobs.measured, items, lines, settings=settings):
        values, estimated = found["measurements"], found["estimated"]
        lines.ok(
            item.written,
            found,
            ", ".join(f"{k} {v}{' (estimated)' * (k in estimated)}" for k, v in values.items()),
        )
        names = [*values]
        rows.append(
            [
                item.written,
                item.subject or "",
                *("" if k in estimated else v for k, v in values.items()),
                "; ".join(estimated),
                found["unit"] if found["unit_guessed"] else "",
            ]
        )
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

    settings, items, lines = run.settings(), run.inputs(inputs), Lines(run.as_json)
    if examples:
        known = list_inputs(examples)
        classifier = ExpressionClassifier(known, [item.condition for item in known], settings)
        for item, faces in run.successes(jobs.faces, items, lines, settings=settings):
            with lines.guarding(item.written):
                label = classifier.classify(faces[0])
                lines.ok(item.written, {"expression": label} | jobs.reading(faces[0]), label)
    else:
        for item, found in run.successes(jobs.expression, items, lines, settings=settings):
            lines.ok(
                item.written, found, "{shape} ({expression}, strength {strength})".format(**found)
            )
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
    from scan3d.api.sources import align, load
    from scan3d.api.stages import as_surface
    from scan3d.core.errors import require
    from scan3d.io.writer import check_replaceable
    from scan3d.methods.base import Tools
    from scan3d.view import live

    require("pyvista", "view")
    tools, items = Tools(run.settings()), run.inputs([source, against] if against else [source])
    sources = [load(item) for item in items]
    if out:
        check_replaceable(out)
    # A reconstruction is no scan, so there is no face to find in it.
    if raw or not (getattr(sources[0], "metric", True) or layer or against):
        plotter = live.scan_plotter(as_surface(sources[0]))
    else:
        faces = [align(loaded, tools)[0] for loaded in sources]
        for face in faces:
            for note in [f"unit guessed: {face.unit}"] * face.unit_guessed + [*face.notes]:
                say(f"{face.name}: {note}")
        layers = layer or (["landmarks", "difference"] if against else [*live.LAYERS[:4]])
        plotter = live.face_plotter(faces[0], tools, layers, faces[-1] if against else None)
    if out:
        live.save(plotter, out)
    else:
        live.open_window(plotter)


def _landmark(name: str, found: dict[str, Any]) -> str:
    place = " ".join(f"{x:.5g}" for x in found["landmarks"][name])
    return f"{name} {place}" + " (estimated)" * (name in found["estimated"])
