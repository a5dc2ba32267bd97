"""A whole search: the evidence, the decision, and advice if that names nobody."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.features.base import BaseFace
from scan3d.features.head import expression_movement
from scan3d.matchers.method import Method
from scan3d.matchers.references import References
from scan3d.matchers.shape import Shape
from scan3d.scoring.advice import advice_for
from scan3d.scoring.answers import Identification, Verification
from scan3d.scoring.cohort import cohort_of
from scan3d.scoring.decision import People, Policy, decide
from scan3d.scoring.evidence import Evidence, evidence_for
from scan3d.scoring.visits import check_answers_agree

ANOTHER_PERSON = 1.6  # a shortfall that one person's faces reach less than once in a hundred times
# The calibration knows pictures from one sitting. Years apart they differ more, so a picture must
# also score no better than most strangers' do.
UNLIKE_PICTURE = 0.5
EXPRESSION_COST = 0.08  # of coverage, for each mm; matchers allow for the probe's expression best


@dataclass(frozen=True)
class Searcher:
    method: Method

    def identify(
        self, frames: Sequence[BaseFace], references: References, policy: Policy
    ) -> Identification:
        """`frames` are of one person, best first. If they plainly are not, that is an error."""
        evidence = evidence_for(self.method, frames, references)
        people = references.remembered(
            "people", None, lambda: People.of(references.subjects, references.ids)
        )
        answer = self._answer(evidence, frames, references, people, policy)
        if answer.candidates[0].face is None:
            reason = f"{self.method.name} cannot compare it with any enrolled face"
            return replace(answer, reason=f"{reason}: {self._why_not(frames[0])}")
        return answer

    def verify(
        self, frames: Sequence[BaseFace], references: References, claimed: Array, far: float
    ) -> Verification:
        """Is it the person whose faces `claimed` marks? The others show how strangers score."""
        needed = claimed | cohort_of(references) | self.method.learns
        evidence = evidence_for(self.method, frames, references.where(needed), claimed[needed])
        own = references.where(claimed)
        people = People.of(own.subjects, own.ids)
        answer = self._answer(evidence.where(claimed[needed]), frames, own, people, Policy(far))
        best = answer.candidates[0]
        if best.face is None:
            raise NotComparableError(
                f"{frames[0].name}: {self.method.name} cannot compare the two faces: "
                f"{self._why_not(frames[0])}"
            )
        return Verification(
            bool(answer), best.score, answer.threshold, answer.reason, best.face, answer.advice
        )

    def _answer(
        self,
        evidence: Evidence,
        frames: Sequence[BaseFace],
        references: References,
        people: People,
        policy: Policy,
    ) -> Identification:
        answer = decide(evidence, frames[0].aligned.quality, people, policy)
        best = answer.candidates[0]
        if answer.threshold is None or best.face is None:
            return answer
        if len(frames) > 1:
            check_answers_agree(evidence, frames, people, answer.threshold)
        if answer or answer.reason:
            return answer
        enrolled = references[int(np.searchsorted(references.ids, best.face))]
        expected = float(np.nanmedian(evidence.expected))
        return replace(
            answer, advice=advice_for(frames, enrolled, best, answer.threshold, expected)
        )

    def _why_not(self, probe: BaseFace) -> str:
        given = "a scan" if probe.metric else "a photo"
        return (
            f"too little of both faces shows, or {self.method.name} cannot use {given} with what "
            "it is set against; see docs/methods.md"
        )


def fitness_as_reference(face: BaseFace) -> tuple[bool, float]:
    """To sort faces by: a scan before a photo, and then one that is whole, clean and at rest."""
    return face.metric, face.aligned.quality.merit - EXPRESSION_COST * expression_movement(face)


def is_verified(
    face: BaseFace, everyone: References, claimed: Array, default: Method, far: float
) -> bool:
    """Whether the default method says that a face is the person whose faces `claimed` marks."""
    try:
        return Searcher(default).verify([face], everyone, claimed, far).same
    except NotComparableError:
        return False


def clearly_another(face: BaseFace, person: References, default: Method) -> bool:
    """Whether a face is unlike every one of a person's that it can be compared with.

    Two scans go by their shape alone, as their light may differ.
    """
    are_scans = person.metric & face.metric
    verdicts = []
    for wanted, method, most in (
        (are_scans, Method(Shape.name, (Shape(),)), np.inf),
        (~are_scans, default, UNLIKE_PICTURE),
    ):
        if wanted.any():
            evidence = evidence_for(method, [face], person.where(wanted), wanted[wanted])
            is_unlike = (evidence.shortfalls[0] > ANOTHER_PERSON) & (evidence.scores < most)
            verdicts += is_unlike[np.isfinite(evidence.scores)].tolist()
    return bool(verdicts) and all(verdicts)
