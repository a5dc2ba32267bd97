"""From calibrated scores and a policy to a name, a yes, or neither. Nothing here runs a matcher."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import Quality
from scan3d.matchers.references import short_list
from scan3d.scoring.answers import Candidate, Identification
from scan3d.scoring.calibration import MARGINS, Basis
from scan3d.scoring.evidence import Evidence

NOT_COMPARED = -100.0  # below every score, so that no evidence never outranks evidence
LOWEST = -99.0
DECIMALS = 4  # more would differ between machines
LEAST_COHORT = 12  # people, from which the gallery's own strangers can raise the threshold
MOST_COHORT = 20_000  # are enough to take quantiles from
ONE_DEVIATION_UP = 0.84  # the quantile that lies there
CLEAR_LEAD = 1.0  # over a second person who also passes
# Past these, the calibration was not measured.
LEAST_COVERAGE = 0.25
MOST_NOISE = 3.0  # mm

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


class _Standing(NamedTuple):
    """For each person."""

    scores: Array  # NaN if none of their faces could be compared
    thresholds: Array  # of the basis that gave the score
    faces: Array


def decide(
    sightings: Sequence[Evidence], quality: Quality, people: People, policy: Policy
) -> Identification:
    """Rank the people for one face, seen once or, as in a video, several times."""
    is_calibrated = all(evidence.calibrated for evidence in sightings)
    standing = _standing(sightings, people, policy.far, is_calibrated)
    scores = _listed_scores(standing.scores, is_calibrated)
    order = short_list(scores, policy.top or len(scores))
    order = order[np.argsort(-scores[order], kind="stable")]
    candidates = [
        Candidate(people.names[person], float(scores[person]), _face_of(standing, person))
        for person in order
    ]
    if not is_calibrated:
        return Identification(None, None, candidates, NO_CALIBRATION)

    best = order[0]
    needed = float(standing.thresholds[best])
    passes = scores[best] >= needed
    reason = too_poor(quality)
    if passes and not reason:
        reason = _ambiguity(scores, standing.thresholds, best, people.names)
    decision = people.names[best] if passes and not reason else None
    return Identification(decision, needed, candidates, reason)


def threshold(far: float, tries: float, basis: Basis, cohort: Array | None = None) -> float:
    """The score that the best of `tries` strangers reaches with chance `far`.

    `cohort` is the probe's score for each person: where those run high, so would a stranger's.
    """
    deviations = -NormalDist().inv_cdf(far / tries)
    needed = deviations + MARGINS[basis]
    if cohort is not None and len(cohort) >= LEAST_COHORT:
        sample = cohort[:: 1 + len(cohort) // MOST_COHORT]
        median, high = np.quantile(sample, (0.5, ONE_DEVIATION_UP))
        needed = max(needed, median + deviations * (high - median))
    return round(float(needed), DECIMALS)


def too_poor(quality: Quality) -> str | None:
    """Why no decision can rest on a face, if none can."""
    if quality.coverage < LEAST_COVERAGE:
        return f"only {quality.coverage:.0%} of the face shows, too little to decide on"
    if quality.noise > MOST_NOISE:
        return f"the scan's noise is {quality.noise:.1f} mm, too much to decide on"
    return None


def _standing(
    sightings: Sequence[Evidence], people: People, far: float, is_calibrated: bool
) -> _Standing:
    """Each person's best score that passes its own basis's threshold or, if none does, the best."""
    scores, faces = _best_by_basis(sightings, people, is_calibrated)
    thresholds = np.full(len(Basis), np.inf)
    if is_calibrated:
        for basis in Basis:
            cohort = scores[basis][np.isfinite(scores[basis])]
            thresholds[basis] = threshold(far, len(people.names), basis, cohort)
    passing = scores >= thresholds[:, None]
    eligible = np.where(passing.any(0), passing, np.isfinite(scores))
    bases = np.where(eligible, scores, -np.inf).argmax(0)
    everyone = np.arange(len(people.names))
    return _Standing(scores[bases, everyone], thresholds[bases], faces[bases, everyone])


def _best_by_basis(
    sightings: Sequence[Evidence], people: People, is_calibrated: bool
) -> tuple[Array, Array]:
    """Each person's best score (bases, people) averaged over the sightings, and its face.

    An average cannot spread more among strangers than one sighting's score does.
    """
    shape = len(Basis), len(people.names)
    tables = np.full((len(sightings), *shape), np.nan)
    for table, evidence in zip(tables, sightings):
        np.fmax.at(table, (evidence.bases, people.numbers), evidence.scores)
    highest = np.fmax.reduce(tables)

    faces = np.zeros(shape, int)
    for evidence in sightings:
        is_best = evidence.scores == highest[evidence.bases, people.numbers]
        faces[evidence.bases[is_best], people.numbers[is_best]] = people.faces[is_best]

    # A sighting that cannot be compared counts as a stranger's usual score, or as the lowest.
    lacking = 0.0 if is_calibrated else np.fmin.reduce(tables, axis=None)
    means = np.where(np.isnan(tables), lacking, tables).mean(0)
    if is_calibrated:
        means = means.round(DECIMALS)
    return np.where(np.isnan(highest), np.nan, means), faces


def _listed_scores(scores: Array, is_calibrated: bool) -> Array:
    """With a number, lower than all the others, for those who could not be compared."""
    if is_calibrated:
        return np.where(np.isnan(scores), NOT_COMPARED, scores.clip(LOWEST))
    return np.where(np.isnan(scores), min(NOT_COMPARED, 2 * np.nanmin(scores)), scores)


def _face_of(standing: _Standing, person: int) -> int | None:
    return None if np.isnan(standing.scores[person]) else int(standing.faces[person])


def _ambiguity(scores: Array, thresholds: Array, best: int, names: list[str]) -> str | None:
    excess = scores - thresholds
    is_rival = excess >= max(excess[best] - CLEAR_LEAD, 0)
    is_rival[best] = False
    if not is_rival.any():
        return None
    rival = np.where(is_rival, scores, -np.inf).argmax()
    return f"it fits both {names[best]} and {names[rival]}; they may be one person"
