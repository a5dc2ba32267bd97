"""One Gauss-Newton step of the head model, as scans and photos both fit it."""

import numpy as np
from scipy.linalg.lapack import dposv

from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.model.head import HeadModel
from scan3d.surface.icp import rigid_jacobian
from scan3d.surface.normals import vertex_normals

GIVEN_ERROR = 1.5  # mm by which a landmark that a user gives may be off
AT_REST = 0.05  # how much each muscle action varies in a neutral face


SMOOTH_AT_REST = 0.1


def sample_surface(model: HeadModel, weights: Array) -> tuple[Array, Array]:
    """The samples (s, 3) of a head, and its normals there."""
    vertices = model.vertices(weights)
    both = model.at_samples(np.hstack([vertices, vertex_normals(vertices, model.triangles)]))
    return np.ascontiguousarray(both[:, :3]), unit(both[:, 3:])


def surface_jacobian(modes: Array, points: Array, normals: Array, count: int) -> Array:
    """How far (n, 6 + count) points move along `normals` with the pose and each of `modes`."""
    slopes = np.empty((len(points), 6 + min(count, modes.shape[2])), np.float32)
    slopes[:, :6] = rigid_jacobian(points, normals)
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


def gauss_newton_step(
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
