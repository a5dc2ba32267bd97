"""Commands on single faces."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import AllFaces, Inputs, Run, check_not_an_input, with_run
from scan3d.cli.output import Lines, say
from scan3d.core.errors import Scan3dError

app = typer.Typer()


@app.command()
@with_run
def process(
    run: Run, inputs: Inputs, out: Annotated[Path, Option(help="The folder for the results.")]
) -> None:
    """Align each scan, and write its mesh, landmarks, maps and pictures."""
    from scan3d.api import outputs
    from scan3d.io.files import writing
    from scan3d.view.contact_sheet import Review, write_contact_sheet

    settings, lines, reviews = run.settings(), Lines(run.as_json), []
    items = [
        i for i in run.inputs(inputs) if i.written in inputs or not outputs.is_result(i.path, out)
    ]
    with writing(out / "settings.toml") as path:
        path.write_text(settings.to_toml(), encoding="utf-8")
    tasks = outputs.plan_folders(items, out.absolute())
    for done, task in zip(run.each(outputs.process_into, tasks, settings=settings), tasks):
        if isinstance(done, Scan3dError):  # its worker died
            done = Review(str(task), b"", "", error=str(done)), {}
        review, result = done
        reviews.append(review)
        if review.quality is None:
            lines.failed(review.name, review.error)
        else:
            text = (
                f"{review.quality.coverage:.0%} covered, read in {result['unit']}, "
                f"written to {out / review.folder}"
            )
            lines.ok(review.name, result, text, review.notes)
    write_contact_sheet(out / "index.html", reviews)
    say(f"contact sheet: {out / 'index.html'}")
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

    settings, items, lines = run.settings(), run.inputs(inputs), Lines(run.as_json)
    if out:
        check_not_an_input(out, items)
        if len(items) > 1:
            raise Scan3dError(
                "--out takes one input's landmarks; use --json or process for several"
            )
    for item, faces in run.successes(jobs.faces, items, lines, settings=settings, every=all_faces):
        found = [jobs.described(face) for face in faces]
        if out:
            write_landmarks(out, faces[0].landmarks, estimated=faces[0].estimated)
        text = " | ".join(
            ", ".join(_landmark(name, own) for name in own["landmarks"]) + f" ({own['unit']})"
            for own in found
        )
        lines.ok(
            item.written, found[0] | ({"faces": found} if all_faces else {}), text, faces[0].notes
        )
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

    settings, items, lines, rows = run.settings(), run.inputs(inputs), Lines(run.as_json), []
    if out:
        check_not_an_input(out, items)
        if any(Path(name).resolve() == out.resolve() for name in inputs):
            raise Scan3dError(
                f"{out}: it is the manifest, and would be overwritten; choose another name"
            )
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
            ]
        )
    if out:
        write_table(out, ["path", "subject", *names, "left out as estimated"], rows)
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

    settings, items, lines = run.settings(), run.inputs(inputs), Lines(run.as_json)
    if examples:
        known = run.inputs([examples])
        classifier = ExpressionClassifier(known, [item.condition for item in known], settings)
        for item, faces in run.successes(jobs.faces, items, lines, settings=settings):
            with lines.guarding(item.written):
                label = classifier.classify(faces[0])
                lines.ok(item.written, {"expression": label}, label)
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
    from scan3d.api.sources import align
    from scan3d.api.stages import as_surface
    from scan3d.core.errors import require
    from scan3d.methods.base import Tools
    from scan3d.view import live

    require("pyvista", "view")
    tools, items = Tools(run.settings()), run.inputs([source, against] if against else [source])
    if raw:
        plotter = live.scan_plotter(as_surface(items[0]))
    else:
        layers = layer or (["landmarks", "difference"] if against else [*live.LAYERS[:4]])
        plotter = live.face_plotter(
            align(items[0], tools)[0],
            tools,
            layers,
            align(items[-1], tools)[0] if against else None,
        )
    if out:
        check_not_an_input(out, items)
        live.save(plotter, out)
    else:
        live.open_window(plotter)


def _landmark(name: str, found: dict[str, Any]) -> str:
    place = " ".join(f"{x:.5g}" for x in found["landmarks"][name])
    return f"{name} {place}" + " (estimated)" * (name in found["estimated"])
