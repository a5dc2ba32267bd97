"""A whole search: templates, raw scores, calibration and fusion, and then the decision."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.features.base import BaseFace
from scan3d.matchers.references import References
from scan3d.matchers.registry import Method
from scan3d.scoring.answers import Identification, Verification
from scan3d.scoring.decision import People, Policy, decide
from scan3d.scoring.evidence import Evidence, evidence_for

# Below these scores, two faces are clearly not one person's. For photos it goes by the degrees of
# yaw between them, as one person's photos differ much.
ANOTHER_SCAN = 2.5
ANOTHER_PHOTO = {5: 1.2, 20: -0.1, 40: -0.8, 80: -2.5}
AS_IF_TURNED = 45  # degrees; a photo says as little against bare shape as against such a photo


@dataclass(frozen=True)
class Searcher:
    method: Method
    # Only the default method's false-name rate is known on real faces, so it has the last word.
    default: Method

    def identify(
        self, probes: Sequence[BaseFace], references: References, policy: Policy
    ) -> Identification:
        """`probes` are sightings of one face, best first."""
        sightings = [evidence_for(self.method, probe, references) for probe in probes]
        people = references.remembered(
            "people", None, lambda: People.of(references.subjects, references.ids)
        )
        answer = decide(sightings, probes[0].aligned.quality, people, policy)
        if answer.candidates[0].face is None:
            reason = f"{self.method.name} cannot compare it with any enrolled face"
            return replace(answer, reason=f"{reason}: {self._why_not(probes[0])}")
        return self._confirmed(answer, probes[0], references)

    def verify(
        self, probe: BaseFace, references: References, claimed: Array, far: float
    ) -> Verification:
        """Is the probe the person whose faces the mask `claimed` marks?

        The other references matter only to a method that learns from them.
        """
        scores, bases, is_calibrated = evidence_for(self.method, probe, references)
        evidence = Evidence(scores[claimed], bases[claimed], is_calibrated)
        own = references.where(claimed)
        people = People.of(own.subjects, own.ids)
        answer = decide([evidence], probe.aligned.quality, people, Policy(far))
        best = answer.candidates[0]
        if best.face is None:
            raise NotComparableError(
                f"{probe.name}: {self.method.name} cannot compare the two faces: "
                f"{self._why_not(probe)}"
            )
        answer = self._confirmed(answer, probe, own)
        return Verification(bool(answer), best.score, answer.threshold, answer.reason, best.face)

    def _confirmed(
        self, answer: Identification, probe: BaseFace, references: References
    ) -> Identification:
        if answer.decision is None or self.method.name == self.default.name:
            return answer
        named = np.array([subject == answer.decision for subject in references.subjects])
        scores = evidence_for(self.default, probe, references.where(named)).scores
        if np.fmax.reduce(scores) >= answer.threshold:
            return answer
        reason = f"{self.method.name} passes the threshold, but the default method does not agree"
        return replace(answer, decision=None, reason=reason)

    def _why_not(self, probe: BaseFace) -> str:
        given = "a scan" if probe.metric else "a photo"
        return (
            f"too little of both faces shows, or {self.method.name} cannot use {given} with what "
            "it is set against; see docs/methods.md"
        )


def is_verified(face: BaseFace, person: References, default: Method, far: float) -> bool:
    """Whether the default method says that a face is the person whose faces are given."""
    everyone = np.ones(len(person), bool)
    try:
        return Searcher(default, default).verify(face, person, everyone, far).same
    except NotComparableError:
        return False


def clearly_another(face: BaseFace, person: References, default: Method) -> bool:
    """Whether a face is unlike every one of a person's that it can be compared with."""
    limits = [_limit_for_another(face, other) for other in person]
    scores = evidence_for(default, face, person).scores
    return bool(np.fmax.reduce(scores - limits) < 0)


def _limit_for_another(first: BaseFace, second: BaseFace) -> float:
    if first.metric and second.metric:
        return ANOTHER_SCAN
    apart: float = AS_IF_TURNED
    if first.has_colour and second.has_colour:
        apart = abs(_yaw_of_picture(first) - _yaw_of_picture(second))
    return float(np.interp(apart, [*ANOTHER_PHOTO], [*ANOTHER_PHOTO.values()]))


def _yaw_of_picture(face: BaseFace) -> float:
    return 0.0 if face.metric else face.aligned.quality.yaw  # a scan is drawn from the front
