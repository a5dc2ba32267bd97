"""Commands on whole labelled sets."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import Inputs, Json, Method, Run, Workers, with_run
from scan3d.cli.output import SOME_REFUSED, announce_compiling, say, show, watched
from scan3d.core.errors import Scan3dError

app = typer.Typer()


@app.command()
def demo(
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("scan3d-demo"),
    as_json: Json = False,
) -> None:
    """Enrol the simulated sample scans, identify the sample probes, and write a report."""
    announce_compiling()
    from scan3d.api import samples, studies

    folder = samples.sample_scans()
    found = studies.evaluate(
        folder / "gallery.csv",
        folder / "probes.csv",
        out,
        methods=["auto"],
        title="scan3d on simulated sample scans",
        watch=watched,
        examples=3,
    )
    for trial in found.trials["auto"]:
        truth = trial.subject if trial.enrolled else "a stranger"
        fields = {
            "path": trial.path,
            "status": "ok",
            "subject": trial.subject,
            "decision": trial.decision,
        }
        show(fields, f"{trial.path}: {trial.decision or 'nobody'} (truly {truth})", as_json=as_json)
    say(f"report: {found.report}")


@app.command()
@with_run
def evaluate(
    run: Run,
    gallery: Annotated[Path, Argument(metavar="GALLERY_CSV")],
    probes: Annotated[Path, Argument(metavar="PROBES_CSV")],
    out: Annotated[Path, Option(help="The folder for report.html and report.csv.")],
    method: Annotated[
        list[str] | None, Option(help="Repeat it, or use commas, for several.")
    ] = None,
    far: Annotated[float | None, Option(help="The chance that a stranger gets any name.")] = None,
) -> None:
    """Report CMC, ROC, DET and open-set rates, by method and condition."""
    from scan3d.api import studies

    known, asked = run.input_groups([gallery], [probes])
    found = studies.evaluate(
        known,
        asked,
        out,
        run.settings(identify_far=far),
        methods=[name for names in method or () for name in names.split(",")],
        workers=run.workers,
        scheduler=run.scheduler,
        watch=watched,
    )
    for name, trials in found.trials.items():
        for condition in dict.fromkeys(trial.condition for trial in trials):
            rates = found.rates(name, condition)
            values = {figure: round(rate.value, 5) for figure, rate in rates.items() if rate.count}
            text = ", ".join(f"{figure} {value:.1%}" for figure, value in values.items())
            fields = {"method": name, "condition": condition, **values}
            show(fields, f"{name}, {condition or 'all'}: {text}", as_json=run.as_json)
    for name, why in found.notes.items():
        say(f"{name}: {why}")
    for name, why in found.skipped.items():
        say(f"{name} was left out: {why}")
    _finish(found.refused, f"report: {found.report}")


@app.command()
@with_run
def train(
    run: Run,
    inputs: Inputs,
    out: Annotated[Path, Option(help="The model's file, for --model.")],
    method: Method = None,
) -> None:
    """Adapt the model and a method's calibration to a lab's own faces, listed by subject."""
    from scan3d.api import studies

    items = run.inputs(inputs)
    found, refused = studies.train(
        items,
        out,
        run.settings(method=method),
        workers=run.workers,
        scheduler=run.scheduler,
        watch=watched,
    )
    for name, judged in ("before", found.before), ("after", found.after):
        text = (
            f"{name}, on {judged.probes} scans of people left out: rank-1 {judged.rank_1:.1%}, "
            f"verified at 1% {judged.verified:.1%}, d' {judged.separation:.2f}"
        )
        show(
            {"model": name, **asdict(judged), "more_people": found.more_people},
            text,
            as_json=run.as_json,
        )
    if found.more_people:
        say(
            f"with {found.people} people, strangers' spread is overstated by {found.margin:.0%} to "
            f"be safe; {found.more_people} more would bring that down to 10%"
        )
    helped = (
        found.after.rank_1 > found.before.rank_1
        or found.after.separation >= found.before.separation
    )
    advice = "" if helped else "; it did not help, so keep to the one before"
    _finish(refused, f"model: {out}{advice}")


@app.command()
def simulate(
    out: Annotated[Path, Option(help="A new folder.")] = Path("simulated"),
    people: Annotated[int, Option(min=1, max=500_000, help="How many are enrolled.")] = 10,
    probes: Annotated[int, Option(min=0, help="For each condition.")] = 5,
    conditions: Annotated[
        str | None,
        Option(help="Any of neutral,expression,turned,profile,occluded,consumer,stranger,photo."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Each gives other people.")] = 0,
    yaw: Annotated[float | None, Option(help="Degrees, for every probe.")] = None,
    pitch: float | None = None,
    roll: float | None = None,
    expression: Annotated[
        str | None, Option(help="For every probe, such as happiness or open-mouth.")
    ] = None,
    occluder: Annotated[str | None, Option(help="For every probe, such as hand.")] = None,
    sensor: Annotated[
        str | None,
        Option(help="laser, phone, consumer, time-of-flight, structured-light or stereo."),
    ] = None,
    noise: Annotated[
        float | None, Option(min=0, help="In mm, in place of the sensor's own.")
    ] = None,
    file_format: Annotated[
        str, Option("--format", help="png (depth), ply, obj, stl, glb or xyz.")
    ] = "png",
    colour: Annotated[bool, Option(help="Give the scans colours.")] = True,
    workers: Workers = None,
) -> None:
    """Write a labelled set of scans and photos of made-up people."""
    from scan3d.simulation import sets

    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise Scan3dError(f"{out}: it is not an empty folder; choose a new one")
    choices: dict[str, Any] = {
        "yaw": yaw,
        "pitch": pitch,
        "roll": roll,
        "occluder": occluder,
        "sensor": sensor,
        "noise": noise,
    }
    if expression:
        choices |= {"expression": expression, "strength": 1.0}
    given = {name: value for name, value in choices.items() if value is not None}
    wanted = conditions.split(",") if conditions else [*sets.CONDITIONS]
    plan = sets.plan_set(people, probes, wanted, seed, f".{file_format}", given)
    announce_compiling()
    landmarks = []
    for made in Run(workers=workers).each(sets.write_shot, plan, folder=out, colour=colour):
        if isinstance(made, Scan3dError):
            raise made
        landmarks.append(made)
    sets.write_manifests(out, plan, landmarks)
    say(f"{len(plan)} simulated files, listed in {out / 'gallery.csv'} and {out / 'probes.csv'}")


def _finish(refused: list[Scan3dError], last_word: str) -> None:
    for error in refused:
        say(f"refused: {error}")
    say(last_word)
    raise typer.Exit(SOME_REFUSED if refused else 0)
