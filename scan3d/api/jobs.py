"""What a batch's workers do with one input. Each job sends back as little as it can."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from scan3d.api.face import Face
from scan3d.api.sources import align, align_loaded, recipe_of
from scan3d.core.face import AlignedFace
from scan3d.core.settings import Settings
from scan3d.io.inputs import Input
from scan3d.methods.base import Tools
from scan3d.methods.shape import QUERY


@dataclass(frozen=True)
class Applicant:
    """An input to enrol, and the faces that its subject has already: their numbers, by recipe."""

    item: Input
    enrolled: dict[str, int]

    def __str__(self) -> str:
        return self.item.written


def faces(
    item: Input, settings: Settings, *, every: bool = False, search: bool = False
) -> list[AlignedFace]:
    """An input's faces, without their full surface, and with `search` ready to be searched for."""
    tools = Tools(settings)
    found = [replace(face, surface=None) for face in align(item, tools, every=every)]
    if search and found[0].metric:
        QUERY.of(found[0], tools)
    return found


def face_to_enrol(applicant: Applicant, settings: Settings) -> AlignedFace | int:
    """The input's face or, if it would come out as an enrolled one did, that one's number."""
    tools = Tools(settings)
    source = applicant.item.read()
    recipe = recipe_of(source, tools)
    if recipe in applicant.enrolled:
        return applicant.enrolled[recipe]
    return replace(align_loaded(source, tools, recipe)[0], surface=None)


def reading(face: AlignedFace) -> dict[str, Any]:
    """How a face's input was read, for every line that is about it."""
    return {"unit": face.unit, "unit_guessed": face.unit_guessed, "notes": [*face.notes]}


def described(face: AlignedFace) -> dict[str, Any]:
    landmarks = {name: [float(f"{x:.9g}") for x in point] for name, point in face.landmarks.items()}
    quality = {name: round(float(value), 3) for name, value in asdict(face.quality).items()}
    estimated = sorted(face.estimated)
    return {"landmarks": landmarks, "estimated": estimated, "quality": quality} | reading(face)


def measured(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    face = align(item, tools)[0]
    measures = Face(face, tools).measurements()
    values = {
        name: round(m.value, 2) if np.isfinite(m.value) else None for name, m in measures.items()
    }
    estimated = [name for name, m in measures.items() if m.estimated]
    return {"measurements": values, "estimated": estimated} | reading(face)


def expression(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    face = align(item, tools)[0]
    found = Face(face, tools).expression()
    fields = {"expression": found.name, "strength": found.strength, "shape": found.shape}
    return fields | reading(face)
