"""Find the faces in a picture, whatever their size and tilt.

The detector proposes faces in tiles of several sizes, and the mesh network confirms each.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import unit
from scan3d.photo.networks import (
    EARS,
    EYES,
    MOUTH,
    NOSE,
    Detection,
    Pyramid,
    Square,
    detect,
    face_mesh,
)

# Logits.
PRESENT = 6.0  # of the mesh network, from which its points are trusted
LIKELY = -6.0  # the same, if the detector is sure of a face that is no profile
CANDIDATE = -0.7  # of the detector; low, since each candidate is then confirmed
SURE = 1.1  # of the detector, from which a face with no mesh is taken for a profile
TURN_PENALTY = 0.9  # by which a turned picture must be surer: it fits a profile fairly well

# The search.
WHOLE_MARGINS = (1, 1.7)  # pictures across the first tiles; a close-up needs a border to be found
ZOOM = 2.6  # between one size of tile and the next; the detector spans more than this
TILE_STRIDE = 0.6  # of a tile, so that a face on the edge of one lies within the next
SMALLEST_TILE = 130  # pixels: about the detector's input, so a smaller tile adds no detail
MOST_TILES = 700  # of one size, which bounds the time for a huge picture
TILTS = (90, 270, 180, 45, 315)  # degrees, tried when no face is upright
TILTED_SIZES = 2  # sizes of tile that are searched at those tilts, each at five times the cost

# Confirming a face.
CLOSE_UP = 2.2  # faces across the square in which the detector runs again
QUARTER_TURNS = (0, 90, 180, 270)  # degrees
MESH_MARGIN = 1.5  # the mesh network expects this much picture around a face
MESH_ZOOMS = (1.0, 1.0, 0.94, 1.06)  # the first pass centres the face, and the rest are averaged
EYE_CORNERS = (33, 263)  # the outer ones among the mesh's points, right then left
PROFILE_EAR_RATIO = 0.62  # ear to ear, over ear to nose: from the side, the ears nearly coincide

# Distances between the centres of two squares, in sides.
SAME_FACE = 0.5  # one centre lies within the other square
LARGEST_DRIFT = 0.25  # of a mesh from where its face was expected
NEARBY = 0.7  # of a detected face from where one was expected, if the mesh did not settle there


class Detector(Protocol):
    """Any object with a `name` and `detect`. It need not inherit from this class.

    >>> class Centred:
    ...     name = "centred"
    ...
    ...     def detect(self, pixels):
    ...         height, width, _ = pixels.shape
    ...         return [(width / 2, height / 2, height / 2)]
    >>> scan3d.process(scan3d.simulate_photo(0).photo, detector=Centred()).metric
    False
    """

    name: str

    def detect(self, pixels: Array) -> Array:
        """For RGB bytes, a row (n, 3) for each upright face: its middle x and y, and its height."""


class Found(NamedTuple):
    square: Square  # upright around the face
    mesh: Array | None  # (468, 2); None for a profile, where the mesh network fails
    detection: Detection | None  # MediaPipe's, if that found it

    @property
    def profile(self) -> Detection | None:
        """The detection, if the face is seen from the side."""
        is_aside = self.detection and (self.mesh is None or is_profile(self.detection))
        return self.detection if is_aside else None


def find_faces(
    picture: Pyramid,
    detector: Detector | None = None,
    *,
    every: bool = False,
    upright: bool = False,
) -> list[Found]:
    """Faces, largest first. Unless `every`, the search ends one size below the first face.

    `upright` takes the picture to be the right way up, and tries no other. With a `detector`,
    MediaPipe's own is not run.
    """
    if detector is not None:
        return _in_boxes(picture, boxes_by(detector, picture.levels[0]))
    turns = (0,) if upright else QUARTER_TURNS
    faces = _search(picture, _tilings(*picture.size), (0,), turns, every=every)
    if not faces and not upright:
        coarsest = islice(_tilings(*picture.size), TILTED_SIZES)
        faces = _search(picture, coarsest, TILTS, turns, every=every)
    return sorted(faces, key=lambda face: -face.square.side)


def find_tilted(picture: Pyramid, degrees: int) -> list[Found]:
    """`find_faces`, in a picture that is expected to be turned by so much."""
    faces = _search(picture, _tilings(*picture.size), (degrees,), QUARTER_TURNS, every=False)
    return sorted(faces, key=lambda face: -face.square.side)


def boxes_by(detector: Detector, pixels: Array) -> Array:
    """A detector's faces (n, 3), largest first."""
    try:
        boxes = np.array(detector.detect(read_only(pixels)), float)
    except Exception as error:
        raise Scan3dError(
            f"{detector.name}.detect failed ({type(error).__name__}: {error})"
        ) from error
    if not boxes.size:
        return np.empty((0, 3))
    if boxes.shape[1:] != (3,) or not np.isfinite(boxes).all() or boxes[:, 2].min() <= 0:
        raise Scan3dError(
            f"{detector.name}.detect must give a row of x, y and height for each face"
        )
    return boxes[np.argsort(-boxes[:, 2])]


def find_face_near(
    picture: Pyramid, expected: Square, detector: Detector | None = None
) -> tuple[Square, Array] | None:
    """The square and the mesh of the face that `expected` lies on, if the networks see one."""
    square, mesh, presence = refine_mesh(picture, expected)
    if presence > PRESENT and square.distance_to(expected) < LARGEST_DRIFT * expected.side:
        return square, mesh
    for face in find_faces(picture, detector, every=True):
        is_nearby = face.square.distance_to(expected) < NEARBY * face.square.side
        if is_nearby and face.mesh is not None and not face.profile:
            return face.square, face.mesh
    return None


def is_profile(detection: Detection) -> bool:
    """Whether the detector's ears lie close together, and far to one side of its nose."""
    points = detection.points
    down_x, down_y = unit(points[MOUTH] - points[EYES].mean(0))
    ears = points[EARS]
    ear_to_ear = np.linalg.norm(ears[0] - ears[1])
    # Only across the face, as a bowed head also has its nose far from its ears.
    ear_to_nose = np.abs((ears - points[NOSE]) @ (down_y, -down_x)).max()
    return bool(ear_to_ear < PROFILE_EAR_RATIO * ear_to_nose)


def refine_mesh(picture: Pyramid, square: Square) -> tuple[Square, Array, float]:
    """Settle the mesh on the face near `square`: its own square, its points, and their logit."""
    meshes = []
    for zoom in MESH_ZOOMS:
        mesh, presence = face_mesh(picture, square.scaled(MESH_MARGIN).scaled(zoom))
        if presence < LIKELY:
            return square, mesh, presence
        meshes.append(mesh)
        square = square_around(mesh)
    return square, np.mean(meshes[1:], 0), presence


def square_around(mesh: Array) -> Square:
    """The smallest square around a mesh (468, 2) that is level with its eyes."""
    dx, dy = mesh[EYE_CORNERS[1]] - mesh[EYE_CORNERS[0]]
    axes = np.array([[dx, dy], [-dy, dx]]) / max(np.hypot(dx, dy), 1e-9)
    levelled = mesh @ axes.T
    low = levelled.min(0)
    high = levelled.max(0)
    x, y = (low + high) / 2 @ axes
    return Square(x, y, (high - low).max(), np.arctan2(dy, dx))


def _in_boxes(picture: Pyramid, boxes: Array) -> list[Found]:
    """The faces of those boxes in which the mesh settles, so that no false alarm is ever named."""
    faces: list[Found] = []
    for x, y, side in boxes.tolist():
        box = Square(x, y, side)
        square, mesh, presence = refine_mesh(picture, box)
        if presence > PRESENT and _is_same_face(square, box) and not _is_among(square, faces):
            faces.append(Found(square, mesh, None))
    return sorted(faces, key=lambda face: -face.square.side)


def _search(
    picture: Pyramid,
    tilings: Iterable[list[Square]],
    tilts: tuple[int, ...],
    turns: tuple[int, ...],
    *,
    every: bool,
) -> list[Found]:
    """The faces in each tiling, at `tilts`. Each is confirmed at the best of `turns` from there."""
    faces: list[Found] = []
    for tiles in tilings:
        is_last = bool(faces) and not every
        detections = [d for tile in tiles for d in _detect_turned(picture, tile, tilts)]
        for detection in sorted(detections, key=lambda d: -d.confidence):
            if _is_among(detection.square, faces):
                continue
            face = _confirmed(picture, detection, turns)
            if face is not None and not _is_among(face.square, faces):
                faces.append(face)
        if is_last:
            break
    return faces


def _confirmed(picture: Pyramid, candidate: Detection, turns: tuple[int, ...]) -> Found | None:
    """The face, if the detector finds it again in close-up, and is sure or it has a mesh."""
    # Both networks will take an upturned face for an upright one, but the detector is less sure.
    close_up = candidate.square.scaled(CLOSE_UP)
    detections = _detect_turned(picture, close_up, turns)
    again = [d for d in detections if _is_same_face(d.square, candidate.square)]
    if not again:
        return None

    def score(detection: Detection) -> float:
        is_turned = detection.square.angle != close_up.angle
        return detection.confidence - (TURN_PENALTY if is_turned else 0)

    best = max(again, key=score)
    right_eye, left_eye = best.points[EYES]
    dx, dy = left_eye - right_eye
    square, mesh, presence = refine_mesh(picture, best.square._replace(angle=np.arctan2(dy, dx)))
    is_sure = best.confidence > SURE
    # The mesh network doubts a head that is bowed or thrown back, and yet places it well.
    least = LIKELY if is_sure and not is_profile(best) else PRESENT
    if presence > least and _is_same_face(square, best.square):
        return Found(square, mesh, best)
    if is_sure:
        return Found(best.square, None, best)
    return None


def _detect_turned(picture: Pyramid, square: Square, degrees: tuple[int, ...]) -> list[Detection]:
    """The candidates in a square that is turned by each of `degrees`."""
    detections = []
    for turn in np.radians(degrees):
        detections += detect(picture, square._replace(angle=square.angle + turn), CANDIDATE)
    return detections


def _is_same_face(a: Square, b: Square) -> bool:
    return bool(a.distance_to(b) < SAME_FACE * max(a.side, b.side))


def _is_among(square: Square, faces: list[Found]) -> bool:
    return any(_is_same_face(square, face.square) for face in faces)


def _tilings(height: int, width: int) -> Iterator[list[Square]]:
    """The whole picture, with and without a border, then ever smaller overlapping tiles."""
    whole = Square((width - 1) / 2, (height - 1) / 2, float(max(height, width)))
    yield [whole.scaled(margin) for margin in WHOLE_MARGINS]

    side = whole.side / ZOOM
    while side >= SMALLEST_TILE:
        xs = _tile_centres(width, side)
        ys = _tile_centres(height, side)
        if len(xs) * len(ys) > MOST_TILES:
            return
        yield [Square(x, y, side) for y in ys for x in xs]
        side /= ZOOM


def _tile_centres(length: int, side: float) -> Array:
    strides = int(np.ceil((length - side) / (TILE_STRIDE * side)))
    return np.linspace(side / 2, length - side / 2, max(strides, 0) + 1)
