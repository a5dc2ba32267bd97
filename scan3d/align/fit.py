"""Fit the head model's pose, identity and expression to a surface, ignoring what is not face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from scan3d.align.rigid import pair_up, rigid_slopes
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, motion, move, turn, unit
from scan3d.model.head import HeadModel
from scan3d.surface.normals import vertex_normals
from scan3d.surface.tree import Tree, nearest


class Step(NamedTuple):
    samples: int
    identity_modes: int  # with none, the step is rigid
    scale: float  # mm; a larger gap counts for little
    sigma: float  # mm; how far 3600 samples are believed, which is less than any one deserves


class Pins(NamedTuple):
    """Where some landmarks are known to lie, along some axes."""

    names: Sequence[str]
    places: Array  # (l, 3) on the surface's axes
    axes: Array  # (k, 3) unit vectors
    errors: Array  # (l, k) mm along each axis


ROUGH = [Step(300, 0, s, 8) for s in (12, 9, 7, 6)] + [Step(450, 24, s, 6) for s in (6, 5, 4)]
FINE = (
    [Step(900, 48, scale, sigma) for scale, sigma in ((6, 6), (5, 4), (4, 3), (3, 2.5))]
    + [Step(1600, 110, scale, sigma) for scale, sigma in ((2.5, 2), (2, 1.5), (2, 1.3))]
    + [Step(3600, 200, 1.6, 1.1)]
)
AT_REST = 0.05  # how much each muscle action varies in a neutral face
SMOOTH_AT_REST = 0.1
GRAZING = 0.15  # cosine of the angle to the sensor past which nothing is measured


def start_fit(model: HeadModel, pose: Array) -> HeadFit:
    return HeadFit(
        model.version, pose, np.zeros(len(model.modes)), np.empty(0), np.empty(0), np.inf
    )


def fit_head(
    model: HeadModel,
    tree: Tree,
    start: HeadFit,
    steps: Sequence[Step],
    *,
    spacing: float,
    viewpoint: Array | None = None,
    pins: Pins | None = None,
) -> HeadFit:
    """Refine `start` on the tree's points, which are `spacing` mm apart."""
    pose, weights = start.pose, start.weights.copy()
    points, normals = sample_surface(model, weights)
    for number, step in enumerate([*steps, steps[-1]]):
        own, across, back = points[: step.samples], normals[: step.samples], np.linalg.inv(pose)
        placed = move(pose, own)
        found = nearest(tree, placed, 1 if step.scale > 2 else 3, 2.5 * step.scale + spacing)
        gaps, trust, targets = pair_up(
            placed,
            across @ pose[:3, :3].T,
            tree.points,
            found,
            0.7 * spacing + 0.2 * step.scale,
            step.scale,
        )
        if viewpoint is not None:
            trust *= dot(across, unit(move(back, viewpoint) - own)) > GRAZING
        if number == len(steps):
            break
        count = step.identity_modes and len(model.expression) + step.identity_modes
        slopes = surface_slopes(model.sample_modes, own, across, count)
        precision = trust * len(model.samples) / (len(own) * step.sigma**2)
        if pins:
            pulls = _pulls(model, weights, pins, back, count)
            slopes, gaps, precision = map(np.concatenate, zip((slopes, gaps, precision), pulls))
        variances = prior_variances(model, weights, loose=np.clip(step.scale - 2.5, 0, 2) / 20)
        change = solve_step(slopes, gaps, precision, weights[:count], variances[:count])
        pose = pose @ motion(turn(change[:3]), change[3:6])
        if count:
            weights[:count] += change[6:]
            points, normals = sample_surface(model, weights)
    residual = np.sqrt(trust @ gaps**2 / trust.sum()) if trust.any() else np.inf
    return HeadFit(model.version, pose, weights, move(back, targets), trust, float(residual))


def sample_surface(model: HeadModel, weights: Array) -> tuple[Array, Array]:
    """The samples (s, 3) of a head, and its normals there."""
    vertices = model.vertices(weights)
    both = model.at_samples(np.hstack([vertices, vertex_normals(vertices, model.triangles)]))
    return np.ascontiguousarray(both[:, :3]), unit(both[:, 3:])


def surface_slopes(modes: Array, points: Array, normals: Array, count: int) -> Array:
    """How far (n, 6 + count) points move along `normals` with the pose and each of `modes`."""
    slopes = np.empty((len(points), 6 + min(count, modes.shape[2])), np.float32)
    slopes[:, :6] = rigid_slopes(points, normals)
    np.matmul(
        normals.astype(np.float32)[:, None],
        modes[: len(points), :, :count],
        out=slopes[:, None, 6:],
    )
    return slopes


def prior_variances(model: HeadModel, weights: Array, loose: float = 0.0) -> Array:
    """The variance of each mode. A muscle that is seen to act is free to act more."""
    expression = weights[: len(model.expression)]
    acting = np.where(model.is_action, expression.clip(0, 1), expression)
    rest = np.where(model.is_action, AT_REST, SMOOTH_AT_REST + 0.6 * acting[model.is_action].max())
    free = np.where(model.is_action & (expression < -0.02), 0, loose)
    return np.r_[
        rest**2 + free**2 + 0.7 * acting**2 * model.is_action, np.ones(len(model.identity))
    ]


def solve_step(
    slopes: Array, gaps: Array, precision: Array, weights: Array, variances: Array
) -> Array:
    """The likeliest change of the free parameters, which come first, and of the modes' weights."""
    root = np.sqrt(precision).astype(np.float32)
    scaled = slopes * root[:, None]
    system, pull = (scaled.T @ scaled).astype(float), (gaps * root) @ scaled
    free = len(system) - len(weights)
    system[np.diag_indices_from(system)] += np.r_[
        1e-5 * system.diagonal()[:free] + 1e-3, 1 / variances
    ]
    pull[free:] -= weights / variances
    return dposv(system.T, pull, overwrite_a=True)[1]


def _pulls(
    model: HeadModel, weights: Array, pins: Pins, back: Array, count: int
) -> tuple[Array, ...]:
    """Slopes, gaps and precision that draw the model's landmarks to the pins."""
    vertices = model.landmark_numbers(pins.names).repeat(len(pins.axes))
    modes = model.modes[:, vertices].transpose(1, 2, 0)
    own, axes = (
        model.mean[vertices] + modes @ weights,
        np.tile(pins.axes @ back[:3, :3].T, (len(pins.names), 1)),
    )
    gaps = dot(move(back, pins.places).repeat(len(pins.axes), axis=0) - own, axes)
    return surface_slopes(modes, own, axes, count), gaps, 1 / pins.errors.ravel() ** 2
