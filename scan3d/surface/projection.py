"""Mesh a cloud by local projection (after Marton, Rusu and Beetz 2009).

Each point finds its Voronoi cell in its own tangent plane. The cell's corners are triangles, and
those that most of their vertices agree on are kept first.
"""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.surface.normals import fit_planes, outward, tangents
from scan3d.surface.sampling import voxels
from scan3d.surface.topology import WELD_TOLERANCE
from scan3d.surface.tree import build_tree, nearest, spacing_of

REACH = 8.0  # usual spacings; a wider gap is a hole
TIE_BREAK = 0.1  # of a squared spacing: without it the corners of a regular grid would disagree
NEIGHBOURS = 24
MOST = 14  # sides of a cell


def local_projection(points: Array, viewpoint: Array | None = None) -> Array:
    """Triangles (m, 3) over finite points (n, 3)."""
    width = float(np.ptp(points[:: 1 + len(points) // 1000], axis=0).max()) or 1.0
    distinct = np.unique(voxels(points - points[0], WELD_TOLERANCE * width)[1], return_index=True)[
        1
    ]
    tree = build_tree(points[distinct])
    spacing = spacing_of(tree)
    neighbours = nearest(tree, tree.points, NEIGHBOURS, REACH * spacing)
    normals = outward(tree.points, fit_planes(tree.points, neighbours), neighbours, viewpoint)
    bias = np.random.default_rng(0).random(len(distinct)) * TIE_BREAK * spacing**2
    return distinct[tree.order][
        _agreed(_cells(tree.points, normals, neighbours, bias, REACH * spacing / 2))
    ]


@kernel
def _cells(points: Array, normals: Array, neighbours: Array, bias: Array, half: float) -> Array:
    """For each point, the neighbours behind its cell's sides, anticlockwise; -1 if open."""
    rings = np.full((len(points), MOST + 1), -1, np.int32)
    cell, cut = np.empty((MOST + 1, 3)), np.empty((MOST + 1, 3))  # u, v, the side that starts here
    for p in range(len(points)):
        nx, ny, nz = normals[p, 0], normals[p, 1], normals[p, 2]
        ux, uy, uz, vx, vy, vz = tangents(nx, ny, nz)
        sides = 4
        for k in range(4):
            cell[k, 0], cell[k, 1] = half if k < 2 else -half, half if 0 < k < 3 else -half
            cell[k, 2] = -1
        for slot in range(neighbours.shape[1]):
            j = neighbours[p, slot]
            x, y = points[j, 0] - points[p, 0], points[j, 1] - points[p, 1]
            z = points[j, 2] - points[p, 2]
            square = x * x + y * y + z * z
            if j < 0 or j == p:
                continue
            u, v = x * ux + y * uy + z * uz, x * vx + y * vy + z * vz
            limit = (square + bias[p] - bias[j]) / 2
            count = 0
            for k in range(sides):
                after = k + 1 if k + 1 < sides else 0
                here = cell[k, 0] * u + cell[k, 1] * v - limit
                there = cell[after, 0] * u + cell[after, 1] * v - limit
                if here <= 0 and count < MOST:
                    cut[count, 0], cut[count, 1], cut[count, 2] = cell[k, 0], cell[k, 1], cell[k, 2]
                    count += 1
                if (here <= 0) != (there <= 0) and count < MOST:
                    share = here / (here - there)
                    cut[count, 0] = cell[k, 0] + share * (cell[after, 0] - cell[k, 0])
                    cut[count, 1] = cell[k, 1] + share * (cell[after, 1] - cell[k, 1])
                    cut[count, 2] = j if here <= 0 else cell[k, 2]
                    count += 1
            cell, cut, sides = cut, cell, count
        for k in range(sides + 1 if sides else 0):
            rings[p, k] = int(cell[k if k < sides else 0, 2])
    return rings


@kernel
def _agreed(rings: Array) -> Array:
    """Triangles, best attested first, such that no two run along an edge the same way."""
    leaving, used = np.empty(rings.shape, np.int32), np.zeros(len(rings), np.int32)
    triangles, count = np.empty((3 * len(rings), 3), np.int32), 0

    def attests(a: int, b: int, c: int) -> int:
        found = 0
        for k in range(MOST):
            found |= (rings[a, k] == b) & (rings[a, k + 1] == c)
        return found

    def is_free(a: int, b: int) -> bool:
        free = used[a] < MOST
        for k in range(used[a]):
            free &= leaving[a, k] != b
        return free

    for votes in range(3, 0, -1):
        for a in range(len(rings)):
            for k in range(MOST):
                b, c = rings[a, k], rings[a, k + 1]
                if min(b, c) < 0 or b == c or count == len(triangles) or not is_free(a, b):
                    continue
                if (
                    1 + attests(b, c, a) + attests(c, a, b) >= votes
                    and is_free(b, c)
                    and is_free(c, a)
                ):
                    triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
                    leaving[a, used[a]], leaving[b, used[b]], leaving[c, used[c]] = b, c, a
                    used[a], used[b], used[c] = used[a] + 1, used[b] + 1, used[c] + 1
                    count += 1
    return triangles[:count]
