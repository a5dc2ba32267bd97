"""The detector's input: small height maps that depend on neither a surface's pose nor its winding.

A change to what a patch holds needs the detector trained again.
"""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot
from scan3d.surface.normals import fit_planes, plane_normals, tangents
from scan3d.surface.sampling import voxels
from scan3d.surface.tree import build_tree, nearest

POINT_SPACING = 6.0  # mm between the points that patches are made from
PATCH_SPACING = 20.0  # mm between patches, so that a face has dozens
RADIUS = 54.0  # mm; takes in the nose and an eye from almost anywhere on a face
CELLS = 13  # a side, which makes a cell a little wider than the points are apart
NORMAL_NEIGHBOURS = 48  # points, out to about 25 mm: the normal is the region's, not a wrinkle's
HEIGHT_UNIT = 10  # mm in one unit of the network's input
EMPTY_WEIGHT = 0.1  # of a point; draws the height of a cell that is barely covered towards 0

# Where patches are cut. Space is divided into voxels of `PATCH_SPACING`.
NEIGHBOUR_VOXELS = 20  # about as many as a patch covers
NEIGHBOUR_RADIUS = 2.5 * PATCH_SPACING
LEAST_NEIGHBOURS = 9  # with fewer, the surface is only a scrap
LEAST_VOXEL_POINTS = 4  # with fewer, the surface only clips the voxel's corner
FLAT = 1.5  # mm of relief, below which a place is a wall or a table
MAX_PATCHES = 6000  # bounds the time spent on a whole room


@dataclass(frozen=True, eq=False)
class Patches:
    centres: Array  # (p, 3)
    frames: Array  # (p, 3, 3) rows: two tangents, then the normal on the convex side
    features: Array  # (p, 2 * CELLS**2) heights, then how well each cell is covered


def cut_patches(points: Array) -> Patches:
    """Patches all over the curved parts of a surface, given as points `POINT_SPACING` apart."""
    sites, nearby_points = _curved_sites(points)
    tree = build_tree(nearby_points)
    centres = tree.points[nearest(tree, sites)[:, 0]]
    normals = plane_normals(tree, centres, NORMAL_NEIGHBOURS)

    # With the points sorted along the longest axis, each patch need search only one run of them.
    axis = np.ptp(tree.points, axis=0).argmax() if len(centres) else 0
    ordered = tree.points[np.argsort(tree.points[:, axis])]
    starts = np.searchsorted(ordered[:, axis], centres[:, axis] - RADIUS)
    ends = np.searchsorted(ordered[:, axis], centres[:, axis] + RADIUS)
    frames, maps = _height_maps(np.ascontiguousarray(ordered.T), starts, ends, centres, normals)
    return Patches(centres, frames, maps.reshape(len(centres), 2 * CELLS**2))


def _curved_sites(points: Array) -> tuple[Array, Array]:
    """The places (p, 3) that are worth a patch, and the points (n, 3) around any of them."""
    sites, voxel_of = voxels(points, PATCH_SPACING)
    point_counts = np.bincount(voxel_of, minlength=len(sites))
    tree = build_tree(sites)
    neighbours = nearest(tree, sites, NEIGHBOUR_VOXELS, NEIGHBOUR_RADIUS)
    padded = np.where(neighbours < 0, neighbours[:, :1], neighbours)
    offsets = tree.points[padded] - sites[:, None]
    relief = dot(offsets, fit_planes(tree.points, neighbours)[:, None]).std(1)

    has_neighbours = neighbours[:, LEAST_NEIGHBOURS - 1] >= 0
    chosen = np.flatnonzero((relief > FLAT) & (point_counts >= LEAST_VOXEL_POINTS) & has_neighbours)
    fullest_first = np.argsort(-point_counts[chosen], kind="stable")
    chosen = chosen[fullest_first[:MAX_PATCHES]]

    is_nearby = np.zeros(len(sites), bool)
    is_nearby[tree.order[neighbours[chosen]]] = True
    return sites[chosen], points[is_nearby[voxel_of]]


@kernel
def _height_maps(
    points: Array, starts: Array, ends: Array, centres: Array, normals: Array
) -> tuple[Array, Array]:
    """Each patch's frame (p, 3, 3) and maps (p, 2, CELLS, CELLS), from its run of points (3, n)."""
    frames = np.empty((len(centres), 3, 3))
    maps = np.zeros((len(centres), 2, CELLS, CELLS), np.float32)
    local = np.empty((points.shape[1], 3))
    for p in range(len(centres)):
        ux, uy, uz, vx, vy, vz = tangents(normals[p, 0], normals[p, 1], normals[p, 2])
        count, side, angle = _gather(points, starts[p], ends[p], centres[p], normals[p], local)
        cos, sin = _first_tangent(local, count, side, angle)
        for k, (u, v) in enumerate(((ux, vx), (uy, vy), (uz, vz))):
            frames[p, 0, k] = cos * u + sin * v
            frames[p, 1, k] = side * (cos * v - sin * u)
            frames[p, 2, k] = side * normals[p, k]
        _splat(local, count, side, cos, sin, maps[p])
    return frames, maps


@kernel
def _gather(
    points: Array, start: int, end: int, centre: Array, normal: Array, local: Array
) -> tuple[int, float, float]:
    """Fill `local` with a patch's points, as u and v along `tangents`, and a height h.

    Gives their count; the sign that turns the normal to the convex side; and the angle from u to
    the direction of least bend, which is the phase of the heights' second harmonic:

        2 · angle = atan2(side · Σ h · 2uv, side · Σ h · (u² - v²))
    """
    nx, ny, nz = normal[0], normal[1], normal[2]
    ux, uy, uz, vx, vy, vz = tangents(nx, ny, nz)
    count = 0
    height_sum = 0.0
    bend_cos = 0.0
    bend_sin = 0.0
    for i in range(start, end):
        x, y, z = points[0, i] - centre[0], points[1, i] - centre[1], points[2, i] - centre[2]
        if x * x + y * y + z * z < RADIUS**2:
            u = x * ux + y * uy + z * uz
            v = x * vx + y * vy + z * vz
            h = x * nx + y * ny + z * nz
            local[count, 0], local[count, 1], local[count, 2] = u, v, h
            count += 1
            height_sum += h
            bend_cos += h * (u * u - v * v)
            bend_sin += h * 2 * u * v
    side = -1.0 if height_sum > 0 else 1.0
    return count, side, np.arctan2(side * bend_sin, side * bend_cos) / 2


@kernel
def _first_tangent(local: Array, count: int, side: float, angle: float) -> tuple[float, float]:
    """The unit vector in u, v along the line at `angle`: of its two ways, the one that rises."""
    cos, sin = np.cos(angle), np.sin(angle)
    slope = 0.0
    for i in range(count):
        slope += (cos * local[i, 0] + sin * local[i, 1]) * local[i, 2] * side
    if slope < 0:
        return -cos, -sin
    return cos, sin


@kernel
def _splat(local: Array, count: int, side: float, cos: float, sin: float, maps: Array) -> None:
    """Spread the points bilinearly over `maps` (2, CELLS, CELLS): mean height, then coverage."""
    for i in range(count):
        x = ((cos * local[i, 0] + sin * local[i, 1]) / RADIUS + 1) * (CELLS - 1) / 2
        y = (side * (cos * local[i, 1] - sin * local[i, 0]) / RADIUS + 1) * (CELLS - 1) / 2
        left = min(int(x), CELLS - 2)
        top = min(int(y), CELLS - 2)
        for row in range(top, top + 2):
            for column in range(left, left + 2):
                weight = (1 - abs(x - column)) * (1 - abs(y - row))
                maps[0, row, column] += weight * side * local[i, 2]
                maps[1, row, column] += weight
    for row in range(CELLS):
        for column in range(CELLS):
            coverage = maps[1, row, column]
            maps[0, row, column] /= HEIGHT_UNIT * (coverage + EMPTY_WEIGHT)
            maps[1, row, column] = min(coverage, 1.0)
