"""Bring a fitted face into the face frame, and onto the cylinder grid."""

from dataclasses import replace

import cv2
import numpy as np

from scan3d.clean.clutter import remove_clutter
from scan3d.clean.holes import fill_holes
from scan3d.core.arrays import Array
from scan3d.core.face import quantised
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.grids import face_radii
from scan3d.model.head import HeadModel
from scan3d.scan.close_fit import FittedFace
from scan3d.surface import cylinder
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.procrustes import procrustes

RIGID_LANDMARKS = ("n", "prn", "sn", "en_r", "en_l", "ex_r", "ex_l", "al_r", "al_l")
ICP_SAMPLES = 700  # plenty for a rigid pose
ICP_REACH = 4.0  # mm; the landmarks have already brought the head close
ICP_STEPS = 3  # and so a few steps are enough
LOWER_LIP = 1.3  # its thickness, in times the upper lip's
OPEN_MOUTH = 4.0  # mm between the lips, past what that thickness explains


def face_frame(model: HeadModel, face: FittedFace) -> Array:
    """The rigid motion (4x4) from the scan in mm to the face frame, which expression does not tilt.

    The person's own head, at rest, is laid on the scan: by Procrustes on the rigid landmarks, then
    by point-to-plane ICP weighted by rigidity. The origin goes to the nose tip.
    """
    at_rest = face.fit.coefficients.copy()
    at_rest[: len(model.expression)] = 0
    on_model = model.vertices(at_rest)[model.landmark_numbers(RIGID_LANDMARKS)]
    on_scan = np.array([face.landmarks[name] for name in RIGID_LANDMARKS])
    start = procrustes(on_model, on_scan)

    points, normals = sample_surface(model, at_rest)
    weights = model.rigidity * face.fit.inlier_weights
    registration = point_to_plane_icp(
        points[:ICP_SAMPLES],
        normals[:ICP_SAMPLES],
        face.tree,
        start,
        ICP_REACH,
        weights=weights[:ICP_SAMPLES],
        steps=ICP_STEPS,
    )
    frame = np.linalg.inv(registration.transform)
    frame[:3, 3] -= transformed(frame, face.landmarks["prn"])
    return frame


def face_surface(
    model: HeadModel, face: FittedFace, frame: Array, tolerance: float, *, with_colours: bool
) -> Mesh:
    """The skin in the face frame, without loose pieces `tolerance` mm off the fitted head."""
    head = face_radii(model, face.fit.moved(frame))
    mesh = face.skin.mesh.moved(frame)
    surface = remove_clutter(mesh, face.skin.surely_face, head, tolerance=tolerance)
    return surface if with_colours else replace(surface, colours=None)


def resample(
    mesh: Mesh, landmarks: dict[str, Array], holes: str
) -> tuple[Array, Array, Array | None]:
    """A mesh in the face frame, on the grid: its radii, which were measured, and its colours.

    Holes are filled by the method named in `holes`, but an open mouth stays open.
    """
    raster = cylinder.draw(mesh.points, mesh.triangles)
    radius = -raster.depth
    if holes != "none":
        radius = fill_holes(radius, method=holes, keep_open=_open_mouth(landmarks)).depth
    return quantised(radius), raster.seen, raster.colours(mesh)


def _open_mouth(landmarks: dict[str, Array]) -> Array:
    """The grid's cells between the lips; none if the mouth is closed."""
    # `sto` is on the upper lip's edge, so the drop from it to `li` is the gap plus the lower lip.
    upper_lip = landmarks["ls"][1] - landmarks["sto"][1]
    drop = landmarks["sto"][1] - landmarks["li"][1]
    mouth = np.zeros(cylinder.SHAPE, np.uint8)
    if drop - LOWER_LIP * upper_lip > OPEN_MOUTH:
        corners = np.array([landmarks[name] for name in ("ch_r", "sto", "ch_l", "li")])
        outline, _ = cylinder.unwrap(corners)
        cv2.fillConvexPoly(mouth, outline.astype(np.int32), 1)
    return mouth > 0
