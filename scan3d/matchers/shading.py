"""A photo against bare shape: can this face, posed and lit somehow, give this picture?

The first pass fits a camera to each face's landmarks and outline. The second goes on from there
with a photometric fit, and looks at the outline again from the camera that this settles on.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import head_parameters, identity_code, identity_coefficients
from scan3d.features.skin import skin_samples
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.protocol import Takes
from scan3d.matchers.references import FaceList, References, short_list
from scan3d.matchers.running import raw_scores
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.explanation import (
    PosedPhoto,
    fit_surfaces,
    light_on,
)
from scan3d.photo.outline_fit import OutlineFit
from scan3d.photo.photometric_fit import tuning_for
from scan3d.photo.projection import updated_view

SHORT_LIST = 2000  # beyond so many faces, the first pass chooses whose shading is tried
COHORT = 15  # made-up heads, which show what a stranger leaves unexplained of this photo
COHORT_SPREAD = 0.7  # of the model's; fitted heads lie nearer to the mean than drawn ones
PHOTOS_TRIED = 40  # against a scan; each takes some milliseconds
BATCH = 500  # faces at once in the first pass, which bounds its memory
SETTLED_OUTLINE = 0.5  # the weight of the second look at the outline, beside the first


class Cohort(NamedTuple):
    """Made-up heads. The last is the mean head."""

    identities: Array
    skins: Array


class Skin:
    """The second pass's templates, which only short-listed faces need."""

    name = "shading/skin"
    version = 2

    def template(self, face: BaseFace) -> Array:
        return skin_samples(face)


class ShadingQuery(NamedTuple):
    photo: PosedPhoto
    outline: OutlineFit


class Shading:
    name = "shading"
    takes: Takes = ("photo", "scan")
    version = 2

    def template(self, face: BaseFace) -> Array:
        return identity_coefficients(face).astype(np.float32)

    def query(self, face: BaseFace) -> ShadingQuery:
        return _query(face)

    def compare(self, probe: ShadingQuery, references: Array) -> Array:
        batches = np.array_split(references, len(references) // BATCH + 1)
        return np.concatenate([probe.outline.fit(batch)[0] for batch in batches])

    def refine(self, probe: BaseFace, references: References, scores: Array) -> Array:
        """By how much each face outdoes the cohort. Faces off the list have no score."""
        photo, outline = _query(probe)
        cohort = _cohort(photo.model)
        chosen = short_list(scores, SHORT_LIST)
        identities = np.concatenate([references.templates(self, chosen), cohort.identities])
        skins = [references.templates(Skin(), chosen), cohort.skins]
        by_outline, starts = outline.fit(identities)
        misfits, changes = fit_surfaces(photo, skins, starts)

        by_outline += SETTLED_OUTLINE * outline.along_outline(identities, changes)
        merits = -np.log(misfits) + tuning_for(photo.portrait).outline * by_outline
        refined = np.full(len(references), np.nan)
        refined[chosen] = merits[: len(chosen)] - merits[len(chosen) :].mean()
        return refined


class ShadingOfEnrolled:
    """The other way round: a scan against enrolled photos, of which the likeliest are tried."""

    name = "shading"
    takes: Takes = ("scan", "photo")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return identity_code(face)

    def compare(self, probe: Array, references: Array) -> Array:
        return references @ probe

    def refine(self, probe: BaseFace, references: References, scores: Array) -> Array:
        if probe.has_colour:  # it makes a far better short list than a photo's guessed shape
            scores = raw_scores(Appearance(), probe, references)
        scan = FaceList([probe])
        refined = np.full(len(references), np.nan)
        for index in short_list(scores, PHOTOS_TRIED):
            refined[index] = raw_scores(Shading(), references[index], scan)[0]
        return refined


@Feature
def _query(face: BaseFace) -> ShadingQuery:
    portrait = face.aligned.portrait
    assert portrait is not None
    pose, coefficients = head_parameters(face)
    photo = PosedPhoto(face.models.head, portrait, portrait.view.of(pose), coefficients)
    return ShadingQuery(photo, OutlineFit(*photo))


def camera_and_light(photo: BaseFace, scan: BaseFace) -> tuple[View, Array]:
    """The view of the scan's face frame, and the light in it, that come nearest to the photo."""
    posed, outline = _query(photo)
    skin = skin_samples(scan)
    _, start = outline.fit(identity_coefficients(scan)[None])
    mean_skin = _cohort(posed.model).skins[-1:]
    fits = fit_surfaces(posed, [skin[None], mean_skin], start.repeat(2, axis=0))
    view = updated_view(posed.view, fits.view_changes[0])
    pose = head_parameters(scan).pose
    return view.of(np.linalg.inv(pose)), light_on(posed, view, skin, pose[:3, :3])


@cache
def _cohort(model: HeadModel) -> Cohort:
    rng = np.random.default_rng(0)
    coefficients = rng.normal(0, COHORT_SPREAD, (COHORT + 1, len(model.modes)))
    coefficients[:, : len(model.expression)] = 0
    coefficients[-1] = 0
    skins = [np.hstack(sample_surface(model, row)) for row in coefficients]
    return Cohort(coefficients[:, len(model.expression) :], np.array(skins, np.float32))
