"""Commands that train on a labelled set, and that simulate one."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

import typer
from typer import Option

from scan3d.cli.options import Inputs, Method, Run, Workers, with_run
from scan3d.cli.output import announce_compiling, finish_study, say, show, watched
from scan3d.core.errors import Scan3dError
from scan3d.io.reads import note_reads

app = typer.Typer()


@app.command()
@with_run
def train(
    run: Run,
    inputs: Inputs,
    out: Annotated[Path, Option(help="The file, for --model or for --landmarker.")],
    method: Method = None,
    landmarker: Annotated[
        Literal["borman", "aam", "ebgm"] | None,
        Option(help="Learn your own points on photos, from one table with path, name, x and y."),
    ] = None,
) -> None:
    """Adapt the model and a calibration to a lab's own faces, or learn its own landmarks."""
    from scan3d.api import studies

    if landmarker:
        if method or len(inputs) > 1:
            raise Scan3dError("--landmarker takes one table of points, and no --method")
        _train_landmarker(run, inputs[0], landmarker, out)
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
    finish_study(refused, f"model: {out}{advice}")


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


def _train_landmarker(run: Run, table: str, landmarker: str, out: Path) -> NoReturn:
    from scan3d.api.photo_tools import train_landmarker
    from scan3d.io.writer import check_replaceable

    note_reads([Path(table)])
    check_replaceable(out)
    batch: dict[str, Any] = {"workers": run.workers, "scheduler": run.scheduler}
    trained = train_landmarker(Path(table), landmarker, run.settings(), watch=watched, **batch)
    trained.save(out)
    fields = {"landmarker": landmarker, "points": trained.names, "error": trained.error}
    text = (
        f"{landmarker}, {len(trained.names)} points: on a fifth of the photos, left out, the "
        f"median error was {trained.error:.1%} of the face's height"
    )
    show(fields, text, as_json=run.as_json)
    finish_study(trained.refused, f"landmarker: {out}")
