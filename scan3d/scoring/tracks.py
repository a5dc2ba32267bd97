"""Join a video's tracklets into tracks, where there is evidence that they show one person.

A name never passes from one tracklet to the next merely because it follows in the same place.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from scan3d.core.errors import NoFaceError
from scan3d.features.base import BaseFace
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.method import Method
from scan3d.matchers.references import FaceList
from scan3d.photo.detector import Detector
from scan3d.photo.sighting import Sighting
from scan3d.photo.video import BEST_FRAMES, Tracklet, tracklets
from scan3d.scoring.answers import Candidate, Identification
from scan3d.scoring.evidence import evidence_for

Answer = TypeVar("Answer", bound=Identification)
Align = Callable[[Sighting], BaseFace]
Identify = Callable[[list[BaseFace]], Answer]

# The `appearance` score from which two tracklets are one person's. It is above what `compare`
# asks for, as people filmed in one place and light look more alike.
CLEARLY_ALIKE = 4.0
# A look-alike passes the threshold narrowly, and by much less than the person they change with.
NARROW_PASS = 1.7  # the most alike of simulated strangers pass by about this much
FAR_BETTER = 3.0


class Still(NamedTuple):
    merit: float
    face: BaseFace


@dataclass(eq=False)
class Track(Generic[Answer]):
    start: float  # seconds
    end: float
    place: tuple[int, int]  # the pixel where it was last seen
    stills: list[Still]  # its best frames, best first
    answer: Answer  # for those frames
    rival: Candidate | None = None  # the name and score of another face that was in its place

    @property
    def result(self) -> Answer:
        """The answer, without a name that a rival has a far better claim to."""
        if self.rival is None or not _outdone(self.answer, self.rival):
            return self.answer
        reason = f"another face in the same place fits {self.rival.subject} far better"
        return replace(self.answer, decision=None, reason=reason)


def tracks(
    path: Path, align: Align, identify: Identify[Answer], detector: Detector | None = None
) -> Iterator[Track[Answer]]:
    """Each track as it ends."""
    unfinished: dict[int, Track[Answer]] = {}  # by trail
    for tracklet in tracklets(path, detector):
        earlier = unfinished.pop(tracklet.trail, None)
        track = _track_of(tracklet, align, identify)
        if earlier and track and _one_person(earlier, track):
            track = _joined(earlier, track, identify)
        elif earlier:
            if track:
                _note_rivalry(earlier, track)
            yield earlier
        if track and tracklet.ends_trail:
            yield track
        elif track:
            unfinished[tracklet.trail] = track


def _track_of(tracklet: Tracklet, align: Align, identify: Identify[Answer]) -> Track[Answer] | None:
    """None if no frame of it can be used."""
    stills = []
    for sighting in tracklet.best:
        with suppress(NoFaceError):
            stills.append(Still(sighting.merit, align(sighting)))
    if not stills:
        return None
    last = tracklet.last
    place = round(last.square.x), round(last.square.y)
    return Track(tracklet.first.time, last.time, place, stills, identify(_faces(stills)))


def _one_person(earlier: Track, later: Track) -> bool:
    """Whether each earns the same name on its own or, unless they get two, they look alike."""
    first = earlier.result
    second = later.result
    if first.decision and second.decision:
        if first.decision != second.decision:
            return False
        if not _outdone(first, second.candidates[0]) and not _outdone(second, first.candidates[0]):
            return True
    references = FaceList(_faces(earlier.stills))
    appearance = Method(Appearance.name, (Appearance(),))
    likeness = [
        evidence_for(appearance, [face], references).scores for face in _faces(later.stills)
    ]
    return bool(np.nan_to_num(likeness).mean() >= CLEARLY_ALIKE)


def _joined(earlier: Track, later: Track, identify: Identify[Answer]) -> Track[Answer]:
    stills = sorted([*earlier.stills, *later.stills], key=lambda still: -still.merit)
    stills = stills[:BEST_FRAMES]
    answer = identify(_faces(stills))
    return Track(earlier.start, later.end, later.place, stills, answer, earlier.rival)


def _note_rivalry(earlier: Track, later: Track) -> None:
    later.rival = earlier.answer.candidates[0] if earlier.result.decision else earlier.rival
    if _outdone(earlier.answer, later.answer.candidates[0]):
        earlier.rival = later.answer.candidates[0]


def _outdone(answer: Identification, rival: Candidate) -> bool:
    """Whether an answer narrowly gives a name that the rival fits far better."""
    if answer.decision != rival.subject or answer.threshold is None:
        return False
    score = answer.candidates[0].score
    is_narrow = score < answer.threshold + NARROW_PASS
    return is_narrow and rival.score > score + FAR_BETTER


def _faces(stills: list[Still]) -> list[BaseFace]:
    return [still.face for still in stills]
