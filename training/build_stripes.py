"""Write stripes.npz: how 3DWW graphs vary within and between simulated people.

python training/build_stripes.py
"""

from collections.abc import Iterable

import numpy as np

import scan3d
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.matchers.stripes import StripeGraphs
from scan3d.model.head import DATA
from scan3d.simulation.sets import sitting_for

# The numbers of made-up people, clear of each other and of those in tests and sample scans.
FIRST_PERSON = 4_000_000

STRIPE_PEOPLE = 260
STRIPE_AXES = 110  # of each covariance; so many people can show no more
STRIPE_FLOOR = 0.3  # of each index's variance; real faces vary in ways that made-up ones do not
STRIPE_SITTINGS = ("neutral", "expression", "expression", "stranger")


def made_up(person: int, condition: str, day: int) -> scan3d.Face:
    sitting = sitting_for(condition, np.random.default_rng([person, day]))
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


def succeeded(results: Iterable) -> list:
    return [result for result in results if not isinstance(result, scan3d.Scan3dError)]


if __name__ == "__main__":
    write_stripes()
