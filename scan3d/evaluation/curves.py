"""The points of a method's figures, over all of the probes."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.results import Results
from scan3d.evaluation.verification import Comparisons, Curve, supported_curve

RANKS = 20
BINS = 50
STRAYS = 0.001  # the share of the scores at either end that may share the outermost bin


class Histogram(NamedTuple):
    edges: Array  # (bins + 1,)
    genuine: Array  # (bins,) counts
    impostors: Array


class Curves(NamedTuple):
    cmc: Array  # the share of mated probes found within each rank from 1
    roc: Curve  # FMR and FNMR
    open_set: Curve  # FPIR and FNIR
    histogram: Histogram
    genuine: int  # scores


def curves_of(results: Results) -> Curves:
    pairs = Comparisons(results, np.ones(len(results.scores), bool))
    return Curves(
        cmc=_cumulative_match(results),
        roc=supported_curve(pairs.genuine, pairs.impostors),
        open_set=_open_set(results),
        histogram=_histogram(pairs.genuine, pairs.impostors),
        genuine=len(pairs.genuine),
    )


def _cumulative_match(results: Results) -> Array:
    found = results.searches.rank[results.protocol.has_mate]
    last = min(RANKS, results.searches.people.max()) if len(found) else 0
    return np.array([np.mean(found <= rank) for rank in range(1, last + 1)])


def _open_set(results: Results) -> Curve:
    """FNIR is at rank 1. With no strangers, each probe without its own person stands for one."""
    searches = results.searches
    mated = results.protocol.has_mate
    searched = np.isfinite(searches.rival)
    strangers = searched & ~mated if (searched & ~mated).any() else searched
    firsts = np.where(searches.rank == 1, searches.genuine, -np.inf)
    return supported_curve(np.sort(firsts[mated]), np.sort(searches.rival[strangers]))


def _histogram(genuine: Array, impostors: Array) -> Histogram:
    """From scores in rising order."""
    ends = [0.0][: not len(genuine) + len(impostors)]
    for scores in filter(len, (genuine, impostors)):
        strays = int(STRAYS * len(scores))
        ends += [scores[strays], scores[-1 - strays]]
    edges = np.linspace(min(ends), max(ends), BINS + 1)
    below = [np.searchsorted(scores, edges[1:-1]) for scores in (genuine, impostors)]
    return Histogram(
        edges,
        np.diff(below[0], prepend=0, append=len(genuine)),
        np.diff(below[1], prepend=0, append=len(impostors)),
    )
