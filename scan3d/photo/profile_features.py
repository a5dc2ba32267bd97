"""Find a profile's eye, brow, nose and lips, which the mesh network cannot place from the side.

The photo is laid on the head that is fitted so far, and drawn from nearer the front. There the
network does find them, and each point is carried back to the photo's pixel that was drawn under it.
"""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.backdrop import extended, head_pixels
from scan3d.photo.detector import MESH_MARGIN, square_around
from scan3d.photo.networks import Pyramid, face_mesh
from scan3d.photo.projection import Observations
from scan3d.photo.render import draw, on_background, turned_view
from scan3d.surface.bilinear import bilinear

DRAWN_YAW = 35  # degrees: far enough from the side for the network, and little is stretched
DRAWN_SIZE = 224  # pixels, a little more than the network takes
FACE_LIKE = -2.0  # the logit that a drawing must reach; a true profile's soon passes 6
OFF_MIDLINE = 3.0  # mm; a point nearer to it is on the outline, which is fitted as such
ERROR = 2.0  # times the network's usual error at a point, which is taken as 1 mm at least

# Of the mesh's points, on the subject's right and then left.
LIDS = (
    (33, 7, 163, 144, 145, 153, 154, 155, 133, 173, 157, 158, 159, 160, 161, 246),
    (263, 249, 390, 373, 374, 380, 381, 382, 362, 398, 384, 385, 386, 387, 388, 466),
)
BROWS = (70, 63, 105, 66, 107), (300, 293, 334, 296, 336)
NOSE_WINGS = (129, 98, 64), (358, 327, 294)
LIPS = (
    (61, 185, 40, 39, 37, 146, 91, 181, 84, 80, 81, 88, 178),
    (291, 409, 270, 269, 267, 375, 321, 405, 314, 310, 311, 318, 402),
)
FEATURES = np.hstack([LIDS, BROWS, NOSE_WINGS, LIPS])


def find_features(
    model: HeadModel, portrait: Portrait, coefficients: Array, side: int
) -> list[Observations]:
    """Where the portrait shows the features of its near side; nothing, if none are found."""
    vertices = model.vertices(coefficients)
    silhouette = draw(vertices, model.triangles, portrait.view).seen
    head_alone = extended(portrait.pixels, head_pixels(portrait, silhouette))

    view = turned_view(DRAWN_SIZE, side * DRAWN_YAW)
    chart = draw(vertices, model.triangles, view)
    on_near_side = np.c_[-side * np.abs(vertices[:, 0]), vertices[:, 1:]]
    sources = chart.interpolate(portrait.view.project(on_near_side)).astype(np.float32)
    drawing = cv2.remap(head_alone, sources, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

    anchors, errors = mesh_anchors(model)
    square = square_around(view.project(anchors.at(coefficients)))
    mesh, presence = face_mesh(Pyramid(on_background(drawing, chart)), square.scaled(MESH_MARGIN))
    if presence < FACE_LIKE:
        return []
    sources[~chart.seen] = np.nan
    near, far = FEATURES[::side]
    pixels = bilinear(sources, mesh[near])
    found = np.isfinite(pixels).all(1) & (np.abs(anchors.mean[near, 0]) > OFF_MIDLINE)
    spreads = ERROR * errors[near[found]].clip(1)
    # One side says nothing of the other, so the far one's mirror image is held to the same pixels.
    halves = anchors.where(near[found]), anchors.where(far[found]).mirrored()
    return [Observations(half, pixels[found], spreads) for half in halves]
