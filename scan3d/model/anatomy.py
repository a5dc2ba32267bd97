"""Named points and regions of the template.

Places are in mm on the mean head, from the nose tip: x to its left, y up and z forward.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import Scan3dError
from scan3d.model.template import MIRROR, face_template

MIDLINE = {
    "prn": (0, 0, 0),
    "n": (0, 37.4, -16.7),
    "sn": (0, -14.4, -11.8),
    "g": (0, 51.5, -14.5),
    "ls": (0, -28.2, -8.6),
    "sto": (0, -35.6, -12.3),
    "li": (0, -45.5, -12.0),
    "pg": (0, -66.0, -18.3),
    "gn": (0, -80.1, -26.7),
}
LEFT = {
    "en": (18.8, 29.5, -29.2),  # where the lids part; the head model's own lies nearer the nose
    "ex": (45.0, 30.5, -34.7),
    "ch": (25.9, -38.6, -23.1),
    "al": (18.4, 0.4, -20.9),
    "ac": (20.2, -3.1, -23.5),
    "pu": (31.4, 31.2, -27.6),
    "bi": (16.1, 49.3, -15.0),
    "bo": (57.9, 41.5, -44.2),
}

REGIONS = (
    "forehead",
    "eye_r",
    "eye_l",
    "nose",
    "cheek_r",
    "cheek_l",
    "upper_lip",
    "lower_lip",
    "chin",
    "jaw_r",
    "jaw_l",
)
# The regions' outlines, seen from the front.
NOSE_HEIGHTS = (-15, -8, 5, 20, 38)
NOSE_HALF_WIDTHS = (10, 22, 21, 13, 9)
EYE_CENTRE = (31, 32)
EYE_RADII = (21, 13)
MOUTH_HALF_WIDTH = 28
MOUTH_HEIGHTS = (-36.6, -39)  # of the line between the lips: in the middle, and at that half width
CHIN_TOP = -53
CHIN_HALF_WIDTH = 30


def template_landmarks() -> dict[str, Array]:
    places = {name: np.array(place, float) for name, place in MIDLINE.items()}
    for name, place in LEFT.items():
        places[f"{name}_r"] = MIRROR * np.array(place)
        places[f"{name}_l"] = np.array(place)
    return places


@cache
def vertex_regions() -> Array:
    """For each vertex (n,), the number of its region in `REGIONS`."""
    x, y, _ = face_template().points.T
    side = np.where(x < 0, "_r", "_l")
    x = np.abs(x)
    lip_line = np.interp(x**2, (0, MOUTH_HALF_WIDTH**2), MOUTH_HEIGHTS)
    from_eye = np.linalg.norm((np.c_[x, y] - EYE_CENTRE) / EYE_RADII, axis=1)
    first_that_holds = [
        (x < np.interp(y, NOSE_HEIGHTS, NOSE_HALF_WIDTHS, left=0, right=0), "nose"),
        (from_eye < 1, "eye" + side),
        (y > EYE_CENTRE[1], "forehead"),
        ((x < CHIN_HALF_WIDTH) & (y < CHIN_TOP), "chin"),
        ((x < MOUTH_HALF_WIDTH) & (y < lip_line), "lower_lip"),
        ((x < MOUTH_HALF_WIDTH) & (y < NOSE_HEIGHTS[1]), "upper_lip"),
        (y < lip_line, "jaw" + side),
    ]
    conditions, choices = zip(*first_that_holds)
    names = np.select(conditions, choices, default="cheek" + side)
    return read_only((names[:, None] == REGIONS).argmax(1))


def in_regions(names: Iterable[str]) -> Array:
    """Which vertices (n,) lie in any of these regions. "cheek" stands for both sides."""
    numbers = []
    for name in names:
        wanted = str(name).strip().lower()
        found = [REGIONS.index(r) for r in (wanted, f"{wanted}_r", f"{wanted}_l") if r in REGIONS]
        if not found:
            raise Scan3dError(f"unknown region {name!r:.40}: use one of {', '.join(REGIONS)}")
        numbers += found
    return np.isin(vertex_regions(), numbers)
