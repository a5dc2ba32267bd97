"""A photo laid on the canvas twice: as it is, and as its mirror image."""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.model.template import mirror_twins
from scan3d.photo.backdrop import OF_SCALP, extended, head_pixels, inset
from scan3d.photo.projection import incidence_cosines
from scan3d.reconstruction.blending import logarithms
from scan3d.reconstruction.canvas import Canvas, ramp
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise

# Pairs are where a weight starts to rise, and where it is full.
INCIDENCE = (0.2, 0.45)  # cosines
CLEARANCE = (1.5, 3.5)  # mm inside the head's outline in the photo
SHADOW_EDGE = (0, 2)  # mm on the canvas from what is hidden
# Skin that is seen at a graze mirrors the room, and is greyer than it is from the front.
MATTE_INCIDENCE = (0.35, 0.65)
MATTE_CLEARANCE = (3, 8)

DEPTH_TOLERANCE = 4.0  # mm behind the nearest surface, past which a point is hidden
HAIR = 0.1  # the share of the scalp's colour, past which hair may lie around the head
LIGHT_WIDTH = 12.0  # mm: wide enough to hold the light and not the features


class Half(NamedTuple):
    """Images on the canvas."""

    colours: Array  # logarithms
    weights: Array  # from 0 to 1
    matte: Array  # from 0 to 1: how far the colour is the skin's own


class Surfaces(NamedTuple):
    """The model's vertices and the mask's, or values at them."""

    head: Array
    face: Array


def lifted_halves(
    model: HeadModel,
    canvas: Canvas,
    portrait: Portrait,
    vertices: Surfaces,
    pixels: Surfaces,
    smoothing: float,
) -> tuple[Half, Half]:
    """`pixels` are where the crop shows each vertex. They are smoothed over `smoothing` mm."""
    view = portrait.view
    rows = []
    for points, places, triangles in zip(vertices, pixels, _triangles(model)):
        incidence = incidence_cosines(view, points, vertex_normals(points, triangles))
        rows.append(np.c_[places, incidence, -transformed(view.pose, points)[:, 2]])
    raster = rasterise(pixels.head, rows[0][:, 3], model.triangles, portrait.pixels.shape[:2])
    is_scalp = raster.interpolate(model.region("scalp")[:, None])[..., 0] > HAIR
    shown = head_pixels(portrait, raster.seen, OF_SCALP)
    shown &= is_scalp | head_pixels(portrait, raster.seen)
    colours = logarithms(extended(portrait.pixels, shown))
    clearance = inset(shown) / np.float32(view.scale)
    nearest = np.nan_to_num(raster.depth, nan=np.inf).astype(np.float32)

    def half(cells: Array) -> Half:
        places, incidence, depth = cells[..., :2].copy(), cells[..., 2], cells[..., 3]
        if smoothing:
            inner = ramp(canvas.inset(canvas.on_face > 0), 3 * smoothing, 5 * smoothing)
            places += inner[..., None] * (canvas.blurred(places, smoothing) - places)
            incidence = incidence + inner * (canvas.blurred(incidence, smoothing) - incidence)
        visible = canvas.seen & portrait.shows(places)
        visible &= depth - DEPTH_TOLERANCE < _at(nearest, places, cv2.INTER_NEAREST)
        clear = _at(clearance, places, cv2.INTER_LINEAR)
        weights = visible * incidence * ramp(incidence, *INCIDENCE) * ramp(clear, *CLEARANCE)
        weights *= ramp(canvas.inset(visible | ~canvas.seen), *SHADOW_EDGE)
        matte = (weights > 0) * ramp(incidence, *MATTE_INCIDENCE) * ramp(clear, *MATTE_CLEARANCE)
        return Half(_at(colours, places, cv2.INTER_CUBIC), weights, matte)

    mirrored = [row[twins] for row, twins in zip(rows, _twins(model))]
    return _evenly_lit(canvas, half(canvas.interpolate(*rows)), half(canvas.interpolate(*mirrored)))


def mean_colours(halves: tuple[Half, Half], weights: Array) -> Array:
    """(h, w, 3), by `weights` (2, h, w)."""
    colours = np.array([half.colours for half in halves])
    return (colours * weights[..., None]).sum(0) / (weights.sum(0)[..., None] + 1e-9)


def _evenly_lit(canvas: Canvas, own: Half, mirrored: Half) -> tuple[Half, Half]:
    """Where plain skin shows on both sides, a broad difference is the light's. Each takes half."""
    in_both = np.minimum(own.matte, mirrored.matte) * canvas.plain
    difference = canvas.local_mean(own.colours - mirrored.colours, in_both, LIGHT_WIDTH)
    own = own._replace(colours=own.colours - difference / 2)
    return own, mirrored._replace(colours=mirrored.colours + difference / 2)


def _at(image: Array, places: Array, interpolation: int) -> Array:
    return cv2.remap(image, places, None, interpolation, None, cv2.BORDER_REPLICATE)


def _triangles(model: HeadModel) -> Surfaces:
    return Surfaces(model.triangles, face_mask(model).triangles)


@cache
def _twins(model: HeadModel) -> Surfaces:
    return Surfaces(mirror_twins(model.mean.astype(float)), mirror_twins(face_mask(model).mean))
