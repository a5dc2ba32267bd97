"""Labelled sets of made-up people, of any size."""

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
from scan3d.simulation.scans import Sitting, simulate

CONDITIONS = (
    "neutral",
    "expression",
    "turned",
    "profile",
    "occluded",
    "consumer",
    "stranger",
    "photo",
)
STRANGERS = 500_000  # the number of the first person who is never enrolled


@dataclass(frozen=True)
class Shot:
    """One file of a simulated set."""

    path: str
    person: int
    condition: str
    seed: int
    sitting: Sitting

    def __str__(self) -> str:
        return self.path


def plan_set(
    people: int, probes: int, conditions: list[str], seed: int, suffix: str, choices: dict[str, Any]
) -> list[Shot]:
    """A neutral scan of each person, and `probes` a condition, as far as `choices` allow."""
    if unknown := set(conditions) - set(CONDITIONS):
        raise Scan3dError(
            f"unknown condition {unknown.pop()!r}: use any of {', '.join(CONDITIONS)}"
        )
    first, sensor = (
        seed * 10 * STRANGERS,
        {k: v for k, v in choices.items() if k in ("sensor", "noise")},
    )
    rng = np.random.default_rng([4, seed])
    plan = [
        Shot(
            f"enrol/s{i:04}{suffix}",
            first + i,
            "enrol",
            0,
            replace(sitting_for("neutral", rng), **sensor),
        )
        for i in range(people)
    ]
    for condition in conditions:
        number = CONDITIONS.index(condition)
        for i in range(probes):
            person = first + (STRANGERS + i if condition == "stranger" else (number + i) % people)
            sitting = replace(
                sitting_for(condition, np.random.default_rng([5, seed, number, i])), **choices
            )
            path = f"{condition}/{i:04}{'.jpg' if condition == 'photo' else suffix}"
            plan.append(Shot(path, person, condition, 1 + number + len(CONDITIONS) * i, sitting))
    return plan


def sitting_for(condition: str, rng: np.random.Generator) -> Sitting:
    yaws = {
        "turned": (25, 50),
        "profile": (65, 90),
        "consumer": (0, 25),
        "stranger": (0, 25),
        "photo": (0, 35),
    }
    strengths = {
        "neutral": (0, 0.1),
        "profile": (0, 0.1),
        "expression": (0.6, 1),
        "photo": (0, 0.3),
    }
    return Sitting(
        yaw=rng.uniform(*yaws.get(condition, (0, 10))) * rng.choice([-1, 1]),
        pitch=rng.normal(0, 12 if condition == "turned" else 5),
        roll=rng.normal(0, 4),
        expression=str(rng.choice([*EXPRESSIONS][1:])),
        strength=rng.uniform(*strengths.get(condition, (0, 0.4))),
        occluder=str(rng.choice([*OCCLUDERS])) if condition == "occluded" else None,
        sensor="consumer" if condition == "consumer" else "laser",
    )


def write_shot(shot: Shot, folder: Path, *, colour: bool) -> dict[str, Any]:
    """Make one file, and give its true landmarks."""
    if shot.condition == "photo":
        taken = simulate_photo(shot.person, shot.sitting, seed=shot.seed)
        write_picture(folder / shot.path, taken.photo.pixels)
        return taken.landmarks
    truth = simulate(shot.person, shot.sitting, seed=shot.seed)
    write(folder / shot.path, truth.scan if colour else replace(truth.scan, colours=None))
    return truth.landmarks


def write_manifests(folder: Path, plan: list[Shot], landmarks: list[dict[str, Any]]) -> None:
    rows = [(c.path, f"s{c.person % (10 * STRANGERS):04}", c.condition) for c in plan]
    write_table(
        folder / "gallery.csv", ("path", "subject"), (row[:2] for row in rows if row[2] == "enrol")
    )
    write_table(
        folder / "probes.csv",
        ("path", "subject", "condition"),
        (row for row in rows if row[2] != "enrol"),
    )
    marks = (
        (c.path, name, *[*point.round(2), ""][:3])
        for c, own in zip(plan, landmarks)
        for name, point in own.items()
    )
    write_table(folder / "landmarks.csv", ("path", "name", "x", "y", "z"), marks)
