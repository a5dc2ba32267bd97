"""The shape that a face is pulled into. It says nothing of what the person feels."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Tools
from scan3d.methods.head import pose_and_weights
from scan3d.methods.linear import Linear
from scan3d.model.expressions import BASIC_EXPRESSIONS, expression_weights
from scan3d.model.gauss_newton import prior_variances
from scan3d.photo.camera_fit import linearise, mesh_observations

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
AT_REST = {"scan": np.full(6, 0.35), "photo": np.array([0.2, 0.5, 0.5, 0.5, 0.5, 0.5])}
SURFACE_ERROR = 3.0  # mm


@dataclass(frozen=True)
class Expression:
    name: str  # the usual name of the shape
    strength: float  # 1 is the full expression
    shape: str


def expression_of(face: AlignedFace, tools: Tools) -> Expression:
    """The basic expression that explains most of what a likely identity cannot."""
    model, e = tools.model, len(tools.model.expression)
    slopes, gaps, precision, weights = _evidence(face, tools)
    free = slopes.shape[1] - len(weights)
    basics = (
        slopes[:, free : free + e]
        @ np.array([expression_weights(model, name) for name in BASIC_EXPRESSIONS]).T
    )
    columns = np.c_[basics, gaps + slopes[:, free:] @ weights] * np.sqrt(precision)[:, None]
    others = slopes * np.sqrt(precision)[:, None]
    prior = np.r_[np.full(free, 1e-6), 1 / prior_variances(model, 0 * weights)[: len(weights)]]
    explained = others @ np.linalg.solve(others.T @ others + np.diag(prior), others.T @ columns)
    products = columns.T @ (columns - explained)
    sizes, pulls = products.diagonal()[:-1], products[:-1, -1]
    needed = AT_REST["scan" if face.metric else "photo"]
    best = int((pulls / np.sqrt(sizes) / needed).argmax())
    strength = max(float(pulls[best] / sizes[best]), 0.0)
    name = [*BASIC_EXPRESSIONS][best] if strength >= needed[best] else "neutral"
    return Expression(name, round(strength, 2), SHAPES[name])


def _evidence(face: AlignedFace, tools: Tools) -> tuple[Array, Array, Array, Array]:
    """Slopes, gaps and precision of what the input shows, and the weights they are at."""
    if face.portrait is None:
        linear = Linear.of(face, tools)
        return linear.slopes, linear.gaps, linear.precision(SURFACE_ERROR), linear.weights
    if not len(face.portrait.mesh):
        raise Scan3dError(
            f"{face.name}: a profile shows too little of an expression; "
            "give a photo from nearer the front"
        )
    pose, weights = pose_and_weights(face, tools)
    return *linearise(
        mesh_observations(tools.model, face.portrait.mesh),
        face.portrait.view.of(pose),
        weights,
        len(weights),
    ), weights
