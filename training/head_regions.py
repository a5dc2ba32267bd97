"""Regions of the mean head, as formulas of the place.

The numbers here are the outlines themselves, in mm from the nose tip: x to the head's left, y up
and z forward. They hold for MakeHuman's unadjusted mean only.
"""

import numpy as np
from bust import PAIRED, Bust

from scan3d.core.arrays import Array

# The centre and the radii, in x and y, of an ellipse around each feature.
FEATURES = {
    "eye": ((30, 35), (20, 11)),
    "nose": ((0, 0), (23, 17)),
    "mouth": ((0, -31), (31, 13)),
}
IRIS_RADIUS = 6.6  # its colour fades over the last mm
# The hairline seen from the side: at the nape, over the ear, at the temple and on the forehead.
HAIRLINE_Z = (-170, -115, -70, -35)
HAIRLINE_Y = (-25, 38, 45, 92)
HAIRLINE_FADE = 12


def on_face(points: Array) -> Array:
    """Which points (n, 3) lie between the hairline and the chin, and short of the ears."""
    x, y, z = points.T
    below_hairline = y < 92 - x**2 / 110
    before_ears = z > -88
    above_jawline = y > -79 - 0.62 * (z + 35).clip(None, 0)
    return below_hairline & before_ears & above_jawline


def closeness_to_features(points: Array) -> Array:
    """For points (n, 3): near 1 at the eyes, nose and mouth, where the surface bends most."""
    on_left_side = np.c_[np.abs(points[:, 0]), points[:, 1]]
    closeness = []
    for centre, radii in FEATURES.values():
        radius_squared = (((on_left_side - centre) / radii) ** 2).sum(1)
        closeness.append(np.exp(-(radius_squared**2)))
    return np.max(closeness, 0)


def albedo_regions(bust: Bust) -> dict[str, Array]:
    """How much (n,) of each colour the vertices have, from 0 to 1."""
    x, y, z = bust.mean.T
    x = np.abs(x)
    pupil_x, pupil_y = PAIRED["pu"]
    irises = np.clip(IRIS_RADIUS - np.hypot(x - pupil_x, y - pupil_y), 0, 1)
    above_hairline = y - np.interp(z, HAIRLINE_Z, HAIRLINE_Y)
    return {
        "lips": _lips(x, y, z) * ~bust.is_tooth,
        "brows": _brows(x, y, z) * ~bust.is_eye,
        "whites": (bust.is_eye | bust.is_tooth).astype(float),
        "irises": irises * bust.is_eye,
        "scalp": np.clip(above_hairline / HAIRLINE_FADE, 0, 1),
    }


def _lips(x: Array, y: Array, z: Array) -> Array:
    """A superellipse with a soft edge, about the line where the lips meet."""
    inside = 1.1 - (x / 24) ** 2 - np.abs((y + 31.5) / 11) ** 1.5
    in_front = z > -45
    return np.clip(4 * inside, 0, 1) * in_front


def _brows(x: Array, y: Array, z: Array) -> Array:
    """A band along an arch over the eye, with blunt ends."""
    arch = 52.5 - ((x - 36) / 11) ** 2
    off_arch = (y - arch) / 4.5
    along_arch = (x - 32) / 21
    in_front = z > -60
    return np.exp(-(off_arch**2) - along_arch**6) * in_front
