"""From raw scores to one scale: standard deviations above a stranger's score.

Every number that says how strangers score is here, or in the table beside this file, which
training/calibrate.py measures on simulated faces.
"""

import json
from collections.abc import Mapping
from enum import IntEnum
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.protocol import PAIRINGS, Matcher, pairing
from scan3d.model.embedders import Embedder, fisher
from scan3d.model.models import Models

TABLE = Path(__file__).with_name("calibration.json")


class Basis(IntEnum):
    """What a comparison rests on."""

    SHAPES = 0
    PHOTO_AND_SHAPE = 1
    COLOURS = 2


# Real strangers look more alike than simulated ones, so each threshold is raised by this much. It
# is the one thing that was set on the test sets: see docs/decisions.md.
MARGINS = {Basis.SHAPES: 3.37, Basis.PHOTO_AND_SHAPE: 2.46, Basis.COLOURS: 0.0}

FUSION_WEIGHTS = {"shading": 0.35, "appearance": 1.0, "embedding": 1.2}  # by how much each can tell
FUSION_CORRELATION = 0.3  # between two matchers' scores for strangers

# Strangers' usual cosine in each family of face networks, and its spread after Fisher's transform.
EMBEDDER_STRANGERS = {"arcface": (0.1, 0.11), "dlib": (0.84, 0.15)}

# These learn their scale from the gallery, so the gallery's own scores calibrate them (T-norm).
BY_COHORT = ("eigenfaces", "fisherfaces", "fuzzy-lbp")
MATES = 10  # the best score in so many may be the probe's own person's, and is left out
TRIMMED_SPREAD = 1.2  # makes up for what that takes off a normal distribution's spread
LEAST_SPREAD = 0.2  # of all the scores', as the few strangers of a small gallery can agree by luck

TAIL = 0.995  # only the upper tail ever meets a threshold, so a spread is measured out there


class Strangers(NamedTuple):
    """How strangers' raw scores lie."""

    mean: float
    spread: float

    @classmethod
    def measured(cls, scores: Array) -> "Strangers":
        median, tail = np.nanquantile(scores, (0.5, TAIL))
        return cls(float(median), float(tail - median) / NormalDist().inv_cdf(TAIL))


def calibrated(
    matcher: Matcher, raw: Array, probe_is_scan: bool, metric: Array, models: Models
) -> Array | None:
    """Raw scores (n,) on the one scale, or None if any is of a pairing that has no calibration.

    `metric` (n,) says which references are scans.
    """
    compared = np.isfinite(raw)
    if matcher.name in BY_COHORT and compared.any():
        mean, spread = _of_cohort(raw[compared])
        return (raw - mean) / spread
    scores = np.full(len(raw), np.nan)
    for is_scan in True, False:
        wanted = compared & (metric == is_scan)
        if wanted.any():
            known = strangers_of(matcher, pairing(probe_is_scan, is_scan), models)
            if known is None:
                return None
            scores[wanted] = (raw[wanted] - known.mean) / known.spread
    return scores


def strangers_of(matcher: Matcher, kinds: str, models: Models) -> Strangers | None:
    """For one pairing: from a lab's model file, the table that ships, or the matcher itself."""
    if isinstance(matcher, Embedding):
        return _of_embedder(matcher.embedder)
    key = f"{matcher.name}/{kinds}"
    for table in models.calibration, _shipped():
        if key in table:
            return Strangers(*table[key])
    return own_calibration(matcher).get(kinds)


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


def bases_of(
    probe_is_scan: bool, probe_has_colour: bool, metric: Array, has_colour: Array
) -> Array:
    """The `Basis` (n,) of a probe's comparison with each reference."""
    with_a_photo = np.where(has_colour & probe_has_colour, Basis.COLOURS, Basis.PHOTO_AND_SHAPE)
    return np.where(metric & probe_is_scan, Basis.SHAPES, with_a_photo)


def _of_cohort(scores: Array) -> Strangers:
    mates = max(1, len(scores) // MATES)
    strangers = np.sort(scores)[:-mates]
    spread = max(TRIMMED_SPREAD * strangers.std(), LEAST_SPREAD * scores.std(), 1e-9)
    return Strangers(float(np.median(scores)), spread)


def _of_embedder(embedder: Embedder) -> Strangers:
    """A trial on drawn faces can only make the family's values more cautious."""
    cosine, spread = EMBEDDER_STRANGERS[embedder.family]
    usual = Strangers(float(fisher(cosine)), spread)
    tried = Strangers(*(embedder.tried_strangers or usual))
    return Strangers(max(usual.mean, tried.mean), max(usual.spread, tried.spread))


@cache
def _shipped() -> dict[str, list[float]]:
    return json.loads(TABLE.read_bytes())
