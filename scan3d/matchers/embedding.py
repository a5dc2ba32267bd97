"""A 2D face network of the user's choice, on both faces as they are, and at the probe's yaw."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import head_angles
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters
from scan3d.features.texture_map import texture_map
from scan3d.matchers.protocol import Takes
from scan3d.model.embedders import Embedder, fisher
from scan3d.photo.render import render_head, turned_view

YAWS = (-60, -30, 0, 30, 60)  # degrees; a profile is turned back, as the networks have seen few
AS_IT_IS = -1  # a template's last row, after one for each yaw
DRAWN_SIZE = 260  # pixels: one a millimetre, which is finer than any network's crop


class EmbeddingQuery(NamedTuple):
    row: int  # of the yaw that is nearest to the probe's
    drawn: Array
    as_it_is: Array


class Embedding:
    name = "embedding"
    takes: Takes = ("colour", "colour")
    version = 2

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder

    def template(self, face: BaseFace) -> Array:
        drawn = {yaw: self._drawn(face, yaw) for yaw in YAWS}
        return np.array([*drawn.values(), self._as_it_is(face, drawn[0])])

    def query(self, face: BaseFace) -> EmbeddingQuery:
        portrait = face.aligned.portrait or face.aligned.picture
        yaw = 0.0 if portrait is None else head_angles(portrait.view.pose[:3, :3])[0]
        row = int(np.abs(np.subtract(YAWS, yaw)).argmin())
        drawn = self._drawn(face, YAWS[row])
        return EmbeddingQuery(row, drawn, self._as_it_is(face, drawn))

    def compare(self, probe: EmbeddingQuery, references: Array) -> Array:
        at_yaw = references[:, probe.row] @ probe.drawn
        as_they_are = references[:, AS_IT_IS] @ probe.as_it_is
        return fisher((at_yaw + as_they_are) / 2)

    def _drawn(self, face: BaseFace, yaw: int) -> Array:
        return self.embedder.embed(_drawing(face, yaw)).astype(np.float32)

    def _as_it_is(self, face: BaseFace, frontal: Array) -> Array:
        """Of the camera's own picture. A mesh has none but its `frontal` drawing."""
        portrait = face.aligned.portrait or face.aligned.picture
        return frontal if portrait is None else self.embedder.embed(portrait).astype(np.float32)


def _drawing(face: BaseFace, yaw: int) -> Portrait:
    view = turned_view(DRAWN_SIZE, yaw)
    pose, coefficients = head_parameters(face)
    pixels = render_head(face.models.head, coefficients, view.of(pose), *texture_map(face))
    landmarks = {name: view.project(point) for name, point in face.aligned.points.items()}
    return replace(Portrait.of_drawing(pixels, view), landmarks=landmarks)
