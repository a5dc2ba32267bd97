"""Refit the head model and the calibration to a lab's own people and scanner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Faces, Tools
from scan3d.methods.head import pose_and_weights
from scan3d.methods.table import pairing, scores
from scan3d.model.head import HeadModel
from scan3d.model.trained import Trained

LEAST_PEOPLE = 4
BELIEF = 150  # the people that the starting model counts as, against the lab's own
HABITS = 16  # ways in which one person's scans differ that become modes, as expressions are
HABIT_SIZE = (
    5.0  # a smooth mode rests at about a tenth of its size; its habit should be half as free
)
JUDGED = 300  # probes in each fold
SHAPE = pairing("shape", True, True)


@dataclass(frozen=True)
class Judgement:
    """On people who were left out of the fit."""

    probes: int
    rank_1: float
    separation: float  # d': how many standard deviations lie between own and strangers' scores
    verified: float  # share of true matches above 99% of strangers' scores


@dataclass(frozen=True, eq=False)
class Training:
    trained: Trained
    before: Judgement
    after: Judgement


def train(faces: Sequence[AlignedFace], subjects: Sequence[str], tools: Tools) -> Training:
    """Fit on each half of the people and judge on the other, then fit on everyone."""
    people = np.unique(np.array(subjects, object), return_inverse=True)[1]
    repeated = np.flatnonzero(np.bincount(people) > 1)
    if len(repeated) < LEAST_PEOPLE:
        raise Scan3dError(
            f"training needs 2 or more scans each of {LEAST_PEOPLE} or more people; "
            f"it has {len(repeated)} such"
        )
    codes = np.array(
        [pose_and_weights(face, tools)[1][len(tools.model.expression) :] for face in faces]
    )
    halves = np.argsort(np.argsort(np.bincount(people), kind="stable"))[people] % 2
    before, after = [], []
    for half in 0, 1:
        model = refitted(tools.model, codes[halves != half], people[halves != half])
        left_out = [face for face, own in zip(faces, halves) if own == half], people[halves == half]
        before.append(_scores(*left_out, tools))
        after.append(
            _scores(*left_out, replace(tools, given=Trained(model, tools.trained.calibration)))
        )
    # A lab's few strangers can show that the calibration is too generous, never that it is too
    # strict.
    mean, spread = tools.trained.calibration[SHAPE]
    rise = np.quantile(np.concatenate([fold[1].ravel() for fold in after]), 0.975) - 1.96
    calibration = tools.trained.calibration | {SHAPE: [mean + spread * max(float(rise), 0), spread]}
    return Training(
        Trained(refitted(tools.model, codes, people), calibration), _judged(before), _judged(after)
    )


def refitted(model: HeadModel, codes: Array, people: Array) -> HeadModel:
    """The model with its mean and spread drawn to these codes, and their habits as new modes."""
    people = np.unique(people, return_inverse=True)[1]
    counts = np.bincount(people)
    means = (people == np.arange(len(counts))[:, None]) @ codes / counts[:, None]
    centre = means.sum(0) / (len(means) + 3)
    between = (BELIEF * np.eye(len(centre)) + (means - centre).T @ (means - centre)) / (
        BELIEF + len(means)
    )
    _, sizes, axes = np.linalg.svd(codes - means[people], full_matrices=False)
    repeats = len(codes) - len(means)
    habits = (axes * sizes[:, None])[: min(HABITS, repeats)] * HABIT_SIZE / np.sqrt(repeats + 10)
    names = [f"smooth{len(model.expression) + i}" for i in range(len(habits))]

    def shapes(weights: Array) -> Array:
        return np.tensordot(weights, model.identity, 1).astype(np.float16).astype(np.float32)

    return replace(
        model,
        mean=model.mean + shapes(centre),
        identity=shapes(np.linalg.cholesky(between).T),  # triangular, so the modes keep their order
        expression=np.concatenate([model.expression, shapes(habits)]),
        expression_names=np.r_[model.expression_names, names],
    )


def _scores(faces: list[AlignedFace], people: Array, tools: Tools) -> tuple[Array, Array]:
    """Own (p,) and strangers' (p, people - 1) scores, with each person's first scan enrolled."""
    names, firsts, people = np.unique(people, return_index=True, return_inverse=True)
    many = Faces(tools, [faces[i] for i in firsts], [*map(str, names)])
    probes = np.setdiff1d(np.arange(len(faces)), firsts)
    probes = probes[:: 1 + len(probes) // JUDGED]
    table = np.nan_to_num([scores("auto", faces[i], many) for i in probes])
    own = people[probes, None] == np.arange(len(names))
    return table[own], table[~own].reshape(len(probes), -1)


def _judged(folds: list[tuple[Array, Array]]) -> Judgement:
    own, strangers = (np.concatenate([fold[k].ravel() for fold in folds]) for k in (0, 1))
    first = np.concatenate([genuine > others.max(1) for genuine, others in folds])
    separation = (own.mean() - strangers.mean()) / np.sqrt((own.var() + strangers.var()) / 2)
    return Judgement(
        len(own),
        float(first.mean()),
        float(separation),
        float((own > np.quantile(strangers, 0.99)).mean()),
    )
