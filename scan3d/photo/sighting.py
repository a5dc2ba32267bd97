"""One face in one frame of a video, with only the pixels around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.model.head import HeadModel
from scan3d.photo.crop import CROP_MARGIN, LARGEST_CROP
from scan3d.photo.detector import EYE_CORNERS, Detector, Found, find_faces
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.pipeline import align_found
from scan3d.photo.signature import Signature, signature_of

# Of the mesh's points.
NOSE = 4
UPPER_LIDS = [159, 386]
LOWER_LIDS = [145, 374]

SURROUNDINGS = 1.25 * CROP_MARGIN  # faces across: alignment's crop fits in, even if it is tilted
FINEST_FACE = LARGEST_CROP / CROP_MARGIN  # pixels; alignment uses no more
SHARPNESS_PIXELS = 96  # every face is judged at one size, so a small one counts as blurred
SHARPNESS_BORDER = 16  # pixels left out on each side, where hair and background show
TURN_COST = 3.0  # a face seen from the side is worth less than a somewhat blurred one
THUMBNAIL = 16  # pixels; a camera's shake moves it by less than one
OVERSAMPLING = 4  # samples averaged along each side of a thumbnail's pixel
BLEND_MISFIT = 0.75  # a third person, equally far from both others, leaves 0.87


@dataclass(frozen=True, eq=False)
class Sighting:
    time: float  # seconds
    square: Square  # in the frame
    signature: Signature
    merit: float  # higher for a face that is sharp, large and seen from the front
    cutout: Array  # the part of the frame around the face
    found: Found  # in the cutout

    @property
    def eye_opening(self) -> float:
        """The gap between the lids, in faces."""
        mesh = self.found.mesh
        assert mesh is not None
        gaps = np.linalg.norm(mesh[UPPER_LIDS] - mesh[LOWER_LIDS], axis=1)
        return float(gaps.mean() / self.found.square.side)

    def aligned(self, name: str, model: HeadModel) -> AlignedFace:
        return align_found(Photo(self.cutout, name), Pyramid(self.cutout), self.found, model)

    def thumbnail(self, square: Square) -> Array:
        """What this frame shows in a square near the face, coarsely."""
        face = self.found.square
        scale = face.side / self.square.side
        x = face.x + scale * (square.x - self.square.x)
        y = face.y + scale * (square.y - self.square.y)
        in_cutout = Square(x, y, scale * square.side)
        side = OVERSAMPLING * THUMBNAIL
        crop = Pyramid(self.cutout).crop(in_cutout, side, border=cv2.BORDER_REPLICATE)
        return cv2.resize(crop, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).astype(float)

    def is_blend_of(self, before: "Sighting", after: "Sighting") -> bool:
        """Whether a mixture of two other frames explains this one far better than either does.

        The mixture minimises |this - before - share · (after - before)|, for a share from 0 to 1.
        """
        this = self.thumbnail(self.square)
        first = before.thumbnail(self.square)
        second = after.thumbnail(self.square)
        seen = _beyond_shake(this - first, this)
        change = _beyond_shake(second - first, this)
        share = np.clip(seen @ change / max(change @ change, 1), 0, 1)
        unexplained = np.linalg.norm(seen - share * change)
        from_nearer = min(np.linalg.norm(seen), np.linalg.norm(seen - change))
        return bool(unexplained < BLEND_MISFIT * from_nearer)


def sightings_in(pixels: Array, time: float, detector: Detector | None = None) -> list[Sighting]:
    """The faces in an upright frame, except those in profile."""
    picture = Pyramid(pixels)
    sightings = []
    for found in find_faces(picture, detector, every=True, upright=True):
        if found.mesh is not None:
            signature = signature_of(picture, found.square, found.mesh)
            merit = _merit(picture, found.square, found.mesh)
            cutout, in_cutout = _cut_out(picture, found)
            sightings.append(Sighting(time, found.square, signature, merit, cutout, in_cutout))
    return sightings


def log_sharpness(picture: Pyramid, square: Square) -> float:
    inner = slice(SHARPNESS_BORDER, -SHARPNESS_BORDER)
    middle = picture.crop(square, SHARPNESS_PIXELS)[inner, inner]
    return float(np.log(cv2.Laplacian(middle, cv2.CV_32F).std() + 1))


def _merit(picture: Pyramid, square: Square, mesh: Array) -> float:
    """Log sharpness, less a cost for the turn, which shows as one eye nearer to the nose."""
    right, left = np.linalg.norm(mesh[list(EYE_CORNERS)] - mesh[NOSE], axis=1)
    return float(log_sharpness(picture, square) - TURN_COST * abs(np.log(right / left)))


def _beyond_shake(difference: Array, picture: Array) -> Array:
    """What is left of a difference, flattened, once a small motion of the picture is fitted.

    As in Lucas-Kanade, it minimises |difference - J · motion| over shift, zoom and rotation.
    """
    by_y, by_x = np.gradient(picture, axis=(0, 1))
    y, x = np.indices((*picture.shape[:2], 1))[:2]
    by_zoom = x * by_x + y * by_y
    by_rotation = x * by_y - y * by_x
    jacobian = np.stack([by_x, by_y, by_zoom, by_rotation], -1).reshape(-1, 4)
    motion = np.linalg.lstsq(jacobian, difference.ravel())[0]
    return difference.ravel() - jacobian @ motion


def _cut_out(picture: Pyramid, found: Found) -> tuple[Array, Found]:
    """A copy of a face's surroundings, halved if it is very large, and the face's place in it."""
    assert found.mesh is not None
    halvings = np.log2(found.square.side / FINEST_FACE)
    level = int(np.clip(halvings, 0, len(picture.levels) - 1))
    scale = 0.5**level
    centre = scale * np.array([found.square.x, found.square.y])
    reach = scale * found.square.side * SURROUNDINGS / 2
    left, top = np.floor(centre - reach).clip(0).astype(int)
    right, bottom = np.ceil(centre + reach).clip(1).astype(int)
    cutout = picture.levels[level][top:bottom, left:right].copy()

    def moved(square: Square) -> Square:
        x = scale * square.x - left
        y = scale * square.y - top
        return Square(x, y, scale * square.side, square.angle)

    mesh = scale * found.mesh - (left, top)
    detection = found.detection
    if detection:
        points = scale * detection.points - (left, top)
        detection = detection._replace(square=moved(detection.square), points=points)
    return cutout, Found(moved(found.square), mesh, detection)
