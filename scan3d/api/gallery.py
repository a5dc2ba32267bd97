"""Enrolled people."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from scan3d.api.face import Face, packed_capture, with_capture
from scan3d.api.filming import faces_to_enrol
from scan3d.api.results import Search
from scan3d.api.settings import Choice, Config, searcher_for, settings_from
from scan3d.api.sources import Source
from scan3d.api.visits import frames_of
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.core.errors import GalleryError, NoFaceError, TwoPeopleError, about
from scan3d.core.names import subject_name
from scan3d.features.base import BaseFace
from scan3d.gallery.database import Database
from scan3d.gallery.duplicates import Duplicate, find_duplicates
from scan3d.gallery.enrolment import Enrolment, Registrar
from scan3d.gallery.export import export
from scan3d.gallery.reprocessing import Reprocessed, reprocess
from scan3d.gallery.store import Entry, Store
from scan3d.gallery.stored import FaceGoneError, StoredFaces
from scan3d.io.files import as_path
from scan3d.model.models import Models, load_models
from scan3d.registry import detector_for, method_name
from scan3d.scoring.answers import Verification
from scan3d.scoring.decision import Policy

Result = TypeVar("Result")

RETRIES = 5  # each needs another process to remove a face at just that moment
LARGEST_NUMBER = 2**63 - 1  # SQLite's


@dataclass(frozen=True)
class Appearance:
    """One face's stay in a video."""

    start: float  # seconds
    end: float
    place: tuple[int, int]  # the pixel where it was last seen
    result: Search

    def __bool__(self) -> bool:
        return bool(self.result)


class Gallery:
    """One SQLite file of enrolled faces, made if it is new. Keywords change single settings.

    The examples below start from this gallery:

    >>> samples = scan3d.sample_scans()
    >>> with scan3d.Gallery("new.gallery") as gallery:
    ...     for item in scan3d.list_inputs([samples / "gallery.csv"]):
    ...         _ = gallery.enroll(item.subject, item)
    ...     len(gallery), "s0000" in gallery
    (6, True)
    """

    def __init__(
        self, path: str | Path, settings: Config = None, *, create: bool = True, **changes: Any
    ) -> None:
        self.settings = settings_from(settings, **changes)
        method_name(self.settings.method)  # a wrong one is refused before a file is made
        self.path = as_path(path)
        self.store = Store(Database(self.path, create=create))
        self._lock = threading.RLock()

    def enroll(
        self, subject: str, source: Source, *, force: bool = False, must_verify: bool = False
    ) -> Enrolment:
        """Store a face for good. Unless forced, refuse a poor one, or clearly another person's.

        With `must_verify`, for a name that is a guess, it joins an enrolled person only on a yes.
        A video of a head that turns gives a face from the front, and its `sides`.

        >>> gallery.enroll("s0000", samples / "neutral/0000.png").face
        7
        """
        name = subject_name(subject)
        front, *sides = faces_to_enrol(source, self.settings, self._models)

        def enrol(face: Face, **checks: bool) -> Enrolment:
            add = partial(self._registrar().enrol, name, face, packed_capture(face), **checks)
            return self._steadily(add)

        done = enrol(front, force=force, must_verify=must_verify)
        # The film has shown that its sides are of the same person.
        numbers = [enrol(side, force=True, must_verify=False).face for side in sides]
        return replace(done, sides=tuple(numbers))

    def identify(
        self,
        source: Source,
        *,
        top: int = 5,
        method: Choice | None = None,
        far: float | None = None,
    ) -> Search:
        """Rank the people (`top` 0: all) and name one, or nobody. `far` is for strangers.

        A list of sources is one person's visit, and gets one answer.

        >>> found = gallery.identify(samples / "neutral/0000.png")
        >>> found.decision, found.face, len(found.candidates)
        ('s0000', 1, 5)
        >>> gallery.identify([samples / "neutral/0000.png", samples / "enrol/s0000.png"]).decision
        's0000'
        >>> gallery.identify(samples / "stranger/0000.png").decision is None
        True
        """
        search = self._search_by(method, top, far)
        return search(frames_of(source, self.settings, self._models))

    def identify_video(
        self,
        path: str | Path,
        *,
        top: int = 5,
        method: Choice | None = None,
        far: float | None = None,
    ) -> list[Appearance]:
        """One answer for each face that is followed through a video, in order of entry.

        >>> import cv2
        >>> film = cv2.VideoWriter("door.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, (360, 360))
        >>> for _ in range(10):
        ...     _ = film.write(cv2.imread(str(samples / "photo/0000.jpg")))
        >>> film.release()
        >>> [seen.result.candidates[0].subject for seen in gallery.identify_video("door.avi")]
        ['s0001']
        """
        from scan3d.scoring.tracks import tracks

        search = self._search_by(method, top, far)
        models = self._models

        def identify(stills: list[BaseFace]) -> Search:
            try:
                return replace(search(stills), faces=())
            except TwoPeopleError:  # which must not cost the other tracks their answers
                alone = search(stills[:1])
                return replace(alone, decision=None, reason="it shows two people", faces=())

        with about(path), one_thread():
            found = tracks(
                as_path(path),
                align=lambda sighting: Face(sighting.aligned(str(path), models.head), models),
                identify=identify,
                detector=detector_for(self.settings.detector),
            )
            seen = [
                Appearance(track.start, track.end, track.place, track.result) for track in found
            ]
            if not seen:
                raise NoFaceError("no face found: give a video that shows one from near the front")
        return sorted(seen, key=lambda appearance: (appearance.start, appearance.place))

    def verify(
        self,
        subject: str,
        source: Source,
        *,
        method: Choice | None = None,
        far: float | None = None,
    ) -> Verification:
        """Is this, or this visit, that person? `far` is the chance of a yes for someone else.

        >>> probe = scan3d.process(samples / "neutral/0000.png")
        >>> gallery.verify("s0000", probe).same, gallery.verify("s0001", probe).same
        (True, False)
        """
        settings = self.settings.changed(verify_far=far)
        searcher = searcher_for(settings, method)
        name = self.known(subject)
        frames = frames_of(source, settings, self._models)

        def answer() -> Verification:
            self.known(name)  # another process may have removed them since
            references = self._faces.refresh()
            return searcher.verify(frames, references, references.are_of(name), settings.verify_far)

        return self._steadily(answer)

    def duplicates(self, *, far: float | None = None) -> list[Duplicate]:
        """Pairs of names that have one face. `far` is the chance of any false pair.

        >>> gallery.enroll("visitor", samples / "neutral/0000.png").looks_like
        's0000'
        >>> [(pair.first, pair.second) for pair in gallery.duplicates()]
        [('s0000', 'visitor')]
        """
        settings = self.settings.changed(identify_far=far)
        default = searcher_for(settings, "auto").method
        return self._steadily(
            lambda: find_duplicates(self._faces.refresh(), default, settings.identify_far)
        )

    def subjects(self) -> list[str]:
        """The names, in order.

        >>> gallery.subjects()[:2]
        ['s0000', 's0001']
        """
        return self.store.subjects()

    def entries(self) -> list[Entry]:
        """Each face's number, subject, kind and source file.

        >>> gallery.entries()[0][:3]
        (1, 's0000', 'scan')
        """
        return self.store.entries()

    def faces(self, subject: str) -> list[Face]:
        """A person's faces in order of number, with their captures.

        >>> (face,) = gallery.faces("s0000")
        >>> type(face.capture).__name__, face.made_from.settings["holes"]
        ('RangeImage', 'curved')
        """

        def read() -> list[Face]:
            stored = self._faces.of_subject(self.known(subject))
            captures = map(self.store.capture, stored.ids.tolist())
            return [with_capture(face, capture) for face, capture in zip(stored, captures)]

        return self._steadily(read)

    def remove(self, subject: str | None = None, *, face: int | None = None) -> int:
        """Erase a person or one face, leaving no trace, and count the faces erased.

        >>> gallery.remove("s0000"), gallery.remove(face=2), len(gallery)
        (1, 1, 4)
        """
        if subject is None and face is None:
            raise GalleryError("say which subject or which face to remove")
        with self._lock:
            count = self.store.remove(self._owner(subject, face), _number(face))
            vars(self).pop("_faces", None)  # nor is a trace left in memory
        return count

    def rename(
        self,
        subject: str | None = None,
        name: str | None = None,
        *,
        face: int | None = None,
        force: bool = False,
    ) -> int:
        """Give a person, or one face, another name, and count the faces moved.

        If the name is taken, the faces join that person's only if they verify, or with `force`.

        >>> gallery.rename("s0000", "Ada"), gallery.rename(face=2, name="Bo")
        (1, 1)
        >>> gallery.subjects()[:3]
        ['Ada', 'Bo', 's0002']
        """
        if face is not None and name is None:  # as on the command line, one name is the new one
            subject, name = None, subject
        if name is None or (subject is None and face is None):
            raise GalleryError("say which subject or which face to rename, and the new name")
        old = self._owner(subject, face)
        new = subject_name(name)
        return self._steadily(
            lambda: self._registrar().rename(old, _number(face), new, force=force)
        )

    def reprocess(
        self, *, workers: int | None = 0, scheduler: str | None = None
    ) -> list[Reprocessed]:
        """Make every face again from its capture, with this gallery's settings and models.

        A face that cannot be made stays as it was, and has an `error`. If a run is interrupted,
        the next goes on from there.

        >>> [done.error for done in gallery.reprocess()]
        [None, None, None, None, None, None]
        """
        run = partial(run_batch, workers=workers, scheduler=scheduler)
        return list(reprocess(self.store, self.settings, self._models, run))

    def export(self, folder: str | Path) -> Path:
        """Write every face as open files, and give the manifest that enrols them again.

        >>> len(scan3d.list_inputs([gallery.export("exported")]))
        6
        """
        with self._lock:
            return export(self._faces.refresh(), as_path(folder))

    def close(self) -> None:
        self.store.database.close()

    def known(self, subject: str) -> str:
        """The subject's name as it is stored, or an error."""
        if subject not in self:
            raise GalleryError(
                f"{self.path}: nobody is enrolled as {subject!r}; list the gallery to see the names"
            )
        return subject_name(subject)

    def check_not_empty(self) -> None:
        if not self.store.last_number():
            raise GalleryError(f"{self.path}: nobody is enrolled yet; enrol someone first")

    def __contains__(self, subject: str) -> bool:
        return self.store.has_subject(subject_name(subject))

    def __len__(self) -> int:
        return self.store.subject_count()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Gallery {str(self.path)!r}>"

    @cached_property
    def _models(self) -> Models:
        return load_models(self.settings.model)

    @cached_property
    def _faces(self) -> StoredFaces:
        return StoredFaces(self.store, self._models, partial(Face, models=self._models))

    def _registrar(self) -> Registrar:
        return Registrar(self._faces, searcher_for(self.settings, "auto").method, self.settings)

    def _search_by(
        self, method: Choice | None, top: int, far: float | None
    ) -> Callable[[list[BaseFace]], Search]:
        """A search for one face, given as one or more frames."""
        if not isinstance(top, int | np.integer) or top < 0:
            raise GalleryError(f"top must be 0, for everyone, or more, not {top!r:.40}")
        settings = self.settings.changed(identify_far=far)
        searcher = searcher_for(settings, method)

        def search(frames: list[BaseFace]) -> Search:
            self.check_not_empty()
            references = self._faces.refresh()
            answer = searcher.identify(frames, references, Policy(settings.identify_far, top))
            best = references.where(references.ids == answer.candidates[0].face)
            return Search(**vars(answer), faces=(frames[0], *best))

        return lambda frames: self._steadily(lambda: search(frames))

    def _owner(self, subject: str | None, face: int | None) -> str:
        """The stored name of this subject, or of whoever has this face; they must agree."""
        name = None if subject is None else self.known(subject)
        number = _number(face)
        owner = name if number is None else self.store.subject_of(number)
        if owner is None or name not in (None, owner):
            raise GalleryError(
                f"{self.path}: {name or 'it'} has no face {number}; "
                "list the gallery to see their numbers"
            )
        return owner

    def _steadily(self, work: Callable[[], Result]) -> Result:
        """Start again if another process removes a face meanwhile."""
        with self._lock, one_thread():
            for _ in range(RETRIES):
                with suppress(FaceGoneError):
                    return work()
            return work()


def _number(face: object) -> int | None:
    if face is None:
        return None
    if not isinstance(face, int | np.integer) or not 0 <= face <= LARGEST_NUMBER:
        raise GalleryError(f"{face!r:.40} is not a face's number; list the gallery to see them")
    return int(face)
