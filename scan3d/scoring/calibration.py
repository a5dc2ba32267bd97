"""What strangers' raw scores are expected to be, from the matcher and the quality of the pair.

Every number that says so is here, or in the table beside this file, which training/calibrate.py
fits. `cohort.py` then corrects the expectation by the gallery's own people.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.protocol import PAIRINGS, Matcher, is_shipped
from scan3d.model.embedders import fisher
from scan3d.model.models import Adjustment
from scan3d.scoring.conditions import Basis, Conditions

TABLE = Path(__file__).with_name("calibration.json")
CONSTANT = "constant"
LEAST_SEPARATION = 0.3  # so that every matcher keeps some weight
HIGH_SCORE = 3.0  # above it, one person's scores vary by a factor and not by an amount

# For a matcher of which only strangers' mean and spread are known.
ASSUMED_OFFSET = 0.7
ASSUMED_TAIL = 1.15  # most matchers' strangers reach further than a normal distribution does
ASSUMED_SEPARATION = 5.0
ARCFACE_COSINE = 0.1  # of two strangers, in networks of that family
ARCFACE_SPREAD = 0.11  # after Fisher's transform

TAIL = 0.995  # only the upper tail ever meets a threshold, so a spread is measured out there

Line = Mapping[str, float]  # a constant, and a factor for each of some conditions


class Standardised(NamedTuple):
    """For each reference; NaN where there is no score.

    The unit is the spread of one probe's scores over many strangers, and 0 is their expected mean.
    """

    scores: Array
    offset: Array  # the standard deviation of that mean itself, from probe to probe
    tail: Array  # how much further strangers reach than a normal distribution would
    separation: Array  # the score that is expected if the two are one person

    @classmethod
    def unknown(cls, count: int) -> "Standardised":
        return cls(*np.full((len(cls._fields), count), np.nan))

    def only(self, wanted: Array) -> "Standardised":
        """With NaN for the other references."""
        return Standardised(*np.where(wanted, self, np.nan))

    @property
    def shortfalls(self) -> Array:
        """How far below one person's expected score each is; for high scores, as a log ratio."""
        return np.arcsinh(self.separation / HIGH_SCORE) - np.arcsinh(self.scores / HIGH_SCORE)


@dataclass(frozen=True)
class Curve:
    """One matcher's calibration, on one basis."""

    mean: Line
    log_spread: Line
    separation: Line
    offset: float
    tail: Line

    @classmethod
    def flat(cls, mean: float, spread: float) -> "Curve":
        """From the mean and the spread of all strangers' scores, whatever the probe."""
        log_spread = float(np.log(spread / np.hypot(1, ASSUMED_OFFSET)))
        return cls(
            mean={CONSTANT: mean},
            log_spread={CONSTANT: log_spread},
            separation={CONSTANT: ASSUMED_SEPARATION},
            offset=ASSUMED_OFFSET,
            tail={CONSTANT: ASSUMED_TAIL},
        )

    def standardised(self, raw: Array, conditions: Conditions) -> Standardised:
        scores = (raw - _along(self.mean, conditions)) / np.exp(_along(self.log_spread, conditions))
        ones = np.where(np.isnan(raw), np.nan, 1)
        separation = np.maximum(_along(self.separation, conditions), LEAST_SEPARATION)
        others = self.offset, _along(self.tail, conditions), separation
        return Standardised(scores, *(values * ones for values in others))


class Strangers(NamedTuple):
    """How strangers' raw scores lie."""

    mean: float
    spread: float

    @classmethod
    def measured(cls, scores: Array) -> "Strangers":
        median, tail = np.nanquantile(scores, (0.5, TAIL))
        return cls(float(median), float(tail - median) / NormalDist().inv_cdf(TAIL))


def curve_key(matcher: Matcher, basis: Basis, *, first_pass: bool = False) -> str:
    name = matcher.name
    if isinstance(matcher, Embedding):
        name += f" {matcher.embedder.family}"
    return f"{name}/{basis}" + ("/first pass" if first_pass else "")


def standardised(
    matcher: Matcher,
    curve: Curve | None,
    raw: Array,
    conditions: Conditions,
    adjustment: Adjustment | None = None,
) -> Standardised:
    """By the curve, if there is one, and then as a lab's own people were seen to score."""
    curve = curve or replace(Curve.flat(0, 1), log_spread={})
    scores = curve.standardised(on_own_scale(matcher, raw), conditions)
    if adjustment is None:
        return scores
    return Standardised(
        scores=(scores.scores - adjustment.shift) / adjustment.scale,
        offset=np.where(np.isnan(raw), np.nan, adjustment.offset),
        tail=scores.tail,
        separation=adjustment.separation * scores.separation,
    )


def on_own_scale(matcher: Matcher, raw: Array) -> Array:
    """A shipped matcher that learns takes its scale from the gallery, so that is taken out."""
    if not (is_shipped(matcher) and hasattr(matcher, "fit")):
        return raw
    return (raw - np.nanmedian(raw)) / max(np.nanstd(raw), 1e-9)


def own_calibration(matcher: Matcher) -> dict[str, Strangers]:
    """What a user's matcher says of itself, checked."""
    given = getattr(matcher, "calibration", None) or {}
    problem = MatcherError(
        f"{matcher.name}: its calibration must map any of {', '.join(PAIRINGS)} to strangers' "
        f"mean and their spread above 0, and is {given!r:.80}"
    )
    if not isinstance(given, Mapping) or not given.keys() <= {*PAIRINGS}:
        raise problem
    try:
        table = {kinds: Strangers(*map(float, pair)) for kinds, pair in given.items()}
    except (TypeError, ValueError) as error:
        raise problem from error
    if not all(np.isfinite(pair).all() and pair.spread > 0 for pair in table.values()):
        raise problem
    return table


def curve_of(matcher: Matcher, key: str, kinds: str) -> Curve | None:
    if not is_shipped(matcher):
        strangers = own_calibration(matcher).get(kinds)
        return strangers and Curve.flat(*strangers)
    if isinstance(matcher, Embedding) and matcher.embedder.family == "arcface":
        # Each such network is another. A trial on drawn faces can only make it more cautious.
        usual = Strangers(float(fisher(ARCFACE_COSINE)), ARCFACE_SPREAD)
        return Curve.flat(*np.maximum(usual, matcher.embedder.tried_strangers or usual))
    return _shipped().get(key)


def _along(line: Line, conditions: Conditions) -> Array:
    terms = (factor * conditions[name] for name, factor in line.items() if name != CONSTANT)
    return np.asarray(line.get(CONSTANT, 0.0) + sum(terms))


@cache
def _shipped() -> dict[str, Curve]:
    return {key: Curve(**fields) for key, fields in json.loads(TABLE.read_bytes()).items()}
