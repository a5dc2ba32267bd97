"""Normal maps (after Abate, Nappi, Ricciardi and Sabatino 2005).

A score is the log of how much of the histogram of angles between two faces' normals lies near 0,
with less weight where skin moves.
"""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import unit
from scan3d.features.base import BaseFace
from scan3d.features.normals import normal_map
from scan3d.matchers.protocol import Takes
from scan3d.model.grids import rigid_weights

EVERY = np.s_[::2, ::2]  # the cells that are compared; their neighbours say much the same
LENGTH = 127  # of a normal in a template, which holds signed bytes
ALIKE = np.radians(4.0)  # an angle this large counts half
LEAST_OVERLAP = 0.1  # share of the weight that both faces must have measured
SHIFTS = (0, -1, 1)  # rows; where a nose is most protruding is the least certain part of the frame
FLOOR = 1e-3  # keeps the logarithm finite


class NormalsQuery(NamedTuple):
    shifted: list[Array]  # normals (3, cells) for each of `SHIFTS`, 0 where not measured
    weights: Array  # (cells,)


class NormalMap:
    name = "normal-map"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        normals = LENGTH * unit(_measured_normals(face)[EVERY])
        return normals.round().reshape(-1, 3).T.astype(np.int8, order="C")

    def query(self, face: BaseFace) -> NormalsQuery:
        normals = _measured_normals(face)
        shifted = [np.roll(normals, shift, axis=0)[EVERY].reshape(-1, 3).T for shift in SHIFTS]
        weights = rigid_weights(face.models.head)[EVERY].ravel()
        return NormalsQuery([rows.astype(np.float32, order="C") for rows in shifted], weights)

    def compare(self, probe: NormalsQuery, references: Array) -> Array:
        best = np.full(len(references), np.nan)
        for normals in probe.shifted:
            alike, overlap = _sum_alike(normals, references, probe.weights)
            overlap[overlap <= LEAST_OVERLAP * probe.weights.sum()] = np.nan
            best = np.fmax(best, alike / overlap)
        return np.log(best + FLOOR)


def _measured_normals(face: BaseFace) -> Array:
    return np.nan_to_num(normal_map(face)) * face.aligned.measured[..., None]


@kernel
def _sum_alike(probe: Array, references: Array, weights: Array) -> Array:
    """Rows (2, n): Σ w / (1 + (angle / ALIKE)²), and Σ w, over the cells that both measured."""
    sums = np.zeros((2, len(references)))
    zero = np.float32(0)
    one = np.float32(1)
    for n in range(len(references)):
        alike = zero
        overlap = zero
        xs, ys, zs = references[n, 0], references[n, 1], references[n, 2]
        for i in range(len(weights)):
            x, y, z = np.float32(xs[i]), np.float32(ys[i]), np.float32(zs[i])
            length = np.sqrt(x * x + y * y + z * z + np.float32(1e-6))
            cosine = (x * probe[0, i] + y * probe[1, i] + z * probe[2, i]) / length
            weight = weights[i] if cosine != 0 else zero
            # For small angles, angle² = 2 (1 - cosine).
            alike += weight / (one + (one - cosine) * np.float32(2 / ALIKE**2))
            overlap += weight
        sums[0, n] = alike
        sums[1, n] = overlap
    return sums
