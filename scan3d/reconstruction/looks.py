"""Choose, among many pictures of one head, a few that show it well from every side."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import unit
from scan3d.model.head import HeadModel
from scan3d.photo.head_fit import PortraitFit
from scan3d.reconstruction.start import usual_expression

MOST_SHOTS = 24  # more cost time, and add little
LEAST_TURN = 30  # degrees between the two views that are furthest apart
STEADY_SHARE = 0.5  # of the pictures, that must share one expression
AHEAD = np.array([0, 0, 1.0])
HOW_TO_FILM = (
    "film one person, who keeps a still face and turns slowly from one ear to the other in even "
    "light, or move the camera round them"
)


class Look(NamedTuple):
    """One picture of the head."""

    name: str
    fit: PortraitFit
    time: float = 0.0  # seconds into a video

    @property
    def direction(self) -> Array:
        """Towards the camera (3,), on the head's axes."""
        return unit(self.fit.portrait.view.viewpoint)


def steady_turn(model: HeadModel, looks: Sequence[Look]) -> list[Look]:
    """The looks that share the usual expression, if they are most, and show enough of a turn."""
    if _widest_turn(looks) < LEAST_TURN:
        raise Scan3dError(
            f"the head turns by only {_widest_turn(looks):.0f} degrees, and {LEAST_TURN} are "
            f"needed; {HOW_TO_FILM}"
        )
    _, is_alike = usual_expression(model, [look.fit for look in looks])
    steady = [look for look, alike in zip(looks, is_alike) if alike]
    if len(steady) < STEADY_SHARE * len(looks) or _widest_turn(steady) < LEAST_TURN:
        raise Scan3dError(f"the face keeps changing, as in talking or laughing; {HOW_TO_FILM}")
    return steady


def spread_out(looks: Sequence[Look], most: int, least_apart: float = 0.0) -> list[Look]:
    """The most frontal look, then each time the one furthest in degrees from those so far."""
    degrees = turns_between(looks)
    chosen = [int(np.argmax([look.direction @ AHEAD for look in looks]))]
    while len(chosen) < min(most, len(looks)):
        gaps = degrees[chosen].min(0)
        gaps[chosen] = -1
        if gaps.max() < least_apart:
            break
        chosen.append(int(gaps.argmax()))
    return [looks[index] for index in chosen]


def turns_between(looks: Sequence[Look]) -> Array:
    """(n, n), in degrees."""
    directions = np.array([look.direction for look in looks])
    return np.degrees(np.arccos(np.clip(directions @ directions.T, -1, 1)))


def _widest_turn(looks: Sequence[Look]) -> float:
    return float(turns_between(looks).max())
