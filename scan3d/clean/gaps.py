"""Meshes that lack many of their triangles, as a range scanner's export lacks the steep ones."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.scan import Cloud, Mesh
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.topology import weld
from scan3d.surface.tree import build_tree, nearest

RAGGED = 0.2  # share of the vertices that are loose or on a rim; a sound mesh has far fewer
WIDEST_GAP = 35.0  # mm; a loose vertex further from the surface is no part of it
# Of the loose vertices in gaps, at least a share lies close to the surface. Of those in a part that
# was cut away on purpose, fewer do.
CLOSE = 6.0  # mm
CLOSE_SHARE = 0.25


def points_if_ragged(mesh: Mesh, loose: Array) -> Mesh | Cloud:
    """A mesh in mm as it is or, if it is full of gaps, its points, to be meshed afresh.

    `loose` (n, 3) are the file's vertices that no triangle uses.
    """
    if not len(mesh.triangles) or not _is_ragged(mesh, len(loose)):
        return mesh
    # Seams and unjoined triangles look like rims, too.
    welded = with_vertex_colours(weld(mesh))
    tree = build_tree(welded.points)
    is_close = nearest(tree, loose, 1, CLOSE) >= 0
    if is_close.sum() < CLOSE_SHARE * len(loose):
        loose = loose[:0]
    closest = nearest(tree, loose, 1, WIDEST_GAP)[:, 0]
    in_gap = closest >= 0
    if not _is_ragged(welded, in_gap.sum()):
        return mesh
    cloud = Cloud(np.vstack([welded.points, loose[in_gap]]), **mesh.provenance())
    if welded.colours is None:
        return cloud
    borrowed = welded.colours[tree.order[closest[in_gap]]]
    return replace(cloud, colours=np.vstack([welded.colours, borrowed]))


def _is_ragged(mesh: Mesh, loose_count: int) -> bool:
    rim_count = _on_rim(mesh.triangles, len(mesh.points)).sum()
    return bool(rim_count + loose_count > RAGGED * (len(mesh.points) + loose_count))


@kernel
def _on_rim(triangles: Array, vertex_count: int) -> Array:
    """Around an inner vertex each neighbour comes twice, so their numbers cancel under XOR."""
    neighbours = np.zeros(vertex_count, np.int32)
    for t in range(len(triangles)):
        for corner in range(3):
            neighbours[triangles[t, corner]] ^= triangles[t, corner - 1] ^ triangles[t, corner - 2]
    return neighbours != 0
