"""Unit normals of meshes, grids and clouds."""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot, unit
from scan3d.surface.tree import Tree, build_tree, nearest

PLANE_NEIGHBOURS = 16


def vertex_normals(vertices: Array, triangles: Array) -> Array:
    """Normals (n, 3) on the side from which the triangles run anticlockwise."""
    vertices = np.ascontiguousarray(vertices, dtype=float)
    return unit(_area_vectors(vertices, np.ascontiguousarray(triangles, dtype=np.int32)))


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
    normals = np.empty_like(tree.points)
    normals[tree.order] = outward(
        tree.points, fit_planes(tree.points, neighbours), neighbours, viewpoint
    )
    return normals


def outward(points: Array, normals: Array, neighbours: Array, viewpoint: Array | None) -> Array:
    """Turn normals to the viewpoint or, with none, alike in each piece and to its convex side."""
    if viewpoint is not None:
        return normals * np.copysign(1, dot(normals, viewpoint - points))[:, None]
    signs, pieces = _spread_sign(normals, neighbours)
    normals = normals * signs[:, None]
    centres = np.stack([np.bincount(pieces, p) for p in points.T], 1) / np.bincount(pieces)[:, None]
    bulge = np.bincount(pieces, dot(normals, points - centres[pieces]))
    return normals * np.copysign(1, bulge)[pieces, None]


@kernel
def fit_planes(points: Array, neighbours: Array) -> Array:
    """The direction (q, 3) of least spread of each row of neighbours, which -1 pads."""
    normals = np.empty((len(neighbours), 3))
    for q in range(len(neighbours)):
        n = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
        origin = neighbours[q, 0]
        for j in range(neighbours.shape[1]):
            i = neighbours[q, j]
            if i >= 0:
                x, y = points[i, 0] - points[origin, 0], points[i, 1] - points[origin, 1]
                z = points[i, 2] - points[origin, 2]
                n, sx, sy, sz = n + 1, sx + x, sy + y, sz + z
                xx, xy, xz = xx + x * x, xy + x * y, xz + x * z
                yy, yz, zz = yy + y * y, yz + y * z, zz + z * z
        xx, xy, xz = xx - sx * sx / n, xy - sx * sy / n, xz - sx * sz / n
        yy, yz, zz = yy - sy * sy / n, yz - sy * sz / n, zz - sz * sz / n
        normals[q, 0], normals[q, 1], normals[q, 2] = _least_axis(xx, xy, xz, yy, yz, zz)
    return normals


@kernel
def tangents(nx: float, ny: float, nz: float) -> tuple[float, float, float, float, float, float]:
    """Two unit vectors that make a right-handed frame with a unit normal."""
    ux, uy, uz = (-ny, nx, 0.0) if abs(nz) < 0.7 else (0.0, -nz, ny)
    length = np.sqrt(ux * ux + uy * uy + uz * uz)
    ux, uy, uz = ux / length, uy / length, uz / length
    return ux, uy, uz, ny * uz - nz * uy, nz * ux - nx * uz, nx * uy - ny * ux


@kernel
def _least_axis(
    xx: float, xy: float, xz: float, yy: float, yz: float, zz: float
) -> tuple[float, float, float]:
    # The adjugate's dominant eigenvector is the one sought; squaring it removes the others.
    a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
    d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
    for _ in range(4):
        trace = a + d + f
        if not trace > 0:
            return 0.0, 0.0, 1.0
        a, b, c, d, e, f = a / trace, b / trace, c / trace, d / trace, e / trace, f / trace
        a, b, c, d, e, f = (
            a * a + b * b + c * c, a * b + b * d + c * e, a * c + b * e + c * f,
            b * b + d * d + e * e, b * c + d * e + e * f, c * c + e * e + f * f,
        )  # fmt: skip
    x, y, z = (a, b, c) if a >= max(d, f) else (b, d, e) if d >= f else (c, e, f)
    length = np.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _spread_sign(normals: Array, neighbours: Array) -> tuple[Array, Array]:
    """Signs that make neighbours agree, and each point's piece. Creases are crossed last."""
    count, levels = len(normals), 16
    signs, pieces = np.zeros(count), np.zeros(count, np.int64)
    offers, offered = np.ones(count), np.full(count, -1)
    # One linked list of waiting points for each level of agreement.
    heads, links = np.full(levels, -1), np.empty((count * levels, 2), np.int32)
    used, new_piece = 0, 0
    for seed in range(count):
        if signs[seed]:
            continue
        piece = new_piece
        for j in neighbours[seed]:
            if j >= 0 and signs[j]:  # a stray point that no other counts among its nearest
                agreement = 0.0
                for k in range(3):
                    agreement += normals[seed, k] * normals[j, k] * signs[j]
                piece, offers[seed] = pieces[j], np.copysign(1.0, agreement)
                break
        new_piece += piece == new_piece
        point = seed
        while point >= 0:
            signs[point], pieces[point] = offers[point], piece
            for j in neighbours[point]:
                if j >= 0 and not signs[j]:
                    agreement = 0.0
                    for k in range(3):
                        agreement += normals[point, k] * normals[j, k] * signs[point]
                    level = min(int(agreement**4 * levels), levels - 1)
                    if level > offered[j]:
                        offers[j], offered[j] = np.copysign(1.0, agreement), level
                        links[used, 0], links[used, 1], heads[level] = j, heads[level], used
                        used += 1
            point, level = -1, levels - 1
            while point < 0 and level >= 0:
                link = heads[level]
                if link < 0:
                    level -= 1
                else:
                    heads[level] = links[link, 1]
                    point = -1 if signs[links[link, 0]] else links[link, 0]
    return signs, pieces


@kernel
def _area_vectors(vertices: Array, triangles: Array) -> Array:
    sums = np.zeros((len(vertices), 3))
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        for k in range(3):
            i, j = (k + 1) % 3, (k + 2) % 3
            part = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            part -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            sums[a, k] += part
            sums[b, k] += part
            sums[c, k] += part
    return sums


@kernel
def _grid_normals(p: Array) -> Array:
    normals = np.full(p.shape, np.nan)
    for y in range(1, p.shape[0] - 1):
        for x in range(1, p.shape[1] - 1):
            square = 0 * p[y, x, 0]
            for k in range(3):
                i, j = (k + 1) % 3, (k + 2) % 3
                part = (p[y, x + 1, i] - p[y, x - 1, i]) * (p[y - 1, x, j] - p[y + 1, x, j])
                part -= (p[y, x + 1, j] - p[y, x - 1, j]) * (p[y - 1, x, i] - p[y + 1, x, i])
                normals[y, x, k] = part
                square += part * part
            for k in range(3):
                normals[y, x, k] /= np.sqrt(square)
    return normals
