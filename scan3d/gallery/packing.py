"""Between a face in memory and all that a gallery holds of it."""

from dataclasses import replace

import numpy as np

from scan3d.features.base import BaseFace, MakeFace
from scan3d.features.head import head_row, head_vertices
from scan3d.gallery.record import Record, pack, unpack
from scan3d.gallery.store import Packed
from scan3d.gallery.templates import TemplateSet
from scan3d.matchers.shape import Shape
from scan3d.matchers.templates import template_of
from scan3d.photo.capture import head_alone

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
    code = template_of(Shape(), face)
    return Packed(
        record=pack(aligned),
        capture=capture,
        model_key=model.key,
        fit=head_row(face).tobytes(),
        template_set=TemplateSet.of(Shape(), face.models, code),
        template=code.tobytes(),
    )


def unpack_face(record: Record, fit: bytes | None, make_face: MakeFace) -> BaseFace:
    """`fit` is of the head model that `make_face` uses, if the gallery has such a one."""
    face = make_face(unpack(record))
    model = face.models.head
    if fit is not None:
        row = np.frombuffer(fit, np.float32)
        face.head_rows[model.key] = row.reshape(POSE_NUMBERS + len(model.modes))
    return face
