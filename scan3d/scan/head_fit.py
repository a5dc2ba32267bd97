"""Fit the head model's pose, identity and expression to a surface, ignoring what is not face."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, rigid_transform, rotation_matrix, transformed, unit
from scan3d.model.anchors import Anchors
from scan3d.model.gauss_newton import (
    gauss_newton_step,
    prior_variances,
    sample_surface,
    surface_jacobian,
)
from scan3d.model.head import HeadModel
from scan3d.surface.icp import point_to_plane_residuals
from scan3d.surface.tree import Tree, nearest


class Step(NamedTuple):
    """One iteration of a coarse-to-fine schedule."""

    samples: int  # how many of the model's are matched
    identity_modes: int  # with none, the step is rigid
    scale: float  # mm, of the robust loss; a larger residual counts for little
    sigma: float  # mm of error in a sample; overstated, as thousands of them err together


class LandmarkConstraints(NamedTuple):
    """Where some landmarks are known to lie, along some axes."""

    anchors: Anchors
    places: Array  # (l, 3) on the surface's axes
    axes: Array  # (k, 3) unit vectors
    errors: Array  # (l, k) mm along each axis


# From a detection: the pose alone, then the broad shape as well.
ROUGH = (
    Step(samples=300, identity_modes=0, scale=12, sigma=8),
    Step(samples=300, identity_modes=0, scale=9, sigma=8),
    Step(samples=300, identity_modes=0, scale=7, sigma=8),
    Step(samples=300, identity_modes=0, scale=6, sigma=8),
    Step(samples=450, identity_modes=24, scale=6, sigma=6),
    Step(samples=450, identity_modes=24, scale=5, sigma=6),
    Step(samples=450, identity_modes=24, scale=4, sigma=6),
)
# From a rough fit. Only the last step, the dearest, has every sample and the finest modes.
FINE = (
    Step(samples=900, identity_modes=48, scale=6, sigma=6),
    Step(samples=900, identity_modes=48, scale=5, sigma=4),
    Step(samples=900, identity_modes=48, scale=4, sigma=3),
    Step(samples=900, identity_modes=48, scale=3, sigma=2.5),
    Step(samples=1600, identity_modes=110, scale=2.5, sigma=2),
    Step(samples=1600, identity_modes=110, scale=2, sigma=1.5),
    Step(samples=1600, identity_modes=110, scale=2, sigma=1.3),
    Step(samples=3600, identity_modes=200, scale=1.6, sigma=1.1),
)

FIT_SPACING = 1.5  # mm between the points that the head is fitted to
SAMPLE_SPACING = 2.7  # mm between the model's samples; a finer scan averages its noise over that
NOISE_OVERSTATED = 1.5  # as neighbouring pixels of a range camera err together
SEARCH_RADIUS = 2.5  # scales; a match further off would have a weight under 0.02
FINE_SCALE = 2  # mm; from here down noise matters, so a match is the mean of several points
FINE_NEIGHBOURS = 3
# A match that lies further to the side than these two together is past the surface's edge.
EDGE_SPACINGS = 0.7  # half the diagonal of a square of points
EDGE_SCALES = 0.2
GRAZING = 0.15  # incidence cosine below which a sensor measures nothing

# While the scale is coarse, the prior on expression is loosened so that a mouth can open.
LOOSE_FROM = 2.5  # mm of scale
LOOSE_OVER = 2  # mm more, over which the looseness grows
SCALE_PER_LOOSENESS = 20  # mm; the most is a tenth of a full action


class _Matches(NamedTuple):
    """The model's samples, each matched to the surface."""

    residuals: Array  # (n,) mm to the surface along the model's normals
    weights: Array  # (n,) from 0 for an outlier to 1
    targets: Array  # (n, 3) on the surface's axes


def for_noise(steps: Sequence[Step], noise: float, spacing: float) -> list[Step]:
    """The schedule for a scan with this noise and spacing in mm, so that no mode fits the noise."""
    at_a_sample = NOISE_OVERSTATED * noise * spacing / SAMPLE_SPACING
    return [
        step._replace(scale=np.hypot(step.scale, noise), sigma=np.hypot(step.sigma, at_a_sample))
        for step in steps
    ]


def start_fit(model: HeadModel, pose: Array) -> HeadFit:
    """The mean head at `pose`, matched to nothing yet."""
    return HeadFit(model.key, pose, np.zeros(len(model.modes)), np.empty(0), np.empty(0), np.inf)


def fit_head(
    model: HeadModel,
    tree: Tree,
    start: HeadFit,
    steps: Sequence[Step],
    *,
    spacing: float,
    viewpoint: Array | None = None,
    constraints: Sequence[LandmarkConstraints] = (),
) -> HeadFit:
    """Refine `start` on the tree's points, which are `spacing` mm apart.

    This is non-rigid point-to-plane ICP. Over the pose T, from the model's frame to the surface's,
    and the coefficients c, it minimises

        Σ_i w_i (n_i · (q_i - T p_i(c)))² / sigma²       samples p_i, normals n_i, matches q_i
      + Σ_l (a_l · (y_l - T v_l(c)))² / error_l²         landmarks v_l, known at y_l along axes a_l
      + Σ_j c_j² / variance_j                            the prior

    Each step matches afresh, sets the Geman-McClure weights w = 1 / (1 + (r / scale)²)² from the
    residuals r (IRLS), and takes one Gauss-Newton step.
    """
    pose = start.pose
    coefficients = start.coefficients.copy()
    points, normals = sample_surface(model, coefficients)
    for step in steps:
        count = len(model.expression) + step.identity_modes if step.identity_modes else 0
        used = slice(step.samples)
        residuals, weights, _ = _match(points, normals, pose, tree, step, spacing, viewpoint)
        jacobian = surface_jacobian(model.sample_modes, points[used], normals[used], count)
        # A subset of the samples weighs as much as all of them would.
        weights = weights * len(model.samples) / (len(weights) * step.sigma**2)
        for known in constraints:
            rows, misses = _landmark_rows(known, pose, coefficients, count)
            jacobian = np.concatenate([jacobian, rows])
            residuals = np.concatenate([residuals, misses])
            weights = np.concatenate([weights, 1 / known.errors.ravel() ** 2])

        loose = np.clip(step.scale - LOOSE_FROM, 0, LOOSE_OVER) / SCALE_PER_LOOSENESS
        variances = prior_variances(model, coefficients, loose=loose)[:count]
        change = gauss_newton_step(jacobian, residuals, weights, coefficients[:count], variances)
        pose = pose @ rigid_transform(rotation_matrix(change[:3]), change[3:6])
        if count:
            coefficients[:count] += change[6:]
            points, normals = sample_surface(model, coefficients)

    final = _match(points, normals, pose, tree, steps[-1], spacing, viewpoint)
    targets = transformed(np.linalg.inv(pose), final.targets)
    return HeadFit(model.key, pose, coefficients, targets, final.weights, _rms_residual(final))


def _match(
    points: Array,
    normals: Array,
    pose: Array,
    tree: Tree,
    step: Step,
    spacing: float,
    viewpoint: Array | None,
) -> _Matches:
    """Match the step's share of the model's samples and normals (s, 3), at `pose`, to the tree."""
    points = points[: step.samples]
    normals = normals[: step.samples]
    posed_points = transformed(pose, points)
    posed_normals = normals @ pose[:3, :3].T
    count = 1 if step.scale > FINE_SCALE else FINE_NEIGHBOURS
    neighbours = nearest(tree, posed_points, count, SEARCH_RADIUS * step.scale + spacing)
    edge_distance = EDGE_SPACINGS * spacing + EDGE_SCALES * step.scale
    residuals, weights, targets = point_to_plane_residuals(
        posed_points, posed_normals, tree.points, neighbours, edge_distance, step.scale
    )
    if viewpoint is not None:
        towards_sensor = unit(transformed(np.linalg.inv(pose), viewpoint) - points)
        weights *= dot(normals, towards_sensor) > GRAZING
    return _Matches(residuals, weights, targets)


def _landmark_rows(
    constraints: LandmarkConstraints,
    pose: Array,
    coefficients: Array,
    mode_count: int,
) -> tuple[Array, Array]:
    """The Jacobian and the residuals of the constraints: a row for each landmark and axis."""
    to_model = np.linalg.inv(pose)
    axis_count = len(constraints.axes)
    modes = constraints.anchors.modes[..., :mode_count].repeat(axis_count, axis=0)
    points = constraints.anchors.at(coefficients).repeat(axis_count, axis=0)
    axes = np.tile(constraints.axes @ to_model[:3, :3].T, (len(constraints.places), 1))
    targets = transformed(to_model, constraints.places).repeat(axis_count, axis=0)
    return surface_jacobian(modes, points, axes, mode_count), dot(targets - points, axes)


def _rms_residual(matches: _Matches) -> float:
    if not matches.weights.any():
        return np.inf
    return float(np.sqrt(matches.weights @ matches.residuals**2 / matches.weights.sum()))
