"""Adapt the head model and a method's calibration to a lab's own people and sensor."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.evaluation.adjusting import Row, adjustment_for, margin, more_people
from scan3d.evaluation.refitting import refitted
from scan3d.features.base import BaseFace
from scan3d.features.head import identity_coefficients
from scan3d.matchers.method import Method
from scan3d.matchers.references import FaceList
from scan3d.matchers.shape import Shape
from scan3d.model.head import HeadModel
from scan3d.model.models import Adjustment, Models
from scan3d.scoring.calibration import curve_of, standardised
from scan3d.scoring.evidence import evidence_for
from scan3d.scoring.pairs import pairs_of

LEAST_PEOPLE = 4  # two for each half
JUDGED = 150  # probes in each half
MOST_ENROLLED = 100  # people in each half; every probe is compared with all of them in full

MakeFace = Callable[[AlignedFace, Models], BaseFace]


@dataclass(frozen=True)
class Judgement:
    """On people who were left out of the fit."""

    probes: int
    rank_1: float
    separation: float  # d': how many standard deviations lie between own and strangers' scores
    verified: float  # share of true matches above 99% of strangers' scores


@dataclass(frozen=True, eq=False)
class Training:
    models: Models
    before: Judgement
    after: Judgement
    people: int
    margin: float  # the share by which strangers' spread is overstated, as the people are few
    more_people: int  # who would bring that down to a tenth


class _Half(NamedTuple):
    """With each person's first face enrolled."""

    references: FaceList
    probes: FaceList


class _Scores(NamedTuple):
    genuine: Array  # (probes,)
    impostors: Array  # (probes, people - 1)


def train(
    faces: FaceList, method: Method, models: Models, make_face: MakeFace = BaseFace
) -> Training:
    """Fit on each half of the people and judge on the other, then fit on everyone."""
    _, people = np.unique(np.array(faces.subjects, object), return_inverse=True)
    counts = np.bincount(people)
    if (counts > 1).sum() < LEAST_PEOPLE:
        raise Scan3dError(
            f"training needs 2 or more scans each of {LEAST_PEOPLE} or more people; "
            f"it has {(counts > 1).sum()} such"
        )
    # Dealt in order of their number of faces, so that both halves have people with several.
    is_odd = np.argsort(np.argsort(counts, kind="stable"))[people] % 2 == 1
    before = []
    after = []
    for is_out in is_odd, ~is_odd:
        head = _head_for(method, faces, people, ~is_out, models.head)
        before.append(_half(faces, is_out, models, make_face))
        after.append(_half(faces, is_out, Models(head, models.calibration), make_face))

    head = _head_for(method, faces, people, np.ones(len(faces), bool), models.head)
    tried = sum(len(half.references) for half in after)
    # What was measured with another head model no longer holds.
    earlier = models.calibration if head is models.head else {}
    trained = Models(head, earlier | _adjustments(method, after, tried))
    judgements = _judged(method, before), _judged(method, after)
    return Training(trained, *judgements, tried, margin(tried), more_people(tried))


def _head_for(
    method: Method, faces: FaceList, people: Array, wanted: Array, head: HeadModel
) -> HeadModel:
    """Only `shape` gains from a head that knows the sensor."""
    wanted = wanted & faces.metric
    if not (wanted.any() and any(isinstance(matcher, Shape) for matcher in method.matchers)):
        return head
    codes = np.array([identity_coefficients(face) for face in faces.where(wanted)])
    return refitted(head, codes, people[wanted])


def _half(faces: FaceList, wanted: Array, models: Models, make_face: MakeFace) -> _Half:
    firsts: dict[str, int] = {}
    others = []
    for index in np.flatnonzero(wanted).tolist():
        subject = faces.subjects[index]
        if subject in firsts:
            others.append(index)
        elif len(firsts) < MOST_ENROLLED:
            firsts[subject] = index

    def listed(indices: Sequence[int]) -> FaceList:
        made = [make_face(faces[index].aligned, models) for index in indices]
        return FaceList(made, [faces.subjects[index] for index in indices])

    return _Half(listed([*firsts.values()]), listed(others[:: 1 + len(others) // JUDGED]))


def _adjustments(method: Method, halves: list[_Half], people: int) -> dict[str, Adjustment]:
    rows: dict[tuple[str, bool], list[Row]] = defaultdict(list)
    for references, probes in halves:
        for probe, subject in zip(probes, probes.subjects):
            for matcher in method.matchers:
                for pairs in pairs_of(matcher, probe, references):
                    curve = curve_of(matcher, pairs.key, pairs.kinds)
                    found = standardised(matcher, curve, pairs.raw, pairs.conditions)
                    is_own = references.are_of(subject)[pairs.wanted]
                    strangers = found.scores[~is_own & np.isfinite(found.scores)]
                    if len(strangers):
                        genuine = np.fmax.reduce(found.scores[is_own], initial=np.nan)
                        usual = np.nanmean([found.separation, found.offset], axis=1)
                        rows[pairs.key, bool(curve)].append(Row(strangers, genuine, *usual))
            probe.features.clear()  # they are large
    found_for = {
        key: adjustment_for(own, people, has_curve=has_curve)
        for (key, has_curve), own in rows.items()
    }
    return {key: adjustment for key, adjustment in found_for.items() if adjustment}


def _judged(method: Method, halves: list[_Half]) -> Judgement:
    folds = [_scores(method, half) for half in halves]
    genuine = np.concatenate([fold.genuine for fold in folds])
    impostors = np.concatenate([fold.impostors.ravel() for fold in folds])
    is_first = np.concatenate([fold.genuine > fold.impostors.max(1) for fold in folds])
    spread = np.sqrt((genuine.var() + impostors.var()) / 2)
    return Judgement(
        probes=len(genuine),
        rank_1=float(is_first.mean()),
        separation=float((genuine.mean() - impostors.mean()) / spread),
        verified=float((genuine > np.quantile(impostors, 0.99)).mean()),
    )


def _scores(method: Method, half: _Half) -> _Scores:
    """A pair that cannot be compared counts as a usual one."""
    rows = []
    for probe in half.probes:
        rows.append(evidence_for(method, [probe], half.references).scores)
        probe.features.clear()
    if np.isnan(rows).all():
        raise Scan3dError(f"{method.name} cannot compare these faces; see docs/methods.md")
    scores = np.nan_to_num(rows, nan=np.nanmedian(rows))
    is_genuine = np.array([half.references.are_of(subject) for subject in half.probes.subjects])
    return _Scores(scores[is_genuine], scores[~is_genuine].reshape(len(rows), -1))
