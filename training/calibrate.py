"""Measure how strangers score by each matcher, on simulated scans and photos alone.

    python training/calibrate.py

Writes the stripes' covariances, then calibration.json.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np

import scan3d
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.matchers.protocol import pairing
from scan3d.matchers.references import FaceList
from scan3d.matchers.registry import SINGLE
from scan3d.matchers.running import raw_scores
from scan3d.matchers.shape import Shape
from scan3d.matchers.stripes import StripeGraphs
from scan3d.model.head import DATA
from scan3d.scoring.calibration import BY_COHORT, TABLE, Strangers
from scan3d.simulation.sets import sitting_for

# The numbers of made-up people, clear of each other and of those in tests and sample scans.
FIRST_PERSON = 4_000_000
FIRST_ENROLLED = 1000
FIRST_STRANGER = 2000

STRIPE_PEOPLE = 260
STRIPE_AXES = 110  # of each covariance; so many people can show no more
STRIPE_FLOOR = 0.3  # of each index's variance; real faces vary in ways that made-up ones do not
STRIPE_SITTINGS = ("neutral", "expression", "expression", "stranger")
ENROLLED = 60
STRANGERS = 100
CONDITIONS = ("neutral", "expression", "turned", "profile", "occluded", "consumer")

MATCHERS = [Shape(), *(matcher for matchers in SINGLE.values() for matcher in matchers)]
# Two scans in colour differ by their sensors' light, which the simulator leaves out.
LEFT_UNCALIBRATED = "appearance/scan-scan"


def made_up(person: int, condition: str, day: int) -> scan3d.Face:
    sitting = sitting_for(condition, np.random.default_rng([person, day]))
    if condition == "photo":
        return scan3d.process(scan3d.simulate_photo(FIRST_PERSON + person, sitting, seed=day).photo)
    return scan3d.process(scan3d.simulate(FIRST_PERSON + person, sitting, seed=day).scan)


def graphs_of(person: int) -> list[Array]:
    faces = [made_up(person, condition, day) for day, condition in enumerate(STRIPE_SITTINGS)]
    return [StripeGraphs().template(face) for face in faces]


def write_stripes() -> None:
    graphs = np.array(succeeded(run_batch(graphs_of, range(STRIPE_PEOPLE))))
    neutral = graphs[:, 0]
    within = np.nan_to_num(graphs[:, 1:] - neutral[:, None]).reshape(-1, graphs.shape[2])
    # The difference of two people varies twice as much as one does about the mean.
    between = np.nan_to_num(neutral - np.nanmean(neutral, 0)) * np.sqrt(2)
    floor = STRIPE_FLOOR * within.var(0) + 1e-6

    def factors(rows: Array) -> Array:
        _, sizes, axes = np.linalg.svd(rows / np.sqrt(floor * len(rows)), full_matrices=False)
        leading = (axes * sizes[:, None])[:STRIPE_AXES]
        return (leading * np.sqrt(floor)).astype(np.float16)

    arrays = {"within": factors(within), "between": factors(between), "floor": floor}
    np.savez_compressed(DATA / "stripes.npz", **arrays)


@cache
def gallery(condition: str) -> FaceList:
    return FaceList([made_up(FIRST_ENROLLED + i, condition, 0) for i in range(ENROLLED)])


def stranger_scores(number: int) -> dict[str, Array]:
    """By "matcher/pairing"."""
    scan = made_up(FIRST_STRANGER + number, CONDITIONS[number % len(CONDITIONS)], 0)
    photo = made_up(FIRST_STRANGER + number, "photo", 0)
    found = {}
    for matcher in MATCHERS:
        for probe in scan, photo:
            for references in gallery("neutral"), gallery("photo"):
                key = f"{matcher.name}/{pairing(probe.metric, references.metric[0])}"
                if matcher.name in BY_COHORT or key == LEFT_UNCALIBRATED:
                    continue
                scores = raw_scores(matcher, probe, references)
                if np.isfinite(scores).any():
                    found[key] = scores
    return found


def write_calibration() -> None:
    scores = defaultdict(list)
    for found in succeeded(run_batch(stranger_scores, range(STRANGERS))):
        for key, row in found.items():
            scores[key].append(row)
    scores["shading/scan-photo"] = scores["shading/photo-scan"]  # the same fit, either way round
    lines = []
    for key in sorted(scores):
        strangers = np.round(Strangers.measured(np.array(scores[key])), 4).tolist()
        lines.append(f" {json.dumps(key)}: {json.dumps(strangers)}")
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def succeeded(results: Iterable) -> list:
    return [result for result in results if not isinstance(result, scan3d.Scan3dError)]


if __name__ == "__main__":
    write_stripes()
    write_calibration()
