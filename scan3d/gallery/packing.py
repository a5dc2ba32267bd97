"""Between a face in memory and all that a gallery holds of it."""

from dataclasses import replace

import numpy as np

from scan3d.features.base import BaseFace, MakeFace
from scan3d.features.head import head_row, head_vertices
from scan3d.gallery.record import Record, pack, unpack
from scan3d.gallery.store import Packed
from scan3d.gallery.templates import TemplateSet
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.protocol import TemplateMaker
from scan3d.matchers.shape import Shape
from scan3d.matchers.templates import template_of
from scan3d.photo.capture import head_alone
from scan3d.scoring.conditions import PictureQuality, SurfaceQuality

POSE_NUMBERS = 16


def pack_face(face: BaseFace, capture: bytes | None) -> Packed:
    aligned = face.aligned
    model = face.models.head
    if aligned.portrait is not None:
        aligned = replace(
            aligned, portrait=head_alone(aligned.portrait, head_vertices(face), model)
        )
    if capture is None and aligned.recipe is not None:  # so that its input, enrolled, replaces it
        aligned = replace(aligned, recipe=replace(aligned.recipe, source=""))
    templates = {maker: template_of(maker, face) for maker in kept_makers(face)}
    return Packed(
        record=pack(aligned),
        capture=capture,
        model_key=model.key,
        fit=head_row(face).tobytes(),
        metric=face.metric,
        templates=[
            (TemplateSet.of(maker, face.models, template), template.tobytes())
            for maker, template in templates.items()
        ],
    )


def kept_makers(face: BaseFace) -> list[TemplateMaker]:
    """Those whose templates every search by the default method needs of this face."""
    makers: list[TemplateMaker] = [Shape(), SurfaceQuality()] if face.metric else []
    if face.has_colour:
        makers += [Appearance(), PictureQuality()]
    return makers


def unpack_face(record: Record, fit: bytes | None, make_face: MakeFace) -> BaseFace:
    """`fit` is of the head model that `make_face` uses, if the gallery has such a one."""
    face = make_face(unpack(record))
    model = face.models.head
    if fit is not None:
        row = np.frombuffer(fit, np.float32)
        face.head_rows[model.key] = row.reshape(POSE_NUMBERS + len(model.modes))
    return face
