"""The gallery's file: one private SQLite database, opened, checked, migrated and rewritten."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from scan3d.core.errors import GalleryError
from scan3d.gallery import schema

PATIENCE = 120  # seconds to wait for another process's lock
CHECKED_BYTES = (
    1 << 27
)  # a larger gallery would take too long to check, so it is only as it is read
PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",
    "temp_store = MEMORY",  # no part of a face goes to the system's temporary folder
    "synchronous = EXTRA",  # a commit is the journal's deletion, which must reach the disk too
    "fullfsync = ON",  # on macOS, a plain sync stops at the drive's cache
)
DAMAGE_CODES = (0, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR)


class UnusableError(GalleryError):
    """The file is sound, but is read-only, full, or held by another program."""


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._is_checked_whole = False
        with self._explained():
            self._connection = _connect(path, create=create)
        try:
            self._prepare(create=create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def rows(self, query: str, *values: object) -> Iterator[Any]:
        with self._explained():
            yield from self._connection.execute(query, values)

    def row(self, query: str, *values: object) -> Any:
        """The first row, or None. The query runs to its end, so it leaves no lock."""
        rows = list(self.rows(query, *values))
        return rows[0] if rows else None

    def value(self, query: str, *values: object) -> Any:
        row = self.row(query, *values)
        return row and row[0]

    def edits(self) -> int:
        """A count of every change but an addition, by which a reader notices them."""
        if self._is_migrated_in_memory and self._format() != 1:
            raise GalleryError(f"{self.path}: another program has migrated it; open it again")
        return self.value("SELECT edits FROM state")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    @contextmanager
    def changing_faces(self) -> Iterator[sqlite3.Connection]:
        """A transaction, in a file that has been checked whole."""
        self._check_whole()
        with self.transaction() as connection:
            yield connection

    def rewrite(self) -> None:
        """Drop what deleted rows left in index pages; `secure_delete` zeroed the rows themselves.

        This vacuums through a private copy beside the file: SQLite's own goes to a shared folder.
        """
        copy = self.path.absolute().with_name(f"{self.path.name}-rewrite")
        with self._explained(), self._alone():
            copy.unlink(missing_ok=True)  # left by a removal that was killed
            try:
                _create_private(copy)
                self._connection.execute("VACUUM INTO CAST(? AS TEXT)", (os.fsencode(copy),))
                with closing(sqlite3.connect(copy)) as source:
                    source.backup(self._connection)
            finally:
                copy.unlink(missing_ok=True)

    def damaged(self, cause: object) -> GalleryError:
        return GalleryError(
            f"{self.path}: the gallery is damaged ({cause}); restore it from a backup"
        )

    def _prepare(self, *, create: bool) -> None:
        self._is_migrated_in_memory = False
        for pragma in PRAGMAS:
            self.value(f"PRAGMA {pragma}")
        # SQLite takes a file of one byte for an empty one.
        if self.value("PRAGMA page_count") == 0 and self.path.stat().st_size != 1:
            self._fill(private=create)
        if self.value("PRAGMA application_id") != schema.APPLICATION:
            raise self._not_a_gallery()
        if self._format() > schema.FORMAT:
            raise GalleryError(
                f"{self.path}: a newer scan3d wrote this gallery; upgrade to open it"
            )
        if self._format() == 1:
            self._migrate()
        else:  # a search must not read the captures, which are most of the file
            self._check(*schema.SEARCHED_TABLES)

    def _fill(self, *, private: bool) -> None:
        with self.transaction() as connection:
            if self.value("SELECT count(*) FROM sqlite_master"):
                return  # another process was first
            if private:
                self.path.chmod(0o600)
            for statement in schema.NEW_GALLERY:
                connection.execute(statement)

    def _migrate(self) -> None:
        """In one transaction or, if the file cannot be written, in memory and only for reading."""
        with suppress(UnusableError), self.changing_faces() as connection:
            if self._format() == 1:  # another process may have been first
                for statement in schema.MIGRATION:
                    connection.execute(statement)
        if self._format() == 1:
            self.value("PRAGMA foreign_keys = OFF")  # the tables in memory refer to the file's
            for statement in schema.MIGRATION_IN_MEMORY:
                self.value(statement)
            self.value("PRAGMA query_only = ON")  # or a capture could be written to memory alone
            self._is_migrated_in_memory = True

    def _format(self) -> int:
        return self.value("PRAGMA user_version")

    def _check_whole(self) -> None:
        if not self._is_checked_whole:
            self._check("1")  # in place of a table's name: all of them, up to the first fault
            self._is_checked_whole = True

    def _check(self, *tables: str) -> None:
        if self.value("PRAGMA page_count") * self.value("PRAGMA page_size") > CHECKED_BYTES:
            return
        if any(self.value(f"PRAGMA quick_check({table})") != "ok" for table in tables):
            raise self.damaged("its pages do not fit together")

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Keep every other process out, across several transactions."""
        self._connection.execute("BEGIN EXCLUSIVE")
        try:
            self.value("PRAGMA locking_mode = EXCLUSIVE")
            self._connection.execute("COMMIT")
            yield
        finally:
            self.value("PRAGMA locking_mode = NORMAL")
            self.edits()  # the lock goes at the next read

    def _not_a_gallery(self) -> GalleryError:
        return GalleryError(f"{self.path}: this is not a scan3d gallery; check the path")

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
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
            if code == sqlite3.SQLITE_NOTADB:
                raise self._not_a_gallery() from error
            if isinstance(error, sqlite3.Error) and code in DAMAGE_CODES:
                raise self.damaged(error) from error
            raise UnusableError(
                f"{self.path}: the gallery cannot be used ({error}); check the free space, its "
                "rights, and that no other program holds it. What was reported as enrolled is kept"
            ) from error


def _connect(path: Path, *, create: bool) -> sqlite3.Connection:
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            _create_private(path)
    if not path.is_file():
        raise GalleryError(f"{path}: there is no such gallery; check the path, or enrol someone")
    # An enrolment killed at its very start leaves an empty file; only another may fill it.
    is_left_empty = not create and not path.stat().st_size
    target = ":memory:" if is_left_empty else path.absolute()
    return sqlite3.connect(target, PATIENCE, isolation_level=None, check_same_thread=False)


def _create_private(path: Path) -> None:
    os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
