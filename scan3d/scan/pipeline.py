"""From a raw scan to an aligned face.

1. Detect the places where a face may be, and fit the head model roughly at each (`candidates`).
2. For each candidate: clean, uncover, regress landmarks, fit, and check (`close_fit`).
   The first that passes is the face. If none does, work out why (`diagnosis`).
3. If a range camera's picture shows the face, fit again with what it shows (`picture`).
4. Move the face into the face frame, and resample it on the cylinder grid (`frame`).
"""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, about
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Portrait
from scan3d.core.pose import scaling, transformed
from scan3d.core.scan import Scan, unit_name
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.photo.capture import head_alone
from scan3d.scan.candidates import detect_candidates
from scan3d.scan.close_fit import FittedFace, fit_candidate
from scan3d.scan.diagnosis import check_guessed_unit, explain_no_face
from scan3d.scan.frame import face_frame, face_surface, resample
from scan3d.scan.given_landmarks import face_at_given_landmarks
from scan3d.scan.picture import picture_of, with_picture
from scan3d.scan.quality import assess
from scan3d.scan.size import check_size
from scan3d.scan.skin import FACE_CLEANING, Cleaning
from scan3d.scan.units import check_metric, stated_scale
from scan3d.surface.triangulate import facing_outwards


def process_scan(scan: Scan, model: HeadModel, settings: Settings) -> AlignedFace:
    with about(scan.name):
        face = find_face(scan, model, settings, FACE_CLEANING)
        picture, colour_faults = picture_of(scan, face, model)
    if picture and len(picture.mesh) and not scan.landmarks:
        face = with_picture(face, picture, model)

    frame = face_frame(model, face)
    fit = face.fit.moved(frame)
    landmarks = {name: transformed(frame, point) for name, point in face.landmarks.items()}
    surface = face_surface(model, face, frame, settings.clutter, with_colours=not colour_faults)
    radius, measured, texture = resample(surface, landmarks, settings.holes)

    return AlignedFace(
        radius=radius,
        measured=measured,
        texture=texture,
        points=landmarks,
        estimated=face.estimated,
        transform=frame @ scaling(face.scale),
        quality=assess(face.fit, face.skin.noise, face.skin.mesh.viewpoint),
        name=scan.name,
        digest=scan.digest,
        unit=unit_name(face.scale),
        unit_guessed=not stated_scale(scan, settings),
        viewpoint=surface.viewpoint,
        picture=picture and _kept_picture(picture, face, frame, model),
        notes=colour_faults,
        given=face.given,
        surface=facing_outwards(surface),
        fit=fit,
    )


def find_face(scan: Scan, model: HeadModel, settings: Settings, cleaning: Cleaning) -> FittedFace:
    """The face in a scan of any pose and unit, or a `NoFaceError` that says what to do."""
    check_metric(scan)
    if scan.landmarks:
        face = face_at_given_landmarks(scan, model, settings, cleaning)
    else:
        face = _detect_face(scan, model, settings, cleaning)
    check_size(scan, face, model, settings)
    return face


def _detect_face(
    scan: Scan, model: HeadModel, settings: Settings, cleaning: Cleaning
) -> FittedFace:
    refusals = []
    for candidate in detect_candidates(scan, model, settings):
        try:
            face = fit_candidate(candidate, model, settings, cleaning)
        except NoFaceError as refusal:
            refusals.append(str(refusal))
            continue
        check_guessed_unit(scan, face, model, settings)
        return face
    raise NoFaceError(explain_no_face(scan, refusals, model, settings))


def _kept_picture(picture: Portrait, face: FittedFace, frame: Array, model: HeadModel) -> Portrait:
    """The head alone, with its landmarks, and viewed in the face frame."""
    head = transformed(face.fit.pose, model.vertices(face.fit.coefficients))
    picture = head_alone(picture, head, model)
    pixels = {name: picture.view.project(point) for name, point in face.landmarks.items()}
    return replace(picture, view=picture.view.of(np.linalg.inv(frame)), landmarks=pixels)
