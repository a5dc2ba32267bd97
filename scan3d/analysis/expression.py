"""The shape that a face is pulled into. It says nothing of what the person feels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters
from scan3d.features.linearisation import linearisation
from scan3d.model.expressions import BASIC_EXPRESSIONS, expression_coefficients
from scan3d.model.gauss_newton import prior_variances
from scan3d.model.head import HeadModel
from scan3d.photo.projection import linearise, mesh_observations

SHAPES = {
    "neutral": "at rest",
    "happiness": "mouth corners and cheeks raised",
    "sadness": "mouth corners down, inner brows raised",
    "surprise": "jaw dropped, brows raised",
    "fear": "lips stretched, eyes wide",
    "anger": "brows lowered, lips pressed",
    "disgust": "nose wrinkled, upper lip raised",
}
# The share of each basic expression's full strength, below which a face is at rest. In a photo only
# a smile is plain; the others are easily confused with the set of a person's brows and lips.
SCAN_AT_REST = np.full(6, 0.35)
PHOTO_AT_REST = np.array([0.2, 0.5, 0.5, 0.5, 0.5, 0.5])
SURFACE_ERROR = 3.0  # mm; large, as no real expression is quite one of the six
FREE_POSE = 1e-6  # the precision of a pose parameter: in effect, no prior


@dataclass(frozen=True)
class Expression:
    name: str  # the usual name of the shape
    strength: float  # 1 is the full expression
    shape: str


class _LinearModel(NamedTuple):
    jacobian: Array  # by pose, and then by the modes
    residuals: Array
    precision: Array
    coefficients: Array  # at which it was linearised


def expression_of(face: BaseFace) -> Expression:
    """The basic expression that explains most of what a likely identity cannot.

    For each basic expression b, by generalised least squares on the face's offset y from the mean:

        strength = bᵀ M y / bᵀ M b

    M takes out what pose, identity and a resting face's muscles explain, under their priors.
    """
    linear = _of_scan(face) if face.metric else _of_photo(face)
    sizes, projections = _products(linear, face.models.head)
    needed = SCAN_AT_REST if face.metric else PHOTO_AT_REST
    best = int((projections / np.sqrt(sizes) / needed).argmax())
    strength = max(float(projections[best] / sizes[best]), 0.0)
    name = [*BASIC_EXPRESSIONS][best] if strength >= needed[best] else "neutral"
    return Expression(name, round(strength, 2), SHAPES[name])


def _products(linear: _LinearModel, model: HeadModel) -> tuple[Array, Array]:
    """bᵀ M b and bᵀ M y, for each basic expression."""
    pose_count = linear.jacobian.shape[1] - len(linear.coefficients)
    by_modes = linear.jacobian[:, pose_count:]
    blends = np.array([expression_coefficients(model, name) for name in BASIC_EXPRESSIONS])
    basics = by_modes[:, : len(model.expression)] @ blends.T
    from_mean = linear.residuals + by_modes @ linear.coefficients

    scales = np.sqrt(linear.precision)[:, None]
    columns = np.c_[basics, from_mean] * scales
    nuisance = linear.jacobian * scales
    resting = prior_variances(model, np.zeros_like(linear.coefficients))
    prior = np.r_[np.full(pose_count, FREE_POSE), 1 / resting]
    normal_matrix = nuisance.T @ nuisance + np.diag(prior)
    explained = nuisance @ np.linalg.solve(normal_matrix, nuisance.T @ columns)
    products = columns.T @ (columns - explained)
    return products.diagonal()[:-1], products[:-1, -1]


def _of_scan(face: BaseFace) -> _LinearModel:
    linear = linearisation(face)
    precision = linear.precision(SURFACE_ERROR)
    return _LinearModel(linear.jacobian, linear.residuals, precision, linear.coefficients)


def _of_photo(face: BaseFace) -> _LinearModel:
    portrait = face.aligned.portrait
    assert portrait is not None
    if not len(portrait.mesh):
        raise Scan3dError(
            f"{face.name}: a profile shows too little of an expression; "
            "give a photo from nearer the front"
        )
    pose, coefficients = head_parameters(face)
    observations = mesh_observations(face.models.head, portrait.mesh)
    rows = linearise(observations, portrait.view.of(pose), coefficients, len(coefficients))
    return _LinearModel(*rows, coefficients)
