"""Run a protocol's probes against its references, by several methods."""

from collections.abc import Sequence

import numpy as np

from scan3d.core.arrays import Array, one_thread
from scan3d.core.errors import NotComparableError
from scan3d.evaluation.protocol import Protocol, lessons_by_fold
from scan3d.evaluation.results import NOBODY, Results
from scan3d.features.base import BaseFace
from scan3d.matchers.method import Method
from scan3d.matchers.references import Holdout, Lesson, References
from scan3d.scoring.decision import People, Policy, decide, threshold, with_shape_alone
from scan3d.scoring.evidence import evidence_for


class Trials:
    """`references` are the faces of those of the protocol's that `enrolled` marks.

    With `folds`, a matcher that learns never learns from a person whom it scores.
    """

    def __init__(
        self,
        protocol: Protocol,
        methods: Sequence[Method],
        references: References,
        enrolled: Array,
        far: float,
        folds: int | None,
    ) -> None:
        self._protocol = protocol
        self._methods = list(methods)
        self._references = references
        self._enrolled = enrolled
        self._columns = np.flatnonzero(enrolled)
        self._people = protocol.reference_people[enrolled]
        self._digests = np.array([face.aligned.digest for face in references])
        self._policy = Policy(far, top=1)
        self._folds = folds

        shape = protocol.counted.shape
        self._acquired = np.zeros(shape[0], bool)
        self._scores = {method.name: np.full(shape, np.nan) for method in methods}
        self._second_pass = {method.name: np.zeros(shape, bool) for method in methods}
        self._named = {method.name: np.full(shape[0], NOBODY) for method in methods}
        self._calibrated: set[str] = set()
        self.uncalibrated: set[str] = set()  # for some of the probes
        self.skipped: dict[str, str] = {}  # why a method cannot run on these references

    def add(self, row: int, probe: BaseFace) -> None:
        """`row` is the probe's number in the protocol."""
        self._acquired[row] = True
        is_copy = self._digests == probe.aligned.digest
        self._protocol.counted[row, self._columns[is_copy]] = False
        counted = self._protocol.counted[row, self._columns]
        if not counted.any():
            return
        references = self._references.holding_out(self._holdout(row, is_copy, counted))
        subjects = [references.subjects[index] for index in np.flatnonzero(counted).tolist()]
        people = People.of(subjects, self._columns[counted])
        for method in [*self._methods]:
            try:
                with one_thread():
                    self._search(method, row, probe, references, counted, people)
            except NotComparableError as error:
                self.skipped[method.name] = str(error)
                self._methods.remove(method)

    def results(self) -> dict[str, Results]:
        found = {}
        for name in (method.name for method in self._methods):
            named = self._named[name] if name in self._calibrated else None
            second_pass = self._second_pass[name] if self._second_pass[name].any() else None
            arrays = self._scores[name], self._acquired, self._enrolled, named, second_pass
            found[name] = Results(self._protocol, *arrays)
        return found

    def _holdout(self, row: int, is_copy: Array, counted: Array) -> Holdout:
        """Other people whom a mask leaves out still show how strangers score."""
        person = self._protocol.probe_people[row]
        hidden = is_copy | (~counted & (self._people == person))
        if self._folds:
            return Holdout(hidden, lessons_by_fold(person, self._people, self._folds))
        return Holdout(hidden, [Lesson("but one", ~is_copy, ~is_copy)] if is_copy.any() else [])

    def _search(
        self,
        method: Method,
        row: int,
        probe: BaseFace,
        references: References,
        counted: Array,
        people: People,
    ) -> None:
        evidence = evidence_for(method, [probe], references).where(counted)
        if np.isnan(evidence.scores).all():
            return
        needed = threshold(self._policy.far, len(people.names))
        scores = with_shape_alone(evidence.scores, evidence.by_shape, needed)
        self._scores[method.name][row, people.faces] = scores
        self._second_pass[method.name][row, people.faces] = evidence.second_pass
        if not evidence.calibrated:
            self.uncalibrated.add(method.name)
            return
        self._calibrated.add(method.name)
        answer = decide(evidence, probe.aligned.quality, people, self._policy)
        if answer:
            face = answer.candidates[0].face
            self._named[method.name][row] = self._protocol.reference_people[face]
