"""Measure how strangers score by each method, on simulated scans and photos alone.

    python training/calibrate.py

Writes the stripes' covariances, then calibration.json.
"""

import json
from dataclasses import replace
from functools import cache

import numpy as np

from scan3d.api.sources import align
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.core.settings import Settings
from scan3d.methods.base import Faces, Tools
from scan3d.methods.stripes import GRAPH
from scan3d.methods.table import (
    LEARNERS,
    PHOTO_METHODS,
    PICTURE_METHODS,
    SURFACE_METHODS,
    pairing,
    raw_scores,
)
from scan3d.model.head import DATA
from scan3d.simulation.photos import simulate_photo
from scan3d.simulation.scans import simulate
from scan3d.simulation.sets import sitting_for

FIRST_PERSON = 4_000_000  # clear of the people in tests and sample scans
TOOLS = Tools(Settings())
STRIPE_PEOPLE, STRIPE_AXES = 260, 110
STRIPE_FLOOR = 0.3  # of each index's variance; real faces vary in ways that made-up ones do not
ENROLLED, STRANGERS = 60, 100
CONDITIONS = ("neutral", "expression", "turned", "profile", "occluded", "consumer")
TAIL = 0.995, 2.576  # a quantile, and the standard deviations that it lies at


def captured(person: int, condition: str, day: int) -> AlignedFace:
    sitting = sitting_for(condition, np.random.default_rng([person, day]))
    if condition == "photo":
        return align(simulate_photo(FIRST_PERSON + person, sitting, seed=day).photo, TOOLS)[0]
    return replace(
        align(simulate(FIRST_PERSON + person, sitting, seed=day).scan, TOOLS)[0], surface=None
    )


def graphs(person: int) -> list[Array]:
    return [
        GRAPH.of(captured(person, condition, day), TOOLS)
        for day, condition in enumerate(("neutral", "expression", "expression", "stranger"))
    ]


def write_stripes() -> None:
    table = np.array(
        [g for g in run_batch(graphs, range(STRIPE_PEOPLE)) if not isinstance(g, Scan3dError)]
    )
    within = np.nan_to_num(table[:, 1:] - table[:, :1]).reshape(-1, table.shape[2])
    between = np.nan_to_num(table[:, 0] - np.nanmean(table[:, 0], 0)) * np.sqrt(2)
    floor = STRIPE_FLOOR * within.var(0) + 1e-6

    def factors(rows: Array) -> Array:
        _, sizes, axes = np.linalg.svd(rows / np.sqrt(floor * len(rows)), full_matrices=False)
        return ((axes * sizes[:, None])[:STRIPE_AXES] * np.sqrt(floor)).astype(np.float16)

    np.savez_compressed(
        DATA / "stripes.npz", within=factors(within), between=factors(between), floor=floor
    )


@cache
def gallery(condition: str) -> Faces:
    return Faces(
        TOOLS, [captured(1000 + i, condition, 0) for i in range(ENROLLED)], [""] * ENROLLED
    )


def stranger_scores(number: int) -> dict[str, Array]:
    scan, photo = (
        captured(2000 + number, CONDITIONS[number % len(CONDITIONS)], 0),
        captured(2000 + number, "photo", 0),
    )
    classic = [method for method in PICTURE_METHODS if method not in LEARNERS]
    by_photo = [method for method in PHOTO_METHODS if method != "embedding"]
    trials = [(method, scan, "neutral") for method in ("shape", *SURFACE_METHODS, *classic)]
    trials += [(method, photo, "neutral") for method in (*by_photo, *classic)]
    trials += [(method, photo, "photo") for method in ("appearance", *classic)] + [
        ("appearance", scan, "photo")
    ]
    return {
        pairing(method, probe.metric, known != "photo"): raw_scores(method, probe, gallery(known))
        for method, probe, known in trials
    }


def write_calibration() -> None:
    rows = [
        row
        for row in run_batch(stranger_scores, range(STRANGERS))
        if not isinstance(row, Scan3dError)
    ]
    calibration = {}
    for key in sorted(rows[0]):
        # Only the upper tail ever meets a threshold, so that is what the spread is taken from.
        middle, high = np.nanquantile([row[key] for row in rows], (0.5, TAIL[0]))
        calibration[key] = [round(middle, 4), round((high - middle) / TAIL[1], 4)]
    lines = ",\n".join(
        f" {json.dumps(key)}: {json.dumps(pair)}" for key, pair in calibration.items()
    )
    (DATA / "calibration.json").write_text(f"{{\n{lines}\n}}\n")


if __name__ == "__main__":
    write_stripes()
    write_calibration()
