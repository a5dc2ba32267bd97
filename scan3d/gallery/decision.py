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

NO_EVIDENCE = 0.0  # a stranger's usual score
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


@dataclass(frozen=True)
class Identification:
    decision: str | None  # None for nobody in this gallery
    threshold: float
    candidates: list[Candidate]  # one for each person, best first
    reason: str | None = None  # why nobody is named, if not for a low score
    probe: AlignedFace | None = field(default=None, repr=False, compare=False)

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
    best = np.full((len(probes), len(names)), np.nan)
    for row, probe in zip(best, probes):
        np.fmax.at(row, people, scores(method, probe, many))
    compared = np.isfinite(best).any(0)
    best = np.nan_to_num(best, nan=NO_EVIDENCE).mean(0).round(4)
    order = best_few(best, max(top, 2) if top else len(best))
    order = order[np.argsort(-best[order], kind="stable")]
    first, probe = order[0], probes[0]
    limit = threshold(far, len(names), kind_of(probe, many, people == first), best[compared])
    reason = (
        too_poor(probe)
        if compared.any()
        else f"{method} cannot compare it with any enrolled face: {_why_not(method, probe)}"
    )
    if not reason and best[first] >= limit:
        if len(order) > 1 and best[order[1]] >= max(limit, best[first] - CLEAR_LEAD):
            reason = f"it fits both {names[first]} and {names[order[1]]}; they may be one person"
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
    score = float(np.fmax.reduce(scores(method, probe, many)[own]).round(4))
    if np.isnan(score):
        raise NotComparableError(
            f"{probe.name}: {method} cannot compare the two faces: {_why_not(method, probe)}"
        )
    limit = threshold(far, 1, kind_of(probe, many, own))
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


def kind_of(probe: AlignedFace, many: Many, own: Array) -> str:
    """The key of the widest margin that the probe and these faces call for."""
    by_colour = many.textured[own] & (probe.texture is not None)
    kinds = np.where(many.metric[own] & probe.metric, 0, np.where(by_colour, 2, 1))
    return [*MARGINS][kinds.min()]


def _why_not(method: str, probe: AlignedFace) -> str:
    given = "a scan" if probe.metric else "a photo"
    return (
        f"too little of both faces shows, or {method} cannot use {given} with what it is set "
        "against; see docs/methods.md"
    )
