"""One score from several: of matchers, of a visit's frames, and of a person's enrolled faces."""

from collections.abc import Sequence

import numpy as np

from scan3d.core.arrays import Array
from scan3d.scoring.calibration import Standardised

CORRELATION = 0.3  # between two matchers' scores for strangers
# The β of a soft maximum: from 0 for the mean of some scores, towards their best.
OVER_FRAMES = 1.0  # at 1.5, a look-alike's luckiest frame begins to carry a visit
OVER_FACES = 2.0


def fused_matchers(parts: Sequence[Standardised]) -> Standardised:
    """A sum whose spread among strangers is 1, weighted by how much each matcher can tell.

    fused = Σ w z / √((1 - ρ) Σ w² + ρ (Σ w)²),    w = separation
    """
    if len(parts) == 1:
        return parts[0]
    scores, offsets, tails, weights = np.nan_to_num(np.swapaxes(parts, 0, 1))

    def spread_of(terms: Array) -> Array:
        return np.sqrt((1 - CORRELATION) * (terms**2).sum(0) + CORRELATION * terms.sum(0) ** 2)

    spread = np.where(weights.any(0), spread_of(weights), np.nan)
    # A sum is nearer to normal than its terms are, the more so the more evenly they share it.
    shares = weights**2 / (weights**2).sum(0).clip(1e-12)
    excess = spread_of(weights * tails) / spread - 1
    return Standardised(
        scores=(weights * scores).sum(0) / spread,
        offset=spread_of(weights * offsets) / spread,
        tail=1 + excess * (shares**2).sum(0),
        separation=(weights**2).sum(0) / spread,
    )


def fused_frames(frames: Sequence[Standardised]) -> Standardised:
    """A soft maximum, log(mean of exp(β z)) / β, weighted by how much each frame can tell.

    Frames of one visit err together, so more of them do not raise it. But a frame that was badly
    fitted costs less than it would in a mean.
    """
    frames = [frame for frame in frames if np.isfinite(frame.scores).any()] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    table: Array = np.array(frames)  # frames, fields, references
    usual = np.nanmedian(table, axis=2)
    usual[:, 0] = usual[:, 0].clip(max=0)  # stands in where one frame has no score
    filled = np.where(np.isnan(table), usual[..., None], table)
    weights = usual[:, -1] / usual[:, -1].sum()
    means = np.tensordot(weights, filled, 1)
    best = filled[:, 0].max(0)
    means[0] = best + np.log(weights @ np.exp(OVER_FRAMES * (filled[:, 0] - best))) / OVER_FRAMES
    return Standardised(*np.where(np.isnan(table).all(0), np.nan, means))


def pooled_faces(scores: Array, people: Array, count: int) -> Array:
    """For each of `count` people:  log(mean of exp(β z)) / β,  over their faces that have a score.

    Unlike the best of them, it gives a stranger no better chance with a person of many faces.
    """
    compared = np.isfinite(scores)
    best = np.full(count, np.nan)
    np.fmax.at(best, people, scores)
    people = people[compared]
    sums = np.bincount(people, np.exp(OVER_FACES * (scores[compared] - best[people])), count)
    means = sums / np.bincount(people, minlength=count).clip(1)
    return best + np.log(np.where(sums > 0, means, 1)) / OVER_FACES
