"""Do two methods differ? A paired permutation test, in which each person's results may swap."""

from itertools import product
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.results import Results
from scan3d.evaluation.verification import Comparisons

EXACT_UP_TO = 13  # people who differ; all their swaps are tried
SWAPS = 9999
BATCHES = 20
TIES = 1e-9


class Difference(NamedTuple):
    value: float  # the second method's rate less the first's
    p: float  # two-sided


def shares_by_person(results: Results) -> dict[str, Array]:
    """Each person's part (people,) of the rates that can be tested."""
    protocol = results.protocol
    mated = protocol.has_mate
    shares = {}
    if mated.any():
        firsts = np.bincount(protocol.probe_people, results.searches.rank == 1, protocol.people)
        shares["rank-1"] = firsts / mated.sum()
    pairs = Comparisons(results, np.ones(len(mated), bool))
    if len(pairs.genuine) and len(pairs.impostors):
        shares["equal error"] = pairs.error_shares()
    return shares


def paired_test(first: dict[str, Array], second: dict[str, Array]) -> dict[str, Difference]:
    """From each method's `shares_by_person`."""
    differences = {name: second[name] - first[name] for name in first if name in second}
    return {
        name: Difference(float(each.sum()), swapping_p(each)) for name, each in differences.items()
    }


def swapping_p(differences: Array) -> float:
    """How often their sum lies as far from 0 when each takes a random sign."""
    differences = differences[np.abs(differences) > TIES]
    observed = abs(differences.sum()) - TIES
    if len(differences) <= EXACT_UP_TO:
        signs = np.array([*product((-1, 1), repeat=len(differences))])
        return float(np.mean(np.abs(signs @ differences) >= observed))
    rng = np.random.default_rng(0)
    as_far = 0
    for batch in np.array_split(range(SWAPS), BATCHES):
        signs = rng.choice((-1.0, 1.0), (len(batch), len(differences)))
        as_far += int(np.sum(np.abs(signs @ differences) >= observed))
    return (1 + as_far) / (1 + SWAPS)
