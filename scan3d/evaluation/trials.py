"""Run labelled probes against labelled faces, by several methods."""

from collections.abc import Container, Sequence

import numpy as np

from scan3d.core.arrays import one_thread
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.evaluation.metrics import Trial
from scan3d.features.base import BaseFace
from scan3d.io.inputs import Input
from scan3d.matchers.references import References
from scan3d.scoring.answers import Candidate
from scan3d.scoring.decision import Policy
from scan3d.scoring.search import Searcher


class Trials:
    """`people` were all to be enrolled: a refused enrolment makes misses, not strangers."""

    def __init__(
        self,
        searchers: Sequence[Searcher],
        references: References,
        people: Container[str],
        far: float,
    ) -> None:
        self._searchers = {searcher.method.name: searcher for searcher in searchers}
        self._references = references
        self._people = people
        self._policy = Policy(far)
        self.by_method: dict[str, list[Trial]] = {name: [] for name in self._searchers}
        self.skipped: dict[str, str] = {}  # why a method cannot run on these references
        self.uncalibrated: set[str] = set()

    def add(self, item: Input, probe: BaseFace | Scan3dError) -> None:
        for name in [*self.by_method]:
            try:
                with one_thread():
                    self.by_method[name].append(self._trial(name, item, probe))
            except NotComparableError as error:
                self.skipped[name] = str(error)
                del self.by_method[name]

    def _trial(self, method: str, item: Input, probe: BaseFace | Scan3dError) -> Trial:
        subject = item.subject or ""
        labels = item.written, subject, item.condition, subject in self._people
        if isinstance(probe, Scan3dError):
            return Trial(*labels, -np.inf, np.empty(0), error=str(probe))
        answer = self._searchers[method].identify([probe], self._references, self._policy)
        if answer.threshold is None:
            self.uncalibrated.add(method)
        own = [candidate for candidate in answer.candidates if candidate.subject == subject]
        others = [candidate for candidate in answer.candidates if candidate.subject != subject]
        return Trial(
            *labels,
            genuine=float(np.float32(_score(own[0]))) if own else -np.inf,
            impostors=np.array([_score(candidate) for candidate in others], np.float32),
            rival=others[0].subject if others else "",
            decision=answer.decision,
        )


def _score(candidate: Candidate) -> float:
    return -np.inf if candidate.face is None else candidate.score
