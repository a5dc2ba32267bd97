"""Refit the head model and the calibration to a lab's own people and scanner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.features.base import BaseFace
from scan3d.features.head import identity_coefficients
from scan3d.matchers.references import FaceList
from scan3d.matchers.registry import default_method
from scan3d.matchers.shape import Shape
from scan3d.matchers.subspaces import class_means
from scan3d.model.head import HeadModel
from scan3d.model.models import Models
from scan3d.scoring.calibration import strangers_of
from scan3d.scoring.evidence import evidence_for

LEAST_PEOPLE = 4  # two for each half
# How many people, or repeated scans, the starting model counts as against the lab's own. A mean is
# learnt from a few, but a covariance of hundreds of modes is not.
PRIOR_FOR_MEAN = 3
PRIOR_FOR_COVARIANCE = 150
PRIOR_FOR_NUISANCES = 10
NUISANCE_MODES = (
    16  # ways in which one person's scans differ; they become modes, as expressions are
)
NUISANCE_SIZE = 5.0  # a smooth mode rests at a tenth of its size; these should be half as free
JUDGED = 300  # probes in each fold
STRANGERS_TAIL = 0.975  # as far out as a lab's few strangers can show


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


class _Fold(NamedTuple):
    genuine: Array  # (probes,)
    impostors: Array  # (probes, people - 1)


def train(faces: Sequence[BaseFace], subjects: Sequence[str], models: Models) -> Training:
    """Fit on each half of the people and judge on the other, then fit on everyone."""
    _, people = np.unique(np.array(subjects, object), return_inverse=True)
    counts = np.bincount(people)
    if (counts > 1).sum() < LEAST_PEOPLE:
        raise Scan3dError(
            f"training needs 2 or more scans each of {LEAST_PEOPLE} or more people; "
            f"it has {(counts > 1).sum()} such"
        )
    codes = np.array([identity_coefficients(face) for face in faces])
    # Dealt in order of their number of scans, so that both halves have people with several.
    halves = np.argsort(np.argsort(counts, kind="stable"))[people] % 2
    before = []
    after = []
    for half in 0, 1:
        is_out = halves == half
        head = refitted(models.head, codes[~is_out], people[~is_out])
        left_out = [face for face, out in zip(faces, is_out) if out]
        before.append(_fold(left_out, people[is_out], models))
        after.append(_fold(left_out, people[is_out], Models(head, models.calibration)))
    trained = Models(refitted(models.head, codes, people), _stricter(models, after))
    return Training(trained, _judged(before), _judged(after))


def refitted(model: HeadModel, codes: Array, people: Array) -> HeadModel:
    """The model drawn towards these identity coefficients (n, i), with their nuisances as modes.

    For the mean m of each of k people, and the priors' counts a and b:

        centre = Σ m / (k + a)        covariance = (b I + Σ (m - centre)(m - centre)ᵀ) / (k + b)
    """
    _, people = np.unique(people, return_inverse=True)
    means = class_means(codes, people)
    centre = means.sum(0) / (len(means) + PRIOR_FOR_MEAN)
    scatter = (means - centre).T @ (means - centre)
    covariance = PRIOR_FOR_COVARIANCE * np.eye(len(centre)) + scatter
    covariance /= PRIOR_FOR_COVARIANCE + len(means)

    repeats = len(codes) - len(means)
    _, sizes, axes = np.linalg.svd(codes - means[people], full_matrices=False)
    nuisances = (axes * sizes[:, None])[: min(NUISANCE_MODES, repeats)]
    nuisances = nuisances * NUISANCE_SIZE / np.sqrt(repeats + PRIOR_FOR_NUISANCES)
    names = [f"smooth{len(model.expression) + number}" for number in range(len(nuisances))]

    def shapes(coefficients: Array) -> Array:
        """At the precision of the model's file."""
        return np.tensordot(coefficients, model.identity, 1).astype(np.float16).astype(np.float32)

    return replace(
        model,
        mean=model.mean + shapes(centre),
        identity=shapes(np.linalg.cholesky(covariance).T),  # triangular, so modes keep their order
        expression=np.concatenate([model.expression, shapes(nuisances)]),
        expression_names=np.r_[model.expression_names, names],
    )


def _fold(faces: list[BaseFace], people: Array, models: Models) -> _Fold:
    """With each person's first scan enrolled."""
    _, firsts, people = np.unique(people, return_index=True, return_inverse=True)
    references = FaceList([BaseFace(faces[index].aligned, models) for index in firsts])
    probes = np.setdiff1d(np.arange(len(faces)), firsts)
    probes = probes[:: 1 + len(probes) // JUDGED]
    rows = [
        evidence_for(default_method(), BaseFace(faces[index].aligned, models), references).scores
        for index in probes
    ]
    scores = np.nan_to_num(rows)
    is_genuine = people[probes, None] == np.arange(len(firsts))
    return _Fold(scores[is_genuine], scores[~is_genuine].reshape(len(probes), -1))


def _stricter(models: Models, folds: list[_Fold]) -> dict[str, list[float]]:
    """A lab's few strangers can show that the calibration is too generous, never the reverse."""
    strangers = strangers_of(Shape(), "scan-scan", models)
    assert strangers is not None
    impostors = np.concatenate([fold.impostors.ravel() for fold in folds])
    excess = np.quantile(impostors, STRANGERS_TAIL) - NormalDist().inv_cdf(STRANGERS_TAIL)
    mean = strangers.mean + strangers.spread * max(float(excess), 0)
    return models.calibration | {f"{Shape.name}/scan-scan": [mean, strangers.spread]}


def _judged(folds: list[_Fold]) -> Judgement:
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
