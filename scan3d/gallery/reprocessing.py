"""Making every face again from its capture, with today's algorithms, settings and models.

The faces still to do are listed in the file, and each leaves the list in the transaction that
replaces it. So a run can be stopped at any moment, and the next goes on from there.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from scan3d.core.capture import Capture, PhotoCapture
from scan3d.core.errors import NoFaceError, Scan3dError, about
from scan3d.core.face import AlignedFace
from scan3d.core.keys import content_key
from scan3d.core.settings import Settings
from scan3d.features.base import BaseFace
from scan3d.gallery.captures import pack_capture, stand_in_for, unpack_capture
from scan3d.gallery.packing import pack_face, unpack_face
from scan3d.gallery.recipes import recipe_from
from scan3d.gallery.record import Record
from scan3d.gallery.store import Entry, Packed, Store
from scan3d.model.models import Models
from scan3d.photo.capture import remake_photo
from scan3d.registry import detector_for
from scan3d.scan.capture import remake_scan

ELSEWHERE = 0.3  # of the face's height, nasion to chin: no better fit moves a nose so far

Runner = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]  # as `run_batch` is


@dataclass(frozen=True)
class Reprocessed:
    face: int
    subject: str
    source: str
    skipped: bool = False  # an interrupted run had done it
    stand_in: bool = False  # it was made from its earlier grid or crop, as it has no capture
    error: str | None = None  # why it stays as it was


@dataclass(frozen=True)
class _Job:
    entry: Entry
    stored: tuple[Record, bytes | None] | None  # None if the face has been removed meanwhile
    capture: bytes | None

    def __str__(self) -> str:
        return self.entry.source


class _Jobs(Sequence[_Job]):
    """Each is read only when its turn nears: all the captures need not fit in memory."""

    def __init__(self, store: Store, models: Models, entries: list[Entry]) -> None:
        self._store = store
        self._models = models
        self._entries = entries

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        entry = self._entries[index]
        stored = self._store.record_and_fit(entry.id, self._models.head)
        return _Job(entry, stored, self._store.capture(entry.id))


def reprocess(
    store: Store, settings: Settings, models: Models, run: Runner
) -> Iterator[Reprocessed]:
    """What became of each face, in order of number."""
    run_key = content_key(recipe_from("", settings, models, is_scan=True))
    to_do = _faces_to_do(store, run_key)
    entries = sorted(store.entries())
    jobs = _Jobs(store, models, [entry for entry in entries if entry.id in to_do])
    results = iter(run(partial(_remade, settings=settings, models=models), jobs))
    for entry in entries:
        outcome = Reprocessed(entry.id, entry.subject, entry.source)
        result = next(results) if entry.id in to_do else None
        if isinstance(result, Scan3dError):
            yield replace(outcome, error=str(result))
        elif result is not None and _replace(store, entry.id, run_key, result[0]):
            yield replace(outcome, stand_in=result[1])
        else:
            yield replace(outcome, skipped=True)
    _finish(store, run_key)


def _faces_to_do(store: Store, run_key: str) -> set[int]:
    """What an interrupted run with the same settings and models left, or else every face."""
    with store.database.changing_faces() as connection:
        if not store.database.value("SELECT 1 FROM to_reprocess WHERE run = ? LIMIT 1", run_key):
            connection.execute("REPLACE INTO to_reprocess SELECT id, ? FROM faces", (run_key,))
        return {face for (face,) in connection.execute("SELECT face FROM to_reprocess")}


def _replace(store: Store, face: int, run_key: str, packed: Packed) -> bool:
    """Unless another process has meanwhile removed or replaced it, which takes it off the list."""
    query = (
        "SELECT subject, digest FROM faces JOIN to_reprocess ON face = id WHERE id = ? AND run = ?"
    )
    with store.database.changing_faces() as connection:
        row = store.database.row(query, face, run_key)
        if row is not None:
            store.put(connection, face, row[0], row[1], packed)
    return row is not None


def _finish(store: Store, run_key: str) -> None:
    with store.database.changing_faces() as connection:
        connection.execute("DELETE FROM to_reprocess WHERE run = ?", (run_key,))
        connection.execute(
            "DELETE FROM template_sets WHERE id NOT IN (SELECT template_set FROM templates)"
        )
    store.database.rewrite()


def _remade(job: _Job, settings: Settings, models: Models) -> tuple[Packed, bool] | None:
    """The new face with its capture, and whether that is a stand-in."""
    if job.stored is None:
        return None
    make_face = partial(BaseFace, models=models)
    earlier = unpack_face(*job.stored, make_face)
    # A stand-in is kept from now on, or each run would smooth the last one's grid again.
    archive = job.capture or pack_capture(stand_in_for(earlier))
    with about(earlier.name):
        capture = unpack_capture(archive)
        face = _face_from(capture, earlier.aligned, settings, models)
    return pack_face(make_face(face), archive), capture.stand_in


def _face_from(
    capture: Capture, earlier: AlignedFace, settings: Settings, models: Models
) -> AlignedFace:
    if isinstance(capture, PhotoCapture):
        face = remake_photo(capture, earlier, models.head, detector_for(settings.detector))
    else:
        face = remake_scan(capture, earlier, models.head, settings)
    before = earlier.landmarks
    moved = np.linalg.norm(face.landmarks["prn"] - before["prn"])
    if moved > ELSEWHERE * np.linalg.norm(before["n"] - before["pg"]):
        raise NoFaceError("the face now found in it is not where the enrolled one was")
    source_key = earlier.recipe.source if earlier.recipe and not capture.stand_in else ""
    return replace(
        face,
        digest=earlier.digest,
        recipe=recipe_from(source_key, settings, models, is_scan=face.metric),
        unit=earlier.unit,
        unit_guessed=earlier.unit_guessed,
    )
