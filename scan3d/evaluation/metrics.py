"""Error rates from the scores of labelled probes. A refused probe counts as a miss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array

CONFIDENCE = 1.96  # standard errors for 95%


@dataclass(frozen=True, eq=False)
class Trial:
    """One probe against a gallery, by one method."""

    path: str
    subject: str
    condition: str
    enrolled: bool  # whether the subject is in the gallery
    genuine: float  # the subject's own score; -inf if there is none
    impostors: Array  # everyone else's, best first
    rival: str = ""  # the best of those
    decision: str | None = None
    error: str = ""

    @property
    def rank(self) -> float:
        return 1 + int((self.impostors >= self.genuine).sum()) if self.genuine > -np.inf else np.inf


@dataclass(frozen=True)
class Rate:
    hits: int
    count: int

    @property
    def value(self) -> float:
        return self.hits / self.count if self.count else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        if not self.count:
            return np.nan, np.nan
        square = CONFIDENCE**2
        half = CONFIDENCE * np.sqrt(self.hits * (1 - self.value) + square / 4)
        low, high = (
            (self.hits + square / 2 + side * half) / (self.count + square) for side in (-1, 1)
        )
        return max(low, 0.0), min(high, 1.0)


def rates(trials: Sequence[Trial]) -> dict[str, Rate]:
    """A rate that the trials are too few to give has a count of 0."""
    known, strangers = ([t for t in trials if t.enrolled == wanted] for wanted in (True, False))
    genuine, impostors = scores_of(trials)

    def share(hits: Sequence[bool] | Array) -> Rate:
        return Rate(int(np.sum(hits)), len(hits))

    def verified(far: float) -> Rate:
        enough = len(impostors) * far >= 3
        return share(genuine > np.quantile(impostors, 1 - far, method="higher") if enough else [])

    false_accepts, misses = error_curve(trials)
    equal = np.maximum(false_accepts, misses).min() if len(misses) else None
    return {
        "rank-1": share([t.rank == 1 for t in known]),
        "verified at 1%": verified(0.01),
        "verified at 0.1%": verified(0.001),
        "equal error": Rate(0, 0) if equal is None else Rate(round(equal * len(known)), len(known)),
        "right name": share([t.decision == t.subject for t in known]),
        "wrong name": share([t.decision not in (None, t.subject) for t in known]),
        "strangers named": share([t.decision is not None for t in strangers]),
        "refused": share([bool(t.error) for t in trials]),
    }


def scores_of(trials: Sequence[Trial]) -> tuple[Array, Array]:
    """Genuine and impostor scores, each in rising order."""
    return np.sort([t.genuine for t in trials if t.enrolled]), np.sort(
        np.concatenate([t.impostors for t in trials])
    )


def error_curve(trials: Sequence[Trial]) -> tuple[Array, Array]:
    """False accepts and false rejects, at each threshold that changes the second."""
    genuine, impostors = scores_of(trials)
    if not len(genuine) or not len(impostors):
        return np.empty(0), np.empty(0)
    thresholds = np.r_[impostors[0], genuine[np.isfinite(genuine)], np.inf]
    thresholds.sort()
    turned_away, rejected = (
        np.array(np.searchsorted(scores, thresholds)) / len(scores)
        for scores in (impostors, genuine)
    )
    return 1 - turned_away, rejected


def cumulative_match(trials: Sequence[Trial], ranks: int) -> Array:
    """The share of enrolled probes found within each rank from 1 to `ranks`."""
    found = np.array([t.rank for t in trials if t.enrolled])
    return (found <= np.arange(1, ranks + 1)[:, None]).mean(1) if len(found) else np.empty(0)
