"""A gallery's faces as references. Only what a search asks for is read, and never a capture."""

import sys
from functools import lru_cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import GalleryError
from scan3d.features.base import BaseFace, MakeFace
from scan3d.features.head import head_row
from scan3d.gallery import templates as cache
from scan3d.gallery.packing import unpack_face
from scan3d.gallery.store import Store
from scan3d.matchers.protocol import TemplateMaker, is_shipped
from scan3d.matchers.references import CachingReferences, Stack
from scan3d.matchers.templates import check_alike, template_of
from scan3d.model.models import Models

KEPT_FACES = 128  # in memory, at about half a megabyte each
SAVE_EVERY = 64  # new templates; an interrupted run keeps most of its work
SAME_TEMPLATE = 1e-6  # relative: what another machine's rounding may change
ROW = np.dtype([("id", np.int64), ("subject", object), ("metric", bool), ("has_colour", bool)])


class FaceGoneError(GalleryError):
    """Another process removed a face during a search, which should start again."""


class StoredFaces(CachingReferences):
    def __init__(
        self, store: Store, models: Models, make_face: MakeFace, subject: str | None = None
    ) -> None:
        """All the faces, or one subject's. None is listed until `refresh`."""
        self.store = store
        self.models = models
        self._make_face = make_face
        self._subject = subject
        self._load = lru_cache(KEPT_FACES)(self._read_face)
        self._forget(edits=-1)

    def of_subject(self, subject: str) -> "StoredFaces":
        return StoredFaces(self.store, self.models, self._make_face, subject).refresh()

    def refresh(self) -> "StoredFaces":
        """Catch up with the file: after additions alone, only those are read."""
        edits = self.store.database.edits()
        if edits != self._edits:
            self._forget(edits)
        last = int(self.ids[-1]) if len(self) else 0
        new = np.fromiter(self.store.faces_after(last, self._subject), ROW)
        if len(new):
            self.ids = np.r_[self.ids, new["id"]]
            self.subjects = [*self.subjects, *map(sys.intern, new["subject"])]
            self.metric = np.r_[self.metric, new["metric"]]
            self.has_colour = np.r_[self.has_colour, new["has_colour"]]
        return self

    def __getitem__(self, index: int) -> BaseFace:
        return self._load(int(self.ids[index]))

    def _fetch(self, maker: TemplateMaker, indices: Array) -> Array:
        """From the file where it has them. The rest are made now, and kept there."""
        if not hasattr(maker, "version"):
            return super()._fetch(maker, indices)
        templates, found = self._kept(maker, indices) or (None, np.zeros(len(indices), bool))
        lacking = np.flatnonzero(~found)
        for first in range(0, len(lacking), SAVE_EVERY):
            rows = lacking[first : first + SAVE_EVERY]
            made = super()._fetch(maker, indices[rows])
            if templates is None:
                templates = np.empty((len(indices), *made.shape[1:]), made.dtype)
            check_alike(maker, self[indices[rows[0]]], made[0], templates)
            templates[rows] = made
            self._keep(maker, indices[rows], made)
        assert templates is not None
        return templates

    def _kept(self, maker: TemplateMaker, indices: Array) -> tuple[Array, Array] | None:
        kept = cache.read_templates(self.store.database, maker, self.models, self.ids[indices])
        if kept is None:
            return None
        templates, found = kept
        row = found.argmax()
        if self._still_makes(maker, int(self.ids[indices[row]]), templates[row]):
            return kept
        cache.purge_templates(self.store.database, maker)
        return None

    def _keep(self, maker: TemplateMaker, indices: Array, templates: Array) -> None:
        wanted = cache.TemplateSet.of(maker, self.models, templates[0])
        rows = {face: row.tobytes() for face, row in zip(self.ids[indices].tolist(), templates)}
        cache.cache_templates(self.store.database, self._edits, wanted, rows)

    def _is_stale(self, maker: TemplateMaker, stack: Stack) -> bool:
        return not self._still_makes(maker, int(stack.ids[0]), stack.templates[0])

    def _still_makes(self, maker: TemplateMaker, face: int, template: Array) -> bool:
        """A user's matcher may be edited with no new version, so one template is made again."""
        if is_shipped(maker):
            return True
        fresh = template_of(maker, self._load(face))
        if (fresh.shape, fresh.dtype) != (template.shape, template.dtype):
            return False
        return np.allclose(fresh, template, rtol=SAME_TEMPLATE, atol=0, equal_nan=True)

    def _read_face(self, number: int) -> BaseFace:
        database = self.store.database
        model = self.models.head
        stored = self.store.record_and_fit(number, model)
        if stored is None:
            raise FaceGoneError(f"{database.path}: face {number} was removed meanwhile; try again")
        record, fit = stored
        try:
            face = unpack_face(record, fit, self._make_face)
        except (ValueError, LookupError, TypeError) as error:
            raise database.damaged(f"face {number}: {error}") from error
        if fit is None:
            cache.cache_fit(database, self._edits, number, model.key, head_row(face).tobytes())
        return face

    def _forget(self, edits: int) -> None:
        super().__init__()
        self._edits = edits
        self._load.cache_clear()
        self.ids = np.empty(0, np.int64)
        self.subjects = []
        self.metric = np.empty(0, bool)
        self.has_colour = np.empty(0, bool)
