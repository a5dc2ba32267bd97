"""The faces in a gallery's file: listing, reading, adding, changing and erasing them."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple

from scan3d.core.face import Recipe
from scan3d.gallery.database import Database
from scan3d.gallery.record import Record, recipe_in
from scan3d.gallery.schema import format_1_key
from scan3d.gallery.templates import TemplateSet, put_templates
from scan3d.model.head import HeadModel

COUNT_EDIT = "UPDATE state SET edits = edits + 1"


class Entry(NamedTuple):
    id: int
    subject: str
    kind: str  # "scan" or "photo"
    source: str


class Packed(NamedTuple):
    """A face, ready to be written."""

    record: Record
    capture: bytes | None  # None if its input is no longer to be had
    model_key: str
    fit: bytes
    metric: bool
    templates: list[tuple[TemplateSet, bytes]]  # so that a first search reads few records


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def subjects(self) -> list[str]:
        query = "SELECT DISTINCT subject FROM faces ORDER BY subject"
        return [subject for (subject,) in self.database.rows(query)]

    def subject_count(self) -> int:
        return self.database.value("SELECT count(DISTINCT subject) FROM faces")

    def has_subject(self, subject: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM faces WHERE subject = ? LIMIT 1", subject))

    def subject_of(self, face: int) -> str | None:
        return self.database.value("SELECT subject FROM faces WHERE id = ?", face)

    def last_number(self) -> int:
        """Of any face; 0 if there is none. Unlike a count, it takes no time in a large gallery."""
        return self.database.value("SELECT max(id) FROM faces") or 0

    def find(self, subject: str, digest: str) -> int | None:
        """The number of the subject's face that came from the file with this SHA-256."""
        query = "SELECT id FROM faces WHERE subject = ? AND digest = ?"
        return self.database.value(query, subject, digest)

    def faces_after(
        self, number: int, subject: str | None
    ) -> Iterator[tuple[int, str, bool, bool]]:
        """In order: each one's number and subject, and whether it is a scan and has colour."""
        query = "SELECT id, subject, metric, textured FROM faces WHERE id > ?"
        if subject is None:
            return self.database.rows(f"{query} ORDER BY id", number)
        return self.database.rows(f"{query} AND subject = ? ORDER BY id", number, subject)

    def entries(self) -> list[Entry]:
        query = """SELECT id, subject, iif(metric, 'scan', 'photo'), details
            FROM faces JOIN records ON face = id ORDER BY subject, id"""
        return [
            Entry(number, subject, kind, str(self._parsed(details).get("name", "")))
            for number, subject, kind, details in self.database.rows(query)
        ]

    def recipes(self, subject: str) -> dict[int, Recipe | None]:
        """What each of a subject's faces was made from, where that is known."""
        query = "SELECT id, details FROM faces JOIN records ON face = id WHERE subject = ?"
        rows = self.database.rows(query, subject)
        return {number: recipe_in(self._parsed(details)) for number, details in rows}

    def record_and_fit(self, face: int, model: HeadModel) -> tuple[Record, bytes | None] | None:
        """In one query, so that both are of the same face even while it is being replaced."""
        query = """SELECT details, radius, measured, texture, photo,
            (SELECT data FROM fits WHERE face = records.face AND model IN (?, ?))
            FROM records WHERE face = ?"""
        row = self.database.row(query, model.key, format_1_key(model), face)
        return row and (Record(*row[:-1]), row[-1])

    def capture(self, face: int) -> bytes | None:
        return self.database.value("SELECT archive FROM captures WHERE face = ?", face)

    def add(self, subject: str, digest: str, packed: Packed) -> int:
        """Store a face for good, in place of the subject's face from the same file, if any."""
        with self.database.changing_faces() as connection:
            return self.put(connection, self.find(subject, digest), subject, digest, packed)

    def put(
        self,
        connection: sqlite3.Connection,
        number: int | None,
        subject: str,
        digest: str,
        packed: Packed,
    ) -> int:
        """Within a transaction: write a new face or, with its `number`, replace all of one."""
        if number is not None:
            connection.execute("DELETE FROM faces WHERE id = ?", (number,))
            connection.execute(COUNT_EDIT)
        record = packed.record
        face = number, subject, digest, packed.metric, record.texture is not None
        number = connection.execute("INSERT INTO faces VALUES (?, ?, ?, ?, ?)", face).lastrowid
        assert number is not None
        connection.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)", (number, *record))
        fit = number, packed.model_key, packed.fit
        connection.execute("INSERT INTO fits VALUES (?, ?, ?)", fit)
        if packed.capture is not None:
            connection.execute("INSERT INTO captures VALUES (?, ?)", (number, packed.capture))
        for template_set, template in packed.templates:
            put_templates(connection, template_set, {number: template})
        return number

    def remove(self, subject: str, face: int | None) -> int:
        """All of a subject's faces, or one."""
        statement = "DELETE FROM faces WHERE subject = ? AND ifnull(id = ?, 1)"
        return self._erase(statement, subject, face)

    def rename(self, subject: str, face: int | None, name: str) -> int:
        """All of a subject's faces, or one. A file that `name` has already is kept once."""
        statement = (
            "UPDATE OR REPLACE faces SET subject = ? WHERE subject = ? AND ifnull(id = ?, 1)"
        )
        return self._erase(statement, name, subject, face)

    def _erase(self, statement: str, *values: object) -> int:
        """Run a change, leave no trace of what it replaced, and count the faces that it touched."""
        with self.database.changing_faces() as connection:
            count = connection.execute(statement, values).rowcount
            if count:
                connection.execute(COUNT_EDIT)
        if count:
            self.database.rewrite()
        return count

    def _parsed(self, details: str) -> dict[str, Any]:
        """Parsed here, as SQLite's JSON cannot give back a file name that is not UTF-8."""
        try:
            return dict(json.loads(details))
        except (ValueError, TypeError) as error:
            raise self.database.damaged(error) from error
