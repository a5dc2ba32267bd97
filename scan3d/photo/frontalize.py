"""A photo's face, turned to the front."""

from dataclasses import dataclass, field

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.lift import lift
from scan3d.photo.render import BACKGROUND, draw, front_view, seen_well, whole_texture


@dataclass(frozen=True, eq=False)
class Frontal:
    pixels: Array = field(repr=False)  # uint8 RGB
    filled: Array = field(repr=False)  # which pixels the photo did not show: mirrored, or made up


def frontal_picture(model: HeadModel, face: AlignedFace, size: int) -> Frontal:
    assert face.portrait is not None and face.fit is not None
    pose, weights, view = face.fit.pose, face.fit.coefficients, front_view(size)
    vertices = model.vertices(weights)
    on_head = above_neck(model.mean[model.triangles]).all(1)
    chart = draw(vertices, model.triangles[on_head], view.of(pose))
    colours, square = lift(model, face.portrait, pose, weights, chart)
    trust = seen_well(square)
    pixels = np.where(chart.seen[..., None], whole_texture(colours, trust), BACKGROUND).astype(
        np.uint8
    )
    return Frontal(pixels, chart.seen & (trust < 0.5))
