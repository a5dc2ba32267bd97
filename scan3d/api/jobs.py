"""What a batch's workers do with one input. Each job sends back as little as it can."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from scan3d.analysis.landmarks import landmarked, with_marked_points
from scan3d.api.face import Face, packed_capture
from scan3d.api.filming import Film, faces_to_enrol
from scan3d.api.processing import faces_of, new_faces
from scan3d.api.settings import Choice, searcher_for
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace, Recipe
from scan3d.core.scan import unit_scale
from scan3d.core.settings import Settings
from scan3d.gallery.packing import kept_makers
from scan3d.gallery.recipes import recipe_of
from scan3d.io.inputs import Input
from scan3d.io.landmark_sets import Specimen
from scan3d.matchers.templates import prepare
from scan3d.model.models import load_models
from scan3d.scoring.pairs import prepare_face


@dataclass(frozen=True)
class Applicant:
    """An input to enrol, and what made each face that its subject has already, by number."""

    item: Input
    enrolled: dict[int, Recipe | None]

    def __str__(self) -> str:
        return self.item.written


@dataclass(frozen=True)
class Role:
    """An input of a study."""

    item: Input
    is_reference: bool = True
    is_probe: bool = False

    def __str__(self) -> str:
        return self.item.written


def faces(item: Input, settings: Settings, *, every: bool = False) -> list[Face]:
    return [_without_surface(face) for face in faces_of(item, settings, every=every)]


def probes(item: Input, settings: Settings, *, every: bool = False) -> list[Face]:
    """An input's faces, ready to be searched for."""
    method = searcher_for(settings).method
    found = faces(item, settings, every=every)
    for face in found:
        prepare_face(method, face, as_probe=True)
    return found


def face_in_role(role: Role, settings: Settings, choices: Sequence[Choice]) -> Face:
    """An input's face, with its template, its query or both for each method."""
    face = faces(role.item, settings)[0]
    for choice in choices:
        method = searcher_for(settings, choice).method
        if role.is_reference:
            prepare_face(method, face, as_probe=False)
        if role.is_probe:
            prepare_face(method, face, as_probe=True)
    face.features.clear()
    return face


def face_to_enrol(applicant: Applicant, settings: Settings) -> Face | Film | int:
    """The input's face or, if it would come out as an enrolled one did, that one's number."""
    models = load_models(settings.model)
    if applicant.item.is_video:
        return Film([*map(_packed, faces_to_enrol(applicant.item, settings, models))])
    source = applicant.item.read()
    recipe = recipe_of(source, settings, models)
    for number, enrolled in applicant.enrolled.items():
        if enrolled == recipe:
            return number
    return _packed(new_faces(source, settings, models, recipe)[0])


def landmarks(
    item: Input, settings: Settings, marked: Mapping[str, Array] | None, *, every: bool
) -> list[dict[str, Any]]:
    """The fields of each face, with the points `marked` on the template or else the usual ones."""
    found = faces_of(item, settings, every=every)
    return [described(with_marked_points(f, marked) if marked else landmarked(f)) for f in found]


def specimen(item: Input, fields: dict[str, Any]) -> Specimen:
    """An input's entry in a file of many, from the fields that `described` gave."""
    scale = None if fields["unit"] == "px" else unit_scale(fields["unit"])
    return Specimen(item, fields["landmarks"], fields["estimated"], scale)


def measured(item: Input, settings: Settings) -> dict[str, Any]:
    face = faces_of(item, settings)[0]
    measures = face.measurements()
    values = {
        name: round(measure, 2) if np.isfinite(measure) else None
        for name, measure in measures.items()
    }
    estimated = [name for name, measure in measures.items() if measure.estimated]
    return {"measurements": values, "estimated": estimated} | reading(face.aligned)


def expression(item: Input, settings: Settings) -> dict[str, Any]:
    face = faces_of(item, settings)[0]
    found = face.expression()
    fields = {"expression": found.name, "strength": found.strength, "shape": found.shape}
    return fields | reading(face.aligned)


def reading(face: AlignedFace) -> dict[str, Any]:
    """How a face's input was read, for every line that is about it."""
    return {"unit": face.unit, "unit_guessed": face.unit_guessed, "notes": [*face.notes]}


def described(face: AlignedFace) -> dict[str, Any]:
    landmarks = {name: [float(f"{x:.9g}") for x in point] for name, point in face.landmarks.items()}
    quality = {name: round(float(value), 3) for name, value in asdict(face.quality).items()}
    estimated = sorted(face.estimated)
    return {"landmarks": landmarks, "estimated": estimated, "quality": quality} | reading(face)


def _packed(face: Face) -> Face:
    """With all that a gallery stores worked out already."""
    packed_capture(face)
    for maker in kept_makers(face):
        prepare(maker, face, as_probe=False)
    return _without_surface(face)


def _without_surface(face: Face) -> Face:
    """The mesh at the scan's own resolution is most of a face's bytes, and no matcher needs it."""
    face.aligned = replace(face.aligned, surface=None)
    return face
