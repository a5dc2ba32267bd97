"""From a photo to an aligned face, whose shape is a guess and is marked so."""

from dataclasses import replace

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, about
from scan3d.core.face import AlignedFace, HeadFit, Quality, quantised
from scan3d.core.photo import Photo, Portrait, View
from scan3d.core.pose import head_angles, rigid_transform, transformed
from scan3d.model.anchors import Anchors
from scan3d.model.gauss_newton import GIVEN_ERROR, sample_surface
from scan3d.model.grids import head_grid
from scan3d.model.head import HeadModel
from scan3d.photo.camera_fit import Observations, facing, first_view, fit_views, mesh_observations
from scan3d.photo.detector import PRESENT, Found, find_faces, follow
from scan3d.photo.lift import lift, pixels_of
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.profile import fit_profile, is_profile
from scan3d.surface import cylinder
from scan3d.surface.normals import vertex_normals

SMALLEST_FACE = 32  # pixels from brow to chin
CROP = 1.7  # faces: the hair and ears are in, little else is
PROFILE_CROP = 1.15  # the detector's square is smaller than the mesh's
FACE_HEIGHT = 150  # mm
CROP_PIXELS = (160, 448)  # the least and the most
LEAST_CONTRAST = 0.2  # of a profile's outline
MISPLACED = 15.0  # mm between a given landmark and the fitted one; brows are defined loosely
SEEN = 0.2  # cosine to the camera, from which a cell counts as seen


def process_photo(photo: Photo, model: HeadModel, *, every: bool = False) -> list[AlignedFace]:
    """The largest face or, with `every`, all that can be used, largest first."""
    with about(photo.name):
        picture = Pyramid(photo.pixels)
        if photo.landmarks:
            return [_from_landmarks(photo, picture, model)]
        found, faces, refusals = find_faces(picture, every=every), [], []
        for candidate in found:
            try:
                faces.append(align_found(photo, picture, candidate, model))
            except NoFaceError as refusal:
                refusals.append(refusal)
            if faces and not every:
                others = sum(other.mesh is not None for other in found if other is not candidate)
                note = (
                    f"it shows {others + 1} faces, and the largest was used; --all-faces takes each"
                )
                return [replace(faces[0], notes=(note,) if others else ())]
        if not faces:
            raise (
                refusals[0]
                if refusals
                else NoFaceError("no face found: give a photo that shows one, lit and in focus")
            )
        return faces


def align_found(photo: Photo, picture: Pyramid, found: Found, model: HeadModel) -> AlignedFace:
    if found.mesh is not None and not is_profile(found.detection.points):
        face = _from_mesh(model, _crop(picture, found.square), found.mesh)
    else:
        square = found.detection.square
        portrait = _crop(picture, square._replace(side=PROFILE_CROP * square.side))
        points = portrait.in_crop(found.detection.points)
        view, weights, contrast = fit_profile(model, portrait.pixels, points)
        if contrast < LEAST_CONTRAST:
            raise NoFaceError(
                "the face is turned too far, or too little stands out from what is behind it; "
                "give a photo from nearer the front"
            )
        face = face_of(model, replace(portrait, view=view), weights)
    return replace(face, name=photo.name, digest=photo.digest)


def _from_landmarks(photo: Photo, picture: Pyramid, model: HeadModel) -> AlignedFace:
    marks = (photo.landmarks or {}).items()
    given = {name: p for name, p in marks if name in model.landmark_names and len(p) == 2}
    if len(given) < 4:
        raise NoFaceError("give at least 4 landmarks in pixels, such as ex_r, ex_l, prn and ch_r")
    anchors = Anchors.at_vertices(model, model.landmark_numbers(given))
    points = np.array([*given.values()])
    view = first_view(anchors.mean, points, 0)
    (x, y), above = view.project(np.array([[0.0, 0, -25], [0, 1, -25]]))
    square = Square(x, y, FACE_HEIGHT * view.scale, np.arctan2(above[0] - x, y - above[1]))
    if (found := _face_near(picture, square)) is not None:
        face = _from_mesh(model, _crop(picture, found[0]), found[1])
    else:
        portrait = _crop(picture, square)
        errors = np.full(len(points), GIVEN_ERROR)
        face = _fitted(model, portrait, Observations(anchors, portrait.in_crop(points), errors))
    assert face.portrait is not None
    _check_given(given, face.portrait)
    landmarks = face.portrait.landmarks | dict(zip(given, face.portrait.in_crop(points)))
    portrait, estimated = replace(face.portrait, landmarks=landmarks), face.estimated - {*given}
    return replace(
        face, portrait=portrait, estimated=estimated, name=photo.name, digest=photo.digest
    )


def _face_near(picture: Pyramid, square: Square) -> tuple[Square, Array] | None:
    """The square and the mesh of the face that a square lies on, if the networks see one."""
    settled, mesh, presence = follow(picture, square)
    if (
        presence > PRESENT
        and np.hypot(settled.x - square.x, settled.y - square.y) < square.side / 4
    ):
        return settled, mesh
    for other in find_faces(picture, every=True):
        apart = np.hypot(other.square.x - square.x, other.square.y - square.y)
        overlaps = apart < 0.7 * other.square.side
        if overlaps and other.mesh is not None and not is_profile(other.detection.points):
            return other.square, other.mesh
    return None


def _check_given(given: dict[str, Array], portrait: Portrait) -> None:
    for name, point in given.items():
        place = portrait.in_crop(np.asarray(point, float)[None])[0]
        miss = np.linalg.norm(place - portrait.landmarks[name]) / portrait.view.scale
        if miss > MISPLACED or not portrait.shows(place):
            raise NoFaceError(
                f"the given landmarks do not lie on a face ({name} is not where that feature is); "
                "check that they are this photo's, in pixels of the upright picture, and that left "
                "and right are the subject's"
            )


def _crop(picture: Pyramid, square: Square) -> Portrait:
    """The square's surroundings, with no face fitted to them yet."""
    if not square.side >= SMALLEST_FACE:
        raise NoFaceError(
            f"the face is {square.side:.0f} pixels high; "
            f"give a photo in which it is {SMALLEST_FACE} or more"
        )
    square = square._replace(side=square.side * CROP)
    side = int(np.clip(square.side, *CROP_PIXELS))
    pixels, size = picture.crop(square, side, border=cv2.BORDER_REPLICATE), picture.levels[0].shape
    view = View(np.eye(4), 1, 0, (side - 1) / 2)
    return Portrait(pixels, square.placing(side), (size[0], size[1]), np.empty((0, 2)), {}, view)


def _from_mesh(model: HeadModel, portrait: Portrait, mesh: Array) -> AlignedFace:
    portrait = replace(portrait, mesh=portrait.in_crop(mesh))
    return _fitted(model, portrait, mesh_observations(model, portrait.mesh))


def _fitted(model: HeadModel, portrait: Portrait, clues: Observations) -> AlignedFace:
    start = first_view(clues.anchors.mean, clues.pixels, portrait.view.centre)
    (view,), (weights,) = fit_views(model, [[clues]], [start], np.zeros((1, len(model.modes))))
    misses = np.linalg.norm(view.project(clues.anchors.at(weights)) - clues.pixels, axis=1)
    residual = float(np.median(misses) * np.hypot(*portrait.placing[0, :2]))
    return face_of(model, replace(portrait, view=view), weights, residual)


def face_of(
    model: HeadModel, portrait: Portrait, weights: Array, residual: float = 0.0
) -> AlignedFace:
    """The face of a head with these weights. The portrait's view is of the model's frame."""
    vertices, view, numbers = model.vertices(weights), portrait.view, model.landmark_vertices
    pose = rigid_transform(np.eye(3), -model.landmarks(vertices)["prn"])
    samples, normals = sample_surface(model, weights)
    seen = (facing(view, samples, normals) > SEEN) & portrait.shows(view.project(samples))
    fit = HeadFit(model.key, pose, weights, samples, seen.astype(float), residual)
    portrait = replace(portrait, view=view.of(np.linalg.inv(pose)))
    marks = pixels_of(model, portrait, pose, weights, numbers)
    portrait = replace(portrait, landmarks=dict(zip(model.landmark_names.tolist(), marks)))
    shown = (
        facing(view, vertices[numbers], vertex_normals(vertices, model.triangles)[numbers]) > -0.3
    ) & portrait.shows(marks)
    radius = head_grid(model, fit)
    texture, square = lift(
        model, portrait, pose, weights, cylinder.draw(transformed(pose, vertices), model.triangles)
    )
    measured = (square > SEEN) & np.isfinite(radius)
    yaw, pitch, roll = head_angles(view.pose[:3, :3])
    roll -= np.degrees(np.arctan2(portrait.placing[1, 0], portrait.placing[0, 0]))
    return AlignedFace(
        quantised(radius),
        measured,
        texture * measured[..., None],
        model.landmarks(transformed(pose, vertices)),
        estimated=frozenset(model.landmark_names[~shown].tolist()),
        transform=np.eye(4),
        quality=Quality(float(seen.mean()), 0.0, residual, yaw, pitch, float(roll)),
        unit="px",
        viewpoint=portrait.view.viewpoint,
        portrait=portrait,
        fit=fit,
    )
