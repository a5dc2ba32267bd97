"""Small height maps of a surface that depend on neither its pose nor its winding."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot
from scan3d.surface.normals import fit_planes, plane_normals, tangents
from scan3d.surface.sampling import voxels
from scan3d.surface.tree import build_tree, nearest

POINT_SPACING = 6.0  # mm between the points that patches are made from
PATCH_SPACING = 20.0
RADIUS = 54.0  # takes in the nose and an eye from almost anywhere on a face
CELLS = 13
FLAT = 1.5  # mm of relief, below which a place is a wall or a table
MAX_PATCHES = 6000  # bounds the time spent on a whole room


@dataclass(frozen=True, eq=False)
class Patches:
    centres: Array  # (p, 3)
    frames: Array  # (p, 3, 3) rows: two tangents, then the normal on the convex side
    features: Array  # (p, 2 * CELLS**2) heights, then how well each cell is covered


def cut_patches(points: Array) -> Patches:
    """Patches all over the curved parts of a surface, given as points `POINT_SPACING` apart."""
    places, cubes = voxels(points, PATCH_SPACING)
    filled = np.bincount(cubes, minlength=len(places))
    coarse = build_tree(places)
    around = nearest(coarse, places, 20, 2.5 * PATCH_SPACING)
    offsets = coarse.points[np.where(around < 0, around[:, :1], around)] - places[:, None]
    relief = dot(offsets, fit_planes(coarse.points, around)[:, None]).std(1)
    wanted = np.flatnonzero((relief > FLAT) & (filled >= 4) & (around[:, 8] >= 0))
    wanted = wanted[np.argsort(-filled[wanted], kind="stable")[:MAX_PATCHES]]

    near_wanted = np.zeros(len(places), bool)
    near_wanted[coarse.order[around[wanted]]] = True
    tree = build_tree(points[near_wanted[cubes]])
    centres = tree.points[nearest(tree, places[wanted])[:, 0]]
    normals = plane_normals(tree, centres, 48)
    along = np.ptp(tree.points, axis=0).argmax() if len(centres) else 0
    ordered = tree.points[np.argsort(tree.points[:, along])]
    first, end = np.searchsorted(ordered[:, along], centres[:, along] + [[-RADIUS], [RADIUS]])
    frames, features = _height_maps(np.ascontiguousarray(ordered.T), first, end, centres, normals)
    return Patches(centres, frames, features.reshape(len(centres), 2 * CELLS**2))


@kernel
def _height_maps(
    points: Array, first: Array, end: Array, centres: Array, normals: Array
) -> tuple[Array, Array]:
    frames = np.empty((len(centres), 3, 3))
    maps = np.zeros((len(centres), 2, CELLS, CELLS), np.float32)
    local = np.empty((points.shape[1], 3))
    for p in range(len(centres)):
        nx, ny, nz = normals[p, 0], normals[p, 1], normals[p, 2]
        ux, uy, uz, vx, vy, vz = tangents(nx, ny, nz)
        count, rise, bend_cos, bend_sin = 0, 0.0, 0.0, 0.0
        for i in range(first[p], end[p]):
            x, y = points[0, i] - centres[p, 0], points[1, i] - centres[p, 1]
            z = points[2, i] - centres[p, 2]
            if x * x + y * y + z * z < RADIUS**2:
                u, v, h = (
                    x * ux + y * uy + z * uz,
                    x * vx + y * vy + z * vz,
                    x * nx + y * ny + z * nz,
                )
                local[count, 0], local[count, 1], local[count, 2] = u, v, h
                count, rise = count + 1, rise + h
                bend_cos, bend_sin = bend_cos + h * (u * u - v * v), bend_sin + h * 2 * u * v
        # The normal points to the convex side, and the first tangent along the least bend.
        side = -1.0 if rise > 0 else 1.0
        angle = np.arctan2(side * bend_sin, side * bend_cos) / 2
        c, s = np.cos(angle), np.sin(angle)
        lean = 0.0
        for i in range(count):
            lean += (c * local[i, 0] + s * local[i, 1]) * local[i, 2] * side
        if lean < 0:
            c, s = -c, -s
        for k, (uk, vk, nk) in enumerate(((ux, vx, nx), (uy, vy, ny), (uz, vz, nz))):
            frames[p, 0, k], frames[p, 1, k] = c * uk + s * vk, side * (c * vk - s * uk)
            frames[p, 2, k] = side * nk
        for i in range(count):
            x = ((c * local[i, 0] + s * local[i, 1]) / RADIUS + 1) * (CELLS - 1) / 2
            y = (side * (c * local[i, 1] - s * local[i, 0]) / RADIUS + 1) * (CELLS - 1) / 2
            left, top = min(int(x), CELLS - 2), min(int(y), CELLS - 2)
            for row in range(top, top + 2):
                for column in range(left, left + 2):
                    share = (1 - abs(x - column)) * (1 - abs(y - row))
                    maps[p, 0, row, column] += share * side * local[i, 2]
                    maps[p, 1, row, column] += share
        for row in range(CELLS):
            for column in range(CELLS):
                cover = maps[p, 1, row, column]
                maps[p, 0, row, column] /= 10 * (cover + 0.1)
                maps[p, 1, row, column] = min(cover, 1.0)
    return frames, maps
