"""Distances along a surface, by potpourri3d's robust heat method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import unit
from scan3d.core.scan import Mesh
from scan3d.surface.topology import pieces


class Geodesics:
    """A solver that keeps its precomputation, for many sources on one mesh."""

    def __init__(self, mesh: Mesh, *, robust: bool = True) -> None:
        """`robust` may be off for a manifold mesh of well-shaped triangles, which is faster."""
        self.mesh, self.robust = mesh, robust
        self._pieces = pieces(mesh.triangles, len(mesh.points))
        self._solvers: dict[int, Any] = {}

    def distances(self, source: int | Sequence[float] | Array) -> Array:
        """From a vertex number, or a point on the surface, to every vertex; inf if not joined."""
        points = self.mesh.points
        if isinstance(source, int | np.integer):
            if not 0 <= source < len(points):
                raise Scan3dError(f"{self.mesh.name}: it has no vertex {source}")
            source = points[source]
        source = np.asarray(source)
        if source.shape != (3,) or source.dtype.kind not in "iuf" or not np.isfinite(source).all():
            raise Scan3dError(f"{self.mesh.name}: the source must be a vertex number, or x, y, z")
        gaps = np.nan_to_num(np.linalg.norm(points - source, axis=1), nan=np.inf)
        start = int(gaps.argmin())
        joined = self._pieces == self._pieces[start]
        result = np.where(joined, 0, np.inf)
        if joined.sum() > 2:
            result[joined] = self._solver(joined, start).compute_distance(int(joined[:start].sum()))
        # The source lies between vertices: to first order, that shifts distances by a cosine.
        return np.maximum(result + unit(points - source) @ (points[start] - source), gaps)

    def _solver(self, joined: Array, start: int) -> Any:
        import potpourri3d

        piece = int(self._pieces[start])
        if piece not in self._solvers:
            triangles = (np.cumsum(joined) - 1)[
                self.mesh.triangles[joined[self.mesh.triangles[:, 0]]]
            ]
            self._solvers[piece] = potpourri3d.MeshHeatMethodDistanceSolver(
                self.mesh.points[joined], triangles, use_robust=self.robust
            )
        return self._solvers[piece]
