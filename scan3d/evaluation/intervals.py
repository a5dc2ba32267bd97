"""Rates with 95% intervals that allow for people: one person's probes succeed and fail together.

People are resampled, by a random weight each (Rubin's Bayesian bootstrap). The variance that this
gives a rate says how many independent trials its own are worth, and the interval is Wilson's for
so many, with Student's t for the few people (after Korn and Graubard 1998).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from scan3d.core.arrays import Array

RESAMPLES = 500
CONFIDENCE = 0.95
# A few errors cannot show how they cluster. Until more do, one person's trials are taken to
# correlate this much, which counts for as much as so many errors.
USUAL_CORRELATION = 0.1
PRIOR_ERRORS = 0.5


@dataclass(frozen=True)
class Rate:
    value: float = np.nan
    count: int = 0  # of trials; 0 if they are too few to give the rate
    interval: tuple[float, float] = (np.nan, np.nan)

    @classmethod
    def resampled(cls, value: float, resamples: Array, trials: Array) -> "Rate":
        """From its value under each of `people_weights`, and each person's trials (people,)."""
        count = int(trials.sum())
        people = np.count_nonzero(trials)
        if people < 2:
            return cls(value, count, (0.0, 1.0))
        variance = resamples.var() * (people + 1) / (people - 1)
        binomial = value * (1 - value) / count
        seen = variance / binomial if binomial else 1.0
        usual = 1 + USUAL_CORRELATION * (trials @ trials / count - 1)
        errors = count * min(value, 1 - value)
        design_effect = (errors * seen + PRIOR_ERRORS * usual) / (errors + PRIOR_ERRORS)
        reach = stdtrit(people - 1, (1 + CONFIDENCE) / 2)
        return cls(value, count, wilson(value, count / design_effect, reach))

    @classmethod
    def of(cls, outcomes: Array, people: Array) -> "Rate":
        """The share of trials (n,) that are true. `people` (n,) numbers each one's person."""
        if not len(outcomes):
            return cls()
        people = np.unique(people, return_inverse=True)[1]
        trials = np.bincount(people)
        weights = people_weights(len(trials))
        resamples = weights @ np.bincount(people, outcomes) / (weights @ trials)
        return cls.resampled(float(outcomes.mean()), resamples, trials)


@lru_cache(maxsize=4)
def people_weights(people: int) -> Array:
    """A weight for each person in each resample (resamples, people). They are seeded."""
    return np.random.default_rng(0).exponential(size=(RESAMPLES, people))


def wilson(rate: float, trials: float, z: float) -> tuple[float, float]:
    """(hits + z²/2 ± z √(hits (1 - rate) + z²/4)) / (trials + z²)"""
    hits = rate * trials
    centre = hits + z**2 / 2
    half = z * np.sqrt(hits * (1 - rate) + z**2 / 4)
    low, high = np.array([centre - half, centre + half]) / (trials + z**2)
    return float(np.clip(low, 0, rate)), float(np.clip(high, rate, 1))
