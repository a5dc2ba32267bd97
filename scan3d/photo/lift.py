"""Carry a photo's colours onto the head fitted to it."""

from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed, unit
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.camera_fit import facing
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import Raster, rasterise

BEND_WIDTH = 6.0  # mm over which a miss of the fit is spread
RIM = 2.0  # mm
BACKDROP = 7.0  # Lab units
BEHIND = 6.0  # mm; a point this far behind the nearest surface is hidden


def pixels_of(
    model: HeadModel,
    portrait: Portrait,
    pose: Array,
    weights: Array,
    numbers: Array | slice = slice(None),
) -> Array:
    """Where (n, 2) the head's vertices lie in the crop, bent to meet the mesh network's points."""
    view = portrait.view.of(pose)
    pixels = view.project(model.vertices(weights)[numbers])
    if len(portrait.mesh):
        pixels += _spreading(model)[numbers] @ (
            portrait.mesh - view.project(mesh_anchors(model)[0].at(weights))
        )
    return pixels


def lift(
    model: HeadModel, portrait: Portrait, pose: Array, weights: Array, chart: Raster
) -> tuple[Array, Array]:
    """The colours on a chart of the model's triangles, and how squarely (0 to 1) each was seen.

    `pose` takes the model's frame to the face frame.
    """
    vertices, view = model.vertices(weights), portrait.view.of(pose)
    pixels, depth = (
        pixels_of(model, portrait, pose, weights),
        -transformed(view.pose, vertices)[:, 2],
    )
    square = facing(view, vertices, unit(vertex_normals(vertices, model.triangles)))
    x, y, cell_depth, cell_square = np.moveaxis(
        chart.interpolate(np.c_[pixels, depth, square]), -1, 0
    ).astype(np.float32)
    nearest = rasterise(pixels, depth, model.triangles, portrait.pixels.shape[:2]).depth.astype(
        np.float32
    )
    hidden = cell_depth - BEHIND > cv2.remap(nearest, x, y, cv2.INTER_NEAREST)
    # No fit is exact, so just inside its outline the photo may show the background.
    head = np.isfinite(nearest)
    if not len(portrait.mesh):
        head &= ~_backdrop(portrait.pixels, head)
    inside = cv2.distanceTransform(head.view(np.uint8), cv2.DIST_L2, 3) / view.scale
    hidden |= cv2.remap(inside, x, y, cv2.INTER_LINEAR) < RIM
    shown = chart.seen & ~hidden & portrait.shows(np.dstack([x, y]))
    sharp = cv2.GaussianBlur(portrait.pixels, (0, 0), max(0.35 * view.scale, 0.3))
    return cv2.remap(
        sharp, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    ), cell_square.clip(0) * shown


def _backdrop(pixels: Array, head: Array) -> Array:
    """The pixels of the usual colour around the head that are joined to its surroundings."""
    if head.all():
        return ~head
    colours = cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab)
    alike = (
        np.linalg.norm((colours - np.median(colours[~head], 0)) * (0.5, 1, 1), axis=2) < BACKDROP
    )
    labels = cv2.connectedComponents(alike.view(np.uint8))[1]
    return alike & np.isin(labels, labels[alike & ~head])


@cache
def _spreading(model: HeadModel) -> Array:
    anchors, errors = mesh_anchors(model)
    squares = (
        (model.mean**2).sum(1)[:, None] + (anchors.mean**2).sum(1) - 2 * model.mean @ anchors.mean.T
    )
    shares = np.exp(-np.minimum(squares / (2 * BEND_WIDTH**2), 30)) / errors**2
    return shares / (shares.sum(1, keepdims=True) + 0.05)
