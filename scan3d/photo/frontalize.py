"""A photo's face, turned to the front."""

from dataclasses import dataclass, field

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.lift import lift
from scan3d.photo.render import (
    completed_texture,
    draw,
    front_view,
    on_background,
    texture_confidence,
)


@dataclass(frozen=True, eq=False)
class Frontal:
    pixels: Array = field(repr=False)  # uint8 RGB
    filled: Array = field(repr=False)  # which pixels the photo did not show: mirrored, or made up


def frontal_picture(model: HeadModel, face: AlignedFace, size: int) -> Frontal:
    """The fitted head from straight ahead, in the photo's colours, `size` pixels wide."""
    assert face.portrait is not None and face.fit is not None
    fit = face.fit
    on_head = above_neck(model.mean[model.triangles]).all(1)
    view = front_view(size).of(fit.pose)
    # The frontal picture serves as the chart, so the photo is resampled only once.
    chart = draw(model.vertices(fit.coefficients), model.triangles[on_head], view)
    colours, incidence = lift(model, face.portrait, fit.pose, fit.coefficients, chart)
    confidence = texture_confidence(incidence)
    pixels = on_background(completed_texture(colours, confidence), chart)
    return Frontal(pixels, filled=chart.seen & (confidence < 0.5))
