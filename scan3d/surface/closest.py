"""The exact nearest point of a mesh, through a hierarchy of boxes around its triangles."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot, unit
from scan3d.core.scan import Mesh
from scan3d.surface.normals import triangle_normals, vertex_normals
from scan3d.surface.topology import border_vertices
from scan3d.surface.tree import CHILD, END, MAX_DEPTH, START, build_tree

ON_BORDER = 0.999  # the share of a point's barycentric weight that rests on border vertices


class Closest(NamedTuple):
    """For each query, the nearest point of a surface."""

    points: Array  # (q, 3)
    normals: Array  # (q, 3) interpolated from the vertices'
    distances: Array  # (q,) positive if the query is outside; infinite if nothing was in reach
    corners: Array  # (q, 3) the vertices of its triangle
    weights: Array  # (q, 3) barycentric
    inside: Array  # (q,) False if nothing was in reach, or the query lies past the border

    def interpolate(self, values: Array) -> Array:
        """Vertex values (n, ...) at these points."""
        return np.einsum("qc,qc...->q...", self.weights, values[self.corners])


class Surface:
    """A welded mesh whose triangles face outwards, ready to be searched."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        tree = build_tree(mesh.points.take(mesh.triangles, axis=0).sum(1))
        self._nodes = tree.nodes
        self._triangles = mesh.triangles.take(tree.order, axis=0)
        self._corners = mesh.points.take(self._triangles, axis=0)
        self._facings = triangle_normals(mesh.points, self._triangles)
        self._boxes = _boxes(self._corners, self._nodes)
        self._normals = vertex_normals(mesh.points, mesh.triangles)
        self._border = border_vertices(mesh.triangles, len(mesh.points)).astype(float)

    def closest(
        self, queries: Array, reach: float = np.inf, facing: Array | None = None
    ) -> Closest:
        """With normals (q, 3) in `facing`, triangles that face away from those are passed over."""
        queries = np.ascontiguousarray(queries, dtype=float)
        facing = np.zeros_like(queries) if facing is None else np.ascontiguousarray(facing)
        found, weights = _search(
            self._corners, self._facings, self._nodes, self._boxes, queries, facing, float(reach)
        )
        corners = self._triangles.take(found, axis=0)
        points = _blend(self.mesh.points, corners, weights)
        normals = unit(_blend(self._normals, corners, weights))
        offsets = queries - points
        distances = np.copysign(np.sqrt(dot(offsets, offsets)), dot(offsets, normals))
        distances[found < 0] = np.inf
        inside = (found >= 0) & (dot(weights, self._border.take(corners)) < ON_BORDER)
        return Closest(points, normals, distances, corners, weights, inside)


def _blend(vectors: Array, corners: Array, weights: Array) -> Array:
    return (weights[:, None] @ vectors.take(corners, axis=0))[:, 0]


@kernel
def _boxes(corners: Array, nodes: Array) -> Array:
    """Each node's lowest and highest coordinates (k, 2, 3). Children come after their parent."""
    boxes = np.empty((len(nodes), 2, 3))
    for node in range(len(nodes) - 1, -1, -1):
        child = nodes[node, CHILD]
        for k in range(3):
            low, high = np.inf, -np.inf
            if child:
                low = min(boxes[child, 0, k], boxes[child + 1, 0, k])
                high = max(boxes[child, 1, k], boxes[child + 1, 1, k])
            else:
                for t in range(nodes[node, START], nodes[node, END]):
                    low = min(low, corners[t, 0, k], corners[t, 1, k], corners[t, 2, k])
                    high = max(high, corners[t, 0, k], corners[t, 1, k], corners[t, 2, k])
            boxes[node, 0, k] = low
            boxes[node, 1, k] = high
    return boxes


@kernel
def _search(
    corners: Array,
    facings: Array,
    nodes: Array,
    boxes: Array,
    queries: Array,
    facing: Array,
    reach: float,
) -> tuple[Array, Array]:
    """Each query's nearest triangle (q,), or -1, and its barycentric weights (q, 3) there.

    Depth first, nearer box first. All distances here are squared.
    """
    found = np.full(len(queries), -1, np.int32)
    weights = np.full((len(queries), 3), 1 / 3)
    stack = np.empty(MAX_DEPTH + 2, np.int32)
    box_distances = np.zeros(MAX_DEPTH + 2)
    for q in range(len(queries)):
        x, y, z = queries[q, 0], queries[q, 1], queries[q, 2]
        nx, ny, nz = facing[q, 0], facing[q, 1], facing[q, 2]
        bound = reach * reach  # what a triangle must beat
        stack[0] = 0
        box_distances[0] = 0
        top = 1
        while top:
            top -= 1
            if box_distances[top] >= bound:
                continue
            node = stack[top]
            child = nodes[node, CHILD]
            if child:
                lower = _to_box(boxes, child, x, y, z)
                upper = _to_box(boxes, child + 1, x, y, z)
                upper_is_nearer = int(upper < lower)
                stack[top] = child + 1 - upper_is_nearer
                stack[top + 1] = child + upper_is_nearer
                box_distances[top] = max(lower, upper)
                box_distances[top + 1] = min(lower, upper)
                top += 2
                continue
            for t in range(nodes[node, START], nodes[node, END]):
                if nx * facings[t, 0] + ny * facings[t, 1] + nz * facings[t, 2] < 0:
                    continue
                distance, u, v = _to_triangle(corners, t, x, y, z)
                if distance < bound:
                    bound = distance
                    found[q] = t
                    weights[q, 0], weights[q, 1], weights[q, 2] = 1 - u - v, u, v
    return found, weights


@kernel
def _to_box(boxes: Array, node: int, x: float, y: float, z: float) -> float:
    dx = max(boxes[node, 0, 0] - x, x - boxes[node, 1, 0], 0.0)
    dy = max(boxes[node, 0, 1] - y, y - boxes[node, 1, 1], 0.0)
    dz = max(boxes[node, 0, 2] - z, z - boxes[node, 1, 2], 0.0)
    return dx * dx + dy * dy + dz * dz


@kernel
def _to_triangle(
    corners: Array, t: int, x: float, y: float, z: float
) -> tuple[float, float, float]:
    """The least squared distance from p to a + u (b - a) + v (c - a) in a triangle, with u and v.

    With e = b - a, f = c - a and d = p - a, the foot of p on the plane solves

        [e·e  e·f; e·f  f·f] [u; v] = [d·e; d·f]

    If that lies outside, the nearest point is on one of the three edges.
    """
    ax, ay, az = corners[t, 0, 0], corners[t, 0, 1], corners[t, 0, 2]
    ex, ey, ez = corners[t, 1, 0] - ax, corners[t, 1, 1] - ay, corners[t, 1, 2] - az
    fx, fy, fz = corners[t, 2, 0] - ax, corners[t, 2, 1] - ay, corners[t, 2, 2] - az
    dx, dy, dz = x - ax, y - ay, z - az
    ee = ex * ex + ey * ey + ez * ez
    ef = ex * fx + ey * fy + ez * fz
    ff = fx * fx + fy * fy + fz * fz
    de = dx * ex + dy * ey + dz * ez
    df = dx * fx + dy * fy + dz * fz

    determinant = ee * ff - ef * ef
    u = ff * de - ef * df
    v = ee * df - ef * de
    if u > 0 and v > 0 and u + v < determinant:
        u /= determinant
        v /= determinant
    else:
        # How far along each edge the foot lies, and by how much that lessens |d|².
        bc = ee - 2 * ef + ff
        towards_c = df - de - ef + ee
        along_ab = min(max(de, 0.0), ee) / (ee + 1e-300)
        along_ac = min(max(df, 0.0), ff) / (ff + 1e-300)
        along_bc = min(max(towards_c, 0.0), bc) / (abs(bc) + 1e-300)
        gain_ab = along_ab * (2 * de - along_ab * ee)
        gain_ac = along_ac * (2 * df - along_ac * ff)
        gain_bc = 2 * de - ee + along_bc * (2 * towards_c - along_bc * bc)
        if gain_ab >= max(gain_ac, gain_bc):
            u, v = along_ab, 0.0
        elif gain_ac >= gain_bc:
            u, v = 0.0, along_ac
        else:
            u, v = 1 - along_bc, along_bc
    dx -= u * ex + v * fx
    dy -= u * ey + v * fy
    dz -= u * ez + v * fz
    return dx * dx + dy * dy + dz * dz, u, v
