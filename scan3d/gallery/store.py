"""The gallery's file: one private SQLite database, laid out as in docs/gallery.md."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from scan3d.core.errors import GalleryError

FORMAT = 1
APPLICATION = int.from_bytes(b"S3DG")
PATIENCE = 120  # seconds to wait for another process's lock
CHECKED_BYTES = 1 << 27  # a gallery up to this size is checked whole when it is opened
PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # no part of a face goes to the system's temporary folder
    "synchronous = EXTRA",  # a commit is the journal's deletion, which must reach the disk too
    "fullfsync = ON",  # on macOS, a plain sync stops at the drive's cache
)
SCHEMA = (
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, digest TEXT NOT NULL,
        metric INTEGER NOT NULL, textured INTEGER NOT NULL, UNIQUE (subject, digest))""",
    """CREATE TABLE records (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        details TEXT NOT NULL, radius BLOB NOT NULL, measured BLOB NOT NULL,
        texture BLOB, photo BLOB)""",
    """CREATE TABLE descriptors (
        key TEXT, face INTEGER REFERENCES faces ON DELETE CASCADE, data BLOB NOT NULL,
        PRIMARY KEY (key, face))""",
    "CREATE INDEX descriptors_of_face ON descriptors (face)",
    "CREATE TABLE state (edits INTEGER NOT NULL)",  # counts every change but an addition
    "INSERT INTO state VALUES (0)",
)


class Entry(NamedTuple):
    id: int
    subject: str
    kind: str  # "scan" or "photo"
    source: str


class Store:
    def __init__(self, path: str | Path, *, create: bool) -> None:
        self.path, self._lock = Path(path), threading.RLock()
        with self._explained():
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileExistsError):
                    _create_private(self.path)
            if not self.path.is_file():
                raise GalleryError(
                    f"{path}: there is no such gallery; check the path, or enrol someone"
                )
            # An enrolment killed at its very start leaves an empty file; only another may fill it.
            empty = not create and not self.path.stat().st_size
            self._db = sqlite3.connect(
                ":memory:" if empty else self.path.absolute(),
                PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._db.close()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explained():
            yield from self._db.execute(query, values)

    def value(self, query: str, *values: object) -> Any:
        return next((row[0] for row in list(self.rows(query, *values))), None)

    def entries(self) -> list[Entry]:
        query = """SELECT id, subject, iif(metric, 'scan', 'photo'), details
            FROM faces JOIN records ON face = id ORDER BY subject, id"""
        return [
            Entry(number, subject, kind, self._detail(details, "name"))
            for number, subject, kind, details in self.rows(query)
        ]

    def recipes(self, subject: str) -> dict[str, int]:
        """The numbers of a subject's faces, by the key of all that each was made from."""
        query = "SELECT id, details FROM faces JOIN records ON face = id WHERE subject = ?"
        found = [(self._detail(details, "recipe"), n) for n, details in self.rows(query, subject)]
        return {recipe: number for recipe, number in found if recipe}

    def find(self, subject: str, digest: str) -> int | None:
        return self.value("SELECT id FROM faces WHERE subject = ? AND digest = ?", subject, digest)

    def add(
        self, subject: str, digest: str, record: Sequence[object], descriptors: dict[str, bytes]
    ) -> int:
        """Store a face for good, in place of the subject's face from the same file, if any."""
        with self.transaction() as db:
            number = self.find(subject, digest)
            if number is not None:
                db.execute("DELETE FROM faces WHERE id = ?", (number,))
                db.execute("UPDATE state SET edits = edits + 1")
            kinds = record[-1] is None, record[-2] is not None
            face = number, subject, digest, *kinds
            number = int(
                db.execute("INSERT INTO faces VALUES (?, ?, ?, ?, ?)", face).lastrowid or 0
            )
            db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", (number, *record))
            db.executemany(
                "INSERT INTO descriptors VALUES (?, ?, ?)",
                [(key, number, data) for key, data in descriptors.items()],
            )
        return number

    def cache(self, key: str, descriptors: Iterable[tuple[int, bytes]]) -> None:
        """Keep descriptors if the file allows it: a read-only gallery can still be searched."""
        query = "INSERT OR REPLACE INTO descriptors SELECT ?, id, ? FROM faces WHERE id = ?"
        with suppress(GalleryError), self.transaction() as db:
            db.executemany(query, [(key, data, face) for face, data in descriptors])

    def erase(self, statement: str, *values: object) -> int:
        """Run a change, leave no trace of what it replaced, and count the faces that it touched."""
        with self.transaction() as db:
            count = db.execute(statement, values).rowcount
            if count:
                db.execute("UPDATE state SET edits = edits + 1")
        if count:  # secure_delete has zeroed the rows; this drops stale copies in index pages
            self._rewrite()
        return count

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield self._db

    def _rewrite(self) -> None:
        """Vacuum through a private copy beside the file; SQLite's own goes to a shared folder."""
        copy = self.path.absolute().with_name(f"{self.path.name}-rewrite")
        with self._explained(), self._alone():
            copy.unlink(missing_ok=True)  # left by a removal that was killed
            try:
                _create_private(copy)
                self._db.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(copy),))
                with closing(sqlite3.connect(copy)) as source:
                    source.backup(self._db)
            finally:
                copy.unlink(missing_ok=True)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep every other process out, across several transactions."""
        self._db.execute("BEGIN EXCLUSIVE")
        try:
            self.value("PRAGMA locking_mode = EXCLUSIVE")
            self._db.execute("COMMIT")
            yield
        finally:
            self.value("PRAGMA locking_mode = NORMAL")
            self.value("SELECT edits FROM state")  # the lock goes at the next read

    def _detail(self, details: str, name: str) -> str:
        """Parsed here, as SQLite's JSON cannot give back a file name that is not UTF-8."""
        try:
            return str(json.loads(details).get(name, ""))
        except (ValueError, TypeError, AttributeError) as error:
            raise self.damaged(error) from error

    def _prepare(self, *, create: bool) -> None:
        for pragma in PRAGMAS:
            self.value(f"PRAGMA {pragma}")
        if self.value("PRAGMA page_count") == 0 and self.path.stat().st_size != 1:
            with self.transaction() as db:
                if not self.value(
                    "SELECT count(*) FROM sqlite_master"
                ):  # another process may have won
                    if create:
                        self.path.chmod(0o600)
                    for statement in SCHEMA:
                        db.execute(statement)
        if self.value("PRAGMA application_id") != APPLICATION:
            raise GalleryError(f"{self.path}: this is not a scan3d gallery; check the path")
        if self.value("PRAGMA user_version") > FORMAT:
            raise GalleryError(
                f"{self.path}: a newer scan3d wrote this gallery; upgrade to open it"
            )
        if (
            self.path.stat().st_size <= CHECKED_BYTES
            and self.value("PRAGMA quick_check(1)") != "ok"
        ):
            raise self.damaged("its pages do not fit together")

    def damaged(self, cause: object) -> GalleryError:
        return GalleryError(
            f"{self.path}: the gallery is damaged ({cause}); restore it from a backup"
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except UnicodeError as error:
            raise GalleryError(
                f"{self.path}: a name is not valid text; write it as UTF-8"
            ) from error
        except sqlite3.ProgrammingError as error:
            raise GalleryError(f"{self.path}: the gallery is closed; open it again") from error
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_NOTADB:
                raise GalleryError(
                    f"{self.path}: this is not a scan3d gallery; check the path"
                ) from error
            if isinstance(error, sqlite3.Error) and code in (
                0,
                sqlite3.SQLITE_CORRUPT,
                sqlite3.SQLITE_ERROR,
            ):
                raise self.damaged(error) from error
            raise GalleryError(
                f"{self.path}: the gallery cannot be used ({error}); check the free space, its "
                "rights, and that no other program holds it. What was reported as enrolled is kept"
            ) from error


def _create_private(path: Path) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
