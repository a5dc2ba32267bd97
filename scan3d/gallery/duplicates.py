"""One person under two names."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.gallery.decision import MARGINS, kinds_of, threshold
from scan3d.methods.base import Faces, Many
from scan3d.methods.shape import CODE
from scan3d.methods.table import scores

BLOCK = 2048
NEIGHBOURS = 3  # the closest others of each face are examined
FEW = 60  # faces; among so few, the closest are examined however far apart
CHANCE_PAIRS = 400  # at most about so many pairs of strangers are let through to the second pass


class Duplicate(NamedTuple):
    first: str
    second: str
    score: float


def find_duplicates(many: Many, far: float) -> list[Duplicate]:
    """Pairs of names whose faces match. `far` is the chance that any pair is listed in error."""
    found: dict[tuple[str, str], float] = {}
    pairs = max(len(many) * (len(many) - 1) / 2, 1)
    limits = [threshold(far, pairs, kind) for kind in MARGINS]
    for i, j, score, kind in _scored_pairs(many):
        a, b = sorted((many.subjects[i], many.subjects[j]))
        if a != b and score >= limits[kind]:
            found[a, b] = max(round(float(score), 4), found.get((a, b), -np.inf))
    return sorted(
        (Duplicate(*names, score) for names, score in found.items()), key=lambda d: -d.score
    )


def close_pairs(codes: Array, people: Array) -> list[tuple[int, int]]:
    """Rows of different people whose codes lie unusually close, out of all pairs."""
    if len(codes) < 2:
        return []
    lengths, best = (codes**2).sum(1), np.zeros(len(codes), int)
    a, b = np.random.default_rng(0).integers(len(codes), size=(2, 4000))
    low, middle = np.quantile(np.cbrt(((codes[a] - codes[b]) ** 2).sum(1))[a != b], (0.16, 0.5))
    share = min(len(codes) / 4, CHANCE_PAIRS) / (len(codes) * (len(codes) - 1) / 2)
    limit = (middle + NormalDist().inv_cdf(share) * (middle - low)) ** 3  # cube roots are normal
    limit = np.inf if len(codes) <= FEW else limit
    left, right = (
        np.c_[-2 * codes, lengths, best + 1].astype(np.float32),
        np.c_[codes, best + 1, lengths].astype(np.float32),
    )
    near: list[tuple[float, int, int]] = []
    for row in range(0, len(codes), BLOCK):
        for column in range(row, len(codes), BLOCK):
            squares = left[row : row + BLOCK] @ right[column : column + BLOCK].T
            i, j = np.divmod(np.flatnonzero(squares <= limit), squares.shape[1])
            wanted = (i + row < j + column) & (people[i + row] != people[j + column])
            near += zip(
                squares[i, j][wanted].tolist(),
                (i[wanted] + row).tolist(),
                (j[wanted] + column).tolist(),
            )
    pairs = []
    for _, first, second in sorted(near):
        if min(best[first], best[second]) < NEIGHBOURS:
            best[[first, second]] += 1
            pairs.append((first, second))
    return pairs


def _scored_pairs(many: Many) -> Iterator[tuple[int, int, float, int]]:
    """Two faces, their score, and the kind of that comparison."""
    scans = np.flatnonzero(many.metric)
    people = np.unique(np.array(many.subjects, object), return_inverse=True)[1]
    for a, b in sorted(close_pairs(many.rows(CODE)[scans], people[scans])) if len(scans) else ():
        i, j = scans[[a, b]]
        other = Faces(many.tools, [many.face(j)], [""])
        yield i, j, scores("auto", many.face(i), other)[0], kinds_of(many.face(i), other)[0]
    for i in np.flatnonzero(~many.metric).tolist():
        kinds = kinds_of(many.face(i), many)
        for j, score in enumerate(scores("auto", many.face(i), many)):
            yield i, j, score, kinds[j]
