"""A quick description of a face in one frame, to tell whether a later frame shows the same one.

It is Gabor jets on the mean head's chart, as in the `appearance` method. But the mesh network's
points carry the picture there, with no head fitted, which takes a tenth of the time.
"""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.gabor import gabor_bank
from scan3d.core.pose import dot, unit
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head_file import default_model
from scan3d.photo.networks import Pyramid, Square
from scan3d.surface import cylinder
from scan3d.surface.raster import Raster, rasterise

CHART_CORNER = (56, 8)  # on the face grid, column first: the temple, at the top of the forehead
CHART_STEP = 1.5  # grid cells a pixel, which is about 2 mm
CHART_SHAPE = (88, 96)  # down to the chin, and across to the other temple
CROP_MARGIN = 1.15  # faces: the whole mesh is in
CROP_PIXELS = 128  # as fine as the chart
BLOCK = 4  # pixels
WAVELENGTHS = (4.0, 6.5, 10.5)  # pixels; longer waves show the light more than the face
ORIENTATIONS = 6
DARK = 12.0  # added before the logarithm, which would otherwise swell the noise in shadows
JETS_ALIKE = 0.2  # the distance between two jets past which more says little
SAME_PICTURE = 0.02  # keeps a picture's likeness to itself finite
MOUTH_LINE = -15.0  # mm above the nose tip; below it, talking moves the skin
MOUTH_WEIGHT = 0.35
LID_RADIUS = 24.0  # mm around a pupil, which a blink changes
LID_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class Signature:
    jets: Array  # (blocks, k), each of length 1
    weights: Array  # (blocks,) by the incidence cosine of each, and how rigid its skin is
    direction: Array  # (3,) towards the camera, on the head's axes

    def likeness(self, other: "Signature") -> float:
        """About 0.3 for two people, and up to 3.9 for one picture twice."""
        weights = np.minimum(self.weights, other.weights)
        squared_distances = (2 - 2 * dot(self.jets, other.jets)).clip(0)
        misfit = np.average(np.log1p(squared_distances / JETS_ALIKE**2), weights=weights + 1e-9)
        return float(-np.log(misfit + SAME_PICTURE))

    def turn(self, other: "Signature") -> float:
        """The degrees between the two directions that the face was seen from."""
        cosine = np.clip(self.direction @ other.direction, -1, 1)
        return float(np.degrees(np.arccos(cosine)))


def signature_of(picture: Pyramid, square: Square, mesh: Array) -> Signature:
    """Of the face in an upright `square`, whose mesh (468, 2) is in the picture's pixels."""
    anchors = mesh_anchors(default_model())[0]
    direction = _direction(anchors.mean, mesh)
    incidence = (anchors.normals @ direction).clip(0)
    at_points = incidence**2 * _rigidity()
    weights = _chart().interpolate(at_points[:, None])[..., 0]
    jets = _jets(_log_brightness(picture, square, mesh))
    return Signature(jets, _pooled(weights).ravel(), direction)


def _direction(points: Array, pixels: Array) -> Array:
    """The axis of the affine camera, pixels = points @ [x_axis, y_axis] + shift, that fits best."""
    rigid = points[:, 1] > MOUTH_LINE
    design = np.c_[points[rigid], np.ones(rigid.sum())]
    x_axis, y_axis = np.linalg.lstsq(design, pixels[rigid])[0][:3].T
    return unit(np.cross(y_axis, x_axis))


def _log_brightness(picture: Pyramid, square: Square, mesh: Array) -> Array:
    """The face on the chart. In the logarithm, a change of light is a smooth offset."""
    square = square.scaled(CROP_MARGIN)
    crop = picture.crop(square, CROP_PIXELS, border=cv2.BORDER_REPLICATE)
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY).astype(np.float32)
    placing = square.placing(CROP_PIXELS)
    in_crop = np.linalg.solve(placing[:, :2], (mesh - placing[:, 2]).T).T
    places = _chart().interpolate(in_crop).astype(np.float32)
    charted = cv2.remap(grey, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    levels = np.log(charted + DARK)
    inside = _chart().seen
    return np.where(inside, levels - levels[inside].mean(), 0)


def _jets(image: Array) -> Array:
    """The Gabor magnitudes (blocks, k) around each block, as unit vectors of their roots."""
    from scipy.fft import fft2, ifft2

    bank = gabor_bank(CHART_SHAPE, WAVELENGTHS, ORIENTATIONS)
    magnitudes = np.abs(ifft2(fft2(image) * bank))
    pooled = np.stack([_pooled(magnitude).ravel() for magnitude in magnitudes], 1)
    return unit(np.sqrt(pooled))


def _pooled(image: Array) -> Array:
    """The mean around each block. Blocks overlap, so a small slip of the mesh changes little."""
    smooth = cv2.blur(image, (BLOCK + 1, BLOCK + 1))
    return cv2.resize(smooth, None, fx=1 / BLOCK, fy=1 / BLOCK, interpolation=cv2.INTER_AREA)


@cache
def _rigidity() -> Array:
    """For each of the mesh's points (468,), how little talking and blinking change its skin."""
    model = default_model()
    points = mesh_anchors(model)[0].mean
    pupils = model.mean[model.landmark_numbers(["pu_r", "pu_l"])]
    from_pupil = np.linalg.norm(points[:, None] - pupils, axis=2).min(1)
    mouth = np.where(points[:, 1] > MOUTH_LINE, 1, MOUTH_WEIGHT)
    lids = np.where(from_pupil > LID_RADIUS, 1, LID_WEIGHT)
    return mouth * lids


@cache
def _chart() -> Raster:
    """The mesh's points, joined into triangles on the mean head's chart."""
    from scipy.spatial import Delaunay

    cells = cylinder.unwrap(mesh_anchors(default_model())[0].mean)[0]
    pixels = (cells - CHART_CORNER) / CHART_STEP
    return rasterise(pixels, np.zeros(len(pixels)), Delaunay(pixels).simplices, CHART_SHAPE)
