"""Where MediaPipe's points lie on a head model."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, HeadModel, default_model
from scan3d.surface.normals import vertex_normals
from scan3d.surface.tree import build_tree, nearest


@dataclass(frozen=True, eq=False)
class Anchors:
    """Points that move with the model."""

    mean: Array  # (a, 3)
    normals: Array  # (a, 3) on the mean head
    modes: Array  # (a, 3, k)

    @classmethod
    def between(cls, model: HeadModel, corners: Array, weights: Array) -> "Anchors":
        """Weighted means (a, c) of the vertices numbered in `corners` (a, c)."""
        normals = vertex_normals(model.mean, model.triangles)
        mean, normals = (
            np.einsum("ac,acd->ad", weights, v[corners])
            for v in (model.mean.astype(float), normals)
        )
        modes = np.einsum("ac,kacd->adk", weights, model.modes[:, corners]).astype(
            np.float32, order="C"
        )
        return cls(mean, normals, modes)

    @classmethod
    def at_vertices(cls, model: HeadModel, numbers: Array) -> "Anchors":
        return cls.between(model, numbers[:, None], np.ones((len(numbers), 1)))

    def at(self, weights: Array) -> Array:
        return self.mean + self.modes @ weights.astype(np.float32)


@cache
def mesh_anchors(model: HeadModel) -> tuple[Anchors, Array]:
    """The 468 anchors, and how far (468,) in mm the network usually strays from each."""
    with np.load(DATA / "anchors.npz") as file:
        places, corners, weights, errors = (
            file[k] for k in ("places", "corners", "weights", "errors")
        )
    if not np.array_equal(model.triangles, default_model().triangles):
        tree = build_tree(model.mean)
        corners = tree.order[nearest(tree, places, 3)]
        weights = 1 / (np.linalg.norm(model.mean[corners] - places[:, None], axis=2) + 0.1)
        weights /= weights.sum(1, keepdims=True)
    return Anchors.between(model, corners, weights), errors.astype(float)
