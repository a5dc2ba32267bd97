"""Mesh a cloud by local projection (after Marton, Rusu and Beetz 2009).

Each point finds its Voronoi cell in its own tangent plane. Each corner of the cell, where the sides
of two neighbours meet, proposes a Delaunay triangle. The planes differ, so the proposals may
conflict: those that most of their vertices agree on are kept first.
"""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.surface.normals import fit_planes, tangents
from scan3d.surface.orientation import oriented_outwards
from scan3d.surface.sampling import strided, voxels
from scan3d.surface.topology import WELD_TOLERANCE
from scan3d.surface.tree import build_tree, nearest, spacing_of

REACH = 8.0  # usual spacings; a wider gap is a hole
TIE_BREAK = 0.1  # of a squared spacing: without it the corners of a regular grid would disagree
NEIGHBOURS = 24  # two rings of a square grid, so that even an uneven cloud surrounds each point
MAX_SIDES = 14  # of a cell, and so edges at a vertex; the mean is 6
WIDTH_SAMPLES = 1000  # points; the width only scales a tolerance, so it can be rough


def local_projection(points: Array, viewpoint: Array | None = None) -> Array:
    """Triangles (m, 3) over finite points (n, 3)."""
    distinct = _distinct_indices(points)
    tree = build_tree(points[distinct])
    spacing = spacing_of(tree)
    reach = REACH * spacing
    neighbours = nearest(tree, tree.points, NEIGHBOURS, reach)
    normals = fit_planes(tree.points, neighbours)
    normals = oriented_outwards(tree.points, normals, neighbours, viewpoint)
    bias = np.random.default_rng(0).random(len(distinct)) * TIE_BREAK * spacing**2
    rings = _voronoi_rings(tree.points, normals, neighbours, bias, reach / 2)
    input_indices = distinct[tree.order]
    return input_indices[_voted_triangles(rings)]


def _distinct_indices(points: Array) -> Array:
    """The index of the first of each set of points that coincide."""
    width = float(np.ptp(strided(points, WIDTH_SAMPLES), axis=0).max()) or 1.0
    _, voxel = voxels(points - points[0], WELD_TOLERANCE * width)
    return np.unique(voxel, return_index=True)[1]


@kernel
def _voronoi_rings(
    points: Array, normals: Array, neighbours: Array, bias: Array, half_width: float
) -> Array:
    """For each point, the neighbours (n, MAX_SIDES + 1) behind its cell's sides, anticlockwise.

    A ring ends with its first entry again. -1 marks an open side, and pads the row.

    The cell of p starts as a square in its tangent plane. Each neighbour q, which projects to
    (u, v), cuts it down to the places c on p's side of their bisector:

        c . (u, v) <= (|q - p|^2 + bias_p - bias_q) / 2
    """
    rings = np.full((len(points), MAX_SIDES + 1), -1, np.int32)
    # A row for each corner: its u, its v, and the neighbour behind the side that starts there.
    cell = np.empty((MAX_SIDES + 1, 3))
    clipped = np.empty((MAX_SIDES + 1, 3))
    for p in range(len(points)):
        ux, uy, uz, vx, vy, vz = tangents(normals[p, 0], normals[p, 1], normals[p, 2])
        sides = 4
        for k in range(sides):
            cell[k, 0] = half_width if k < 2 else -half_width
            cell[k, 1] = half_width if 0 < k < 3 else -half_width
            cell[k, 2] = -1

        for slot in range(neighbours.shape[1]):
            q = neighbours[p, slot]
            if q < 0 or q == p:
                continue
            x = points[q, 0] - points[p, 0]
            y = points[q, 1] - points[p, 1]
            z = points[q, 2] - points[p, 2]
            squared_distance = x * x + y * y + z * z
            u = x * ux + y * uy + z * uz
            v = x * vx + y * vy + z * vz
            limit = (squared_distance + bias[p] - bias[q]) / 2

            # Sutherland-Hodgman clipping: keep each corner inside, and add one at each crossing.
            count = 0
            for k in range(sides):
                after = k + 1 if k + 1 < sides else 0
                start_excess = cell[k, 0] * u + cell[k, 1] * v - limit
                end_excess = cell[after, 0] * u + cell[after, 1] * v - limit
                starts_inside = start_excess <= 0
                ends_inside = end_excess <= 0
                if starts_inside and count < MAX_SIDES:
                    clipped[count, 0] = cell[k, 0]
                    clipped[count, 1] = cell[k, 1]
                    clipped[count, 2] = cell[k, 2]
                    count += 1
                if starts_inside != ends_inside and count < MAX_SIDES:
                    fraction = start_excess / (start_excess - end_excess)
                    clipped[count, 0] = cell[k, 0] + fraction * (cell[after, 0] - cell[k, 0])
                    clipped[count, 1] = cell[k, 1] + fraction * (cell[after, 1] - cell[k, 1])
                    clipped[count, 2] = q if starts_inside else cell[k, 2]
                    count += 1
            cell, clipped = clipped, cell
            sides = count

        for k in range(sides):
            rings[p, k] = int(cell[k, 2])
        rings[p, sides] = rings[p, 0]
    return rings


@kernel
def _voted_triangles(rings: Array) -> Array:
    """Triangles (m, 3), those with most votes first, such that no two share a directed edge.

    Vertex a votes for the triangle (a, b, c) if c follows b in its ring.
    """
    edge_ends = np.empty(rings.shape, np.int32)  # of the edges so far that leave each vertex
    edge_counts = np.zeros(len(rings), np.int32)
    triangles = np.empty((3 * len(rings), 3), np.int32)
    count = 0

    def vote(a: int, b: int, c: int) -> int:
        found = 0
        for k in range(MAX_SIDES):
            found |= (rings[a, k] == b) & (rings[a, k + 1] == c)
        return found

    def is_free(a: int, b: int) -> bool:
        free = edge_counts[a] < MAX_SIDES
        for k in range(edge_counts[a]):
            free &= edge_ends[a, k] != b
        return free

    def add_edge(a: int, b: int) -> None:
        edge_ends[a, edge_counts[a]] = b
        edge_counts[a] += 1

    for votes_needed in range(3, 0, -1):
        for a in range(len(rings)):
            for k in range(MAX_SIDES):
                b, c = rings[a, k], rings[a, k + 1]
                if min(b, c) < 0 or b == c or count == len(triangles) or not is_free(a, b):
                    continue
                votes = 1 + vote(b, c, a) + vote(c, a, b)
                if votes >= votes_needed and is_free(b, c) and is_free(c, a):
                    triangles[count, 0], triangles[count, 1], triangles[count, 2] = a, b, c
                    count += 1
                    add_edge(a, b)
                    add_edge(b, c)
                    add_edge(c, a)
    return triangles[:count]
