"""Error rates from the scores of labelled probes. A refused probe counts as a miss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array

CONFIDENCE = 1.96  # standard errors for 95%
LEAST_FALSE_ACCEPTS = 3  # expected above a threshold; fewer scores cannot place it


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
        """A tie counts against the probe."""
        if self.genuine == -np.inf:
            return np.inf
        return 1 + int((self.impostors >= self.genuine).sum())


@dataclass(frozen=True)
class Rate:
    hits: int
    count: int

    @classmethod
    def of(cls, outcomes: Sequence[bool] | Array) -> "Rate":
        return cls(int(np.sum(outcomes)), len(outcomes))

    @property
    def value(self) -> float:
        return self.hits / self.count if self.count else np.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%: (hits + z²/2 ± z √(hits (1 - rate) + z²/4)) / (count + z²)."""
        if not self.count:
            return np.nan, np.nan
        z_squared = CONFIDENCE**2
        centre = self.hits + z_squared / 2
        half = CONFIDENCE * np.sqrt(self.hits * (1 - self.value) + z_squared / 4)
        total = self.count + z_squared
        return max((centre - half) / total, 0.0), min((centre + half) / total, 1.0)


def rates(trials: Sequence[Trial]) -> dict[str, Rate]:
    """A rate that the trials are too few to give has a count of 0."""
    mated = [trial for trial in trials if trial.enrolled]
    strangers = [trial for trial in trials if not trial.enrolled]
    genuine, impostors = scores_of(trials)
    return {
        "rank-1": Rate.of([trial.rank == 1 for trial in mated]),
        "verified at 1%": _verified(genuine, impostors, far=0.01),
        "verified at 0.1%": _verified(genuine, impostors, far=0.001),
        "equal error": _equal_error(trials, len(mated)),
        "right name": Rate.of([trial.decision == trial.subject for trial in mated]),
        "wrong name": Rate.of([trial.decision not in (None, trial.subject) for trial in mated]),
        "strangers named": Rate.of([trial.decision is not None for trial in strangers]),
        "refused": Rate.of([bool(trial.error) for trial in trials]),
    }


def scores_of(trials: Sequence[Trial]) -> tuple[Array, Array]:
    """Genuine and impostor scores, each in rising order."""
    genuine = [trial.genuine for trial in trials if trial.enrolled]
    impostors = np.concatenate([trial.impostors for trial in trials])
    return np.sort(genuine), np.sort(impostors)


def error_curve(trials: Sequence[Trial]) -> tuple[Array, Array]:
    """False accepts and false rejects, at each threshold that changes the second."""
    genuine, impostors = scores_of(trials)
    if not len(genuine) or not len(impostors):
        return np.empty(0), np.empty(0)
    thresholds = np.sort(np.r_[impostors[0], genuine[np.isfinite(genuine)], np.inf])
    false_accepts = 1 - np.searchsorted(impostors, thresholds) / len(impostors)
    false_rejects = np.searchsorted(genuine, thresholds) / len(genuine)
    return false_accepts, false_rejects


def cumulative_match(trials: Sequence[Trial], ranks: int) -> Array:
    """The share of enrolled probes found within each rank from 1 to `ranks`."""
    found = np.array([trial.rank for trial in trials if trial.enrolled])
    if not len(found):
        return np.empty(0)
    return (found <= np.arange(1, ranks + 1)[:, None]).mean(1)


def _verified(genuine: Array, impostors: Array, far: float) -> Rate:
    if len(impostors) * far < LEAST_FALSE_ACCEPTS:
        return Rate(0, 0)
    return Rate.of(genuine > np.quantile(impostors, 1 - far, method="higher"))


def _equal_error(trials: Sequence[Trial], mated: int) -> Rate:
    false_accepts, false_rejects = error_curve(trials)
    if not len(false_rejects):
        return Rate(0, 0)
    rate = np.maximum(false_accepts, false_rejects).min()
    return Rate(round(rate * mated), mated)
