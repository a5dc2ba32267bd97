"""Finding faces in a photo with any detector, and placing a lab's own points on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scan3d.api.labelled import Watch
from scan3d.api.settings import Config, settings_from
from scan3d.api.sources import Source, load
from scan3d.baselines import landmarkers
from scan3d.baselines.landmarkers import FacePicture, Landmarker
from scan3d.batch import run_batch
from scan3d.core.arrays import Array, as_numbers, one_thread
from scan3d.core.errors import Scan3dError, about
from scan3d.core.photo import Photo
from scan3d.core.settings import Settings
from scan3d.io.files import as_path
from scan3d.io.inputs import Input
from scan3d.io.marked_photos import read_marked_photos, shared_names
from scan3d.io.writer import write_files
from scan3d.photo.detector import boxes_by, find_faces
from scan3d.photo.networks import Pyramid
from scan3d.photo.pipeline import frontal_squares
from scan3d.registry import detector_for

Marked = str | Path | Sequence[tuple[Source, Mapping[str, Any]]]  # a table, or photos with points

FEWEST_PHOTOS = 10
POINT_LIMITS = (3, 200)
THINNEST = 1.0  # pixels of a landmarker's picture; points that spread less lie in a line
JUDGED = 5  # one photo in so many is left out at first, to be judged on


class _Example(NamedTuple):
    source: Source
    points: Array

    def __str__(self) -> str:
        return str(getattr(self.source, "name", self.source))


@dataclass(frozen=True, eq=False, repr=False)
class TrainedLandmarker:
    landmarker: Landmarker
    names: list[str]
    error: float | None = None  # on photos that were left out, as a share of the face's height
    refused: list[Scan3dError] = field(default_factory=list)

    def place(self, source: Source, settings: Config = None, **changes: Any) -> dict[str, Array]:
        """Its points on the largest face, in the photo's pixels."""
        return self.place_all(source, settings_from(settings, **changes), every=False)[0]

    def place_all(
        self, source: Source, settings: Settings, *, every: bool
    ) -> list[dict[str, Array]]:
        found = []
        with one_thread():
            for picture in _face_pictures(_photo(source), settings, every=every):
                points = picture.in_photo(self.landmarker.place(picture.grey))
                found.append(dict(zip(self.names, points, strict=True)))
        return found

    def save(self, path: str | Path) -> None:
        """As arrays, for its owner alone: they hold parts of the faces that it learnt from."""
        data = landmarkers.landmarker_bytes(self.landmarker, self.names)
        write_files({as_path(path): data}, private=True)

    def __repr__(self) -> str:
        return f"<TrainedLandmarker {self.landmarker.name}, of {len(self.names)} points>"


def detect(source: Source, settings: Config = None, **changes: Any) -> Array:
    """All that a `detector` takes for faces (n, 3): each one's middle x and y, and its height.

    >>> scan3d.detect(scan3d.sample_scans() / "photo/0000.jpg", detector="skin").shape
    (1, 3)
    """
    detector = detector_for(settings_from(settings, **changes).detector)
    photo = _photo(source)
    with about(photo.name), one_thread():
        if detector:
            return boxes_by(detector, photo.pixels)
        faces = find_faces(Pyramid(photo.pixels), every=True)
    return np.reshape([face.square[:3] for face in faces], (-1, 3))


def train_landmarker(
    marked: Marked,
    landmarker: str | Landmarker,
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    watch: Watch = lambda results, _: results,
    **changes: Any,
) -> TrainedLandmarker:
    """Learn a lab's points, from a table with path, name, x and y, or from photos with theirs.

    >>> shots = [scan3d.simulate_photo(person) for person in range(10)]
    >>> points = [{name: shot.landmarks[name] for name in ("ch_r", "ch_l", "n")} for shot in shots]
    >>> trained = scan3d.train_landmarker([(s.photo, p) for s, p in zip(shots, points)], "ebgm")
    >>> trained.names, trained.error < 0.05
    (['ch_r', 'ch_l', 'n'], True)
    """
    settings = settings_from(settings, **changes)
    untrained = landmarkers.landmarker_for(landmarker)
    with about(marked if isinstance(marked, str | Path) else None):
        names, examples = _examples(marked)
        job = partial(_in_face_picture, names=names, settings=settings)
        batch = run_batch(job, examples, workers=workers, scheduler=scheduler)
        results = [*watch(batch, len(examples))]
        refused = [result for result in results if isinstance(result, Scan3dError)]
        usable = [result for result in results if not isinstance(result, Scan3dError)]
        _check_enough(len(usable), f" that can be used ({refused[0]})" if refused else "")
        pictures, points = map(np.array, zip(*usable))
        if np.linalg.svdvals(points.mean(0) - points.mean((0, 1)))[-1] < THINNEST:
            raise Scan3dError("the points lie in one line; add one to the side of it")
    with one_thread():
        error = _error_on_left_out(untrained, pictures, points)
        trained = landmarkers.fitted(untrained, pictures, points)
    return TrainedLandmarker(trained, names, error, refused)


def load_landmarker(path: str | Path, landmarker: Landmarker | None = None) -> TrainedLandmarker:
    """From its file. One of your own also needs an untrained `landmarker` to load it into.

    >>> scan3d.load_landmarker(scan3d.sample_scans() / "gallery.csv")
    Traceback (most recent call last):
    scan3d.core.errors.ReadError: ...gallery.csv: not a trained landmarker; ...
    """
    return TrainedLandmarker(*landmarkers.read_landmarker(as_path(path), landmarker))


def placed_fields(item: Input, settings: Settings, path: Path, *, every: bool) -> list[dict]:
    """A batch's job: each face's fields, as `jobs.landmarks` gives them."""
    faces = _loaded(path, path.stat().st_mtime_ns).place_all(item, settings, every=every)
    rounded = [{name: point.round(3).tolist() for name, point in face.items()} for face in faces]
    reading = {"estimated": [], "unit": "px", "unit_guessed": False}
    return [{"landmarks": points, **reading} for points in rounded]


@lru_cache(maxsize=1)
def _loaded(path: Path, _changed: int) -> TrainedLandmarker:
    return load_landmarker(path)


def _photo(source: Source) -> Photo:
    photo = load(source)
    if not isinstance(photo, Photo):
        raise Scan3dError(f"{photo.name}: it is a scan, and this is for photos")
    return photo


def _face_pictures(photo: Photo, settings: Settings, *, every: bool) -> list[FacePicture]:
    picture = Pyramid(photo.pixels)
    with about(photo.name):
        squares = frontal_squares(picture, detector_for(settings.detector), every=every)
    return [FacePicture.of(picture, square) for square in squares]


def _examples(marked: Marked) -> tuple[list[str], list[_Example]]:
    if isinstance(marked, str | Path):
        table = read_marked_photos(Path(marked))
        marked = [(Input(p.absolute(), str(p), kind="photo"), table[p]) for p in table]
    try:
        photos = [(source, dict(points)) for source, points in marked]
    except (TypeError, ValueError):
        raise Scan3dError("give a table of points, or pairs of a photo and its points") from None
    labels = [f"{getattr(photo, 'written', f'photo {k}')}" for k, (photo, _) in enumerate(photos)]
    names = shared_names({label: [*points] for label, (_, points) in zip(labels, photos)})
    _check_enough(len(photos), "")
    least, most = POINT_LIMITS
    if not least <= len(names) <= most:
        raise Scan3dError(f"a landmarker learns {least} to {most} points, not {len(names)}")
    points = as_numbers([[own[name] for name in names] for _, own in photos], "points")
    if points.shape[2:] != (2,):
        raise Scan3dError("each point must be x and y, in pixels")
    return names, [_Example(source, own) for (source, _), own in zip(photos, points)]


def _check_enough(count: int, which: str) -> None:
    if count < FEWEST_PHOTOS:
        raise Scan3dError(
            f"too few photos to train on: it takes {FEWEST_PHOTOS}, and there are {count}{which}"
        )


def _in_face_picture(
    example: _Example, names: list[str], settings: Settings
) -> tuple[Array, Array]:
    """The picture of the face that the points lie on, and the points in it."""
    photo = _photo(example.source)
    pictures = _face_pictures(photo, settings, every=True)
    middle = (landmarkers.SIDE - 1) / 2
    reaches = [np.abs(each.from_photo(example.points) - middle).max(1) for each in pictures]
    best = int(np.argmin(np.max(reaches, 1)))
    if not reaches[best].max() < middle:
        raise Scan3dError(
            f"{photo.name}: {names[reaches[best].argmax()]} lies off the face; points are pixels "
            "of the upright photo, from its top left"
        )
    return pictures[best].grey, pictures[best].from_photo(example.points)


def _error_on_left_out(untrained: Landmarker, pictures: Array, points: Array) -> float:
    is_left_out = np.arange(len(points)) % JUDGED == 0
    trained = landmarkers.fitted(untrained, pictures[~is_left_out], points[~is_left_out])
    found = np.array([trained.place(picture) for picture in pictures[is_left_out]])
    errors = np.linalg.norm(found - points[is_left_out], axis=2)
    return float(np.median(errors) * landmarkers.MARGIN / landmarkers.SIDE)
