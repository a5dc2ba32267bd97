"""One calibrated score for each reference, from all of a method's matchers and a visit's frames."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.matchers.method import Method
from scan3d.matchers.references import References, short_list
from scan3d.matchers.shape import Shape
from scan3d.scoring.calibration import Standardised
from scan3d.scoring.cohort import cohort_of, kinds_of, normalised
from scan3d.scoring.fusion import fused_frames, fused_matchers
from scan3d.scoring.pairs import Pairs, by_matcher, is_calibrated, pairs_of, raw_means

SHORT_LIST = 24  # faces for the second pass of `shape`, besides the cohort
WITHIN_REACH = 3.0  # a face further below the best has no hope in the second pass


class Evidence(NamedTuple):
    """For each reference; NaN where it could not be compared."""

    scores: Array  # standard normal deviates, for a stranger
    by_shape: Array  # the same without the colours, where those were used as well
    first_pass: Array  # whether it was left off the short list
    second_pass: Array  # whether it was compared surface against surface
    expected: Array  # the score that the same person would likely get
    by_frame: Array  # (frames, n) what each frame would score alone
    shortfalls: Array  # (frames, n) how far below the same person's expected score
    calibrated: bool = True  # if not, `scores` are a matcher's raw ones, and can only rank

    @classmethod
    def raw(cls, scores: Array) -> "Evidence":
        nothing = np.full(len(scores), np.nan)
        no_frames = nothing[None]
        none = np.zeros(len(scores), bool)
        return cls(scores, nothing, none, none, nothing, no_frames, no_frames, calibrated=False)

    def where(self, wanted: Array) -> "Evidence":
        arrays = [values[..., wanted] for values in self[:-1]]
        return Evidence._make([*arrays, self.calibrated])


Scored = dict[str, Standardised]  # for one frame, by matcher


def evidence_for(
    method: Method, frames: Sequence[BaseFace], references: References, claimed: Array | None = None
) -> Evidence:
    """`frames` are of one person. The faces that `claimed` marks always get their final score."""
    count = len(references)
    models = frames[0].models
    all_pairs = [_first_pass(method, frame, references) for frame in frames]
    if not any(all_pairs):
        return Evidence.raw(np.full(count, np.nan))._replace(calibrated=True)
    if not all(is_calibrated(pairs, models) for pairs in chain(*all_pairs)):
        return Evidence.raw(raw_means(all_pairs, count))

    first = [by_matcher(pairs, models) for pairs in all_pairs]
    rough = fused_frames([_fused(scored, count) for scored in first])
    cohort = cohort_of(references)
    has_second_pass = references.metric & any(Shape.name in scored for scored in first)
    chosen = _short_listed(rough.scores) if claimed is None else claimed
    refined = has_second_pass & (chosen | cohort)
    left_off = has_second_pass & ~refined
    final = [_second_pass(*each, references, refined) for each in zip(first, frames)]

    by_frame = [_fused(scored, count).only(~left_off) for scored in final]
    visit = fused_frames(by_frame)
    kinds = kinds_of(references)

    def deviates(scores: Standardised, ranking: Standardised = visit) -> Array:
        strangers = _others_than(cohort, references, ranking.scores, claimed)
        return normalised(scores, kinds, strangers & np.isfinite(scores.scores))

    scores = deviates(visit)
    if left_off.any():
        scores[left_off] = deviates(rough)[left_off]
    shapes = [scored[Shape.name] for scored in final if Shape.name in scored and len(scored) > 1]
    return Evidence(
        scores=scores,
        by_shape=deviates(fused_frames(shapes)) if shapes else np.full(count, np.nan),
        first_pass=left_off & np.isfinite(scores),
        second_pass=refined & np.isfinite(scores),
        expected=visit.separation / visit.tail,
        by_frame=np.array([deviates(frame, ranking=frame) for frame in by_frame]),
        shortfalls=np.array([frame.shortfalls for frame in by_frame]),
    )


def _first_pass(method: Method, probe: BaseFace, references: References) -> list[Pairs]:
    """Only `shape` leaves its second pass for later."""
    return [
        pairs
        for matcher in method.matchers
        for pairs in pairs_of(matcher, probe, references, first_pass=isinstance(matcher, Shape))
    ]


def _second_pass(first: Scored, probe: BaseFace, references: References, chosen: Array) -> Scored:
    if Shape.name not in first:
        return first
    table = np.array(Standardised.unknown(len(references)))
    pairs = pairs_of(Shape(), probe, references.where(chosen))
    for scores in by_matcher([*pairs], probe.models).values():
        table[:, chosen] = scores
    return first | {Shape.name: Standardised(*table)}


def _fused(scored: Scored, count: int) -> Standardised:
    return fused_matchers([*scored.values()]) if scored else Standardised.unknown(count)


def _short_listed(scores: Array) -> Array:
    chosen = np.zeros(len(scores), bool)
    chosen[short_list(scores, SHORT_LIST)] = True
    return chosen & (scores > np.nanmax(scores) - WITHIN_REACH)


def _others_than(
    cohort: Array, references: References, scores: Array, claimed: Array | None
) -> Array:
    """The cohort without the person in question: who is claimed, or else who scores best."""
    best = np.nan_to_num(scores, nan=-np.inf).argmax() if claimed is None else claimed.argmax()
    others = cohort & np.isfinite(scores)
    for index in np.flatnonzero(others).tolist():
        others[index] = references.subjects[index] != references.subjects[int(best)]
    return others
