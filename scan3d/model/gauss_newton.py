"""One Gauss-Newton step of the head model, as scans and photos both fit it."""

import numpy as np
from scipy.linalg.lapack import dposv

from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.model.head import HeadModel
from scan3d.surface.icp import rigid_jacobian
from scan3d.surface.normals import vertex_normals

GIVEN_ERROR = 1.5  # mm by which a landmark that a user gives may be off

# The prior on expression, in units of a mode at full strength. It is tight on a neutral face, so
# that expression does not take up what belongs to identity.
ACTION_SIGMA_AT_REST = 0.05
SMOOTH_SIGMA_AT_REST = 0.1
SMOOTH_SIGMA_GAIN = 0.6  # for each unit of the strongest action, which moves the skin around it
ACTION_VARIANCE_GAIN = 0.7  # for each squared unit of the action itself
REVERSED_ACTION = -0.02  # a muscle cannot act backwards, so below this it is held tight

# Levenberg-Marquardt damping of the parameters that have no prior. It is only enough to keep the
# normal matrix positive definite when the data leave one of them undetermined.
RELATIVE_DAMPING = 1e-5
ABSOLUTE_DAMPING = 1e-3


def sample_surface(model: HeadModel, coefficients: Array) -> tuple[Array, Array]:
    """The samples (s, 3) of a head and its unit normals (s, 3) there, in the model's frame."""
    vertices = model.vertices(coefficients)
    normals = vertex_normals(vertices, model.triangles)
    sampled = model.at_samples(np.hstack([vertices, normals]))
    return np.ascontiguousarray(sampled[:, :3]), unit(sampled[:, 3:])


def surface_jacobian(modes: Array, points: Array, normals: Array, mode_count: int) -> Array:
    """The Jacobian (n, 6 + mode_count) of the distance that points (n, 3) move along `normals`.

    Its columns are a rotation vector, a translation, and the first of `modes` (n or more, 3, k):

        row i = [p_i × n_i,  n_i,  n_iᵀ M_i]
    """
    jacobian = np.empty((len(points), 6 + min(mode_count, modes.shape[2])), np.float32)
    jacobian[:, :6] = rigid_jacobian(points, normals)
    normal_rows = normals.astype(np.float32)[:, None]
    np.matmul(normal_rows, modes[: len(points), :, :mode_count], out=jacobian[:, None, 6:])
    return jacobian


def prior_variances(model: HeadModel, coefficients: Array, loose: float = 0.0) -> Array:
    """The prior variance (e + i,) of each mode's coefficient, given the present ones.

    A muscle that is seen to act is free to act more, so the prior favours a few strong actions
    over many weak ones. `loose` is a further standard deviation that lets an action get started.
    """
    expression = coefficients[: len(model.expression)]
    activation = np.where(model.is_action, expression.clip(0, 1), expression)
    smooth_sigma = SMOOTH_SIGMA_AT_REST + SMOOTH_SIGMA_GAIN * activation[model.is_action].max()
    base_sigma = np.where(model.is_action, ACTION_SIGMA_AT_REST, smooth_sigma)
    extra_sigma = np.where(model.is_action & (expression < REVERSED_ACTION), 0, loose)
    action_variance = ACTION_VARIANCE_GAIN * activation**2 * model.is_action
    expression_variances = base_sigma**2 + extra_sigma**2 + action_variance
    expression_variances[model.is_learnt] = 1
    return np.r_[expression_variances, np.ones(len(model.identity))]


def gauss_newton_step(
    jacobian: Array, residuals: Array, weights: Array, coefficients: Array, variances: Array
) -> Array:
    """The maximum a posteriori change d (f + k,) of f free parameters, then of k coefficients c.

    With the Jacobian J (n, f + k), residuals r (n,) and weights W (n,), it minimises

        (J d - r)ᵀ W (J d - r) + Σ_j (c_j + d_j)² / variance_j

    by a Cholesky solve of the normal equations

        (JᵀWJ + diag(damping, 1 / variances)) d = JᵀW r - (0, c / variances)
    """
    root_weights = np.sqrt(weights).astype(np.float32)
    whitened = jacobian * root_weights[:, None]
    normal_matrix = (whitened.T @ whitened).astype(float)
    gradient = (residuals * root_weights) @ whitened

    free_count = len(normal_matrix) - len(coefficients)
    damping = RELATIVE_DAMPING * normal_matrix.diagonal()[:free_count] + ABSOLUTE_DAMPING
    normal_matrix[np.diag_indices_from(normal_matrix)] += np.r_[damping, 1 / variances]
    gradient[free_count:] -= coefficients / variances
    # The matrix is symmetric, and LAPACK takes its transpose without a copy.
    _, change, _ = dposv(normal_matrix.T, gradient, overwrite_a=True)
    return change
