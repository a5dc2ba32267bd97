"""What a face looks like on the mean head's chart, from a photo or a scan's texture."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed
from scan3d.methods.base import Tools
from scan3d.methods.head import pose_and_weights
from scan3d.model.anchors import mesh_anchors
from scan3d.model.grids import mean_chart
from scan3d.photo.detector import PRESENT, follow, square_around
from scan3d.photo.lift import lift
from scan3d.photo.networks import Pyramid
from scan3d.photo.render import front_view, render
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear

SIZE = 300  # pixels of a scan's own portrait


class Look(NamedTuple):
    colours: Array  # on the grid, uint8 RGB
    square: Array  # how squarely each cell was seen, from 0 to 1


def look_of(face: AlignedFace, tools: Tools) -> Look:
    key = f"look/{tools.model.key}"
    if key not in face.memo:
        model, (pose, weights) = tools.model, pose_and_weights(face, tools)
        colours, square = lift(model, portrait_of(face, tools), pose, weights, mean_chart(model))
        if face.metric:
            cells = (
                mean_chart(model)
                .interpolate(transformed(pose, model.vertices(weights)))
                .reshape(-1, 3)
            )
            kept = bilinear(np.isfinite(face.radius), cylinder.unwrap(cells)[0]) > 0.9
            square = square * kept.reshape(square.shape)
        face.memo[key] = Look(colours, square)
    return face.memo[key]


def portrait_of(face: AlignedFace, tools: Tools) -> Portrait:
    """A photo's crop, or a textured scan seen from the front.

    The mesh network then finds the scan's features as it finds a photo's, so its habits cancel.
    """
    if face.portrait is not None:
        return face.portrait
    view, (pose, weights) = front_view(SIZE), pose_and_weights(face, tools)
    portrait = Portrait(render(face, view), np.eye(2, 3), (SIZE, SIZE), np.empty((0, 2)), {}, view)
    expected = view.of(pose).project(mesh_anchors(tools.model)[0].at(weights))
    _, mesh, presence = follow(Pyramid(portrait.pixels), square_around(expected))
    return replace(portrait, mesh=mesh) if presence > PRESENT else portrait
