"""The places in a whole scan, in mm, where a face may be."""

from dataclasses import replace

import numpy as np

from scan3d.clean.gaps import points_if_ragged
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, transformed
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.model.head import HeadModel
from scan3d.scan.detector import FACE_CENTRE, detect_poses
from scan3d.scan.fit import ROUGH, fit_head, start_fit
from scan3d.scan.patches import POINT_SPACING
from scan3d.surface.sampling import even_points, voxels
from scan3d.surface.topology import keep_vertices
from scan3d.surface.tree import build_tree

HEAD_RADIUS = 135.0  # mm about the face's centre
LEAST_POINTS = 150
FINEST = 0.7  # mm; closer points of a cloud add time, and nothing to the grid
LEAST_VOTES = 1.0
RIVAL_VOTES = 0.3  # of the best guess's; a guess with fewer is not tried


def rough_fits(scan: Scan, model: HeadModel) -> list[HeadFit]:
    """The head model fitted at each likely place, best first."""
    points = even_points(scan, POINT_SPACING)
    guesses = detect_poses(points) if len(points) > 100 else []
    fits = [
        rough_fit(model, points, guess.pose, scan.viewpoint)
        for guess in guesses
        if guess.votes > max(LEAST_VOTES, RIVAL_VOTES * guesses[0].votes)
    ]
    return sorted(fits, key=lambda fit: -fit.inlier_weights.sum())


def rough_fit(model: HeadModel, points: Array, pose: Array, viewpoint: Array | None) -> HeadFit:
    """The model fitted, from `pose`, to points that are `POINT_SPACING` apart."""
    tree = build_tree(points[within(points, transformed(pose, FACE_CENTRE), HEAD_RADIUS)])
    start = start_fit(model, pose)
    return fit_head(model, tree, start, ROUGH, spacing=POINT_SPACING, viewpoint=viewpoint)


def head_of(scan: Scan, pose: Array) -> Scan:
    """The part of a scan around the face at `pose`."""
    centre = transformed(pose, FACE_CENTRE)
    if isinstance(scan, RangeImage):
        scan = _window_around(scan, centre)
    near = within(scan.points, centre, HEAD_RADIUS)
    if near.sum() < LEAST_POINTS:
        raise NoFaceError(f"no face found: the likeliest place has only {near.sum()} points")
    head = keep_vertices(scan, near)
    if isinstance(scan, Mesh) and isinstance(head, Mesh):
        near[scan.triangles] = False
        head = points_if_ragged(head, loose=scan.points[near])
    return _thinned(head)


def within(points: Array, centre: Array, radius: float) -> Array:
    offsets = points - centre
    return dot(offsets, offsets) < radius**2


def _window_around(scan: RangeImage, centre: Array) -> RangeImage:
    some = within(scan.points[::4, ::4], centre, HEAD_RADIUS)
    if not some.any():
        return scan
    spans = (4 * np.flatnonzero(some.any(axis))[[0, -1]] for axis in (1, 0))
    return scan.window(*(slice(max(first - 3, 0), last + 4) for first, last in spans))


def _thinned(scan: Scan) -> Scan:
    if not isinstance(scan, Cloud) or len(scan.points) < 100_000:
        return scan
    points, cubes = voxels(scan.points, FINEST)
    one = np.empty(len(points), int)
    one[cubes] = np.arange(len(cubes))
    return replace(scan, points=points, colours=None if scan.colours is None else scan.colours[one])
