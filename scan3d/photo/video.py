"""Follow faces through a video, keeping only the best few frames of those still in view."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, ReadError
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.io.limits import within_limit
from scan3d.model.head import HeadModel
from scan3d.photo.find import EYE_CORNERS, Found, find_faces
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.process import align_found

LOOKS_A_SECOND = 4
LOST_AFTER = 1.0  # seconds
BEST_FRAMES = 3
MOVED = 0.8  # faces' widths between two looks, past which it is another face
CHANGED = 0.16  # mean change of log colour between two looks, past which the film has cut
NOSE = 4


@dataclass
class Track:
    start: float  # seconds
    end: float
    square: Square
    thumbnail: Array
    best: list[tuple[float, Array, Found]] = field(default_factory=list)  # merit, frame, face

    def faces(self, name: str, model: HeadModel) -> list[AlignedFace]:
        faces = []
        for _, frame, found in self.best:
            try:
                faces.append(align_found(Photo(frame, name), Pyramid(frame), found, model))
            except NoFaceError:
                continue
        return faces


def tracks(path: Path) -> Iterator[Track]:
    """Each track as it ends."""
    active: list[Track] = []
    for time, frame in _frames(path):
        picture = Pyramid(frame)
        for found in find_faces(picture, every=True, upright=True):
            if found.mesh is None:
                continue
            thumbnail = np.log(
                cv2.resize(picture.crop(found.square, 48), (8, 8), interpolation=cv2.INTER_AREA)[
                    1:-1, 1:-1
                ]
                + 16.0
            )
            alike = [
                t
                for t in active
                if t.end < time and np.abs(t.thumbnail - thumbnail).mean() < CHANGED
            ]
            track = min(alike, key=lambda t: _apart(t.square, found.square), default=None)
            if track is None or _apart(track.square, found.square) > MOVED:
                active.append(track := Track(time, time, found.square, thumbnail))
            track.end, track.square, track.thumbnail = time, found.square, thumbnail
            track.best = sorted(
                [*track.best, (_merit(picture, found), frame, found)], key=lambda kept: -kept[0]
            )[:BEST_FRAMES]
        yield from (track for track in active if time - track.end > LOST_AFTER)
        active = [track for track in active if time - track.end <= LOST_AFTER]
    yield from active


def _apart(a: Square, b: Square) -> float:
    return float(np.hypot(a.x - b.x, a.y - b.y) / a.side + abs(np.log(a.side / b.side)))


def _merit(picture: Pyramid, found: Found) -> float:
    """Higher for a face that is sharp, large and seen from the front."""
    assert found.mesh is not None
    right, left = np.linalg.norm(found.mesh[list(EYE_CORNERS)] - found.mesh[NOSE], axis=1)
    sharpness = cv2.Laplacian(picture.crop(found.square, 96)[16:-16, 16:-16], cv2.CV_32F).std()
    return float(np.log(sharpness + 1) - 3 * abs(np.log(right / left)))


def _frames(path: Path) -> Iterator[tuple[float, Array]]:
    if not path.is_file():
        raise ReadError("no such file; check the path")
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        within_limit(
            capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT), "pixels"
        )
        rate, stated, count = (
            capture.get(cv2.CAP_PROP_FPS),
            capture.get(cv2.CAP_PROP_FRAME_COUNT),
            0,
        )
        rate = rate if 0 < rate < 1000 else 25
        while capture.grab():
            if (
                count % max(round(rate / LOOKS_A_SECOND), 1) == 0
                and (frame := capture.retrieve()[1]) is not None
            ):
                yield count / rate, cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            count += 1
        if not count or count < 0.9 * stated - 2:  # some containers only estimate their length
            raise ReadError(
                f"the video is broken: it ends after {count} frames; save or copy it again"
            )
    finally:
        capture.release()
