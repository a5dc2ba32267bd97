"""A face's colours on the mean head's chart, where each feature of every face has one cell."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import head_parameters, head_vertices
from scan3d.model.anchors import mesh_anchors
from scan3d.model.grids import mean_chart
from scan3d.photo.detector import PRESENT, refine_mesh, square_around
from scan3d.photo.lift import lift
from scan3d.photo.networks import Pyramid
from scan3d.photo.render import completed_texture, front_view, render, texture_confidence
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear

DRAWN_SIZE = 300  # pixels; a little finer than the grid
ON_SURFACE = 0.9  # the share of a place's four cells that must have surface


class TextureMap(NamedTuple):
    colours: Array  # on the grid, uint8 RGB
    cosines: Array  # between each cell's normal and the way to the camera; 0 where it was not seen

    def seen(self) -> Array:
        """The colours as floats, with NaN for what was not seen well."""
        return np.where(
            texture_confidence(self.cosines)[..., None] > 0, self.colours, np.float32(np.nan)
        )

    def completed(self) -> Array:
        """The colours, with what was not seen well mirrored or smoothed in."""
        return completed_texture(self.colours, texture_confidence(self.cosines))


@Feature
def texture_map(face: BaseFace) -> TextureMap:
    """From a photo, from a range camera's picture, or else from a scan's own colours."""
    model = face.models.head
    pose, coefficients = head_parameters(face)
    taken = face.aligned.portrait or face.aligned.picture
    portrait = taken or _frontal_portrait(face)
    colours, cosines = lift(model, portrait, pose, coefficients, mean_chart(model))
    if taken is None:
        cosines = cosines * _has_surface(face)
    return TextureMap(colours, cosines)


def _frontal_portrait(face: BaseFace) -> Portrait:
    """A scan seen from the front.

    The mesh network then finds the scan's features as it finds a photo's, so its habits cancel.
    """
    view = front_view(DRAWN_SIZE)
    portrait = Portrait.of_drawing(render(face.aligned, view), view)
    pose, coefficients = head_parameters(face)
    anchors = mesh_anchors(face.models.head)[0]
    expected = view.of(pose).project(anchors.at(coefficients))
    _, mesh, presence = refine_mesh(Pyramid(portrait.pixels), square_around(expected))
    return replace(portrait, mesh=mesh) if presence > PRESENT else portrait


def _has_surface(face: BaseFace) -> Array:
    """Which of the chart's cells lie where the scan has surface."""
    points = mean_chart(face.models.head).interpolate(head_vertices(face))
    pixels = cylinder.unwrap(points.reshape(-1, 3))[0]
    shares = bilinear(np.isfinite(face.aligned.radius), pixels)
    return shares.reshape(cylinder.SHAPE) > ON_SURFACE
