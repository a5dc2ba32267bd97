"""Commands that evaluate methods on a labelled set."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scan3d.cli.options import Json, Run, with_run
from scan3d.cli.output import announce_compiling, finish_study, say, show, watched

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("scan3d-demo"),
    as_json: Json = False,
) -> None:
    """Enrol the simulated sample scans, identify the sample probes, and write a report."""
    announce_compiling()
    from scan3d.api import evaluation, samples

    folder = samples.sample_scans()
    found = evaluation.evaluate(
        folder / "gallery.csv",
        folder / "probes.csv",
        out,
        methods=["auto"],
        title="scan3d on simulated sample scans",
        watch=watched,
        examples=3,
    )
    results = found.results["auto"]
    for row, (item, has_mate) in enumerate(zip(found.probes, results.protocol.has_mate)):
        name = results.name_given(row)
        fields = {"path": item.written, "status": "ok", "subject": item.subject, "decision": name}
        truth = item.subject if has_mate else "a stranger"
        show(fields, f"{item.written}: {name or 'nobody'} (truly {truth})", as_json=as_json)
    say(f"report: {found.report}")


@app.command()
@with_run
def evaluate(
    run: Run,
    gallery: Annotated[
        Path, Argument(metavar="MANIFEST", help="The references, with their subjects.")
    ],
    out: Annotated[Path, Option(help="The folder for the report, its figures and the scores.")],
    probes: Annotated[
        Path | None,
        Argument(metavar="[PROBES]", help="Their manifest. With none, it is all against all."),
    ] = None,
    method: Annotated[
        list[str] | None,
        Option(
            help="A method's name, or a scores.csv from another program. Repeat it, or use commas, "
            "for several."
        ),
    ] = None,
    mask: Annotated[
        Path | None,
        Option(help="The pairs that count: a CSV with probe and reference, or a .npy array."),
    ] = None,
    folds: Annotated[
        int | None,
        Option(help="Matchers learn only from other folds' people; 4 for all against all."),
    ] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Also give rates by this column.")
    ] = None,
    far: Annotated[float | None, Option(help="The chance that a stranger gets any name.")] = None,
) -> None:
    """Compare methods under one protocol: rates with intervals, curves, tests and every score."""
    from scan3d.api import evaluation
    from scan3d.view.report import percent

    known, asked = run.input_groups([gallery], [probes] if probes else [])
    found = evaluation.evaluate(
        known,
        asked if probes else None,
        out,
        run.settings(identify_far=far),
        methods=_split(method),
        mask=mask,
        folds=folds,
        by=_split(by),
        workers=run.workers,
        scheduler=run.scheduler,
        watch=watched,
    )
    for name in found.results:
        for condition, methods in found.by_condition.items():
            rates = {figure: rate for figure, rate in methods[name].items() if rate.count}
            values = {figure: _rounded(rate.value) for figure, rate in rates.items()}
            intervals = {figure: [*map(_rounded, rate.interval)] for figure, rate in rates.items()}
            fields = {"method": name, "condition": condition, **values, "intervals": intervals}
            text = ", ".join(f"{figure} {percent(value)}%" for figure, value in values.items())
            show(fields, f"{name}, {condition}: {text}", as_json=run.as_json)
    for name, why in found.notes.items():
        say(f"{name}: {why}")
    for name, why in found.skipped.items():
        say(f"{name} was left out: {why}")
    finish_study(found.refused, f"report: {found.report}")


def _split(given: list[str] | None) -> list[str]:
    """Commas part names, unless they are in a file's."""
    parts = [[text] if Path(text).is_file() else text.split(",") for text in given or ()]
    return [name.strip() for names in parts for name in names]


def _rounded(rate: float) -> float:
    return float(f"{rate:.6g}")
