"""Carry a photo's colours onto the head fitted to it.

`pose` takes the model's frame to the face frame, which the portrait's view is of.
"""

from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed, unit
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.backdrop import Margins, head_pixels, inset
from scan3d.photo.crop import blurred
from scan3d.photo.projection import incidence_cosines
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import Raster, rasterise

WARP_WIDTH = 6.0  # mm over which a residual of the fit is spread
WARP_FADE = 0.05  # the weight of no warp at all, which wins far from every anchor
LARGEST_EXPONENT = 30  # a Gaussian is as good as zero by then, and must not underflow
ANTIALIAS = 0.35  # mm of blur, as a chart's cells may be wider than the photo's pixels
DEPTH_TOLERANCE = 6.0  # mm behind the nearest surface, past which a point is hidden
RIM = 2.0  # mm inside the head's outline where, as no fit is exact, the background may show


def lift(
    model: HeadModel, portrait: Portrait, pose: Array, coefficients: Array, chart: Raster
) -> tuple[Array, Array]:
    """The colours (h, w, 3) on a chart of the model's triangles, and their incidence cosines.

    The cosine (h, w) is 0 for a cell that the photo does not show.
    """
    vertices = model.vertices(coefficients)
    view = portrait.view.of(pose)
    pixels = vertex_pixels(model, portrait, pose, coefficients)
    depth = -transformed(view.pose, vertices)[:, 2]
    incidence = incidence_cosines(view, vertices, unit(vertex_normals(vertices, model.triangles)))

    cells = chart.interpolate(np.c_[pixels, depth, incidence])
    x, y, cell_depth, cell_incidence = np.moveaxis(cells, -1, 0).astype(np.float32)

    head = rasterise(pixels, depth, model.triangles, portrait.pixels.shape[:2])
    depth_buffer = head.depth.astype(np.float32)
    occluded = cell_depth - DEPTH_TOLERANCE > cv2.remap(depth_buffer, x, y, cv2.INTER_NEAREST)
    inside = _distance_inside(portrait, np.isfinite(depth_buffer))
    on_rim = cv2.remap(inside, x, y, cv2.INTER_LINEAR) < RIM
    visible = chart.seen & ~(occluded | on_rim) & portrait.shows(np.dstack([x, y]))

    smooth = blurred(portrait.pixels, ANTIALIAS, view)
    colours = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return colours, cell_incidence.clip(0) * visible


def vertex_pixels(
    model: HeadModel,
    portrait: Portrait,
    pose: Array,
    coefficients: Array,
    indices: Array | slice = slice(None),
) -> Array:
    """Where (n, 2) the head's vertices lie in the crop, warped to meet the portrait's mesh."""
    view = portrait.view.of(pose)
    pixels = view.project(model.vertices(coefficients)[indices])
    if len(portrait.mesh):
        anchors, _ = mesh_anchors(model)
        residuals = portrait.mesh - view.project(anchors.at(coefficients))
        pixels += _warp_weights(model)[indices] @ residuals
    return pixels


def _distance_inside(portrait: Portrait, silhouette: Array) -> Array:
    """For each pixel of the crop, the mm by which it lies within the head's silhouette."""
    if not len(portrait.mesh):  # a profile's fit is looser, and has no mesh to correct it
        silhouette = head_pixels(portrait, silhouette, Margins(fringe=0))
    return inset(silhouette) / portrait.view.scale


@cache
def _warp_weights(model: HeadModel) -> Array:
    """The share (n, 468) of each anchor's residual that moves each vertex: kernel regression.

    k = exp(-distance² / (2 · WARP_WIDTH²)) / error²,    weight = k / (Σ k + WARP_FADE)
    """
    anchors, errors = mesh_anchors(model)
    squared_lengths = (model.mean**2).sum(1)[:, None] + (anchors.mean**2).sum(1)
    squared_distances = squared_lengths - 2 * model.mean @ anchors.mean.T
    exponents = np.minimum(squared_distances / (2 * WARP_WIDTH**2), LARGEST_EXPONENT)
    kernel = np.exp(-exponents) / errors**2
    return kernel / (kernel.sum(1, keepdims=True) + WARP_FADE)
