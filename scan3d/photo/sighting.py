"""One face in one frame of a video, with only the pixels around it."""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.model.head import HeadModel
from scan3d.photo.detector import EYE_CORNERS, Found, find_faces
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.pipeline import CROP, CROP_PIXELS, align_found
from scan3d.photo.signature import Signature, signature_of

# Of the mesh's points.
NOSE = 4
UPPER_LIDS = [159, 386]
LOWER_LIDS = [145, 374]

SURROUNDINGS = 1.25 * CROP  # faces across: alignment's crop fits in, even if the head is tilted
FINEST_FACE = CROP_PIXELS[1] / CROP  # pixels; alignment uses no more
TURN_COST = 3.0  # a face seen from the side is worth less than a somewhat blurred one
THUMBNAIL = 16  # pixels; a camera's shake moves it by less than one
BLEND_MISFIT = 0.75  # a third person, equally far from both others, leaves 0.87


@dataclass(frozen=True, eq=False)
class Sighting:
    time: float  # seconds
    square: Square  # in the frame
    signature: Signature
    merit: float  # higher for a face that is sharp, large and seen from the front
    cutting: Array  # the part of the frame around the face
    found: Found  # in the cutting

    @property
    def eye_opening(self) -> float:
        """The gap between the lids, in faces."""
        mesh = self.found.mesh
        assert mesh is not None
        gaps = np.linalg.norm(mesh[UPPER_LIDS] - mesh[LOWER_LIDS], axis=1)
        return float(gaps.mean() / self.found.square.side)

    def aligned(self, name: str, model: HeadModel) -> AlignedFace:
        return align_found(Photo(self.cutting, name), Pyramid(self.cutting), self.found, model)

    def thumbnail(self, square: Square) -> Array:
        """What this frame shows in a square near the face, coarsely."""
        own = self.found.square
        scale = own.side / self.square.side
        x = own.x + scale * (square.x - self.square.x)
        y = own.y + scale * (square.y - self.square.y)
        in_cutting = Square(x, y, scale * square.side)
        crop = Pyramid(self.cutting).crop(in_cutting, 4 * THUMBNAIL, border=cv2.BORDER_REPLICATE)
        return cv2.resize(crop, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA).astype(float)

    def is_blend_of(self, before: "Sighting", after: "Sighting") -> bool:
        """Whether a mixture of two other frames explains this one far better than either does."""
        own = self.thumbnail(self.square)
        first = before.thumbnail(self.square)
        second = after.thumbnail(self.square)
        seen = _beyond_shake(own - first, own)
        change = _beyond_shake(second - first, own)
        share = np.clip(seen @ change / max(change @ change, 1), 0, 1)
        unexplained = np.linalg.norm(seen - share * change)
        from_nearer = min(np.linalg.norm(seen), np.linalg.norm(seen - change))
        return bool(unexplained < BLEND_MISFIT * from_nearer)


def sightings_in(pixels: Array, time: float) -> list[Sighting]:
    """The faces in an upright frame, except those in profile."""
    picture = Pyramid(pixels)
    sightings = []
    for found in find_faces(picture, every=True, upright=True):
        if found.mesh is not None:
            signature = signature_of(picture, found.square, found.mesh)
            merit = _merit(picture, found.square, found.mesh)
            cutting, in_cutting = _cut_out(picture, found)
            sightings.append(Sighting(time, found.square, signature, merit, cutting, in_cutting))
    return sightings


def _merit(picture: Pyramid, square: Square, mesh: Array) -> float:
    right, left = np.linalg.norm(mesh[list(EYE_CORNERS)] - mesh[NOSE], axis=1)
    middle = picture.crop(square, 96)[16:-16, 16:-16]
    sharpness = cv2.Laplacian(middle, cv2.CV_32F).std()
    return float(np.log(sharpness + 1) - TURN_COST * abs(np.log(right / left)))


def _beyond_shake(difference: Array, picture: Array) -> Array:
    """What is left of a difference, flattened, once a small motion of the picture is fitted."""
    down, across = np.gradient(picture, axis=(0, 1))
    y, x = np.indices((*picture.shape[:2], 1))[:2]
    motions = across, down, x * across + y * down, x * down - y * across
    jacobian = np.stack([motion.ravel() for motion in motions], 1)
    amounts = np.linalg.lstsq(jacobian, difference.ravel())[0]
    return difference.ravel() - jacobian @ amounts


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
    cutting = picture.levels[level][top:bottom, left:right].copy()

    def moved(square: Square) -> Square:
        x = scale * square.x - left
        y = scale * square.y - top
        return Square(x, y, scale * square.side, square.angle)

    mesh = scale * found.mesh - (left, top)
    points = scale * found.detection.points - (left, top)
    detection = found.detection._replace(square=moved(found.detection.square), points=points)
    return cutting, Found(moved(found.square), mesh, detection)
