"""Where MediaPipe's points lie on a head model."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, HeadModel
from scan3d.model.head_file import default_model
from scan3d.surface.normals import vertex_normals
from scan3d.surface.tree import build_tree, nearest

ON_VERTEX = 0.1  # mm added to a distance, so that an anchor on a vertex has a finite weight


@dataclass(frozen=True, eq=False)
class Anchors:
    """Points that move with the model."""

    mean: Array  # (a, 3)
    normals: Array  # (a, 3) on the mean head
    modes: Array  # (a, 3, k)

    @classmethod
    def between(cls, model: HeadModel, corners: Array, weights: Array) -> "Anchors":
        """Weighted means (a, c) of the vertices numbered in `corners` (a, c)."""
        vertices = model.mean.astype(float)
        normals = vertex_normals(model.mean, model.triangles)
        modes = np.einsum("ac,kacd->adk", weights, model.modes[:, corners])
        return cls(
            mean=np.einsum("ac,acd->ad", weights, vertices[corners]),
            normals=np.einsum("ac,acd->ad", weights, normals[corners]),
            modes=modes.astype(np.float32, order="C"),
        )

    @classmethod
    def at_vertices(cls, model: HeadModel, indices: Array) -> "Anchors":
        return cls.between(model, indices[:, None], np.ones((len(indices), 1)))

    @classmethod
    def named(cls, model: HeadModel, landmarks: Iterable[str]) -> "Anchors":
        return _named(model, tuple(landmarks))

    def where(self, wanted: Array) -> "Anchors":
        return Anchors(self.mean[wanted], self.normals[wanted], self.modes[wanted])

    def mirrored(self) -> "Anchors":
        """Their reflections in the head's plane of symmetry."""
        flip = np.array([-1, 1, 1], np.float32)
        return Anchors(self.mean * flip, self.normals * flip, self.modes * flip[:, None])

    def at(self, coefficients: Array) -> Array:
        """The points (a, 3) on the head with these coefficients (k,)."""
        return self.mean + self.modes @ coefficients.astype(np.float32)


@cache
def mesh_anchors(model: HeadModel) -> tuple[Anchors, Array]:
    """The 468 anchors, and how far (468,) in mm the network usually strays from each."""
    with np.load(DATA / "anchors.npz") as file:
        errors = file["errors"].astype(float)
        if np.array_equal(model.triangles, default_model().triangles):
            corners = file["corners"]
            weights = file["weights"]
        else:  # the file's vertex numbers hold only for the shipped mesh
            corners, weights = _nearest_vertices(model, file["places"])
    return Anchors.between(model, corners, weights), errors


@lru_cache(maxsize=8)
def _named(model: HeadModel, landmarks: tuple[str, ...]) -> Anchors:
    return Anchors.at_vertices(model, model.landmark_numbers(landmarks))


def _nearest_vertices(model: HeadModel, places: Array) -> tuple[Array, Array]:
    """The 3 vertices (a, 3) nearest to each place (a, 3), and their inverse-distance weights."""
    tree = build_tree(model.mean)
    corners = tree.order[nearest(tree, places, 3)]
    distances = np.linalg.norm(model.mean[corners] - places[:, None], axis=2)
    weights = 1 / (distances + ON_VERTEX)
    return corners, weights / weights.sum(1, keepdims=True)
