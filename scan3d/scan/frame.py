"""Bring a fitted scan into the face frame, and onto the grid."""

import cv2
import numpy as np

from scan3d.clean.holes import fill_holes
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit, quantised
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.procrustes import procrustes
from scan3d.surface.tree import Tree

RIGID_LANDMARKS = ("n", "prn", "sn", "en_r", "en_l", "ex_r", "ex_l", "al_r", "al_l")
RIGID_SAMPLES = 700
OPEN_MOUTH = 4.0  # mm more between the lips than at rest


def face_frame(model: HeadModel, fit: HeadFit, marks: dict[str, Array], tree: Tree) -> Array:
    """The motion from the scan to the face frame, which expression does not tilt."""
    weights = np.where(
        np.arange(len(fit.coefficients)) < len(model.expression), 0, fit.coefficients
    )
    at_rest = model.vertices(weights)[model.landmark_numbers(RIGID_LANDMARKS)]
    coarse = procrustes(at_rest, np.array([marks[name] for name in RIGID_LANDMARKS]))
    points, normals = (part[:RIGID_SAMPLES] for part in sample_surface(model, weights))
    firm = (model.rigidity * fit.inlier_weights)[:RIGID_SAMPLES]
    frame = np.linalg.inv(
        point_to_plane_icp(points, normals, tree, coarse, 4.0, weights=firm, steps=3).transform
    )
    frame[:3, 3] -= transformed(frame, marks["prn"])
    return frame


def resample(mesh: Mesh, marks: dict[str, Array], holes: str) -> tuple[Array, Array, Array | None]:
    """The radii of a mesh in the face frame with holes filled, which were measured, and colours."""
    raster = cylinder.draw(mesh.points, mesh.triangles)
    radius = -raster.depth
    if holes != "none":
        radius = fill_holes(radius, method=holes, keep_open=_open_mouth(marks)).depth
    return quantised(radius), raster.seen, raster.colours(mesh)


def _open_mouth(marks: dict[str, Array]) -> Array:
    mouth = np.zeros(cylinder.SHAPE, np.uint8)
    # `sto` is on the upper lip's edge, and the lower lip is about as thick as the upper.
    upper, edge, lower = (marks[name][1] for name in ("ls", "sto", "li"))
    if (edge - lower) - 1.3 * (upper - edge) > OPEN_MOUTH:
        outline = cylinder.unwrap(
            np.array([marks[name] for name in ("ch_r", "sto", "ch_l", "li")])
        )[0]
        cv2.fillConvexPoly(mouth, outline.astype(np.int32), 1)
    return mouth > 0
