"""One frame against the references, by each matcher: raw scores, and those standardised."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.features.base import BaseFace
from scan3d.matchers.method import Method
from scan3d.matchers.protocol import Matcher, pairing
from scan3d.matchers.references import FaceList, References
from scan3d.matchers.running import raw_scores, takes_pairs
from scan3d.matchers.templates import prepare
from scan3d.model.models import Models
from scan3d.scoring.calibration import Standardised, curve_key, curve_of, standardised
from scan3d.scoring.conditions import Conditions, basis_of, conditions_of, qualities_for


class Pairs(NamedTuple):
    """One matcher's raw scores for one probe, with those references that are of one kind."""

    matcher: Matcher
    wanted: Array  # a mask of them
    key: str  # of their calibration
    kinds: str  # the pairing
    raw: Array
    conditions: Conditions


def pairs_of(
    matcher: Matcher, probe: BaseFace, references: References, *, first_pass: bool = False
) -> Iterator[Pairs]:
    """For the references that are scans, and for those that are photos."""
    raw = raw_scores(matcher, probe, references, first_pass=first_pass)
    for is_scan in True, False:
        wanted = takes_pairs(matcher, probe, references) & (references.metric == is_scan)
        if np.isfinite(raw[wanted]).any():
            qualities = qualities_for(matcher, probe.metric, is_scan)
            key = curve_key(matcher, basis_of(qualities), first_pass=first_pass)
            conditions = conditions_of(qualities, probe, references.where(wanted))
            kinds = pairing(probe.metric, is_scan)
            yield Pairs(matcher, wanted, key, kinds, raw[wanted], conditions)


def prepare_face(method: Method, face: BaseFace, *, as_probe: bool) -> None:
    """Make now, as in a worker, what a comparison with faces of its own kind will need."""
    for matcher in method.matchers:
        if takes_pairs(matcher, face, FaceList([face]))[0]:
            # It will fail again in the search, and be reported as the matcher's fault.
            with suppress(MatcherError):
                for maker in matcher, *qualities_for(matcher, face.metric, face.metric):
                    prepare(maker, face, as_probe=as_probe)


def is_calibrated(pairs: Pairs, models: Models) -> bool:
    return pairs.key in models.calibration or bool(curve_of(pairs.matcher, pairs.key, pairs.kinds))


def by_matcher(all_pairs: Sequence[Pairs], models: Models) -> dict[str, Standardised]:
    """Each matcher's standardised scores of all the references."""
    tables: dict[str, Array] = {}
    for matcher, wanted, key, kinds, raw, conditions in all_pairs:
        table = tables.setdefault(matcher.name, np.array(Standardised.unknown(len(wanted))))
        curve = curve_of(matcher, key, kinds)
        table[:, wanted] = standardised(
            matcher, curve, raw, conditions, models.calibration.get(key)
        )
    return {name: Standardised(*table) for name, table in tables.items()}


def raw_means(frames: Sequence[Sequence[Pairs]], count: int) -> Array:
    """For a matcher with no calibration. A frame that cannot be compared counts as the lowest."""
    scores = np.full((len(frames), count), np.nan)
    for row, all_pairs in zip(scores, frames):
        for pairs in all_pairs:
            row[pairs.wanted] = pairs.raw
    means = np.where(np.isnan(scores), np.nanmin(scores), scores).mean(0)
    return np.where(np.isnan(scores).all(0), np.nan, means)
