"""Cut a scan in mm down to the part around a face, so that later steps need not see the room."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scan3d.clean.gaps import points_if_ragged
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.pose import dot, transformed
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.scan.detector import FACE_CENTRE
from scan3d.surface.sampling import voxels
from scan3d.surface.topology import keep_vertices


class Region(NamedTuple):
    """A ball in the face frame, in mm."""

    centre: Array
    radius: float


FACE = Region(FACE_CENTRE, 135.0)  # the whole face, with room for a rough pose
LEAST_POINTS = 150  # fewer cannot show a face's features
STRIDE = 4  # pixels between those tested to find the window; a face spans many more
DENSE_CLOUD = 100_000  # points, from which thinning saves more time than it takes
FINEST_SPACING = 0.7  # mm; closer points of a cloud add time, and nothing to the grid


def crop_head(scan: Scan, pose: Array, region: Region) -> Scan:
    """The part of a scan in `region`. `pose` is 4x4, from the face frame to the scan."""
    centre = transformed(pose, region.centre)
    if isinstance(scan, RangeImage):
        scan = _window_around(scan, centre, region.radius)
    near = within(scan.points, centre, region.radius)
    if near.sum() < LEAST_POINTS:
        raise NoFaceError(f"no face found: the likeliest place has only {near.sum()} points")
    head = keep_vertices(scan, near)
    if isinstance(scan, Mesh) and isinstance(head, Mesh):
        near[scan.triangles] = False  # leaves the vertices that no triangle uses
        head = points_if_ragged(head, loose=scan.points[near])
    if isinstance(head, Cloud) and len(head.points) >= DENSE_CLOUD:
        return _thinned(head)
    return head


def within(points: Array, centre: Array, radius: float) -> Array:
    """Which points (..., 3) lie inside a ball."""
    offsets = points - centre
    return dot(offsets, offsets) < radius**2


def _window_around(scan: RangeImage, centre: Array, radius: float) -> RangeImage:
    near = within(scan.points[::STRIDE, ::STRIDE], centre, radius)
    if not near.any():
        return scan
    rows, columns = np.nonzero(near)
    return scan.window(_span(rows), _span(columns))


def _span(indices: Array) -> slice:
    """The pixels that indices into every `STRIDE`th one span, with the untested ones beside."""
    first = STRIDE * indices.min()
    last = STRIDE * indices.max()
    return slice(max(first - STRIDE + 1, 0), last + STRIDE)


def _thinned(cloud: Cloud) -> Cloud:
    """The mean point of each voxel, with the colour of one of its points."""
    points, voxel_of = voxels(cloud.points, FINEST_SPACING)
    representative = np.empty(len(points), int)
    representative[voxel_of] = np.arange(len(voxel_of))
    colours = None if cloud.colours is None else cloud.colours[representative]
    return replace(cloud, points=points, colours=colours)
