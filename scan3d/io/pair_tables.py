"""Tables with a row for each pair of a probe and a reference: scores, and masks.

They may have many millions of rows, so they are read and written as streams.
"""

import codecs
import io
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, about
from scan3d.io.files import parsing, read_bytes, text_lines
from scan3d.io.inputs import Input
from scan3d.io.tables import Row, decimal_mark, number, row_text, stream_rows

SCORE_COLUMNS = ("method", "probe", "probe_subject", "reference", "reference_subject", "score")
NO_SCORE = ("", "na", "n/a", "nan", "-inf", "null", "none")
HIGHEST = 1e300  # stands for an infinite score


class _Places:
    """Finds a manifest's row by its path: as written there, or as seen from a table's folder."""

    def __init__(self, items: Sequence[Input], role: str, folder: Path) -> None:
        self._items = items
        self._role = role
        self._folder = folder
        self._subject_column = f"{role}_subject"
        self._by_file: dict[str, list[int]] = {}
        self._by_name: dict[str, list[int]] = {}
        for place, item in enumerate(items):
            self._by_file.setdefault(os.path.realpath(item.path), []).append(place)
            self._by_name.setdefault(item.written, []).append(place)
        self._checked: dict[tuple[str, str | None], list[int]] = {}

    def of(self, row: Mapping[str, str], line: int) -> list[int]:
        key = row[self._role], row.get(self._subject_column)
        if key not in self._checked:
            self._checked[key] = self._find(*key, line)
        return self._checked[key]

    def _find(self, name: str, subject: str | None, line: int) -> list[int]:
        plain = name.replace("\\", "/").replace("\0", "")
        places = self._by_name.get(name) or self._by_name.get(plain)
        places = places or self._by_file.get(os.path.realpath(self._folder / plain))
        if not places:
            raise ReadError(
                f"line {line}: the {self._role} {name!r:.80} is not in the manifest; "
                "write each path as it stands there"
            )
        listed = self._items[places[0]].subject
        if subject and listed and unicodedata.normalize("NFC", subject) != listed:
            raise ReadError(
                f"line {line}: {name} is of {subject!r:.40} here, and of {listed!r:.40} in the "
                "manifest; correct one"
            )
        return places


def read_mask(path: Path, probes: Sequence[Input], references: Sequence[Input]) -> Array:
    """Which pairs (probes, references) count: a `.npy` array, or a table that lists them."""
    if path.suffix.lower() == ".npy":
        with parsing(path, "NumPy"):
            return np.load(io.BytesIO(read_bytes(path)))
    mask = np.zeros((len(probes), len(references)), bool)
    with about(path):
        for _, pairs in _pair_rows(path, probes, references, "probe, reference"):
            for pair in pairs:
                mask[pair] = True
    return mask


def read_scores(
    path: Path, probes: Sequence[Input], references: Sequence[Input], most_methods: int
) -> dict[str, Array]:
    """Each method's scores (probes, references), NaN where it gives none."""
    tables: dict[str, Array] = {}
    stem = path.stem
    examples = {}  # of a score with each use of the two marks
    with about(path):
        for (line, row), pairs in _pair_rows(path, probes, references, "probe, reference, score"):
            method = row.get("method") or stem
            if method not in tables:
                if len(tables) == most_methods:
                    raise ReadError(f"only {most_methods} methods' scores fit; split the table")
                tables[method] = np.full((len(probes), len(references)), np.nan)
            cell = row["score"]
            score = _score(cell, line)
            examples["," in cell, "." in cell] = cell
            for pair in pairs:
                if abs(tables[method][pair] - score) > 0:
                    raise ReadError(f"line {line}: that pair has another score above; keep one")
                tables[method][pair] = score
        decimal_mark(examples.values())  # refuses a table in which 1,300 could mean either
    return tables


def score_lines(
    tables: Mapping[str, Array], probes: Sequence[Input], references: Sequence[Input]
) -> Iterator[bytes]:
    """A table of every score that is not NaN, with all of its digits."""
    probe_cells, reference_cells = (
        [row_text([item.written, item.subject or ""]) for item in items]
        for items in (probes, references)
    )
    yield _heading(SCORE_COLUMNS, [*tables, *probe_cells, *reference_cells])
    for method, scores in tables.items():
        for cells, row in zip(probe_cells, scores):
            start = f"{row_text([method])},{cells}"
            columns = np.flatnonzero(~np.isnan(row))
            pairs = zip(columns.tolist(), row[columns].tolist())
            lines = [f"{start},{reference_cells[column]},{score!r}\r\n" for column, score in pairs]
            yield "".join(lines).encode(errors="replace")


def pair_lines(
    masks: Mapping[str, Array], probes: Sequence[Input], references: Sequence[Input]
) -> Iterator[bytes]:
    """A table of the pairs that each method's mask marks."""
    probe_cells, reference_cells = (
        [row_text([item.written]) for item in items] for items in (probes, references)
    )
    yield _heading(("method", "probe", "reference"), [*masks, *probe_cells, *reference_cells])
    for method, mask in masks.items():
        for cell, row in zip(probe_cells, mask):
            start = f"{row_text([method])},{cell}"
            lines = [f"{start},{reference_cells[column]}\r\n" for column in np.flatnonzero(row)]
            yield "".join(lines).encode(errors="replace")


def _heading(columns: Sequence[str], texts: Sequence[str]) -> bytes:
    mark = b"" if all(map(str.isascii, texts)) else codecs.BOM_UTF8  # as `table_bytes` has it
    return mark + f"{row_text(columns)}\r\n".encode()


def _pair_rows(
    path: Path, probes: Sequence[Input], references: Sequence[Input], columns: str
) -> Iterator[tuple[Row, list[tuple[int, int]]]]:
    """Each row with its places: more than one only if a manifest lists a file twice."""
    probe_places = _Places(probes, "probe", path.parent)
    reference_places = _Places(references, "reference", path.parent)
    line = 0
    with text_lines(path) as lines:
        for line, row in stream_rows(lines, set(columns.split(", "))) or ():
            across = reference_places.of(row, line)
            yield (line, row), [(i, j) for i in probe_places.of(row, line) for j in across]
    if not line:
        raise ReadError(f"it needs the columns {columns}, and a row for each pair")


def _score(cell: str, line: int) -> float:
    if cell.lower() in NO_SCORE:
        return np.nan
    try:
        value = float(cell)
    except ValueError:
        value = number(cell, decimal_mark([cell]), line)
    return max(min(value, HIGHEST), -HIGHEST)
