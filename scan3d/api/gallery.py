"""Enrolled people."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from scan3d.api.face import Face
from scan3d.api.results import Search
from scan3d.api.sources import Config, Source, align, settings_from
from scan3d.core.arrays import one_thread
from scan3d.core.errors import GalleryError, NoFaceError, about
from scan3d.core.face import AlignedFace
from scan3d.gallery import decision
from scan3d.gallery.decision import Verification
from scan3d.gallery.duplicates import Duplicate, find_duplicates
from scan3d.gallery.enrolment import Enrolment, enrol, is_verified, subject_name
from scan3d.gallery.export import export
from scan3d.gallery.store import Entry, Store
from scan3d.gallery.stored import FaceGoneError, StoredFaces
from scan3d.io.files import as_path
from scan3d.methods.base import Tools
from scan3d.methods.table import LEARNERS, check_method

Result = TypeVar("Result")

RETRIES = 5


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
    """One SQLite file of enrolled faces, made if it is new. Keywords change single settings."""

    def __init__(
        self, path: str | Path, settings: Config = None, *, create: bool = True, **changes: Any
    ) -> None:
        self.tools = Tools(settings_from(settings, **changes))
        check_method(self.tools.settings.method)
        self._store = Store(as_path(path), create=create)
        self._faces, self._lock = StoredFaces(self._store, self.tools), threading.RLock()

    def enroll(
        self, subject: str, source: Source, *, force: bool = False, must_verify: bool = False
    ) -> Enrolment:
        """Store a face for good. Unless forced, refuse a poor one, or clearly another person's.

        With `must_verify`, for a name that is a guess, it joins an enrolled person only on a yes.
        """
        name = subject_name(subject)
        face = align(source, self.tools)[0]
        options = {"force": force, "must_verify": must_verify}
        return self._steadily(lambda: enrol(self._store, self._faces, name, face, **options))

    def identify(
        self, source: Source, *, top: int = 5, method: str | None = None, far: float | None = None
    ) -> Search:
        """Rank the people (`top` 0: all) and name one, or nobody. `far` is for strangers."""
        return self._identify(align(source, self.tools), top, method, far)

    def identify_video(
        self, path: str | Path, *, top: int = 5, method: str | None = None, far: float | None = None
    ) -> list[Appearance]:
        """One answer for each face that is followed through a video, in order of entry."""
        from scan3d.gallery.tracks import tracks

        def search(faces: list[AlignedFace]) -> Search:
            result = self._identify(faces, top, method, far)
            # Without its faces, so that the answers for a long video stay small.
            return Search(result.decision, result.threshold, result.candidates, result.reason)

        with about(path), one_thread():
            found = [
                Appearance(track.start, track.end, track.place, track.result)
                for track in tracks(as_path(path), self.tools, search)
            ]
            if not found:
                raise NoFaceError("no face found: give a video that shows one from near the front")
        return sorted(found, key=lambda appearance: (appearance.start, appearance.place))

    def verify(
        self, subject: str, source: Source, *, method: str | None = None, far: float | None = None
    ) -> Verification:
        """Is this that person? `far` is the chance of a yes for someone else."""
        settings, name = (
            self.tools.settings.changed(method=method, verify_far=far),
            self.known(subject),
        )
        face = align(source, self.tools)[0]

        def answer() -> Verification:
            learns = check_method(settings.method) in LEARNERS
            many = (
                self._everyone()
                if learns
                else StoredFaces(self._store, self.tools, self.known(name)).refresh()
            )
            own = np.flatnonzero([other == name for other in many.subjects])
            return decision.verify(face, many, own, settings.method, settings.verify_far)

        return self._steadily(answer)

    def duplicates(self, *, far: float | None = None) -> list[Duplicate]:
        """Pairs of names that have one face. `far` is the chance of any false pair."""
        chance = self.tools.settings.changed(identify_far=far).identify_far
        return self._steadily(lambda: find_duplicates(self._faces.refresh(), chance))

    def subjects(self) -> list[str]:
        return [
            name
            for (name,) in self._store.rows("SELECT DISTINCT subject FROM faces ORDER BY subject")
        ]

    def entries(self) -> list[Entry]:
        return self._store.entries()

    def faces(self, subject: str) -> list[Face]:
        own = StoredFaces(self._store, self.tools, self.known(subject)).refresh()
        return [Face(own.face(i), self.tools) for i in range(len(own))]

    def find(self, subject: str, digest: str) -> int | None:
        """The number of the subject's face that came from the file with this SHA-256, if any."""
        return self._store.find(subject, digest)

    def remove(self, subject: str | None = None, *, face: int | None = None) -> int:
        """Erase a person or one face, leaving no trace, and count the faces erased."""
        if subject is None and face is None:
            raise GalleryError("say which subject or which face to remove")
        name = None if subject is None else self.known(subject)
        count = self._store.erase(
            "DELETE FROM faces WHERE ifnull(subject = ?, 1) AND ifnull(id = ?, 1)", name, face
        )
        if not count:
            raise GalleryError(
                f"{self._store.path}: {name or 'it'} has no face {face}; "
                "list the gallery to see their numbers"
            )
        self._faces = StoredFaces(self._store, self.tools)
        return count

    def recipes(self, subject: str) -> dict[str, int]:
        """The numbers of the subject's faces, by the key of all that each was made from."""
        return self._store.recipes(subject)

    def rename(self, subject: str, name: str, *, force: bool = False) -> int:
        """Give a person another name. If it is taken, the two become one if they verify as one."""
        old = self.known(subject)
        new = subject_name(name)
        if new != old and new in self and not force and not self._are_one(old, new):
            raise GalleryError(
                f"{self._store.path}: {new} is taken, and the faces of {old} are not shown to be "
                "that person's; choose another name, or pass --force to merge them"
            )
        query = "UPDATE OR REPLACE faces SET subject = ? WHERE subject = ?"
        return self._store.erase(query, new, old)

    def export(self, folder: str | Path) -> Path:
        """Write every face as open files, and give the manifest that enrols them again."""
        with self._lock:
            return export(self._faces.refresh(), as_path(folder))

    def known(self, subject: str) -> str:
        """The subject's name as it is stored, or an error."""
        if subject not in self:
            raise GalleryError(
                f"{self._store.path}: nobody is enrolled as {subject!r}; "
                "list the gallery to see the names"
            )
        return subject_name(subject)

    def check_not_empty(self) -> None:
        if self._store.value("SELECT id FROM faces LIMIT 1") is None:
            raise GalleryError(f"{self._store.path}: nobody is enrolled yet; enrol someone first")

    def close(self) -> None:
        self._store.close()

    def __contains__(self, subject: str) -> bool:
        return (
            self._store.value(
                "SELECT id FROM faces WHERE subject = ? LIMIT 1", subject_name(subject)
            )
            is not None
        )

    def __len__(self) -> int:
        return int(self._store.value("SELECT count(DISTINCT subject) FROM faces"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Gallery {str(self._store.path)!r}>"

    def _identify(
        self, faces: list[AlignedFace], top: int, method: str | None, far: float | None
    ) -> Search:
        settings = self.tools.settings.changed(method=method, identify_far=far)
        if not isinstance(top, int | np.integer) or top < 0:
            raise GalleryError(f"top must be 0, for everyone, or more, not {top!r:.40}")

        def answer() -> Search:
            many = self._everyone()
            found = decision.identify(
                faces, many, check_method(settings.method), settings.identify_far, top
            )
            return Search(
                **vars(found),
                best=many.face(many.subjects.index(found.candidates[0].subject)),
                tools=self.tools,
            )

        return self._steadily(answer)

    def _are_one(self, first: str, second: str) -> bool:
        def answer() -> bool:
            own, other = (
                StoredFaces(self._store, self.tools, n).refresh() for n in (first, second)
            )
            return any(is_verified(own.face(i), other) for i in range(len(own)))

        return self._steadily(answer)

    def _everyone(self) -> StoredFaces:
        self.check_not_empty()
        return self._faces.refresh()

    def _steadily(self, work: Callable[[], Result]) -> Result:
        """Start again if another process removes a face meanwhile."""
        with self._lock, one_thread():
            for _ in range(RETRIES):
                try:
                    return work()
                except FaceGoneError:
                    continue
            return work()
