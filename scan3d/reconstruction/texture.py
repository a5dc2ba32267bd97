"""One texture for the mask, from all the shots of a scene, with each one's light taken off."""

from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.photo.light import harmonics
from scan3d.photo.projection import incidence_cosines
from scan3d.reconstruction.blending import Layer, blended, logarithms, pixels_of
from scan3d.reconstruction.scene import Scene, ShotSight
from scan3d.surface.raster import Raster, rasterise

SIDE = 512  # pixels: about two a millimetre, which is finer than any crop
SEAM_REACH = 30  # pixels over which two shots' colours are evened out
GRAZING = 0.2  # incidence cosine, below which a pixel may be the background's
RIM = 1.5  # mm from an outline, likewise; the weight rises over as much again
OUTLIER = 0.15  # of log colour from the other shots' mean, such as a blink's or a glint's
SHADING = (-0.25, 0.5)  # the log brightness that may be taken off; light is least sure in shadow
FRONTAL = 0.5  # the least z of a normal, among those that set the texture's brightness
WELL_LIT = 0.6  # the quantile of their shading that does
MIRRORED = 0.01  # the weight of the other half


def blended_texture(scene: Scene) -> Array:
    """(SIDE, SIDE, 3) uint8, laid out by the mask's `uv`."""
    chart = _chart(scene.model)
    sights = [ShotSight(scene, shot) for shot in scene.shots]
    shadings = _shadings(scene)
    weights = np.array([_weights(scene, sight) for sight in sights])
    colours = [_colours(sight, sight.pixels[None])[0] for sight in sights] - shadings[..., None]
    weights = weights * _agreement(colours, weights)

    def layer(sight: ShotSight, shading: Array, weight: Array) -> Layer:
        cells = chart.interpolate(np.c_[sight.pixels, shading, weight]).astype(np.float32)
        return Layer(_colours(sight, cells[..., :2]) - cells[..., 2:3], cells[..., 3])

    seen = blended(map(layer, sights, shadings, weights), SEAM_REACH)
    whole = Layer(seen, chart.interpolate(weights.max(0)[:, None])[..., 0])
    return pixels_of(blended([whole, whole.mirrored(MIRRORED)], SEAM_REACH))


def _shadings(scene: Scene) -> Array:
    """What (s, n) each shot's light adds to the log brightness of a face that is evenly lit."""
    shadings = np.array([harmonics(scene.normals) @ shot.light for shot in scene.shots])
    levels = np.quantile(shadings[:, scene.normals[:, 2] > FRONTAL], WELL_LIT, 1, keepdims=True)
    return (shadings - levels).clip(*SHADING) + levels - np.median(levels)


def _weights(scene: Scene, sight: ShotSight) -> Array:
    incidence = incidence_cosines(sight.view, sight.vertices, scene.normals)
    facing = ((incidence - GRAZING) / (1 - GRAZING)).clip(0) ** 2
    clear = (sight.clearance(sight.vertices) / RIM - 1).clip(0, 1)
    return facing * clear * sight.stillness


def _agreement(colours: Array, weights: Array) -> Array:
    """Cauchy weights (s, n) of the shots' colours (s, n, 3), by their distance from the mean."""
    mean = (colours * weights[..., None]).sum(0) / (weights.sum(0)[:, None] + 1e-12)
    return 1 / (1 + ((colours - mean) ** 2).mean(2) / OUTLIER**2)


def _colours(sight: ShotSight, pixels: Array) -> Array:
    image = sight.portrait.pixels
    places = pixels.astype(np.float32)
    return logarithms(cv2.remap(image, places, None, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE))


@cache
def _chart(model: HeadModel) -> Raster:
    mask = face_mask(model)
    pixels = mask.uv * (SIDE, -SIDE) + (0, SIDE) - 0.5
    return rasterise(pixels, np.zeros(len(pixels)), mask.triangles, (SIDE, SIDE))
