"""Follow one head through a run of pictures, and keep the sharpest from each direction."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, TwoPeopleError
from scan3d.core.photo import Portrait
from scan3d.model.head import HeadModel
from scan3d.photo.crop import SMALLEST_FACE, crop_face
from scan3d.photo.detector import PRESENT, Detector, find_faces, find_tilted, refine_mesh
from scan3d.photo.head_fit import fit_to_mesh
from scan3d.photo.networks import Pyramid, Square
from scan3d.photo.sighting import log_sharpness
from scan3d.photo.signature import Signature, signature_of
from scan3d.photo.video import likeness_margin
from scan3d.reconstruction.looks import HOW_TO_FILM, Look

CELL = (3.0, 8.0)  # degrees of yaw and of pitch, within which one picture is kept
SEARCH_EVERY = 8  # pictures between two searches of the whole picture
LOST_SEARCH_EVERY = 3  # the same in a video, while no face is followed
TILTS = (0, 90, 0, 270, 0, 180)  # degrees: one for each search, until a face shows which way is up
RIVAL_SIZE = 0.6  # of the followed face; a smaller one is a passer-by's
LARGEST_SHIFT = 0.35  # faces' widths, between two pictures
CROWDED_SHARE = 0.25  # of the searches, past which a second face is no passer-by's

MOST_IN_CELL = 3  # pictures that are unlike one another
NEAR = 15.0  # degrees, within which one face in one film is always like itself
JOINABLE = 30.0  # degrees, beyond which likeness says too little
STRAY_SHARE = 0.12  # of the pictures kept
FEWEST_OF_A_FACE = 3


@dataclass(frozen=True, eq=False)
class Glimpse:
    name: str
    time: float
    portrait: Portrait
    mesh: Array  # (468, 2) in the picture
    sharpness: float
    signature: Signature

    def fitted(self, model: HeadModel) -> Look:
        return Look(self.name, fit_to_mesh(model, self.portrait, self.mesh), self.time)


class Follower:
    """Its memory does not grow with the number of pictures. Profiles have no mesh, and are lost."""

    def __init__(self, detector: Detector | None, *, is_video: bool) -> None:
        self._kept: dict[tuple[int, ...], list[Glimpse]] = {}  # by the cell of their direction
        self._searches = 0  # that found a face
        self._crowded_searches = 0  # that found a rival too
        self._detector = detector
        self._square: Square | None = None
        self._is_video = is_video
        self._tilts = cycle(TILTS)
        self._since_search = SEARCH_EVERY

    def see(self, pixels: Array, name: str, time: float) -> None:
        picture = Pyramid(pixels)
        self._since_search += 1
        mesh = self._follow(picture)
        patience = LOST_SEARCH_EVERY if self._is_video else 1
        if self._since_search >= (patience if mesh is None else SEARCH_EVERY):
            self._search(picture)
            mesh = self._follow(picture)
        square = self._square
        if mesh is None or square is None:
            return
        signature = signature_of(picture, square, mesh)
        sharpness = log_sharpness(picture, square)
        self._keep(Glimpse(name, time, crop_face(picture, square), mesh, sharpness, signature))

    def looks(self, model: HeadModel) -> list[Look]:
        """In order of time."""
        if not self._kept:
            raise NoFaceError("no face found: it must show from near the front, lit and in focus")
        if self._crowded_searches > CROWDED_SHARE * self._searches:
            raise TwoPeopleError(f"two people are in view; {HOW_TO_FILM}")
        glimpses = [glimpse for cell in self._kept.values() for glimpse in cell]
        glimpses.sort(key=lambda glimpse: glimpse.time)
        return [glimpse.fitted(model) for glimpse in _of_one_face(glimpses)]

    def _follow(self, picture: Pyramid) -> Array | None:
        """The mesh of the face near its last square, which moves to it, or is lost."""
        if self._square is None:
            return None
        square, mesh, presence = refine_mesh(picture, self._square)
        has_jumped = square.distance_to(self._square) > LARGEST_SHIFT * square.side
        is_lost = presence < PRESENT or has_jumped or square.side < SMALLEST_FACE
        self._square = None if is_lost else square
        return None if is_lost else mesh

    def _search(self, picture: Pyramid) -> None:
        self._since_search = 0
        faces = [] if self._detector else find_tilted(picture, next(self._tilts))
        if self._detector or not (faces or self._is_video):
            faces = find_faces(picture, self._detector)
        faces = [face for face in faces if face.mesh is not None]
        if not faces:
            return
        self._square = largest = faces[0].square
        self._tilts = cycle([90 * round(np.degrees(largest.angle) / 90), 0])
        self._searches += 1
        self._crowded_searches += any(f.square.side > RIVAL_SIZE * largest.side for f in faces[1:])

    def _keep(self, glimpse: Glimpse) -> None:
        x, y, z = glimpse.signature.direction
        angles = np.degrees([np.arctan2(x, z), np.arcsin(y)])
        cell = tuple(np.rint(angles / CELL).astype(int).tolist())
        kept = self._kept.setdefault(cell, [])
        alike = [other for other in kept if _margin(other, glimpse) > 0]
        if alike and glimpse.sharpness > alike[0].sharpness:
            kept[kept.index(alike[0])] = glimpse
        elif not alike and len(kept) < MOST_IN_CELL:
            kept.append(glimpse)


def _of_one_face(glimpses: list[Glimpse]) -> list[Glimpse]:
    """The largest group that likeness joins. A few strays are blinks and blurs; more are a face."""
    from scipy.sparse.csgraph import connected_components

    turns = np.array([[a.signature.turn(b.signature) for a in glimpses] for b in glimpses])
    alike = np.zeros(turns.shape, bool)
    for a, b in np.argwhere(np.triu(turns < JOINABLE)):
        alike[a, b] = _margin(glimpses[a], glimpses[b]) > 0
    _, groups = connected_components(alike, directed=False)
    sizes = np.bincount(groups)
    is_main = groups == sizes.argmax()

    # A group that is seen only from far off, as after a jerk, is not shown to differ.
    is_near = np.isin(groups, groups[(turns[is_main] < NEAR).any(0)])
    is_large = sizes[groups] >= max(FEWEST_OF_A_FACE, STRAY_SHARE * len(glimpses))
    is_another = is_near & is_large & ~is_main
    if is_another.any():
        one = glimpses[is_main.argmax()]
        other = glimpses[is_another.argmax()]
        raise TwoPeopleError(f"{other.name} does not show the face in {one.name}; {HOW_TO_FILM}")
    return [glimpse for glimpse, wanted in zip(glimpses, is_main) if wanted]


def _margin(a: Glimpse, b: Glimpse) -> float:
    return likeness_margin(a.signature, b.signature)
