"""A mesh as a photo's camera sees it: what is hidden, and where it turns away.

There the picture should show an edge, whether against the background or the far cheek.
"""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import dot, transformed, unit
from scan3d.photo.backdrop import inset
from scan3d.photo.outline import colours_at
from scan3d.photo.projection import incidence_cosines
from scan3d.surface.normals import triangle_area_vectors
from scan3d.surface.raster import rasterise

# In mm.
DEPTH_TOLERANCE = 3.0  # behind the nearest surface, past which a point is hidden
DEPTH_STEP = 4.0  # between two pixels: a larger step is the edge of one part before another
FAR = 1e4  # the depth of the background
STEP_OUT = 1.5  # across the picture from a contour, to where the surface behind is looked for
LEAST_GAP = 10  # to that surface; a mere fold shows no edge
EDGE_ON = 0.3  # the incidence cosine that a contour's vertex has at most


class Contour(NamedTuple):
    indices: Array  # (c,) of the mesh's vertices
    outwards: Array  # (c, 2) unit vectors in the picture


class Sight:
    """`axis` is the crop's pixel from which the view counts its own."""

    def __init__(
        self,
        portrait: Portrait,
        view: View,
        vertices: Array,
        triangles: Array,
        axis: Array | float = 0.0,
    ) -> None:
        self.portrait = portrait
        self.view = view
        self.vertices = vertices
        self._triangles = triangles
        self._axis = axis
        self.pixels = self.project(vertices)
        shape = portrait.pixels.shape[:2]
        raster = rasterise(self.pixels, self._depth_of(vertices), triangles, shape)
        self._depth = np.where(raster.seen, raster.depth, FAR).astype(np.float32)

    @property
    def silhouette(self) -> Array:
        return self._depth < FAR

    def project(self, points: Array) -> Array:
        return self.view.project(points) + self._axis

    def shows(self, points: Array) -> Array:
        """Which points (n, 3) lie in the picture, and not behind the mesh."""
        pixels = self.project(points)
        in_front = self._depth_of(points) - DEPTH_TOLERANCE < _nearest(self._depth, pixels)
        return in_front & self.portrait.shows(pixels)

    def clearance(self, points: Array) -> Array:
        """The mm (n,) across the picture from points to an outline; 0 if they do not show."""
        scale = self.view.scale
        steps = cv2.morphologyEx(self._depth, cv2.MORPH_GRADIENT, np.ones((2, 2)))
        distances = inset(self.silhouette & (steps < DEPTH_STEP / min(scale, 1)))
        return _nearest(distances, self.project(points)) / scale * self.shows(points)

    def contour(self, normals: Array, allowed: Array) -> Contour:
        """Those `allowed` vertices that show, between triangles that face the camera and others."""
        triangles = self._triangles
        to_camera = self.view.viewpoint - self.vertices[triangles[:, 0]]
        is_front = dot(triangle_area_vectors(self.vertices, triangles), to_camera) > 0
        on_front = np.bincount(triangles[is_front].ravel(), minlength=len(allowed)) > 0
        on_back = np.bincount(triangles[~is_front].ravel(), minlength=len(allowed)) > 0
        indices = np.flatnonzero(on_front & on_back & allowed)

        points = self.vertices[indices]
        pixels = self.pixels[indices]
        outwards = unit(self.project(points + normals[indices]) - pixels)
        behind = _nearest(self._depth, pixels + outwards * STEP_OUT * max(self.view.scale, 1))
        kept = np.abs(incidence_cosines(self.view, points, normals[indices])) < EDGE_ON
        kept &= self.portrait.shows(pixels) & (behind - self._depth_of(points) > LEAST_GAP)
        return Contour(indices[kept], outwards[kept])

    def contrasts(self, contour: Contour, colours: Array, offsets: Array, width: float) -> Array:
        """The change (c, o) of `outline_colours` over `width` mm, at offsets in mm outwards."""
        if not len(contour.indices):
            return np.empty((0, len(offsets)))
        starts = self.pixels[contour.indices, None]
        steps = contour.outwards[:, None] * self.view.scale
        inner = colours_at(colours, starts + steps * (offsets[:, None] - width / 2))
        outer = colours_at(colours, starts + steps * (offsets[:, None] + width / 2))
        return np.linalg.norm(outer - inner, axis=2)

    def _depth_of(self, points: Array) -> Array:
        return -transformed(self.view.pose, points)[..., 2]


def _nearest(image: Array, pixels: Array) -> Array:
    columns, rows = np.rint(pixels).astype(int).clip(0, len(image) - 1).T
    return image[rows, columns]
