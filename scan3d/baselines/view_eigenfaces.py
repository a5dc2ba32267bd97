"""View-based eigenspaces (Pentland, Moghaddam and Starner 1994): a space for each pose.

Unlike the paper, each enrolled face is drawn from every side, so one picture of it is enough. The
probe's fitted head chooses the space, and not its distance from each.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.baselines.classic import PictureMatcher, numbered_people
from scan3d.baselines.subspaces import eigenspace
from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation
from scan3d.features.base import BaseFace
from scan3d.features.pictures import SIDE
from scan3d.model.grids import mean_chart
from scan3d.model.head import HeadModel
from scan3d.surface import cylinder
from scan3d.surface.raster import rasterise

YAWS = np.array([-60, -30, 0, 30, 60])  # degrees, of the head
COMPONENTS = 100
VIEW_SIDE = 48  # pixels
VIEW_WIDTH = 180.0  # mm
VIEW_CENTRE = np.array([0, 10, -50])  # in the face frame
FRONT = np.array([0, 0, 1])  # where a mesh counts as seen from
BLUR = 0.8  # of the picture's pixels, so that a view does not alias


class ViewQuery(NamedTuple):
    view: int
    pixels: Array


class ViewEigenfaces(PictureMatcher):
    name = "view-eigenfaces"

    def template(self, face: BaseFace) -> Array:
        return np.array([self._drawn(face, yaw) for yaw in YAWS])

    def query(self, face: BaseFace) -> ViewQuery:
        viewpoint = FRONT if face.aligned.viewpoint is None else face.aligned.viewpoint
        facing = [head_rotation(yaw, 0, 0)[2] @ viewpoint for yaw in YAWS]
        nearest = int(np.argmax(facing))
        return ViewQuery(nearest, self._drawn(face, YAWS[nearest]))

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        self.subspaces_ = [eigenspace(rows, COMPONENTS) for rows in templates.swapaxes(0, 1)]

    def encode(self, templates: Array) -> Array:
        """(n, views, components)"""
        codes = np.zeros((len(templates), len(YAWS), COMPONENTS), np.float32)
        for view, subspace in enumerate(self.subspaces_):
            codes[:, view, : len(subspace.axes)] = subspace.directions(templates[:, view])
        return codes

    def compare(self, probe: ViewQuery, references: Array) -> Array:
        direction = self.subspaces_[probe.view].directions(probe.pixels)
        return references[:, probe.view, : len(direction)] @ direction

    def _drawn(self, face: BaseFace, yaw: int) -> Array:
        """The face's picture on the mean head, so turned, less its mean; 0 off the picture."""
        places = self.from_grid(_cells_in_view(face.models.head, yaw)).astype(np.float32)
        is_shown = ((places >= 0) & (places <= SIDE - 1)).all(2)
        picture = cv2.GaussianBlur(self.picture_of(face), (0, 0), BLUR)
        pixels = cv2.remap(picture, places, None, cv2.INTER_LINEAR)
        return ((pixels - pixels[is_shown].mean()) * is_shown).ravel()


@cache
def _cells_in_view(model: HeadModel, yaw: int) -> Array:
    """The place on the grid (side, side, 2) that each pixel shows of the mean head; 0 for none."""
    mesh = cylinder.grid_mesh(-mean_chart(model).depth)
    turned = (mesh.points - VIEW_CENTRE) @ head_rotation(yaw, 0, 0).T
    pixels = turned[:, :2] * (1, -1) * VIEW_SIDE / VIEW_WIDTH + (VIEW_SIDE - 1) / 2
    raster = rasterise(pixels, -turned[:, 2], mesh.triangles, (VIEW_SIDE, VIEW_SIDE))
    return raster.interpolate(cylinder.unwrap(mesh.points)[0])
