"""Distances along a surface, by the heat method (Crane, Weischedel and Wardetzky 2013).

Heat u spreads from the source for a short time t, and the distance d follows its direction:

    (I - t Laplacian) u = source
    Laplacian d = div(-grad u / |grad u|)

potpourri3d solves both, on one connected piece at a time.
"""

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
        self.mesh = mesh
        self.robust = robust
        self._pieces = pieces(mesh.triangles, len(mesh.points))
        self._solvers: dict[int, Any] = {}

    def distances(self, source: int | Sequence[float] | Array) -> Array:
        """From a vertex number, or a point on the surface, to every vertex; inf if not joined."""
        points = self.mesh.points
        position = self._position(source)
        straight = np.nan_to_num(np.linalg.norm(points - position, axis=1), nan=np.inf)
        start = int(straight.argmin())
        piece = int(self._pieces[start])
        in_piece = self._pieces == piece
        distances = np.where(in_piece, 0, np.inf)
        if in_piece.sum() >= 3:
            start_in_piece = int(in_piece[:start].sum())
            distances[in_piece] = self._solver(piece).compute_distance(start_in_piece)
        # The source lies between vertices: to first order, that shifts distances by a cosine.
        shift = unit(points - position) @ (points[start] - position)
        return np.maximum(distances + shift, straight)

    def _position(self, source: int | Sequence[float] | Array) -> Array:
        """The x, y, z of a source."""
        if isinstance(source, int | np.integer):
            if not 0 <= source < len(self.mesh.points):
                raise Scan3dError(f"{self.mesh.name}: it has no vertex {source}")
            source = self.mesh.points[source]
        point = np.asarray(source)
        if point.shape != (3,) or point.dtype.kind not in "iuf" or not np.isfinite(point).all():
            raise Scan3dError(f"{self.mesh.name}: the source must be a vertex number, or x, y, z")
        return point

    def _solver(self, piece: int) -> Any:
        """The solver of one connected piece, which numbers that piece's vertices from 0."""
        import potpourri3d

        if piece not in self._solvers:
            in_piece = self._pieces == piece
            triangles = self.mesh.triangles[in_piece[self.mesh.triangles[:, 0]]]
            new_numbers = np.cumsum(in_piece) - 1
            self._solvers[piece] = potpourri3d.MeshHeatMethodDistanceSolver(
                self.mesh.points[in_piece], new_numbers[triangles], use_robust=self.robust
            )
        return self._solvers[piece]
