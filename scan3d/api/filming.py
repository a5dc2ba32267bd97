"""From a video, or from photos, to looks at one head that are checked to be of one person."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from scan3d.api.face import Face
from scan3d.api.processing import faces_of
from scan3d.api.settings import searcher_for
from scan3d.api.sources import Source, load, video_path
from scan3d.core.arrays import Array, one_thread
from scan3d.core.errors import NoFaceError, Scan3dError, TwoPeopleError, about
from scan3d.core.photo import Photo
from scan3d.core.settings import Settings
from scan3d.io.video import read_frames
from scan3d.matchers.references import FaceList
from scan3d.model.models import Models, load_models
from scan3d.photo.aligned_face import portrait_fit, textured_face
from scan3d.reconstruction.following import Follower
from scan3d.reconstruction.looks import (
    HOW_TO_FILM,
    MOST_SHOTS,
    Look,
    spread_out,
    steady_turn,
    turns_between,
)
from scan3d.registry import detector_for
from scan3d.scoring.search import clearly_another

FRAME_INTERVAL = 1 / 15  # seconds: a slow turn gives a frame every few degrees
FEW_PHOTOS = 3  # so many are taken as they are, however little they differ
SEPARATE_PHOTOS = 12  # more are taken for a film's frames, and the face is followed through them
CHECKED_SIDES = 10  # of a film's looks, spread over its turn
COMPARABLE = 65  # degrees between two of them
FEWEST_UNLIKE = 3  # of those pairs, that show two people; fewer may come of one bad frame
NEIGHBOURS = 2  # that a look must be unlike, to be another person's: one may be a blink
MOST_SIDES = 7  # faces that a video adds to a gallery
SIDES_APART = 15  # degrees
SAME_NOSE = 20  # mm between two fits of one frame


@dataclass(frozen=True)
class Film:
    """A video's faces, the most frontal first."""

    faces: list[Face]


def photographed(source: Source, settings: Settings) -> Face:
    face = faces_of(source, settings)[0]
    if face.metric or face.aligned.fit is None:
        raise Scan3dError(
            f"{face.name}: this needs a photo, and was given a scan or an enrolled face"
        )
    return face


def looks_of(sources: Sequence[Source], settings: Settings) -> list[Look]:
    """Of one video, or of any number of photos."""
    models = load_models(settings.model)
    videos = [path for path in map(video_path, sources) if path]
    if not sources or (videos and len(sources) > 1):
        raise Scan3dError("give one video, or one or more photos")
    if videos:
        return _looks_in_video(videos[0], settings, models)
    is_marked = any(getattr(source, "landmarks", None) for source in sources)
    if len(sources) > SEPARATE_PHOTOS and not is_marked:
        return _looks_in_run(sources, settings, models)

    faces = [photographed(source, settings) for source in sources]
    looks = [Look(face.name, portrait_fit(face.aligned)) for face in faces]
    if len(looks) > MOST_SHOTS:
        looks = spread_out(looks, MOST_SHOTS)
    _check_one_person(looks, settings, models)
    if len(looks) > FEW_PHOTOS:
        steady_turn(models.head, looks)  # the others are kept: each has its own expression
    return looks


def faces_to_enrol(source: Source, settings: Settings, models: Models) -> list[Face]:
    """A source's face or, of a video, one from the front and then some from the sides."""
    if isinstance(source, Film):
        return source.faces
    path = video_path(source)
    if path is None:
        return faces_of(source, settings, models, enrollable=True)
    with one_thread():
        looks = spread_out(_looks_in_video(path, settings, models), MOST_SIDES, SIDES_APART)

    by_time = {look.time: look for look in looks}
    faces = {}
    with about(path):
        for time, pixels in read_frames(path, FRAME_INTERVAL):
            if time in by_time:
                faces[time] = _followed_face(pixels, by_time[time], settings, models)
        if faces[looks[0].time] is None:
            raise NoFaceError(f"the face is not clear from the front; {HOW_TO_FILM}")
    return [face for look in looks if (face := faces[look.time]) is not None]


def _followed_face(pixels: Array, look: Look, settings: Settings, models: Models) -> Face | None:
    """The frame's face that the look is of, made as any photo's is."""
    photo = Photo(pixels, look.name, sha256(pixels.tobytes()).hexdigest())
    portrait = look.fit.portrait
    nose_tip = portrait.view.project(np.zeros(3))
    with suppress(NoFaceError):
        for face in faces_of(photo, settings, models, every=True, enrollable=True):
            gap = np.linalg.norm(portrait.in_crop(face.aligned.landmarks["prn"]) - nose_tip)
            if gap < SAME_NOSE * portrait.view.scale:
                return face
    return None


def _looks_in_video(path: Path, settings: Settings, models: Models) -> list[Look]:
    follower = Follower(detector_for(settings.detector), is_video=True)
    with about(path):
        for time, pixels in read_frames(path, FRAME_INTERVAL):
            follower.see(pixels, f"{path} at {time:.2f} s", time)
        return _chosen(follower, settings, models)


def _looks_in_run(sources: Iterable[Source], settings: Settings, models: Models) -> list[Look]:
    follower = Follower(detector_for(settings.detector), is_video=False)
    for number, photo in enumerate(map(load, sources)):
        if not isinstance(photo, Photo):
            raise Scan3dError(f"{photo.name}: this needs a photo, and was given a scan")
        follower.see(photo.pixels, photo.name, number)
    return _chosen(follower, settings, models)


def _chosen(follower: Follower, settings: Settings, models: Models) -> list[Look]:
    """The follower notices a sudden change of face. A gradual one shows between far looks."""
    looks = spread_out(steady_turn(models.head, follower.looks(models.head)), MOST_SHOTS)
    method = searcher_for(settings, "auto").method
    checked = looks[:CHECKED_SIDES]
    faces = _faces(checked, models)
    pairs = np.argwhere(np.triu(turns_between(checked) < COMPARABLE, 1))
    unlike = [(a, b) for a, b in pairs if clearly_another(faces[a], FaceList([faces[b]]), method)]
    if len(unlike) >= FEWEST_UNLIKE:
        one, other = (checked[index].name for index in unlike[0])
        raise TwoPeopleError(f"{other} does not show the face in {one}; {HOW_TO_FILM}")
    return sorted(looks, key=lambda look: look.time)


def _check_one_person(looks: list[Look], settings: Settings, models: Models) -> None:
    """Outwards from the front, each against the nearest so far: like poses are compared best."""
    if len(looks) < 2:
        return
    method = searcher_for(settings, "auto").method
    looks = sorted(looks, key=lambda look: -look.direction[2])
    faces = _faces(looks, models)
    turns = turns_between(looks)
    for number in range(1, len(looks)):
        nearest = [faces[index] for index in turns[number, :number].argsort()[:NEIGHBOURS]]
        if clearly_another(faces[number], FaceList(nearest), method):
            raise TwoPeopleError(
                f"{faces[number].name}: it does not seem to show the person in "
                f"{nearest[0].name}; give photos of one person"
            )


def _faces(looks: list[Look], models: Models) -> list[Face]:
    return [Face(textured_face(models.head, look.fit, look.name), models) for look in looks]
