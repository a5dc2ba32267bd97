"""Landmarkers that a lab trains on its own points: the protocol, and the trained file."""

import io
import zipfile
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from scan3d.baselines.aam import ActiveAppearance
from scan3d.baselines.borman import Borman
from scan3d.baselines.ebgm import BunchGraph
from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, Scan3dError, about
from scan3d.io.files import parsing, read_bytes
from scan3d.io.limits import within_limit
from scan3d.photo.networks import Pyramid, Square

SHIPPED = {kind.name: kind for kind in (Borman, ActiveAppearance, BunchGraph)}
SIDE = 224  # pixels of a landmarker's picture
MARGIN = 1.7  # faces across it
TWINS_WITHIN = 4.0  # of those pixels, between one point's mean place and another's mirror image
FORMAT = 1


class Landmarker(Protocol):
    """Any object with a `name`, `fit` and `place`. It need not inherit from this class.

    A picture is (224, 224) grey levels as floats: the face that the detector found, upright and at
    one size. Points are its pixels, column first. To be saved, it keeps what it learns as arrays,
    or tuples of them, under names that end in `_`.

    >>> class Average:
    ...     name = "average"
    ...
    ...     def fit(self, pictures, points):  # (n, 224, 224), (n, k, 2)
    ...         self.mean_ = points.mean(0)
    ...
    ...     def place(self, picture):  # (k, 2)
    ...         return self.mean_
    >>> shots = [scan3d.simulate_photo(person) for person in range(11)]
    >>> marked = [(shot.photo, shot.landmarks) for shot in shots[1:]]
    >>> found = scan3d.train_landmarker(marked, Average()).place(shots[0].photo)
    >>> bool(np.linalg.norm(found["prn"] - shots[0].landmarks["prn"]) < 15)
    True
    """

    name: str

    def fit(self, pictures: Array, points: Array) -> None: ...

    def place(self, picture: Array) -> Array: ...


@dataclass(frozen=True, eq=False)
class FacePicture:
    """What a landmarker is shown of one face."""

    grey: Array
    placing: Array  # 2x3, from its pixels to the photo's

    @classmethod
    def of(cls, picture: Pyramid, face: Square) -> "FacePicture":
        square = face.scaled(MARGIN)
        pixels = picture.crop(square, SIDE, border=cv2.BORDER_REPLICATE)
        grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        return cls(grey, square.placing(SIDE))

    def in_photo(self, points: Array) -> Array:
        return points @ self.placing[:, :2].T + self.placing[:, 2]

    def from_photo(self, points: Array) -> Array:
        return np.linalg.solve(self.placing[:, :2], (points - self.placing[:, 2]).T).T


def landmarker_for(choice: Any) -> Landmarker:
    """A new one of this name, or the user's own."""
    if isinstance(choice, str) and choice in SHIPPED:
        return SHIPPED[choice]()
    has_members = all(hasattr(choice, name) for name in ("name", "fit", "place"))
    if not has_members or isinstance(choice, type):
        raise Scan3dError(
            f"unknown landmarker {choice!r:.40}: use one of {', '.join(SHIPPED)}, or in Python an "
            "object with name, fit and place"
        )
    return choice


def fitted(landmarker: Landmarker, pictures: Array, points: Array) -> Landmarker:
    """A copy that has learnt from these and, if every point has a twin, their mirror images."""
    mirrored = (SIDE - 1, 0) + points * (-1, 1)
    distances = cdist(points.mean(0), mirrored.mean(0))
    twins = distances.argmin(1)
    are_mutual = np.array_equal(twins[twins], np.arange(len(twins)))
    if are_mutual and distances.min(1).max() < TWINS_WITHIN:
        pictures = np.concatenate([pictures, pictures[..., ::-1]])
        points = np.concatenate([points, mirrored[:, twins]])
    copy = deepcopy(landmarker)
    copy.fit(pictures, points)
    return copy


def landmarker_bytes(landmarker: Landmarker, names: Sequence[str]) -> bytes:
    """An `.npz` file of plain arrays. A tuple's are numbered."""
    arrays: dict[str, Any] = {"format": FORMAT, "landmarker": landmarker.name, "names": names}
    for name, learnt in vars(landmarker).items():
        if name.endswith("_") and isinstance(learnt, tuple):
            arrays |= {f"{name}{number}": each for number, each in enumerate(learnt)}
        elif name.endswith("_"):
            arrays[name] = learnt
    file = io.BytesIO()
    try:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    except ValueError as error:
        raise Scan3dError(f"{landmarker.name}: only arrays of numbers can be saved") from error
    return file.getvalue()


def read_landmarker(path: Path, own: Landmarker | None = None) -> tuple[Landmarker, list[str]]:
    """The landmarker in a file, and its points' names. `own` is an untrained one of a user's."""
    with about(path):
        data = read_bytes(path)
        if not zipfile.is_zipfile(io.BytesIO(data)):
            raise ReadError("not a trained landmarker; make one with `scan3d train --landmarker`")
    with parsing(path, "landmarker"):
        arrays = _arrays_in(data)
        if not {"format", "landmarker", "names"} <= arrays.keys() or arrays["format"] != FORMAT:
            raise ReadError("not this version's trained landmarker; train one with --landmarker")
        landmarker = deepcopy(own) if own else landmarker_for(str(arrays["landmarker"]))
        for key, array in arrays.items():
            name = key.rstrip("0123456789")
            if name.endswith("_") and not name.startswith("_"):
                earlier = () if key == f"{name}0" else getattr(landmarker, name, ())
                setattr(landmarker, name, array if key == name else (*earlier, array))
        names = [str(name) for name in arrays["names"]]
        tried = landmarker.place(np.indices((SIDE, SIDE), np.float32).prod(0) % 255)
        if tried.shape != (len(names), 2) or not np.isfinite(tried).all():
            raise ValueError("its arrays do not fit its points")
    return landmarker, names


def _arrays_in(data: bytes) -> dict[str, Array]:
    try:
        with np.load(io.BytesIO(data)) as file:
            within_limit(sum(member.file_size for member in file.zip.infolist()), "bytes")
            return dict(file)
    except (zipfile.BadZipFile, MemoryError) as error:
        raise ValueError(error) from error
