"""Landmarks that come with a photo: they say which face is meant, and replace the fitted ones."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo, Portrait
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.photo.networks import Square
from scan3d.photo.projection import initial_view

FEWEST = 4  # an affine camera has 8 unknowns, and a landmark gives 2
FACE_MIDDLE = np.array([0.0, 0, -25])  # mm: behind the nose tip, at about the cheeks' depth
FACE_HEIGHT = 150  # mm from brow to chin
MISPLACED = 15.0  # mm between a given landmark and the fitted one; brows are defined loosely


def usable(photo: Photo, model: HeadModel) -> dict[str, Array]:
    """The photo's landmarks that are in pixels and that the model knows."""
    given = {
        name: point
        for name, point in (photo.landmarks or {}).items()
        if name in model.landmark_names and len(point) == 2
    }
    if len(given) < FEWEST:
        raise NoFaceError(
            f"give at least {FEWEST} landmarks in pixels, such as ex_r, ex_l, prn and ch_r"
        )
    return given


def face_square(given: dict[str, Array], model: HeadModel) -> Square:
    """The square of the photo that the mean face fills, once it is posed on the landmarks."""
    anchors = Anchors.at_vertices(model, model.landmark_numbers(given))
    view = initial_view(anchors.mean, np.array([*given.values()]), centre=0)
    middle, above = view.project(np.array([FACE_MIDDLE, FACE_MIDDLE + (0, 1, 0)]))
    x, y = middle
    tilt = np.arctan2(above[0] - x, y - above[1])
    return Square(x, y, FACE_HEIGHT * view.scale, tilt)


def imposed(given: dict[str, Array], face: AlignedFace) -> AlignedFace:
    """The face with the given landmarks in place of its own. They must lie near those."""
    portrait = face.portrait
    assert portrait is not None
    in_crop = dict(zip(given, portrait.in_crop(np.array([*given.values()]))))
    _check_on_face(in_crop, portrait)
    portrait = replace(portrait, landmarks=portrait.landmarks | in_crop)
    return replace(face, portrait=portrait, estimated=face.estimated - set(given))


def _check_on_face(in_crop: dict[str, Array], portrait: Portrait) -> None:
    for name, pixel in in_crop.items():
        distance = np.linalg.norm(pixel - portrait.landmarks[name]) / portrait.view.scale
        if distance > MISPLACED or not portrait.shows(pixel):
            raise NoFaceError(
                f"the given landmarks do not lie on a face ({name} is not where that feature is); "
                "check that they are this photo's, in pixels of the upright picture, and that left "
                "and right are the subject's"
            )
