"""A scan with fewer points, for where it has more than can be kept."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh, RangeImage, Scan
from scan3d.surface.sampling import voxels
from scan3d.surface.texture import with_vertex_colours

OVERSHOOT = 1.02  # on each new guess at the cubes' size, so that the search ends


def thinned(scan: Scan, share: float) -> Scan:
    """With at most this share of its points. A texture becomes vertex colours."""
    if isinstance(scan, RangeImage):
        return _every_few(scan, int(np.ceil(share**-0.5)))
    if isinstance(scan, Mesh):
        scan = with_vertex_colours(scan)
    points, clusters = _clusters(scan.points, max(int(share * len(scan.points)), 1))
    colours = None if scan.colours is None else _means(scan.colours, clusters)
    if isinstance(scan, Mesh):
        triangles = _distinct(clusters[scan.triangles])
        return replace(scan, points=points, triangles=triangles, colours=colours)
    return replace(scan, points=points, colours=colours)


def _every_few(scan: RangeImage, stride: int) -> RangeImage:
    points = scan.points[::stride, ::stride]
    colours = None if scan.colours is None else scan.colours[::stride, ::stride]
    camera = scan.camera
    if camera is not None:
        lengths = {name: getattr(camera, name) / stride for name in ("fx", "fy", "cx", "cy")}
        camera = replace(camera, width=points.shape[1], height=len(points), **lengths)
    return replace(scan, points=points, colours=colours, camera=camera)


def _clusters(points: Array, most: int) -> tuple[Array, Array]:
    """Vertex clustering (Rossignac and Borrel 1993), in cubes just large enough.

    On a surface, the number of occupied cubes falls with the square of their size.
    """
    size = 0.5 * float(np.ptp(points, axis=0).max()) / np.sqrt(most)
    while True:
        means, clusters = voxels(points, size)
        if len(means) <= most:
            return means, clusters
        size *= OVERSHOOT * np.sqrt(len(means) / most)


def _means(colours: Array, clusters: Array) -> Array:
    sums = np.stack([np.bincount(clusters, channel) for channel in colours.T], axis=1)
    return (sums / np.bincount(clusters)[:, None]).round().astype(np.uint8)


def _distinct(triangles: Array) -> Array:
    """Without those that have collapsed, and with only the first of any that coincide."""
    first, second, third = triangles.T
    triangles = triangles[(first != second) & (second != third) & (third != first)]
    _, firsts = np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)
    return triangles[np.sort(firsts)]
