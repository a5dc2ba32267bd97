"""From whatever a user gives as one probe to the frames of a visit."""

from collections.abc import Sequence

import numpy as np

from scan3d.api.processing import faces_of
from scan3d.api.settings import searcher_for
from scan3d.api.sources import Source
from scan3d.core.arrays import one_thread
from scan3d.core.errors import NoFaceError, Scan3dError
from scan3d.core.settings import Settings
from scan3d.features.base import BaseFace
from scan3d.model.models import Models
from scan3d.scoring.visits import best_first, check_frames_agree

MOST_FRAMES = 200  # of a visit; each is searched for, and more add nothing


def frames_of(source: Source, settings: Settings, models: Models) -> list[BaseFace]:
    """One face, or a visit's, best first. A frame with no face is left out, unless none has one."""
    sources = source if _is_visit(source) else [source]
    check_frame_count(sources)
    faces: list[BaseFace] = []
    refusals = []
    for each in sources:
        try:
            faces.append(faces_of(each, settings, models)[0])
        except NoFaceError as refusal:
            refusals.append(refusal)
    if not faces:
        raise refusals[0]
    frames = best_first(faces)
    with one_thread():
        check_frames_agree(frames, searcher_for(settings, "auto").method)
    return frames


def check_frame_count(frames: Sequence[object]) -> None:
    if not 0 < len(frames) <= MOST_FRAMES:
        raise Scan3dError(f"a visit has 1 to {MOST_FRAMES} frames, not {len(frames)}")


def _is_visit(source: Source) -> bool:
    """A list of points is one cloud, and a tuple of two arrays is one mesh."""
    if not isinstance(source, list | tuple):
        return False
    if not source or not isinstance(source[0], list | tuple | np.ndarray):
        return True
    return isinstance(source, list) and getattr(source[0], "ndim", 1) > 1
