"""Who is compared with whom: the probes, the references, and which pairs count."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.inputs import Input
from scan3d.matchers.references import Lesson


@dataclass(frozen=True, eq=False, repr=False)
class Protocol:
    probes: Sequence[Input]
    references: Sequence[Input]
    counted: Array  # (probes, references)
    probe_people: Array  # a number for each one's person
    reference_people: Array

    @classmethod
    def of(
        cls, probes: Sequence[Input], references: Sequence[Input], mask: Array | None = None
    ) -> "Protocol":
        """Every pair counts that the mask has, unless it is of one file."""
        items = [*references, *probes]
        people = _numbered([item.subject or place for place, item in enumerate(items)])
        files = _numbered([item.path.resolve() for item in items])
        count = len(references)
        counted = files[count:, None] != files[:count]
        if mask is not None:
            counted &= mask
        return cls(probes, references, counted, people[count:], people[:count])

    @property
    def is_all_against_all(self) -> bool:
        return self.probes is self.references

    @property
    def people(self) -> int:
        """How many there are. A probe with no subject is a person of its own."""
        return int(max(self.probe_people.max(), self.reference_people.max())) + 1

    @cached_property
    def mated(self) -> Array:
        """Which pairs (probes, references) are of one person."""
        return self.probe_people[:, None] == self.reference_people

    @property
    def has_mate(self) -> Array:
        """Which probes (probes,) are of someone who was to be enrolled. The rest are strangers."""
        return np.any(self.mated & self.counted, axis=1)


def lessons_by_fold(own_person: int, people: Array, folds: int) -> list[Lesson]:
    """How to score every reference with a matcher that has met neither person of the pair.

    People are dealt into folds. It learns once for each two folds, from all the others.
    """
    own = own_person % folds
    lessons = []
    for other in range(folds):
        if other != own:
            pair = sorted((own, other))
            scored = np.isin(people % folds, pair)
            lessons.append(Lesson(f"folds {pair}", ~scored, scored))
    return lessons


def _numbered(keys: Sequence[object]) -> Array:
    numbers: dict[object, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
