"""Another program's scores, as the results of a method."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.protocol import Protocol
from scan3d.evaluation.results import Results


def completed(protocol: Protocol, scores: Array) -> Array:
    """All against all, a symmetric matcher may give each pair in one order only."""
    if not protocol.is_all_against_all:
        return scores
    given = ~np.isnan(scores)
    is_half = not np.triu(given & given.T, 1).any()
    return np.fmax(scores, scores.T) if is_half else scores


def imported_results(protocol: Protocol, scores: Array) -> Results:
    """A file with no score at all has failed. `scores` (probes, references) are used up."""
    given = ~np.isnan(scores)
    # A file that was in no pair that counts was never tried.
    acquired = np.any(given, axis=1) | ~np.any(protocol.counted, axis=1)
    enrolled = np.any(given, axis=0) | ~np.any(protocol.counted, axis=0)
    scores[~protocol.counted] = np.nan
    return Results(protocol, scores, acquired, enrolled)


def seems_a_distance(results: Results) -> bool:
    """Whether genuine pairs score lower than impostors do."""
    scored = ~np.isnan(results.scores)
    genuine = results.scores[scored & results.protocol.mated]
    impostors = results.scores[scored & ~results.protocol.mated]
    return bool(len(genuine) and len(impostors) and np.median(genuine) < np.median(impostors))
