"""Make all of a mesh's triangles face outwards, however its file wound each of them."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot
from scan3d.core.scan import Mesh
from scan3d.surface.normals import triangle_area_vectors


def wound_outwards(mesh: Mesh, centre: Array) -> Mesh:
    """Each patch of triangles that are wound alike, turned away from `centre`. No texture."""
    patches = _patches_wound_alike(mesh.triangles, len(mesh.points))
    rays = mesh.points.take(mesh.triangles[:, 0], axis=0) - centre
    outwards = dot(triangle_area_vectors(mesh.points, mesh.triangles), rays)
    is_flipped = np.bincount(patches, outwards)[patches] < 0
    triangles = np.where(is_flipped[:, None], mesh.triangles[:, ::-1], mesh.triangles)
    return replace(mesh, triangles=triangles, texture=None)


@kernel
def _patches_wound_alike(triangles: Array, vertex_count: int) -> Array:
    """Each triangle's patch (m,), by a flood fill.

    Two neighbours are wound alike if they run along their shared edge in opposite directions.
    """
    # For each vertex, a linked list of the corners at it. Corner 3 t + k is triangle t's kth.
    first_corner = np.full(vertex_count, -1, np.int32)
    next_corner = np.empty(triangles.size, np.int32)
    for corner in range(triangles.size):
        vertex = triangles[corner // 3, corner % 3]
        next_corner[corner] = first_corner[vertex]
        first_corner[vertex] = corner

    patches = np.full(len(triangles), -1, np.int32)
    queue = np.empty(len(triangles), np.int32)
    queued = done = 0
    for seed in range(len(triangles)):
        if patches[seed] < 0:
            patches[seed] = seed
            queue[queued] = seed
            queued += 1
        while done < queued:
            t = queue[done]
            done += 1
            for k in range(3):
                end = triangles[t, (k + 1) % 3]
                corner = first_corner[triangles[t, k]]
                while corner >= 0:
                    other, j = corner // 3, corner % 3
                    runs_back = triangles[other, (j + 2) % 3] == end
                    if patches[other] < 0 and runs_back:
                        patches[other] = seed
                        queue[queued] = other
                        queued += 1
                    corner = next_corner[corner]
    return patches
