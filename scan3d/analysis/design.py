"""From a manifest's columns to the design of a linear model, or to the reason for none."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, Scan3dError, about
from scan3d.io.tables import decimal_mark, number

Table = Mapping[str, Sequence[str]]  # each column's cells, one for each face

BLANKS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null", "?", "-", "."}  # a value that is missing
SMALLEST_GROUP = 3  # people
SPARE_PEOPLE = 3  # beyond the model's terms, to judge the spread by
MOST_TERMS = 30  # each one's share of a test's time grows with their number
MOSTLY_NUMBERS = 0.5  # a column with a greater share of numbers is not one of labels
NAMED_GROUPS = 5  # in one message


@dataclass(frozen=True, eq=False)
class Design:
    """What is tested, with a row for each face that has a value in every column."""

    by: str
    adjust: tuple[str, ...]
    used: Array  # (faces,) which of all the faces have a row
    tested: Array  # (rows, q) an indicator for each group but the first, or the trend's values
    nuisance: Array  # (rows, z) the same for the columns that are adjusted for
    groups: tuple[str, ...]  # empty for a trend
    members: Array  # (rows,) each one's group; all 0 for a trend
    people: Array  # (rows,) numbers; one person's scans are not independent
    paired: bool  # `by` varies within people, so that each is their own control


def design_of(table: Table, by: str, adjust: Sequence[str], subjects: Sequence[str]) -> Design:
    """`subjects` names each face's person, or is blank."""
    if by in adjust:
        raise Scan3dError(f'the column "{by}" cannot be both tested and adjusted for; keep one')
    check_columns(table, [by, *adjust])
    blank = [[cell.casefold() in BLANKS for cell in table[name]] for name in (by, *adjust)]
    used = ~np.any(blank, axis=0)
    cells = {name: np.array(table[name], object)[used].tolist() for name in (by, *adjust)}
    people = _people([""] * len(used) if by == "subject" else subjects)[used]
    people = np.unique(people, return_inverse=True)[1]

    tested, groups = _terms(by, cells[by])
    nuisance = [np.empty((len(tested), 0)), *(_terms(name, cells[name])[0] for name in adjust)]
    members = (tested @ np.arange(1, len(groups))).astype(int) if groups else 0 * people
    paired = bool(np.abs(within_people(tested, people)).max() > 1e-9 * np.abs(tested).max())
    design = Design(
        by, tuple(adjust), used, tested, np.hstack(nuisance), groups, members, people, paired
    )
    _check_groups(design)
    _check_terms(design)
    return design


def check_columns(table: Table, names: Sequence[str]) -> None:
    for name in names:
        if name not in table:
            raise Scan3dError(f'the column "{name}" is missing; use one of {", ".join(table)}')


def person_means(values: Array, people: Array) -> Array:
    """The mean (people, ...) of each person's rows."""
    sums = np.zeros((people.max() + 1, *values.shape[1:]), np.result_type(values, np.float32))
    for person, row in zip(people, values):
        sums[person] += row
    return (sums.T / np.bincount(people).astype(sums.dtype)).T


def within_people(values: Array, people: Array) -> Array:
    """Rows less their person's mean."""
    return values - person_means(values, people)[people]


def _people(subjects: Sequence[str]) -> Array:
    """A number for each face's person. A face with no subject is a person of its own."""
    numbers: dict[str | int, int] = {}
    keys = [subject.casefold() or row for row, subject in enumerate(subjects)]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def _terms(name: str, cells: list[str]) -> tuple[Array, tuple[str, ...]]:
    """A column's terms (rows, k) and its groups. Numbers with over two values are a trend."""
    spellings: dict[str, str] = {}
    labels = [spellings.setdefault(cell.casefold(), cell) for cell in cells]
    if not cells:
        raise Scan3dError(f'no face has a value in the column "{name}" and in all the others')
    values = column_numbers(name, cells)
    if len(spellings) == 1 or (values is not None and np.ptp(values) == 0):
        raise Scan3dError(f'the column "{name}" is constant: every face has {cells[0]!r:.40}')
    if values is not None and len(np.unique(values)) > 2:
        return values[:, None], ()
    groups = tuple(spellings.values())
    return (np.array(labels, object)[:, None] == groups[1:]).astype(float), groups


def column_numbers(name: str, cells: list[str]) -> Array | None:
    """The cells as numbers, or None if they are labels."""
    with about(f'the column "{name}"'):
        mark = decimal_mark(cell for cell in cells if not any(map(str.isalpha, cell)))
    values = np.array([_number_or_nan(cell, mark) for cell in cells])
    is_number = np.isfinite(values)
    if is_number.all():
        return values
    mostly_distinct = len(set(cells)) > len(cells) / SMALLEST_GROUP
    if is_number.mean() > MOSTLY_NUMBERS and mostly_distinct:
        odd = cells[is_number.argmin()]
        raise Scan3dError(f'the column "{name}" holds numbers, but also {odd!r:.40}; correct that')
    return None


def _number_or_nan(cell: str, mark: str) -> float:
    try:
        return number(cell, mark, line=0)
    except ReadError:
        return np.nan


def _check_groups(design: Design) -> None:
    """Only people count, and in a paired design only those in whom the tested column varies."""
    counting = np.ones(len(design.people), bool)
    if design.paired:
        varies = np.abs(within_people(design.tested, design.people)).max(1) > 1e-9
        counting = np.isin(design.people, design.people[varies])
    pairs = set(zip(design.members[counting], design.people[counting]))
    counts = Counter(member for member, _ in pairs)
    labels = [f"the group {group!r:.40}" for group in design.groups] or ["the trend"]
    small = [
        f"{label} has {counts[k]}" for k, label in enumerate(labels) if counts[k] < SMALLEST_GROUP
    ]
    if small:
        people = "people"
        if design.paired:
            people += " who are in another too, as it varies within a subject"
        raise Scan3dError(
            f'by the column "{design.by}", {", ".join(small[:NAMED_GROUPS])}: too small to test; '
            f"each needs {SMALLEST_GROUP} {people}"
        )


def _check_terms(design: Design) -> None:
    terms = np.c_[design.nuisance, design.tested]
    if terms.shape[1] > MOST_TERMS:
        raise Scan3dError(
            f"the columns give {terms.shape[1]} groups and trends, and the limit is {MOST_TERMS}; "
            "merge some groups"
        )
    terms = (terms - terms.mean(0)) / terms.std(0)
    if design.paired:
        terms = within_people(terms, design.people)
        free = len(terms) - design.people.max() - 1
    else:
        terms = person_means(terms, design.people)
        terms -= terms.mean(0)
        free = len(terms) - 1
    rank = np.linalg.matrix_rank(terms, tol=1e-6)
    if free - rank < SPARE_PEOPLE - design.paired:
        raise Scan3dError(
            f'the cohort is too small to test "{design.by}"; add people, or adjust for less'
        )
    nuisance_rank = np.linalg.matrix_rank(terms[:, : design.nuisance.shape[1]], tol=1e-6)
    if rank - nuisance_rank < design.tested.shape[1]:
        raise Scan3dError(
            f'the column "{design.by}" follows from {", ".join(design.adjust)}, so nothing is '
            "left to test; adjust for less"
        )
