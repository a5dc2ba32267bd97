"""The shapes of many registered faces: superimposed, and their modes, outliers and spread.

A vertex that a scan did not measure is missing data. It has no weight in anything here.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from scan3d.clean.filters import MAD_TO_SIGMA
from scan3d.core.arrays import Array, gaussian_kernel
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import dot, transformed
from scan3d.model.template import face_template
from scan3d.surface.normals import vertex_normals
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import voxels

PARTS = ("whole", "symmetric", "asymmetric")
PROCRUSTES_ROUNDS = 3  # faces are so alike that the mean has settled by then
USUALLY_MEASURED = 0.5  # the share of faces that must show a vertex for it to be studied
FEWEST_FOR_SPREAD = 3  # faces

EVEN_SHARE = 0.97  # of the faces that were measured at the vertices nearby
EVEN_BLUR = 8  # rounds
EVEN_STEPS = 60  # enough to reach across a cheek

SURROUNDINGS = 14.0  # mm, of a Gaussian that is applied twice: to a few sites, and back

MOST_MODES = 20
IMPUTING_MODES = 10  # at most, and for a third of the faces, so that they do not fit a gap's guess
IMPUTING_ROUNDS = 4

FEWEST_FOR_OUTLIERS = 8  # faces; among fewer, the usual spread is not known
OUTLYING = 3.5  # robust standard deviations (Iglewicz and Hoaglin 1993)
LOCAL_BLUR = 8  # rounds, so that a place is some 10 mm across and not one vertex
LEAST_SPREAD = 0.01  # mm; keeps the copies of one scan from dividing by 0


class Modes(NamedTuple):
    """Principal components of shape."""

    vectors: Array  # (k, n, 3) mm for one standard deviation; 0 where few faces were measured
    scores: Array  # (faces, k) in standard deviations
    shares: Array  # (k,) of the variance


@dataclass(frozen=True, eq=False, repr=False)
class Shapes:
    """Faces superimposed at their mean size, in mm."""

    mean: Array  # (n, 3) upright; where no face was measured, it is only the template
    offsets: Array  # (faces, n, 3) from the mean; 0 where not measured
    measured: Array  # (faces, n)
    sizes: Array  # (faces,) each one's own root mean square mm from its centroid

    @cached_property
    def face(self) -> Array:
        """The mean (n, 3) as a surface to look at."""
        template = face_template()
        placed = transformed(procrustes(template.points, self.mean, scale=True), template.points)
        return placed + self.evened(self.mean - placed)

    def evened(self, vectors: Array) -> Array:
        """Vectors (n, 3), taken from the neighbours wherever fewer faces were measured than there.

        In a slit such as the mouth's, each vertex is a mean of other faces, which looks jagged.
        """
        template = face_template()
        counts = self.measured.sum(0)
        is_even = (counts > 0) & (counts >= EVEN_SHARE * template.blurred(counts, EVEN_BLUR))
        spread = template.spread(vectors, is_even.astype(float), EVEN_STEPS)
        return np.where(is_even[:, None], vectors, spread)

    @cached_property
    def normals(self) -> Array:
        return vertex_normals(self.face, face_template().triangles).astype(np.float32)

    @cached_property
    def heights(self) -> Array:
        """The offsets (faces, n) along the mean's normals: outwards is positive."""
        return dot(self.offsets, self.normals)

    @cached_property
    def reliefs(self) -> Array:
        """The heights (faces, n), less the mean of those measured around them.

        People differ far less in these than in how full their faces are. So they show a local
        difference even in a small cohort.
        """
        template = face_template()
        sites, _ = voxels(template.points, SURROUNDINGS)
        kernel = gaussian_kernel(template.points, sites, SURROUNDINGS)
        to_sites = (template.areas[:, None] * kernel).astype(np.float32)
        from_sites = kernel.T.astype(np.float32)
        sums, weights = (each @ to_sites @ from_sites for each in (self.heights, self.measured))
        return self.measured * (self.heights - sums / weights.clip(1e-9))

    @cached_property
    def distances(self) -> Array:
        """Each face's root mean square mm (faces,) from the mean: its Procrustes distance."""
        areas = face_template().areas
        return np.sqrt(dot(self.offsets, self.offsets) @ areas / (self.measured @ areas))

    def of(self, faces: Array) -> "Shapes":
        """Those of the faces that are marked (faces,), about their own mean."""
        return _centred(self.mean, self.offsets[faces], self.measured[faces], self.sizes[faces])

    def part(self, name: str) -> "Shapes":
        """The faces' symmetric or asymmetric part, by reflecting and relabelling (Mardia 2000)."""
        if name not in PARTS:
            raise Scan3dError(f"unknown part {name!r:.40}: use one of {', '.join(PARTS)}")
        if name == "whole":
            return self
        template = face_template()
        measured = self.measured & self.measured[:, template.twins]
        if not measured.any(1).all():
            raise Scan3dError(f"the {name} part needs both sides of every face; study the whole")
        sign = 1 if name == "symmetric" else -1
        offsets = (self.offsets + sign * template.mirrored(self.offsets)) / 2
        mean = (self.mean + template.mirrored(self.mean)) / 2 if sign == 1 else self.mean
        return _centred(mean, offsets, measured, self.sizes)


def superimpose(points: Array, measured: Array) -> Shapes:
    """Generalised Procrustes analysis (Gower 1975) of faces (faces, n, 3), with size kept apart."""
    template = face_template()
    mean = template.points
    offsets = np.empty(points.shape, np.float32)
    scales = np.empty(len(points))
    for _ in range(PROCRUSTES_ROUNDS):
        for number, (face, seen) in enumerate(zip(points, measured)):
            offsets[number], scales[number] = offsets_from(mean, face, seen)
        sizes = _size(mean) / scales
        shapes = _centred(mean, offsets, measured, sizes)
        mean = shapes.mean * sizes.mean() / _size(shapes.mean)
    return shapes


def offsets_from(mean: Array, face: Array, measured: Array) -> tuple[Array, float]:
    """A face's offsets (n, 3) from a mean once it is moved and scaled onto that, and the scale."""
    matrix = procrustes(face, mean, scale=True, weights=face_template().areas * measured)
    return transformed(matrix, face) - mean, float(np.linalg.norm(matrix[0, :3]))


def shape_modes(shapes: Shapes) -> Modes:
    """PCA by area. Gaps are filled from the first modes, and those found again (iterative PCA)."""
    usual = shapes.measured.mean(0) >= USUALLY_MEASURED
    areas = face_template().areas * usual
    roots = np.sqrt(areas).astype(np.float32)
    rows = (shapes.offsets * roots[:, None]).reshape(len(shapes.offsets), -1)
    missing = (~shapes.measured & usual).repeat(3, axis=1)
    for _ in range(IMPUTING_ROUNDS):
        directions, _ = _leading_directions(rows, min(IMPUTING_MODES, len(rows) // 3))
        np.copyto(rows, directions @ (directions.T @ rows), where=missing)
        rows -= rows.mean(0)

    directions, squares = _leading_directions(rows, min(MOST_MODES, len(rows) - 1))
    root_count = np.sqrt(len(rows) - 1)
    vectors = (directions.T @ rows).reshape(len(squares), -1, 3) / root_count
    vectors[:, usual] /= roots[usual, None]
    signs = np.where(dot(vectors, shapes.normals) @ areas < 0, -1, 1)  # more is outwards
    shares = squares / max(np.einsum("ij,ij->i", rows, rows).sum(), LEAST_SPREAD)
    return Modes(vectors * signs[:, None, None], directions * signs * root_count, shares)


def outliers(shapes: Shapes) -> Array:
    """Which faces (faces,) lie unusually far from the mean: as a whole, or at their worst place."""
    if len(shapes.sizes) < FEWEST_FOR_OUTLIERS:
        return np.zeros(len(shapes.sizes), bool)
    template = face_template()
    reliefs = np.abs(template.blurred(shapes.reliefs.T, LOCAL_BLUR).T)
    counts = shapes.measured.sum(0)
    usual_reliefs = template.blurred(reliefs.sum(0) / counts.clip(1), LOCAL_BLUR)
    studied = shapes.measured & (counts >= USUALLY_MEASURED * len(reliefs))
    worst = (studied * reliefs / usual_reliefs.clip(LEAST_SPREAD)).max(1)
    return _is_outlying(shapes.distances) | _is_outlying(worst)


def standard_scores(shapes: Shapes, face: Array, measured: Array) -> tuple[Array, Array]:
    """A further face (n, 3) at the cohort's size, and its heights (n,) in standard deviations."""
    counts = shapes.measured.sum(0)
    known = measured & (counts >= FEWEST_FOR_SPREAD)
    if not known.any():
        raise Scan3dError(f"no place on it was also measured on {FEWEST_FOR_SPREAD} other faces")
    offsets, _ = offsets_from(shapes.mean, face, known)
    spreads = np.sqrt((shapes.heights**2).sum(0) / (counts - 1).clip(1)).clip(LEAST_SPREAD)
    return shapes.mean + offsets, np.where(known, dot(offsets, shapes.normals) / spreads, np.nan)


def _centred(mean: Array, offsets: Array, measured: Array, sizes: Array) -> Shapes:
    """Shapes whose measured offsets add up to 0 at every vertex."""
    offsets = offsets * measured[..., None]
    shift = offsets.sum(0, dtype=float) / measured.sum(0).clip(1)[:, None]
    np.subtract(offsets, shift, out=offsets, where=measured[..., None], casting="same_kind")
    return Shapes(mean + shift, offsets, measured, sizes)


def _size(points: Array) -> float:
    areas = face_template().areas
    offsets = points - np.average(points, 0, areas)
    return float(np.sqrt(np.average(dot(offsets, offsets), weights=areas)))


def _leading_directions(rows: Array, count: int) -> tuple[Array, Array]:
    """The first left singular vectors (rows, count), and their squared singular values."""
    squares, directions = eigh(rows @ rows.T)
    return directions[:, ::-1][:, :count], squares[::-1][:count].clip(0)


def _is_outlying(values: Array) -> Array:
    logarithms = np.log(values.clip(LEAST_SPREAD))
    excess = logarithms - np.median(logarithms)
    return excess > OUTLYING * MAD_TO_SIGMA * np.median(np.abs(excess)) + LEAST_SPREAD
