"""A visit is several frames of one person on one occasion. One that holds two people is refused."""

from collections.abc import Sequence

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import TwoPeopleError
from scan3d.features.base import BaseFace
from scan3d.matchers.method import Method
from scan3d.matchers.references import FaceList
from scan3d.scoring.decision import People, too_poor
from scan3d.scoring.evidence import Evidence, evidence_for

# Shortfalls that one person's frames seldom reach.
UNLIKE_SCAN = 1.5
UNLIKE_PHOTO = 1.8
SEVERAL_UNLIKE = {0.3: 1.1, 0.6: 0.85}  # by the share of the frames that do, and two at least
TRUSTED_NOISE = 1.3  # mm; a noisier frame that is unlike the rest is more often just badly fitted
FAR_BETTER = 1.5  # by which a frame must prefer another name, to be that person's


def best_first(frames: Sequence[BaseFace]) -> list[BaseFace]:
    """Without those that are too poor to decide on, unless all are."""
    ordered = sorted(frames, key=lambda frame: -frame.aligned.quality.merit)
    return [frame for frame in ordered if not too_poor(frame.aligned.quality)] or ordered[:1]


def check_frames_agree(frames: Sequence[BaseFace], default: Method) -> None:
    """Refuse frames of which one is plainly unlike the first, and all that are like the first."""
    trusted = [frame for frame in frames if np.isfinite(_limit(frame))]
    if len(trusted) < 2:
        return
    first, *others = trusted
    limit = max(map(_limit, trusted))
    shortfalls = _shortfalls(first, others, default)
    if not (shortfalls > limit).any():
        return
    suspect = others[int(np.nanargmax(shortfalls))]
    alike = [frame for frame, shortfall in zip(others, shortfalls) if shortfall <= limit]
    if not (_shortfalls(suspect, [first, *alike], default) <= limit).any():
        raise _two_people(first, suspect)


def check_answers_agree(
    evidence: Evidence, frames: Sequence[BaseFace], people: People, needed: float
) -> None:
    """Refuse frames of which one earns a name, and another plainly is not that person's."""
    scores = np.nan_to_num([people.pooled(row) for row in evidence.by_frame], nan=-np.inf)
    best_frame, person = np.unravel_index(scores.argmax(), scores.shape)
    if scores[best_frame, person] < needed:
        return
    has_another_name = scores.max(1) >= np.maximum(needed, scores[:, person] + FAR_BETTER)
    shortfalls = np.fmin.reduce(evidence.shortfalls[:, people.numbers == person], axis=1)
    disagrees = has_another_name | (shortfalls > [*map(_limit, frames)])
    doubts = np.where(scores[:, person] < needed, shortfalls, 0)
    for share, limit in SEVERAL_UNLIKE.items():
        if (doubts > limit).sum() >= max(share * len(frames), 2):
            disagrees |= doubts > limit
    disagrees &= scores[:, person] < needed
    if disagrees.any():
        raise _two_people(frames[int(best_frame)], frames[int(disagrees.argmax())])


def _limit(frame: BaseFace) -> float:
    """The shortfall from which this frame alone shows another person."""
    if not frame.metric:
        return UNLIKE_PHOTO
    return UNLIKE_SCAN if frame.aligned.quality.noise <= TRUSTED_NOISE else np.inf


def _shortfalls(frame: BaseFace, others: Sequence[BaseFace], default: Method) -> Array:
    everyone = np.ones(len(others), bool)
    return evidence_for(default, [frame], FaceList(others), everyone).shortfalls[0]


def _two_people(first: BaseFace, second: BaseFace) -> TwoPeopleError:
    return TwoPeopleError(
        f"{first.name} and {second.name} show two people, and a visit is one person's; "
        "give each their own"
    )
