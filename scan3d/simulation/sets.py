"""Labelled sets of made-up people, of any size."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.errors import Scan3dError
from scan3d.io.formats import write
from scan3d.io.images import write_picture
from scan3d.io.tables import write_table
from scan3d.model.expressions import EXPRESSIONS
from scan3d.simulation.occluders import OCCLUDERS
from scan3d.simulation.photos import simulate_photo
from scan3d.simulation.randomness import Stream, generator
from scan3d.simulation.scans import Sitting, simulate


@dataclass(frozen=True)
class Condition:
    """How the sittings of one kind of probe vary. Angles are in degrees."""

    yaw: tuple[float, float] = (0, 10)  # its range, to either side
    pitch: float = 5  # a standard deviation
    roll: float = 4  # a standard deviation
    strength: tuple[float, float] = (0, 0.4)  # its range, for an expression chosen at random
    occluded: bool = False
    sensor: str = "laser"


# The order and the length of this table seed the probes.
CONDITIONS = {
    "neutral": Condition(strength=(0, 0.1)),
    "expression": Condition(strength=(0.6, 1)),
    "turned": Condition(yaw=(25, 50), pitch=12),
    "profile": Condition(yaw=(65, 90), strength=(0, 0.1)),
    "occluded": Condition(occluded=True),
    "consumer": Condition(yaw=(0, 25), sensor="consumer"),
    "stranger": Condition(yaw=(0, 25)),
    "photo": Condition(yaw=(0, 35), strength=(0, 0.3)),
}
PEOPLE_A_SEED = 5_000_000  # each seed numbers its people in a block of its own
FIRST_STRANGER = 500_000  # within that block, the first person who is never enrolled


@dataclass(frozen=True)
class Shot:
    """One file of a simulated set."""

    path: str
    person: int
    condition: str
    seed: int
    sitting: Sitting

    @property
    def subject(self) -> str:
        return f"s{self.person % PEOPLE_A_SEED:04}"

    def __str__(self) -> str:
        return self.path


def plan_set(
    people: int, probes: int, conditions: list[str], seed: int, suffix: str, choices: dict[str, Any]
) -> list[Shot]:
    """A neutral scan of each person, and `probes` shots in each condition.

    `choices` are fields of `Sitting` that are fixed for every probe. Only those that describe the
    sensor hold for the neutral scans too.
    """
    unknown = set(conditions) - set(CONDITIONS)
    if unknown:
        raise Scan3dError(
            f"unknown condition {unknown.pop()!r}: use any of {', '.join(CONDITIONS)}"
        )
    plan = list(_enrolment_shots(people, seed, suffix, choices))
    for condition in conditions:
        plan.extend(_probe_shots(condition, people, probes, seed, suffix, choices))
    return plan


def _enrolment_shots(
    people: int, seed: int, suffix: str, choices: dict[str, Any]
) -> Iterator[Shot]:
    of_sensor = {field: choices[field] for field in ("sensor", "noise") if field in choices}
    rng = generator(Stream.ENROLMENT, seed)
    for i in range(people):
        person = seed * PEOPLE_A_SEED + i
        sitting = replace(sitting_for("neutral", rng), **of_sensor)
        yield Shot(f"enrol/s{i:04}{suffix}", person, "enrol", 0, sitting)


def _probe_shots(
    condition: str, people: int, probes: int, seed: int, suffix: str, choices: dict[str, Any]
) -> Iterator[Shot]:
    place = list(CONDITIONS).index(condition)
    if condition == "photo":
        suffix = ".jpg"
    for i in range(probes):
        number = FIRST_STRANGER + i if condition == "stranger" else (place + i) % people
        person = seed * PEOPLE_A_SEED + number
        day = 1 + place + len(CONDITIONS) * i  # another for every probe; 0 is the enrolment's
        rng = generator(Stream.PROBE, seed, place, i)
        sitting = replace(sitting_for(condition, rng), **choices)
        yield Shot(f"{condition}/{i:04}{suffix}", person, condition, day, sitting)


def sitting_for(condition: str, rng: np.random.Generator) -> Sitting:
    """A random sitting in one of CONDITIONS. Any other name gives an ordinary one."""
    varies = CONDITIONS.get(condition, Condition())
    expressions = [name for name in EXPRESSIONS if name != "neutral"]
    return Sitting(
        yaw=rng.uniform(*varies.yaw) * rng.choice([-1, 1]),
        pitch=rng.normal(0, varies.pitch),
        roll=rng.normal(0, varies.roll),
        expression=str(rng.choice(expressions)),
        strength=rng.uniform(*varies.strength),
        occluder=str(rng.choice(list(OCCLUDERS))) if varies.occluded else None,
        sensor=varies.sensor,
    )


def write_shot(shot: Shot, folder: Path, *, colour: bool) -> dict[str, Any]:
    """Make one file, and give its true landmarks."""
    if shot.condition == "photo":
        taken = simulate_photo(shot.person, shot.sitting, seed=shot.seed)
        write_picture(folder / shot.path, taken.photo.pixels)
        return taken.landmarks
    truth = simulate(shot.person, shot.sitting, seed=shot.seed)
    scan = truth.scan if colour else replace(truth.scan, colours=None)
    write(folder / shot.path, scan)
    return truth.landmarks


def write_manifests(folder: Path, plan: list[Shot], landmarks: list[dict[str, Any]]) -> None:
    """List the enrolment scans, the probes, and the true `landmarks` of each shot."""
    gallery = []
    probes = []
    for shot in plan:
        if shot.condition == "enrol":
            gallery.append((shot.path, shot.subject))
        else:
            probes.append((shot.path, shot.subject, shot.condition))
    write_table(folder / "gallery.csv", ("path", "subject"), gallery)
    write_table(folder / "probes.csv", ("path", "subject", "condition"), probes)
    rows = _landmark_rows(plan, landmarks)
    write_table(folder / "landmarks.csv", ("path", "name", "x", "y", "z"), rows)


def _landmark_rows(plan: list[Shot], landmarks: list[dict[str, Any]]) -> Iterator[tuple[Any, ...]]:
    for shot, points in zip(plan, landmarks):
        for name, point in points.items():
            rounded = point.round(2)
            z = rounded[2] if len(rounded) == 3 else ""  # a photo's are pixels
            yield shot.path, name, rounded[0], rounded[1], z
