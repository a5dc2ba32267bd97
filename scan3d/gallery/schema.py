"""The gallery's tables, and the way there from format 1. docs/gallery.md describes them."""

import hashlib
from functools import cache

from scan3d.model.head import HeadModel

FORMAT = 2
APPLICATION = int.from_bytes(b"S3DG")

FORMAT_1_TABLES = (
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL, digest TEXT NOT NULL,
        metric INTEGER NOT NULL, textured INTEGER NOT NULL, UNIQUE (subject, digest))""",
    """CREATE TABLE records (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE,
        details TEXT NOT NULL, radius BLOB NOT NULL, measured BLOB NOT NULL,
        texture BLOB, photo BLOB)""",
    "CREATE TABLE state (edits INTEGER NOT NULL)",  # counts every change but an addition
    "INSERT INTO state VALUES (0)",
)
# `{schema}` is `main` or, beside a file of format 1 that cannot be written, `temp`.
FORMAT_2_TABLES = (
    """CREATE TABLE {schema}.captures (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE, archive BLOB NOT NULL)""",
    """CREATE TABLE {schema}.fits (
        face INTEGER REFERENCES faces ON DELETE CASCADE, model TEXT, data BLOB NOT NULL,
        PRIMARY KEY (face, model))""",
    """CREATE TABLE {schema}.template_sets (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, key TEXT NOT NULL,
        layout TEXT NOT NULL)""",
    """CREATE TABLE {schema}.templates (
        template_set INTEGER REFERENCES template_sets ON DELETE CASCADE,
        face INTEGER REFERENCES faces ON DELETE CASCADE, data BLOB NOT NULL,
        PRIMARY KEY (template_set, face))""",
    "CREATE INDEX {schema}.templates_of_face ON templates (face)",
    """CREATE TABLE {schema}.to_reprocess (
        face INTEGER PRIMARY KEY REFERENCES faces ON DELETE CASCADE, run TEXT NOT NULL)""",
)
# Format 1 kept each head's fit among its cached descriptors, under `head/1/<model>/`. It is the one
# that cannot be made again as it was, as it was fitted to the whole scan.
KEEP_FITS = """INSERT INTO {schema}.fits
    SELECT face, rtrim(substr(key, 8), '/'), data FROM descriptors WHERE key GLOB 'head/1/*/'"""


def _in(schema: str, *statements: str) -> tuple[str, ...]:
    return tuple(statement.format(schema=schema) for statement in statements)


NEW_GALLERY = (
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {FORMAT}",
    *FORMAT_1_TABLES,
    *_in("main", *FORMAT_2_TABLES),
)
MIGRATION = (
    *_in("main", *FORMAT_2_TABLES, KEEP_FITS),
    "DROP TABLE descriptors",
    f"PRAGMA user_version = {FORMAT}",
)
MIGRATION_IN_MEMORY = _in("temp", *FORMAT_2_TABLES, KEEP_FITS)
SEARCHED_TABLES = ("faces", "records", "fits", "template_sets", "templates", "state")


@cache
def format_1_key(model: HeadModel) -> str:
    """The name of a head model in a gallery of format 1."""
    parts = model.mean, model.sample_weights, model.modes.sum(1, dtype=float).round(1)
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()[:12]
