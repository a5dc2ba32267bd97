"""From scores to a name, a yes, or neither."""

from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Faces, Many, best_few
from scan3d.methods.table import scores

NOT_COMPARED = -100.0  # below every score, so that no evidence never outranks evidence
LOWEST = -99.0
# Calibration is on simulated faces, and others look more alike. The threshold is raised by this
# much, which is the one thing that was set on the test sets: see docs/decisions.md.
MARGINS = {"scan": 3.37, "photo against shape": 2.46, "photo against colour": 0.0}
COHORT = 12  # people, from which the gallery's own strangers can raise the threshold
CLEAR_LEAD = 1.0  # over a second person who also passes
# Below these scores, two faces are clearly not one person's. For photos it goes by the degrees of
# yaw between them, as one person's photos differ much.
ANOTHER_SCAN = 2.5
ANOTHER_PHOTO = {5: 1.2, 20: -0.1, 40: -0.8, 80: -2.5}
LEAST_COVERAGE = 0.25
MOST_NOISE = 3.0  # mm


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float

    @property
    def shown_score(self) -> str:
        return "not compared" if self.score == NOT_COMPARED else f"{self.score:.1f}"


@dataclass(frozen=True)
class Identification:
    decision: str | None  # None for nobody in this gallery
    threshold: float
    candidates: list[Candidate]  # one for each person, best first
    reason: str | None = None  # why nobody is named, if not for a low score
    probe: AlignedFace | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.decision is not None

    def as_dict(self) -> dict[str, Any]:
        candidates = [{"subject": c.subject, "score": c.score} for c in self.candidates]
        answer = {"decision": self.decision, "threshold": self.threshold, "candidates": candidates}
        return answer | ({"reason": self.reason} if self.reason else {})


@dataclass(frozen=True)
class Verification:
    same: bool
    score: float
    threshold: float
    reason: str | None = None  # why the answer is no, if not for a low score

    def __bool__(self) -> bool:
        return self.same

    def as_dict(self) -> dict[str, Any]:
        answer = {"same": self.same, "score": self.score, "threshold": self.threshold}
        return answer | ({"reason": self.reason} if self.reason else {})


def identify(
    probes: list[AlignedFace], many: Many, method: str, far: float, top: int
) -> Identification:
    """Rank the people for one face, seen once or, as in a video, several times.

    Several sightings are averaged, which cannot make a stranger's score spread more than one does.
    """
    names, people = _people(many)
    probe = probes[0]
    by_kind = _scores_by_kind(probes, many, method)
    cohorts = [own[np.isfinite(own)] for own in by_kind]
    limits = np.array([threshold(far, len(names), *kind) for kind in zip(MARGINS, cohorts)])
    best, needed = _best_evidence(by_kind, limits)
    compared = np.isfinite(best)
    best = np.where(compared, best.clip(LOWEST), NOT_COMPARED)
    order = best_few(best, max(top, 2) if top else len(best))
    order = order[np.argsort(-best[order], kind="stable")]
    first = order[0]
    limit = float(needed[first])
    reason = (
        too_poor(probe)
        if compared.any()
        else f"{method} cannot compare it with any enrolled face: {_why_not(method, probe)}"
    )
    if not reason and best[first] >= limit:
        excess = best - needed
        rivals = np.flatnonzero(excess >= max(excess[first] - CLEAR_LEAD, 0))
        rivals = rivals[rivals != first]
        if len(rivals):
            second = rivals[best[rivals].argmax()]
            reason = f"it fits both {names[first]} and {names[second]}; they may be one person"
        else:
            reason = _unconfirmed(method, probe, many, np.flatnonzero(people == first), limit)
    decision = names[first] if best[first] >= limit and not reason else None
    return Identification(
        decision,
        limit,
        [Candidate(names[i], float(best[i])) for i in order[: top or None]],
        reason,
        probe,
    )


def verify(probe: AlignedFace, many: Many, own: Array, method: str, far: float) -> Verification:
    """Is the probe the person whose faces are numbers `own` of `many`?"""
    by_kind = np.full((len(MARGINS), 1), np.nan)
    np.fmax.at(by_kind[:, 0], kinds_of(probe, many)[own], scores(method, probe, many)[own].round(4))
    limits = np.array([threshold(far, 1, kind) for kind in MARGINS])
    score, limit = (float(value[0]) for value in _best_evidence(by_kind, limits))
    if np.isnan(score):
        raise NotComparableError(
            f"{probe.name}: {method} cannot compare the two faces: {_why_not(method, probe)}"
        )
    reason = too_poor(probe) or (
        _unconfirmed(method, probe, many, own, limit) if score >= limit else None
    )
    return Verification(score >= limit and not reason, score, limit, reason)


def threshold(far: float, tries: float, kind: str, cohort: Array | None = None) -> float:
    """The score that the best of `tries` strangers reaches with chance `far`.

    `cohort` is the probe's score for each person: where those run high, so would a stranger's.
    """
    deviations = -NormalDist().inv_cdf(far / tries)
    limit = deviations + MARGINS[kind]
    if cohort is not None and len(cohort) >= COHORT:
        middle, high = np.quantile(cohort[:: 1 + len(cohort) // 20_000], (0.5, 0.84))
        limit = max(limit, middle + deviations * (high - middle))
    return round(float(limit), 4)


def clearly_another(face: AlignedFace, many: Many) -> bool:
    """Whether a face is unlike every one of a few that it can be compared with."""

    def limit(other: AlignedFace) -> float:
        if face.metric and other.metric:
            return ANOTHER_SCAN
        yaws = [0 if own.metric else own.quality.yaw for own in (face, other)]
        textured = face.texture is not None and other.texture is not None
        return np.interp(
            abs(yaws[0] - yaws[1]) if textured else 45, [*ANOTHER_PHOTO], [*ANOTHER_PHOTO.values()]
        )

    limits = [limit(many.face(i)) for i in range(len(many))]
    return bool(np.fmax.reduce(scores("auto", face, many) - limits) < 0)


def too_poor(face: AlignedFace) -> str | None:
    if face.quality.coverage < LEAST_COVERAGE:
        return f"only {face.quality.coverage:.0%} of the face shows, too little to decide on"
    if face.quality.noise > MOST_NOISE:
        return f"the scan's noise is {face.quality.noise:.1f} mm, too much to decide on"
    return None


def _unconfirmed(
    method: str, probe: AlignedFace, many: Many, own: Array, limit: float
) -> str | None:
    """Only the default method's false-name rate is known on real faces, so it has the last word."""
    if method != "auto":
        faces = Faces(many.tools, [many.face(i) for i in own], [""] * len(own))
        if not np.fmax.reduce(scores("auto", probe, faces)) >= limit:
            return f"{method} passes the threshold, but the default method does not agree"
    return None


def _people(many: Many) -> tuple[list[str], Array]:
    if "people" not in many.memo:
        names = sorted(set(many.subjects))
        numbers = {name: i for i, name in enumerate(names)}
        many.memo["people"] = names, np.array([numbers[name] for name in many.subjects])
    return many.memo["people"]


def kinds_of(probe: AlignedFace, many: Many) -> Array:
    """For each face, the place in `MARGINS` of its kind of comparison with the probe."""
    by_colour = many.textured & (probe.texture is not None)
    return np.where(many.metric & probe.metric, 0, np.where(by_colour, 2, 1))


def _scores_by_kind(probes: list[AlignedFace], many: Many, method: str) -> Array:
    """Each person's best score (kinds, people), averaged over the probes; NaN if there is none."""
    names, people = _people(many)
    best = np.full((len(probes), len(MARGINS), len(names)), np.nan)
    for table, probe in zip(best, probes):
        np.fmax.at(table, (kinds_of(probe, many), people), scores(method, probe, many))
    # A sighting that cannot be compared counts as a stranger's usual score, 0.
    return np.where(np.isfinite(best).any(0), np.nan_to_num(best).mean(0).round(4), np.nan)


def _best_evidence(by_kind: Array, limits: Array) -> tuple[Array, Array]:
    """Each person's score and its own kind's threshold: the best that passes, or else the best."""
    passing = by_kind >= limits[:, None]
    eligible = np.where(passing.any(0), passing, np.isfinite(by_kind))
    kinds = np.where(eligible, by_kind, -np.inf).argmax(0)
    return by_kind[kinds, np.arange(len(kinds))], limits[kinds]


def _why_not(method: str, probe: AlignedFace) -> str:
    given = "a scan" if probe.metric else "a photo"
    return (
        f"too little of both faces shows, or {method} cannot use {given} with what it is set "
        "against; see docs/methods.md"
    )
