"""From a photo to an aligned face: detect, crop, fit the head, texture it.

The face's shape is a guess, and is marked so.
"""

from dataclasses import replace

from scan3d.core.errors import NoFaceError, about
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.model.head import HeadModel
from scan3d.photo import given_landmarks
from scan3d.photo.aligned_face import textured_face
from scan3d.photo.crop import crop_face, crop_profile
from scan3d.photo.detector import Detector, Found, find_face_near, find_faces
from scan3d.photo.head_fit import fit_to_landmarks, fit_to_mesh
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.profile import fit_to_profile


def process_photo(
    photo: Photo, model: HeadModel, detector: Detector | None = None, *, every: bool = False
) -> list[AlignedFace]:
    """The largest face or, with `every`, all that can be used, largest first."""
    with about(photo.name):
        picture = Pyramid(photo.pixels)
        if photo.landmarks:
            return [_align_given(photo, picture, model, detector)]

        candidates = _candidates(picture, detector, every=every)
        faces = []
        refusals = []
        for found in candidates:
            try:
                face = align_found(photo, picture, found, model)
            except NoFaceError as refusal:
                refusals.append(refusal)
                continue
            if not every:
                return [replace(face, notes=_notes_on_others(found, candidates))]
            faces.append(face)
        if not faces:
            raise refusals[0]
        return faces


def align_found(photo: Photo, picture: Pyramid, found: Found, model: HeadModel) -> AlignedFace:
    """A detected face, fitted to its mesh or, seen from the side, to its profile."""
    if found.profile:
        portrait = crop_profile(picture, found.profile.square)
        fit = fit_to_profile(model, portrait, found.profile.points)
    else:
        assert found.mesh is not None
        portrait = crop_face(picture, found.square)
        fit = fit_to_mesh(model, portrait, found.mesh)
    return textured_face(model, fit, photo.name, photo.digest)


def frontal_squares(picture: Pyramid, detector: Detector | None, *, every: bool) -> list[Square]:
    """Of the largest face that is no profile or, with `every`, of all of them."""
    candidates = _candidates(picture, detector, every=every)
    squares = [found.square for found in candidates if not found.profile]
    if not squares:
        raise NoFaceError("the face is in profile; give a photo that shows both eyes")
    return squares if every else squares[:1]


def _candidates(picture: Pyramid, detector: Detector | None, *, every: bool) -> list[Found]:
    candidates = find_faces(picture, detector, every=every)
    if not candidates and detector:
        raise NoFaceError(
            f"no face found by the {detector.name} detector: give an upright frontal photo, in "
            "colour for skin, or use the default detector"
        )
    if not candidates:
        raise NoFaceError("no face found: give a photo that shows one, lit and in focus")
    return candidates


def _align_given(
    photo: Photo, picture: Pyramid, model: HeadModel, detector: Detector | None
) -> AlignedFace:
    """The face under the photo's landmarks. They alone shape it only if it has no mesh."""
    given = given_landmarks.usable(photo, model)
    square = given_landmarks.face_square(given, model)
    nearby = find_face_near(picture, square, detector)
    if nearby is None:
        fit = fit_to_landmarks(model, crop_face(picture, square), given)
    else:
        square, mesh = nearby
        fit = fit_to_mesh(model, crop_face(picture, square), mesh)
    face = textured_face(model, fit, photo.name, photo.digest)
    return given_landmarks.imposed(given, face)


def _notes_on_others(used: Found, candidates: list[Found]) -> tuple[str, ...]:
    others = sum(found.mesh is not None for found in candidates if found is not used)
    if not others:
        return ()
    which = "the largest" if used is candidates[0] else "the largest usable one"
    return (f"it shows {others + 1} faces, and {which} was used; --all-faces takes each",)
