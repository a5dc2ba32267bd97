"""Unit normals of meshes, grids and clouds."""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import unit
from scan3d.surface.orientation import oriented_outwards
from scan3d.surface.tree import Tree, build_tree, nearest

PLANE_NEIGHBOURS = 16  # a patch about 4 samples wide: it averages noise, yet is nearly flat
SQUARINGS = 4  # of a matrix, to its 16th power, in which one eigenvector outweighs the others
NEAR_Z_AXIS = 0.7  # cosine of about 45 degrees; a normal nearer to z is crossed with x instead


def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """Area-weighted normals (n, 3), on the side from which the triangles run anticlockwise."""
    vertices = np.ascontiguousarray(vertices, dtype=float)
    return unit(_area_vectors(vertices, np.ascontiguousarray(triangles, dtype=np.int32)))


def triangle_normals(vertices: Array, triangles: Array) -> Array:
    """Normals (m, 3), on the side from which the triangles run anticlockwise."""
    return unit(triangle_area_vectors(vertices, triangles))


def triangle_area_vectors(vertices: Array, triangles: Array) -> Array:
    """Each triangle's normal (m, 3), as long as its area."""
    a, b, c = (vertices.take(corner, axis=0) for corner in triangles.T)
    return np.cross(b - a, c - a) / 2


def grid_normals(points: Array) -> Array:
    """Normals (h, w, 3) of a grid seen from outside; NaN on its border and beside gaps."""
    return _grid_normals(np.ascontiguousarray(points, dtype=float))


def plane_normals(tree: Tree, at: Array, count: int = PLANE_NEIGHBOURS) -> Array:
    """Normals (q, 3), of either sign, of planes through the `count` points nearest each of `at`."""
    return fit_planes(tree.points, nearest(tree, at, count))


def cloud_normals(points: Array, *, viewpoint: Array | None = None) -> Array:
    """Outward normals (n, 3) of loose points."""
    tree = build_tree(points)
    neighbours = nearest(tree, tree.points, PLANE_NEIGHBOURS)
    unoriented = fit_planes(tree.points, neighbours)
    normals = np.empty_like(tree.points)
    normals[tree.order] = oriented_outwards(tree.points, unoriented, neighbours, viewpoint)
    return normals


@kernel
def fit_planes(points: Array, neighbours: Array) -> Array:
    """Normals (q, 3), of either sign, of the least-squares plane through each row of neighbours.

    `neighbours` (q, k) indexes `points` (n, 3), and is padded with -1. The normal is the
    eigenvector with the least eigenvalue of the scatter matrix

        C = sum (p - mean)(p - mean)' = sum p p' - (sum p)(sum p)' / count
    """
    normals = np.empty((len(neighbours), 3))
    for q in range(len(neighbours)):
        count = sum_x = sum_y = sum_z = 0.0
        xx = xy = xz = yy = yz = zz = 0.0
        origin = neighbours[q, 0]  # offsets from it are small, so little cancels in C
        for slot in range(neighbours.shape[1]):
            i = neighbours[q, slot]
            if i >= 0:
                x = points[i, 0] - points[origin, 0]
                y = points[i, 1] - points[origin, 1]
                z = points[i, 2] - points[origin, 2]
                count += 1
                sum_x, sum_y, sum_z = sum_x + x, sum_y + y, sum_z + z
                xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
                yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        xx -= sum_x * sum_x / count
        xy -= sum_x * sum_y / count
        xz -= sum_x * sum_z / count
        yy -= sum_y * sum_y / count
        yz -= sum_y * sum_z / count
        zz -= sum_z * sum_z / count
        normals[q, 0], normals[q, 1], normals[q, 2] = _least_eigenvector(xx, xy, xz, yy, yz, zz)
    return normals


@kernel
def tangents(nx: float, ny: float, nz: float) -> tuple[float, float, float, float, float, float]:
    """Unit vectors u and v, as six numbers, that make a right-handed frame with a unit normal."""
    ux, uy, uz = (-ny, nx, 0.0) if abs(nz) < NEAR_Z_AXIS else (0.0, -nz, ny)
    length = np.sqrt(ux * ux + uy * uy + uz * uz)
    ux, uy, uz = ux / length, uy / length, uz / length
    vx, vy, vz = ny * uz - nz * uy, nz * ux - nx * uz, nx * uy - ny * ux
    return ux, uy, uz, vx, vy, vz


@kernel
def _least_eigenvector(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float
) -> tuple[float, float, float]:
    """The unit eigenvector v with the least eigenvalue of a scatter matrix C; z if C is a line's.

    v is the dominant eigenvector of the adjugate, det(C) C^-1, which exists for a perfect plane
    too. Squaring that again and again leaves a multiple of v v' (power iteration).
    """
    # The adjugate is [[a, b, c], [b, d, e], [c, e, f]].
    a = yy * zz - yz * yz
    b = xz * yz - xy * zz
    c = xy * yz - xz * yy
    d = xx * zz - xz * xz
    e = xy * xz - xx * yz
    f = xx * yy - xy * xy
    for _ in range(SQUARINGS):
        trace = a + d + f
        if not trace > 0:
            return 0.0, 0.0, 1.0
        a, b, c, d, e, f = a / trace, b / trace, c / trace, d / trace, e / trace, f / trace
        a, b, c, d, e, f = (
            a * a + b * b + c * c,
            a * b + b * d + c * e,
            a * c + b * e + c * f,
            b * b + d * d + e * e,
            b * c + d * e + e * f,
            c * c + e * e + f * f,
        )
    # Every row is now a multiple of v. The one with the largest diagonal entry is the longest.
    if a >= max(d, f):
        x, y, z = a, b, c
    elif d >= f:
        x, y, z = b, d, e
    else:
        x, y, z = c, e, f
    length = np.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _area_vectors(vertices: Array, triangles: Array) -> Array:
    """For each vertex, the sum (n, 3) of (b - a) x (c - a) over its triangles (a, b, c)."""
    sums = np.zeros((len(vertices), 3))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            cross = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            cross -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            sums[a, k] += cross
            sums[b, k] += cross
            sums[c, k] += cross
    return sums


@kernel
def _grid_normals(p: Array) -> Array:
    """(right - left) x (above - below) at each of the points `p` (h, w, 3), at unit length."""
    normals = np.full(p.shape, np.nan)
    for y in range(1, p.shape[0] - 1):
        for x in range(1, p.shape[1] - 1):
            squared_length = 0 * p[y, x, 0]  # NaN if the point itself is missing
            for k in range(3):
                i, j = (k + 1) % 3, (k + 2) % 3
                cross = (p[y, x + 1, i] - p[y, x - 1, i]) * (p[y - 1, x, j] - p[y + 1, x, j])
                cross -= (p[y, x + 1, j] - p[y, x - 1, j]) * (p[y - 1, x, i] - p[y + 1, x, i])
                normals[y, x, k] = cross
                squared_length += cross * cross
            for k in range(3):
                normals[y, x, k] /= np.sqrt(squared_length)
    return normals
