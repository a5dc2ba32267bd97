"""A photo against bare shape: can this face, posed and lit somehow, give this picture?

The first pass fits a camera to each face's landmarks. The second goes on from there with a
photometric fit. A face with the wrong outline spills onto the background, which no light explains.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters, identity_code
from scan3d.features.skin import skin_samples
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.protocol import Takes
from scan3d.matchers.references import FaceList, References, short_list
from scan3d.matchers.running import raw_scores
from scan3d.model.anchors import mesh_anchors
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.explanation import (
    PosedPhoto,
    fit_anchors,
    fit_surfaces,
    light_on,
    resting_anchors,
)
from scan3d.photo.projection import updated_view

SHORT_LIST = 2000  # beyond so many faces, landmarks choose whose shading is tried
COHORT = 15  # made-up heads, which show what a stranger leaves unexplained of this photo
COHORT_SPREAD = 0.7  # of the model's; fitted heads lie nearer to the mean than drawn ones
PHOTOS_TRIED = 40  # against a scan; each takes some milliseconds


class Cohort(NamedTuple):
    """Made-up heads. The last is the mean head."""

    anchors: Array
    skins: Array


class Skin:
    """The second pass's templates, which only short-listed faces need."""

    name = "shading/skin"
    version = 1

    def template(self, face: BaseFace) -> Array:
        return skin_samples(face)


class Shading:
    name = "shading"
    takes: Takes = ("photo", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return resting_anchors(face.models.head, head_parameters(face).coefficients)

    def query(self, face: BaseFace) -> PosedPhoto:
        return posed_photo(face)

    def compare(self, probe: PosedPhoto, references: Array) -> Array:
        return -fit_anchors(probe, references).misfits

    def refine(self, probe: BaseFace, references: References, scores: Array) -> Array:
        """The log ratio of the cohort's misfit to each face's. Faces off the list have none."""
        photo = posed_photo(probe)
        cohort = _cohort(photo.model)
        chosen = short_list(scores, SHORT_LIST)
        anchors = np.concatenate([references.templates(self, chosen), cohort.anchors])
        starts = fit_anchors(photo, anchors).view_changes
        skins = [references.templates(Skin(), chosen), cohort.skins]
        merits = -np.log(fit_surfaces(photo, skins, starts).misfits)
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


def posed_photo(face: BaseFace) -> PosedPhoto:
    portrait = face.aligned.portrait
    assert portrait is not None
    pose, coefficients = head_parameters(face)
    return PosedPhoto(face.models.head, portrait, portrait.view.of(pose), coefficients)


def camera_and_light(photo: BaseFace, scan: BaseFace) -> tuple[View, Array]:
    """The view of the scan's face frame, and the light in it, that come nearest to the photo."""
    posed = posed_photo(photo)
    skin = skin_samples(scan)
    start = fit_anchors(posed, Shading().template(scan)[None]).view_changes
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
    anchors = [mesh_anchors(model)[0].at(row) for row in coefficients]
    skins = [np.hstack(sample_surface(model, row)) for row in coefficients]
    return Cohort(np.array(anchors), np.array(skins, np.float32))
