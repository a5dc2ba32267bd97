"""One score for each reference, from all the matchers of a method."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import pairing
from scan3d.matchers.references import FaceList, References
from scan3d.matchers.registry import Method, Part
from scan3d.matchers.running import raw_scores, takes_pairs
from scan3d.matchers.templates import prepare
from scan3d.scoring.calibration import FUSION_CORRELATION, FUSION_WEIGHTS, bases_of, calibrated


class Evidence(NamedTuple):
    scores: Array  # (n,) in standard deviations above a stranger's; NaN where there is none
    bases: Array  # (n,) the `Basis` of each
    calibrated: bool = True  # if not, the scores are a matcher's raw ones, and can only rank


def evidence_for(method: Method, probe: BaseFace, references: References) -> Evidence:
    bases = bases_of(probe.metric, probe.has_colour, references.metric, references.has_colour)
    weighted = []
    for part in method.parts:
        used = _used_for(part, probe, references)
        if not used.any():
            continue
        raw = np.full(len(references), np.nan)
        raw[used] = raw_scores(part.matcher, probe, references.where(used))
        scores = calibrated(part.matcher, raw, probe.metric, references.metric, probe.models)
        if scores is None:
            return Evidence(raw, bases, calibrated=False)
        weighted.append((FUSION_WEIGHTS.get(part.matcher.name, 1.0), scores))
    return Evidence(_fused(weighted, len(references)), bases)


def prepare_face(method: Method, face: BaseFace, *, as_probe: bool) -> None:
    """Make now, as in a worker, what a comparison with faces of its own kind will need."""
    for part in method.parts:
        if _used_for(part, face, FaceList([face]))[0]:
            # It will fail again in the search, and be reported as the matcher's fault.
            with suppress(MatcherError):
                prepare(part.matcher, face, as_probe=as_probe)


def _used_for(part: Part, probe: BaseFace, references: References) -> Array:
    with_scans = pairing(probe.metric, True) in part.pairings
    with_photos = pairing(probe.metric, False) in part.pairings
    allowed = np.where(references.metric, with_scans, with_photos)
    return allowed & takes_pairs(part.matcher, probe, references)


def _fused(weighted: list[tuple[float, Array]], count: int) -> Array:
    """A weighted sum whose spread among strangers is 1, whichever scores each reference has.

    fused = Σ w z / √((1 - ρ) Σ w² + ρ (Σ w)²),    for the correlation ρ between any two
    """
    if len(weighted) < 2:
        return weighted[0][1] if weighted else np.full(count, np.nan)
    weights = np.array([weight * np.isfinite(scores) for weight, scores in weighted])
    values = np.nan_to_num([scores for _, scores in weighted])
    independent = (1 - FUSION_CORRELATION) * (weights**2).sum(0)
    shared = FUSION_CORRELATION * weights.sum(0) ** 2
    spread = np.sqrt(independent + shared)
    return (weights * values).sum(0) / np.where(spread > 0, spread, np.nan)
