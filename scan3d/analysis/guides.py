"""What guides a registration besides nearest points: the fit, colour and given landmarks."""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import scipy

from scan3d.core.arrays import Array, gaussian_kernel
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import transformed, unit
from scan3d.core.scan import Mesh
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters, head_vertices
from scan3d.model.anatomy import template_landmarks
from scan3d.model.anchors import mesh_anchors
from scan3d.model.template import face_template
from scan3d.photo.detector import PRESENT, refine_mesh, square_around
from scan3d.photo.networks import Pyramid
from scan3d.photo.projection import Y_DOWN, incidence_cosines
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise

# Corners, which the template would slide past. The fit has them from the landmark regressor.
IN_FIT = ("en_r", "en_l", "ex_r", "ex_l", "ch_r", "ch_l")
# The landmarks that colour shows better than shape does, as means of MediaPipe's points.
IN_COLOUR = {
    "en_r": [133],
    "en_l": [362],
    "ex_r": [33],
    "ex_l": [263],
    "pu_r": [144, 153, 158, 160],  # on the lids, so that the gaze does not count
    "pu_l": [373, 380, 385, 387],
    "ch_r": [61],
    "ch_l": [291],
    "ls": [0],
    "sto": [13],
    "li": [17],
}
UP = np.array([0, 1, 0])
FRONT_SIDE = 320  # pixels of a coloured mesh's picture: more than the network takes in
FRONT_VIEW = View(np.eye(4), scale=FRONT_SIDE / 240, nearness=0, centre=(FRONT_SIDE - 1) / 2)
LEAST_INCIDENCE = 0.2  # cosine; the network guesses what is turned further away
FURTHEST = 10.0  # mm from where shape puts a landmark, past which colour is not believed

# The variances of a guide's error, over that of where shape alone puts a place.
FIT_VARIANCE = 0.3
COLOUR_VARIANCE = 0.15
GIVEN_VARIANCE = 0.05
WARP_WIDTH = 9.0  # mm over which a guide moves its surroundings


class Guide(NamedTuple):
    """Where one of the template's landmarks should lie."""

    place: Array  # (3,) in the face frame
    variance: float


def guides_of(face: BaseFace, scan: Mesh, start: Array) -> dict[str, Guide]:
    """The surest guide for each landmark that has one. `start` is the template on the head."""
    on_head = face_template().carried(template_landmarks(), start)
    guides = {name: Guide(on_head[name] + by, FIT_VARIANCE) for name, by in _lifts(face).items()}
    for name, shift in _shifts_in_colour(face, scan, start, on_head).items():
        guides[name] = Guide(on_head[name] + shift, COLOUR_VARIANCE)
    for name in sorted(face.aligned.given & on_head.keys()):
        guides[name] = Guide(face.aligned.points[name], GIVEN_VARIANCE)
    return guides


def guiding_warp(guides: dict[str, Guide], points: Array) -> Array:
    """Offsets (n, 3) that take the template, now at `points`, towards its guides.

    They are the mean of a Gaussian process, with a Gaussian kernel k on the template:

        offsets = k(vertices, guides) (k(guides, guides) + diag(variances))⁻¹ shifts
    """
    template = face_template()
    marked = {name: template_landmarks()[name] for name in guides}
    landmarks = template.carried(marked, points)
    shifts = [guide.place - landmarks[name] for name, guide in guides.items()]
    sites = np.array([*marked.values()])
    noise = np.diag([guide.variance for guide in guides.values()])
    covariance = gaussian_kernel(sites, sites, WARP_WIDTH) + noise
    return gaussian_kernel(template.points, sites, WARP_WIDTH) @ np.linalg.solve(covariance, shifts)


def _lifts(face: BaseFace) -> dict[str, Array]:
    """From the head's corners to the pipeline's, which moves eyes whose lids do not show."""
    aligned = face.aligned
    on_head = face.models.head.landmarks(head_vertices(face))
    return {
        name: (aligned.points[name] - on_head[name]) * UP * (name in aligned.estimated)
        for name in IN_FIT
    }


def _shifts_in_colour(
    face: BaseFace, scan: Mesh, points: Array, landmarks: dict[str, Array]
) -> dict[str, Array]:
    """From each of the `landmarks` that a picture shows to where it shows it, across the view."""
    portrait = face.aligned.picture or _front_portrait(face, scan)
    if portrait is None or not len(portrait.mesh):
        return {}
    template = face_template()
    view = portrait.view
    normals = template.carried(template_landmarks(), vertex_normals(points, template.triangles))
    shifts = {}
    for name, numbers in IN_COLOUR.items():
        point = landmarks[name]
        in_pixels = portrait.mesh[numbers].mean(0) - view.project(point)
        shift = in_pixels * Y_DOWN / view.scale @ view.pose[:2, :3]
        is_shown = incidence_cosines(view, point, unit(normals[name])) > LEAST_INCIDENCE
        if is_shown and np.linalg.norm(shift) < FURTHEST:
            shifts[name] = shift
    return shifts


def _front_portrait(face: BaseFace, scan: Mesh) -> Portrait | None:
    """A coloured scan as seen from the front, if the network finds the face in that."""
    if not face.has_colour:
        return None
    pixels = FRONT_VIEW.project(scan.points)
    raster = rasterise(pixels, -scan.points[:, 2], scan.triangles, (FRONT_SIDE, FRONT_SIDE))
    # The network would take holes for features.
    holes = scipy.ndimage.binary_fill_holes(raster.seen) & ~raster.seen
    picture = cv2.inpaint(raster.colours(scan), holes.astype(np.uint8), 1, cv2.INPAINT_TELEA)
    pose, coefficients = head_parameters(face)
    anchors, _ = mesh_anchors(face.models.head)
    expected = FRONT_VIEW.project(transformed(pose, anchors.at(coefficients)))
    _, mesh, presence = refine_mesh(Pyramid(picture), square_around(expected))
    if presence < PRESENT:
        return None
    return replace(Portrait.of_drawing(picture, FRONT_VIEW), mesh=mesh)
