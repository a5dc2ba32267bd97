"""The places in a whole scan where a face may be, each with the head model roughly fitted."""

from collections.abc import Iterator
from dataclasses import dataclass

from scan3d.clean.layers import outer_surface
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.crop import FACE, within
from scan3d.scan.detector import detect_poses
from scan3d.scan.head_fit import ROUGH, fit_head, start_fit
from scan3d.scan.patches import POINT_SPACING
from scan3d.scan.units import in_millimetres, scales_to_try
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import build_tree

TOO_FEW_POINTS = 100  # at `POINT_SPACING` they cover 60 mm square, less than one patch
LEAST_VOTES = 1.0  # a detection needs more than one sure patch can give
RIVAL_VOTES = 0.3  # of the best detection's; one with fewer is not worth a fit
MOSTLY_OUTSIDE = 0.8  # a mesh with a smaller share of its vertices on the outside has layers


@dataclass(frozen=True, eq=False)
class Candidate:
    scan: Scan  # in mm
    scale: float  # mm in one of the input's units
    rough_fit: HeadFit


def detect_candidates(scan: Scan, model: HeadModel, settings: Settings) -> Iterator[Candidate]:
    """The candidates in each unit that the scan may have, likeliest first.

    They are made on demand, as the first is usually the face.
    """
    scales = scales_to_try(scan, settings)
    for scale in scales:
        yield from candidates_in(in_millimetres(scan, scale), scale, model)

    # Surfaces inside a head can hide its face's shape.
    if scales and isinstance(scan, Mesh) and len(scan.triangles):
        outer = outer_surface(in_millimetres(scan, scales[0]))
        if len(outer.points) < MOSTLY_OUTSIDE * len(scan.points):
            yield from candidates_in(outer, scales[0], model)


def candidates_in(scan: Scan, scale: float, model: HeadModel) -> list[Candidate]:
    """The candidates in a scan that `scale` has brought to mm, with the most inliers first."""
    points = even_points(scan, POINT_SPACING)
    if len(points) <= TOO_FEW_POINTS:
        return []
    detections = detect_poses(points)
    fits = [
        fit_roughly(model, points, detection.pose, scan.viewpoint)
        for detection in detections
        if detection.votes > max(LEAST_VOTES, RIVAL_VOTES * detections[0].votes)
    ]
    fits.sort(key=lambda fit: -fit.inlier_weights.sum())
    return [Candidate(scan, scale, fit) for fit in fits]


def fit_roughly(model: HeadModel, points: Array, pose: Array, viewpoint: Array | None) -> HeadFit:
    """The model fitted, from `pose`, to points (n, 3) that are `POINT_SPACING` apart."""
    near = within(points, transformed(pose, FACE.centre), FACE.radius)
    tree = build_tree(points[near])
    start = start_fit(model, pose)
    return fit_head(model, tree, start, ROUGH, spacing=POINT_SPACING, viewpoint=viewpoint)
