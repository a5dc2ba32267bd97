"""Normal maps (Abate, Nappi, Ricciardi and Sabatino 2005)."""

import numpy as np

from scan3d.clean.filters import gaussian
from scan3d.core.arrays import Array, kernel
from scan3d.core.face import AlignedFace
from scan3d.core.pose import dot, unit
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.model.grids import rigid_weights
from scan3d.surface import cylinder
from scan3d.surface.normals import grid_normals

STEP = 2  # cells between the normals that are compared
ALIKE = np.radians(4.0)  # an angle this large counts half
LEAST_OVERLAP = 0.1  # share of the weight that both faces must have measured
SHIFTS = (0, -1, 1)  # rows; where a nose is most protruding is the least certain part of the frame


def normal_map(face: AlignedFace, *, blur: float = 0.0) -> Array:
    """Unit normals (height, width, 3) on the grid, NaN where there is no surface.

    Noisier scans are smoothed more, and `blur` adds so many cells to that.
    """
    width = blur + float(np.clip(0.6 + 1.5 * face.quality.noise, 0.8, 3))
    return grid_normals(cylinder.wrap(gaussian(face.radius, width=width)))


def difference_map(a: AlignedFace, b: AlignedFace) -> Array:
    """The angle in degrees between two normal maps, NaN unless both faces measured the cell."""
    angles = np.degrees(np.arccos(dot(normal_map(a), normal_map(b)).clip(-1, 1)))
    return np.where(a.measured & b.measured, angles, np.nan)


def score(probe: AlignedFace, many: Many) -> Array:
    """How much of the histogram of angles lies near 0, with less weight where skin moves."""
    weights, normals = rigid_weights(many.tools.model)[::STEP, ::STEP].ravel(), _measured(probe)
    shifted = [np.roll(normals, shift, axis=0)[::STEP, ::STEP].reshape(-1, 3).T for shift in SHIFTS]
    rows = many.rows(NORMALS).reshape(len(many), 3, -1)
    sums = [_alike(np.ascontiguousarray(own / 127, np.float32), rows, weights) for own in shifted]
    alike, overlap = np.transpose(sums, (2, 0, 1))
    shares = np.where(overlap > LEAST_OVERLAP * weights.sum(), alike / overlap.clip(1e-9), np.nan)
    return np.log(np.fmax.reduce(shares) + 1e-3)


def _measured(face: AlignedFace) -> Array:
    return np.nan_to_num(normal_map(face)) * face.measured[..., None]


def _describe(face: AlignedFace, _: Tools) -> Array:
    return (127 * unit(_measured(face)[::STEP, ::STEP])).round().reshape(-1, 3).T


@kernel
def _alike(own: Array, rows: Array, weights: Array) -> Array:
    sums, zero = np.zeros((len(rows), 2)), np.float32(0)
    for n in range(len(rows)):
        alike = overlap = zero
        xs, ys, zs = rows[n, 0], rows[n, 1], rows[n, 2]
        for i in range(len(weights)):
            x, y, z = np.float32(xs[i]), np.float32(ys[i]), np.float32(zs[i])
            cosine = x * own[0, i] + y * own[1, i] + z * own[2, i]
            cosine *= np.float32(127) / np.sqrt(x * x + y * y + z * z + np.float32(1e-6))
            weight = weights[i] if cosine != 0 else zero
            alike += weight / (np.float32(1) + (np.float32(1) - cosine) * np.float32(2 / ALIKE**2))
            overlap += weight
        sums[n, 0], sums[n, 1] = alike, overlap
    return sums


NORMALS = Descriptor("normals", 1, _describe, np.int8)
