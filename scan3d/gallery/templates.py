"""The templates that a gallery keeps. They are only a cache: one set for each matcher."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.gallery.database import Database, UnusableError
from scan3d.matchers.protocol import TemplateMaker
from scan3d.matchers.templates import template_key, template_name
from scan3d.model.models import Models

QUERY_FACES = 900  # at once; old SQLites allow a query 999 values


@dataclass(frozen=True)
class TemplateSet:
    name: str
    key: str  # of the matcher's version and parameters, and of the models
    dtype: str
    shape: tuple[int, ...]

    @classmethod
    def of(cls, maker: TemplateMaker, models: Models, example: Array) -> "TemplateSet":
        return cls(template_name(maker), _key(maker, models), example.dtype.str, example.shape)

    @property
    def layout(self) -> str:
        return json.dumps([self.dtype, self.shape])


def read_templates(
    database: Database, maker: TemplateMaker, models: Models, faces: Array
) -> tuple[Array, Array] | None:
    """A row for each of these faces (in rising order), and which rows were found; None for none."""
    query = "SELECT id, layout FROM template_sets WHERE name = ? AND key = ?"
    row = database.row(query, template_name(maker), _key(maker, models))
    if row is None:
        return None
    number, layout = row
    found = np.zeros(len(faces), bool)
    try:
        dtype, shape = json.loads(layout)
        templates = np.empty((len(faces), *shape), dtype)
        for numbers, data in _chunks(database, number, faces.tolist()):
            rows = np.searchsorted(faces, numbers)
            templates[rows] = np.frombuffer(data, dtype).reshape(len(rows), *shape)
            found[rows] = True
    except (ValueError, TypeError) as error:
        raise database.damaged(f"the templates of {maker.name}: {error}") from error
    return (templates, found) if found.any() else None


def put_templates(
    connection: sqlite3.Connection, wanted: TemplateSet, templates: dict[int, bytes]
) -> None:
    """Within a transaction. Whatever the same matcher made in another way is purged."""
    identity = wanted.name, wanted.key, wanted.layout
    purge = "DELETE FROM template_sets WHERE name = ? AND (key != ? OR layout != ?)"
    connection.execute(purge, identity)
    connection.execute("INSERT OR IGNORE INTO template_sets VALUES (NULL, ?, ?, ?)", identity)
    insert = "INSERT OR REPLACE INTO templates SELECT id, ?, ? FROM template_sets WHERE name = ?"
    connection.executemany(insert, [(face, data, wanted.name) for face, data in templates.items()])


def cache_templates(
    database: Database, edits: int, wanted: TemplateSet, templates: dict[int, bytes]
) -> None:
    """If the file allows it: a read-only gallery can still be searched."""
    with suppress(UnusableError), database.transaction() as connection:
        if database.edits() == edits:  # or they may be of faces that have since been replaced
            put_templates(connection, wanted, templates)


def cache_fit(database: Database, edits: int, face: int, model_key: str, fit: bytes) -> None:
    with suppress(UnusableError), database.transaction() as connection:
        if database.edits() == edits:
            connection.execute(
                "INSERT OR IGNORE INTO fits VALUES (?, ?, ?)", (face, model_key, fit)
            )


def purge_templates(database: Database, maker: TemplateMaker) -> None:
    with suppress(UnusableError), database.transaction() as connection:
        connection.execute("DELETE FROM template_sets WHERE name = ?", (template_name(maker),))


def _key(maker: TemplateMaker, models: Models) -> str:
    return f"{template_key(maker)}/{models.key}"


def _chunks(
    database: Database, template_set: int, faces: list[int]
) -> Iterator[tuple[Sequence[int], bytes]]:
    for first in range(0, len(faces), QUERY_FACES):
        some = faces[first : first + QUERY_FACES]
        places = ", ".join("?" * len(some))
        query = f"SELECT face, data FROM templates WHERE template_set = ? AND face IN ({places})"
        rows = dict(database.rows(query, template_set, *some))
        if rows:
            yield [*rows], b"".join(rows.values())
