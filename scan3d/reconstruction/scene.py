"""What structure from motion solves for: one face, and a camera and a light for each shot."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import transformed
from scan3d.model.head import HeadModel
from scan3d.model.mask import Mask, face_mask
from scan3d.photo.projection import Observations
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise

DEPTH_TOLERANCE = 3.0  # mm behind the nearest surface, past which a point is hidden
DEPTH_STEP = 4.0  # mm between two pixels: a larger step is the edge of one part before another
FAR = 1e4  # mm: the depth of the background


@dataclass(frozen=True, eq=False)
class Shot:
    """One photo or frame. Its view is a true pinhole's, whose axis meets the photo's middle."""

    portrait: Portrait  # for its pixels
    axis: Array  # (2,) that middle, in the crop's pixels
    view: View  # of the model's frame, with pixels counted from `axis`
    marks: Observations  # counted likewise
    expression: Array  # (k,) coefficients by which the face differs here from the scene's
    light: Array  # (9,)

    def project(self, points: Array) -> Array:
        """The crop's pixels (..., 2)."""
        return self.view.project(points) + self.axis

    def depth(self, points: Array) -> Array:
        return -transformed(self.view.pose, points)[..., 2]


@dataclass(frozen=True, eq=False)
class Scene:
    model: HeadModel
    shots: list[Shot]
    coefficients: Array  # (k,) of the model's modes
    detail: Array  # (n,) mm by which each of the mask's vertices lies outside that head

    @property
    def mask(self) -> Mask:
        return face_mask(self.model)

    @cached_property
    def vertices(self) -> Array:
        plain = self.mask.vertices(self.coefficients)
        return plain + self.detail[:, None] * vertex_normals(plain, self.mask.triangles)

    @cached_property
    def normals(self) -> Array:
        return vertex_normals(self.vertices, self.mask.triangles)


class Sight:
    """The scene's face as one shot sees it."""

    def __init__(self, scene: Scene, shot: Shot) -> None:
        mask = scene.mask
        offsets = mask.vertices(shot.expression) - mask.mean
        self.shot = shot
        self.vertices = scene.vertices + offsets
        # No fit of an expression is exact, so skin that this shot's has moved counts for less.
        self.stillness = 1 / (1 + (offsets**2).sum(1))
        self.pixels = shot.project(self.vertices)

        shape = shot.portrait.pixels.shape[:2]
        raster = rasterise(self.pixels, shot.depth(self.vertices), mask.triangles, shape)
        self._depth = np.where(raster.seen, raster.depth, FAR).astype(np.float32)

    def depth_at(self, pixels: Array) -> Array:
        return _nearest(self._depth, pixels)

    def shows(self, points: Array) -> Array:
        """Which points (n, 3) lie in the picture, and not behind the face."""
        pixels = self.shot.project(points)
        in_front = self.shot.depth(points) - DEPTH_TOLERANCE < self.depth_at(pixels)
        return in_front & self.shot.portrait.shows(pixels)

    def clearance(self, points: Array) -> Array:
        """The mm (n,) across the picture from points to an outline; 0 if they do not show."""
        scale = self.shot.view.scale
        steps = cv2.morphologyEx(self._depth, cv2.MORPH_GRADIENT, np.ones((2, 2)))
        is_smooth = (self._depth < FAR) & (steps < DEPTH_STEP / min(scale, 1))
        distances = cv2.distanceTransform(is_smooth.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3)
        return _nearest(distances, self.shot.project(points)) / scale * self.shows(points)


def _nearest(image: Array, pixels: Array) -> Array:
    columns, rows = np.rint(pixels).astype(int).clip(0, len(image) - 1).T
    return image[rows, columns]
