"""One person under two names."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.matchers.method import Method
from scan3d.matchers.references import References
from scan3d.matchers.shape import Shape
from scan3d.scoring.cohort import cohort_of
from scan3d.scoring.decision import DECIMALS, threshold
from scan3d.scoring.evidence import evidence_for

BLOCK = 2048  # codes a side of each block of distances: 16 MB
NEIGHBOURS = 3  # the closest others of each face are examined
FEW = 60  # faces; among so few, the closest are examined however far apart
CHANCE_PAIRS = 400  # at most about so many pairs of strangers are let through to the second pass,
FACES_A_CHANCE_PAIR = 4  # and in a small gallery, one for so many faces
SAMPLED_PAIRS = 4000  # show how far apart strangers' codes lie
ONE_DEVIATION_DOWN = 0.16  # the quantile that lies there


class Duplicate(NamedTuple):
    first: str
    second: str
    score: float


class _Pair(NamedTuple):
    first: int
    second: int
    score: float


def find_duplicates(faces: References, method: Method, far: float) -> list[Duplicate]:
    """Pairs of names whose faces match. `far` is the chance that any pair is listed in error."""
    tries = max(_pair_count(len(faces)), 1)
    needed = threshold(far, tries)
    best: dict[tuple[str, str], float] = {}
    for pair in _scored_pairs(faces, method):
        first, second = sorted((faces.subjects[pair.first], faces.subjects[pair.second]))
        if first != second and pair.score >= needed:
            score = round(float(pair.score), DECIMALS)
            best[first, second] = max(score, best.get((first, second), score))
    duplicates = [Duplicate(*names, score) for names, score in best.items()]
    return sorted(duplicates, key=lambda duplicate: -duplicate.score)


def close_pairs(codes: Array, people: Array) -> list[tuple[int, int]]:
    """Rows of different people whose codes lie unusually close, closest first."""
    if len(codes) < 2:
        return []
    limit = np.inf if len(codes) <= FEW else _unusually_close(codes)
    pairs = []
    partners = np.zeros(len(codes), int)
    for _, first, second in sorted(_pairs_within(codes, people, limit)):
        if min(partners[first], partners[second]) < NEIGHBOURS:
            partners[[first, second]] += 1
            pairs.append((first, second))
    return pairs


def _scored_pairs(faces: References, method: Method) -> Iterator[_Pair]:
    scans = np.flatnonzero(faces.metric)
    _, people = np.unique(np.array(faces.subjects, object), return_inverse=True)
    if len(scans):
        for rows in sorted(close_pairs(faces.templates(Shape(), scans), people[scans])):
            first, second = scans[[*rows]]
            claimed = np.arange(len(faces)) == second
            used = claimed | (cohort_of(faces) & (people != people[first]))
            evidence = evidence_for(method, [faces[first]], faces.where(used), claimed[used])
            yield _Pair(first, second, evidence.scores[claimed[used]][0])
    for photo in np.flatnonzero(~faces.metric).tolist():
        others = people != people[photo]
        if others.any():
            scores = evidence_for(method, [faces[photo]], faces.where(others)).scores
            for other, score in zip(np.flatnonzero(others).tolist(), scores):
                yield _Pair(photo, other, score)


def _unusually_close(codes: Array) -> float:
    """The squared distance that few strangers come under. Its cube root is about normal."""
    first, second = np.random.default_rng(0).integers(len(codes), size=(2, SAMPLED_PAIRS))
    squares = ((codes[first] - codes[second]) ** 2).sum(1)[first != second]
    low, median = np.quantile(np.cbrt(squares), (ONE_DEVIATION_DOWN, 0.5))
    share = min(len(codes) / FACES_A_CHANCE_PAIR, CHANCE_PAIRS) / _pair_count(len(codes))
    return (median + NormalDist().inv_cdf(share) * (median - low)) ** 3


def _pairs_within(codes: Array, people: Array, limit: float) -> Iterator[tuple[float, int, int]]:
    """Squared distances and rows, block by block: |a - b|² = [-2a, |a|², 1] · [b, 1, |b|²]."""
    lengths = (codes**2).sum(1)
    ones = np.ones(len(codes))
    left = np.c_[-2 * codes, lengths, ones].astype(np.float32)
    right = np.c_[codes, ones, lengths].astype(np.float32)
    for top in range(0, len(codes), BLOCK):
        for side in range(top, len(codes), BLOCK):
            squares = (left[top : top + BLOCK] @ right[side : side + BLOCK].T).ravel()
            near = np.flatnonzero(squares <= limit)
            rows, columns = np.divmod(near, min(BLOCK, len(codes) - side))
            first = top + rows
            second = side + columns
            wanted = (first < second) & (people[first] != people[second])
            yield from zip(squares[near][wanted], first[wanted].tolist(), second[wanted].tolist())


def _pair_count(faces: int) -> float:
    return faces * (faces - 1) / 2
