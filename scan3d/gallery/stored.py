"""A gallery's faces as methods see them. Only what a search asks for is read."""

import sys
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import GalleryError
from scan3d.core.face import AlignedFace
from scan3d.gallery.record import Record, unpack
from scan3d.gallery.store import Store
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.head import HEAD

KEPT_FACES = 128
SAVE_EVERY = 64  # new descriptors; an interrupted run keeps most of its work


class FaceGoneError(GalleryError):
    """Another process removed a face during a search, which should start again."""


class StoredFaces(Many):
    ids: Array  # the faces' numbers in the file
    _edits: int | None

    def __init__(self, store: Store, tools: Tools, subject: str | None = None) -> None:
        """All the faces, or one subject's."""
        self._store, self._subject = store, subject
        self._load = lru_cache(KEPT_FACES)(self._read_face)
        self._clear(tools, None)

    def refresh(self) -> "StoredFaces":
        """Catch up with the file: after additions alone, only those are read."""
        edits = self._store.value("SELECT edits FROM state")
        if edits != self._edits:
            self._clear(self.tools, edits)
        only = () if self._subject is None else (self._subject,)
        query = (
            "SELECT id, subject, metric, textured FROM faces WHERE id > ?"
            + " AND subject = ?" * len(only)
        )
        rows = self._store.rows(
            f"{query} ORDER BY id", int(self.ids[-1]) if len(self) else 0, *only
        )
        new = np.fromiter(rows, "i8,O,?,?")
        if len(new):
            self.subjects = [*self.subjects, *map(sys.intern, new["f1"])]
            self.ids, self.metric = np.r_[self.ids, new["f0"]], np.r_[self.metric, new["f2"]]
            self.textured, self.memo = np.r_[self.textured, new["f3"]], {}
        return self

    def face(self, index: int) -> AlignedFace:
        return self._load(int(self.ids[index]))

    def some_rows(self, descriptor: Descriptor, indices: Array) -> Array:
        if len(self._matrices.get(descriptor, ())) == len(self):
            return self._matrices[descriptor][indices]
        ids = self.ids[indices].tolist()
        cached = ((number, self._cached(descriptor, number)) for number in ids)
        return self._matrix(descriptor, ids, cached)

    def _rows(self, descriptor: Descriptor) -> Array:
        old = self._matrices.get(descriptor)
        ids = self.ids[0 if old is None else len(old) :].tolist()
        if self._subject is not None:
            return self.some_rows(descriptor, np.arange(len(self)))
        query = "SELECT face, data FROM descriptors WHERE key = ? AND face BETWEEN ? AND ?"
        new = self._matrix(
            descriptor, ids, self._store.rows(query, descriptor.key(self.tools), ids[0], ids[-1])
        )
        self._matrices[descriptor] = new if old is None else np.concatenate([old, new])
        return self._matrices[descriptor]

    def _matrix(
        self, descriptor: Descriptor, ids: list[int], cached: Iterator[tuple[int, bytes | None]]
    ) -> Array:
        """A row for each face: from the cache where it has one, else made now and cached."""
        places, buffer, width = {number: i for i, number in enumerate(ids)}, bytearray(), 0

        def put(number: int, data: bytes) -> None:
            nonlocal buffer, width
            if not width:
                buffer, width = bytearray(len(data) * len(ids)), len(data)
            if len(data) != width:
                raise self._store.damaged("its descriptors differ in length")
            start = places.pop(number) * width
            buffer[start : start + width] = data

        for number, data in cached:
            if data is not None and number in places:
                put(number, data)
        lacking = [*places]
        for first in range(0, len(lacking), SAVE_EVERY):
            made = [
                (n, descriptor.of(self._load(n), self.tools).tobytes())
                for n in lacking[first : first + SAVE_EVERY]
            ]
            self._store.cache(descriptor.key(self.tools), made)
            for number, data in made:
                put(number, data)
        return np.frombuffer(buffer, descriptor.dtype).reshape(len(ids), -1 if ids else 0)

    def _cached(self, descriptor: Descriptor, number: int) -> bytes | None:
        query = "SELECT data FROM descriptors WHERE key = ? AND face = ?"
        return self._store.value(query, descriptor.key(self.tools), number)

    def _read_face(self, number: int) -> AlignedFace:
        query = "SELECT details, radius, measured, texture, photo FROM records WHERE face = ?"
        rows = list(self._store.rows(query, number))
        if not rows:
            raise FaceGoneError(
                f"{self._store.path}: face {number} was removed meanwhile; try again"
            )
        try:
            face = unpack(Record(*rows[0]))
        except (ValueError, LookupError, TypeError) as error:
            raise self._store.damaged(f"face {number}: {error}") from error
        head = self._cached(HEAD, number)
        if head is None:
            head = HEAD.of(face, self.tools).tobytes()
            self._store.cache(HEAD.key(self.tools), [(number, head)])
        face.memo[HEAD.key(self.tools)] = np.frombuffer(head, HEAD.dtype)
        return face

    def _clear(self, tools: Tools, edits: int | None) -> None:
        super().__init__(tools, [], np.empty(0, bool), np.empty(0, bool))
        self.ids, self._edits = np.empty(0, np.int64), edits
        self._matrices: dict[Descriptor, Array] = {}
        self._load.cache_clear()
