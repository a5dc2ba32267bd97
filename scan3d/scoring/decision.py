"""From calibrated scores and a policy to a name, a yes, or neither. Nothing here runs a matcher."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import Quality
from scan3d.matchers.references import short_list
from scan3d.scoring.answers import Candidate, Identification
from scan3d.scoring.evidence import Evidence
from scan3d.scoring.fusion import pooled_faces

NOT_COMPARED = -100.0  # below every score, so that no evidence never outranks evidence
LOWEST = -99.0
DECIMALS = 4  # more would differ between machines
CLEAR_LEAD = 1.0  # over a second person who also passes
# Past these, the calibration was not measured.
LEAST_COVERAGE = 0.25
MOST_NOISE = 3.5  # mm

NO_CALIBRATION = (
    "the method has no calibration for such faces, so its scores rank but cannot name anyone; "
    "see docs/matchers.md"
)


@dataclass(frozen=True)
class Policy:
    far: float  # the chance that a stranger gets any name
    top: int = 0  # how many people to list; 0 for everyone


@dataclass(frozen=True, eq=False)
class People:
    """Whose each reference is."""

    names: list[str]
    numbers: Array  # (n,) into `names`
    faces: Array  # (n,) the number of each face

    @classmethod
    def of(cls, subjects: Sequence[str], faces: Array) -> "People":
        names = sorted(set(subjects))
        numbers = {name: number for number, name in enumerate(names)}
        return cls(names, np.array([numbers[name] for name in subjects]), faces)

    def pooled(self, scores: Array) -> Array:
        """From a score for each face to one for each person."""
        return pooled_faces(scores, self.numbers, len(self.names)).round(DECIMALS)

    def best_faces(self, scores: Array) -> tuple[Array, Array]:
        """Each person's best score, and the index of its face; -1 for none."""
        best = np.full(len(self.names), np.nan)
        np.fmax.at(best, self.numbers, scores)
        indices = np.full(len(self.names), -1)
        is_best = scores == best[self.numbers]
        indices[self.numbers[is_best]] = np.flatnonzero(is_best)
        return best, indices


def decide(evidence: Evidence, quality: Quality, people: People, policy: Policy) -> Identification:
    """Rank the people for one probe, whose best frame has this quality."""
    scores, faces = people.best_faces(evidence.scores)
    needed = threshold(policy.far, len(people.names))
    if evidence.calibrated:
        by_shape = people.pooled(evidence.by_shape)
        scores = with_shape_alone(people.pooled(evidence.scores), by_shape, needed)
    scores = _listed_scores(scores, evidence.calibrated)

    def candidate(person: int) -> Candidate:
        index = faces[person]
        if index < 0:
            return Candidate(people.names[person], float(scores[person]))
        face = int(people.faces[index])
        is_rough = bool(evidence.first_pass[index])
        return Candidate(people.names[person], float(scores[person]), face, is_rough)

    order = short_list(scores, policy.top or len(scores))
    order = order[np.argsort(-scores[order], kind="stable")]
    candidates = [candidate(person) for person in order]
    if not evidence.calibrated:
        return Identification(None, None, candidates, NO_CALIBRATION)

    best = candidates[0]
    passes = best.score >= needed and not best.first_pass
    reason = too_poor(quality)
    if passes and not reason:
        reason = _ambiguity(scores, needed, order[0], people.names)
    decision = best.subject if passes and not reason else None
    return Identification(decision, needed, candidates, reason)


def with_shape_alone(scores: Array, by_shape: Array, needed: float) -> Array:
    """Colour under another light must not take away a name that the shape has earned."""
    return np.fmax(scores, np.where(by_shape >= needed, by_shape, np.nan))


def threshold(far: float, tries: float) -> float:
    """The score that the best of `tries` strangers reaches with chance `far`, or less."""
    return round(-NormalDist().inv_cdf(far / tries), DECIMALS)


def too_poor(quality: Quality) -> str | None:
    """Why no decision can rest on a face, if none can."""
    if quality.coverage < LEAST_COVERAGE:
        return f"only {quality.coverage:.0%} of the face shows, too little to decide on"
    if quality.noise > MOST_NOISE:
        return f"the scan's noise is {quality.noise:.1f} mm, too much to decide on"
    return None


def _listed_scores(scores: Array, is_calibrated: bool) -> Array:
    """With a number, lower than all the others, for those who could not be compared."""
    if is_calibrated:
        return np.where(np.isnan(scores), NOT_COMPARED, scores.clip(LOWEST))
    return np.where(np.isnan(scores), min(NOT_COMPARED, 2 * np.nanmin(scores)), scores)


def _ambiguity(scores: Array, needed: float, best: int, names: list[str]) -> str | None:
    is_rival = scores >= max(scores[best] - CLEAR_LEAD, needed)
    is_rival[best] = False
    if not is_rival.any():
        return None
    rival = np.where(is_rival, scores, -np.inf).argmax()
    return f"it fits both {names[best]} and {names[rival]}; they may be one person"
