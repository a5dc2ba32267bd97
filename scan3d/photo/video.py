"""Follow faces through a video, in tracklets: stretches that surely show one person.

A tracklet ends at any doubt, so one person may give several in a row. `scoring/tracks.py` joins
those again. A look is one of the frames that are examined, and a trail is a run of tracklets that
follow one another in one place.
"""

from collections import deque
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from scan3d.io.video import read_frames
from scan3d.photo.detector import Detector
from scan3d.photo.networks import Square
from scan3d.photo.sighting import Sighting, sightings_in
from scan3d.photo.signature import Signature

LOOKS_A_SECOND = 4
LOST_AFTER = 1.0  # seconds
BEST_FRAMES = 3
SAME_PLACE = 0.8  # faces' widths between two looks, within which a new face replaces the old
REACH = 2.5  # faces' widths that one who walks covers between two looks
# By the degrees between two views, a likeness that two people seldom reach. It was chosen on half
# of the London and ORL sets and on simulated faces.
ONE_PERSON = {10: 0.8, 30: 0.62}
NEW_POSE = 12.0  # degrees from every earlier view, past which a face looks different by its pose
FADE_LOOKS = 5 * LOOKS_A_SECOND  # kept undecided: each half of a cross-fade of ten seconds
STILL_FADING = 0.1  # a fall in likeness to the former face that noise alone seldom gives
BRIEF = 1.5  # seconds; a shorter tracklet may be the middle of a cross-fade
SHUT = 0.8  # of the eyes' opening just before; the mesh network never closes the lids fully
BLINK_COST = 0.2  # of likeness, at most
NEXT_LOOK = 1.5 / LOOKS_A_SECOND  # seconds: between one look and two, as frame times are uneven


class Tracklet:
    """Sightings of one face, each like the first that was seen in its pose.

    Comparing with the first, not the latest, is what notices a slow change.
    """

    def __init__(self, first: Sighting, trail: int, former: Signature | None = None) -> None:
        self.trail = trail  # shared by tracklets that follow one another in one place
        self.ends_trail = False
        self._former = former  # the face that is fading into this one, if any
        self._start_at(first)

    def _start_at(self, first: Sighting) -> None:
        self.first = first
        self._references = [first.signature]  # one for each pose
        self._recent = deque([first])
        self._earlier_best: list[Sighting] = []

    @property
    def last(self) -> Sighting:
        return self._recent[-1]

    @property
    def best(self) -> list[Sighting]:
        return _best([*self._earlier_best, *self._recent])

    def margin(self, sighting: Sighting) -> float:
        """Above 0 for a sighting of this face."""
        reference = self._reference(sighting)
        margin = likeness_margin(reference, sighting.signature)
        if reference.turn(sighting.signature) > NEW_POSE:  # the latest view may be nearer to it
            return max(margin, likeness_margin(self.last.signature, sighting.signature))
        return margin

    def is_blink(self, sighting: Sighting) -> bool:
        """Whether shut eyes, for this one look, explain why a sighting is unlike this face."""
        is_next_look = sighting.time - self.last.time < NEXT_LOOK
        is_shut = sighting.eye_opening < SHUT * self.last.eye_opening
        return is_next_look and is_shut and self.margin(sighting) > -BLINK_COST

    def add(self, sighting: Sighting) -> None:
        if self._is_still_fading_in(sighting):
            self._start_at(sighting)
            return
        if self._reference(sighting).turn(sighting.signature) > NEW_POSE:
            self._references.append(sighting.signature)
        self._recent.append(sighting)
        if len(self._recent) > FADE_LOOKS:
            self._earlier_best = _best([*self._earlier_best, self._recent.popleft()])
            self._former = None

    def give_way_to(self, newcomer: Sighting) -> "Tracklet":
        """End here, and start the next. Neither keeps frames that blend the two faces."""
        if likeness_margin(self.last.signature, newcomer.signature) < 0:  # a cut
            return Tracklet(newcomer, self.trail)
        while len(self._recent) > 1 and self._leans_to(newcomer, self.last):
            self._recent.pop()
        return Tracklet(newcomer, self.trail, self._reference(newcomer))

    def _reference(self, sighting: Sighting) -> Signature:
        return min(self._references, key=sighting.signature.turn)

    def _leans_to(self, newcomer: Sighting, sighting: Sighting) -> bool:
        to_newcomer = sighting.signature.likeness(newcomer.signature)
        to_reference = sighting.signature.likeness(self._reference(newcomer))
        return to_newcomer > to_reference

    def _is_still_fading_in(self, sighting: Sighting) -> bool:
        first = self.first.signature
        if self._former is None or first.turn(sighting.signature) > NEW_POSE:
            return False
        fall = self._former.likeness(first) - self._former.likeness(sighting.signature)
        return fall > STILL_FADING


def tracklets(path: Path, detector: Detector | None = None) -> Iterator[Tracklet]:
    """Each tracklet, in order of time within its trail.

    The double image in the middle of a cross-fade can pass for a third face, which is left out.
    """
    before: dict[int, Sighting] = {}  # by trail, the end of the last tracklet that was given
    brief: dict[int, list[Tracklet]] = {}  # by trail, those that have come since
    for tracklet in _followed(path, detector):
        trail = tracklet.trail
        if trail in before and not tracklet.ends_trail:
            is_brief = tracklet.last.time - tracklet.first.time < BRIEF
            if is_brief and len(brief.setdefault(trail, [])) < FADE_LOOKS:
                brief[trail].append(tracklet)
                continue
        for between in brief.pop(trail, []):
            if not _is_blend(before[trail], between, tracklet):
                before[trail] = between.last
                yield between
        before[trail] = tracklet.last
        if tracklet.ends_trail:
            del before[trail]
        yield tracklet


def _is_blend(before: Sighting, between: Tracklet, after: Tracklet) -> bool:
    # At its start the next face may still be fading in, and by its end it may have moved.
    ends = after.first, after.last
    sightings = between.first, between.last
    return any(seen.is_blend_of(before, end) for seen in sightings for end in ends)


def _followed(path: Path, detector: Detector | None) -> Iterator[Tracklet]:
    """Each tracklet as it ends."""
    active: list[Tracklet] = []
    trails = count()
    for time, pixels in read_frames(path, 1 / LOOKS_A_SECOND):
        sightings = sightings_in(pixels, time, detector)
        pairs = _paired(active, sightings)
        for sighting in sightings:
            tracklet = pairs.get(sighting)
            if tracklet is None:
                active.append(Tracklet(sighting, next(trails)))
            elif tracklet.margin(sighting) > 0:
                tracklet.add(sighting)
            elif not tracklet.is_blink(sighting):
                active[active.index(tracklet)] = tracklet.give_way_to(sighting)
                yield tracklet
        lost = [tracklet for tracklet in active if time - tracklet.last.time > LOST_AFTER]
        for tracklet in lost:
            active.remove(tracklet)
            tracklet.ends_trail = True
            yield tracklet
    for tracklet in active:
        tracklet.ends_trail = True
        yield tracklet


def _paired(active: list[Tracklet], sightings: list[Sighting]) -> dict[Sighting, Tracklet]:
    """The tracklet that each sighting continues or, failing that, takes the place of."""
    options = []
    for tracklet in active:
        for sighting in sightings:
            distance = _apart(tracklet.last.square, sighting.square)
            differs = distance > REACH or tracklet.margin(sighting) <= 0
            if not differs or distance <= SAME_PLACE:
                options.append((differs, distance, sighting, tracklet))
    pairs: dict[Sighting, Tracklet] = {}
    for _, _, sighting, tracklet in sorted(options, key=lambda option: option[:2]):
        if sighting not in pairs and tracklet not in pairs.values():
            pairs[sighting] = tracklet
    return pairs


def likeness_margin(a: Signature, b: Signature) -> float:
    """By how much two signatures are more alike than two people's would be, at their turn."""
    needed = np.interp(a.turn(b), [*ONE_PERSON], [*ONE_PERSON.values()])
    return a.likeness(b) - float(needed)


def _apart(a: Square, b: Square) -> float:
    """The distance in faces' widths, plus the change of size as a logarithm."""
    return float(a.distance_to(b) / a.side + abs(np.log(a.side / b.side)))


def _best(sightings: list[Sighting]) -> list[Sighting]:
    return sorted(sightings, key=lambda sighting: -sighting.merit)[:BEST_FRAMES]
