"""The linear algebra of the head model's modes.

A factor is an offset (n, 3) of the vertices, as large as one standard deviation of some way in
which heads vary. Heads are taken to be the mean plus factors with independent N(0, 1) coefficients.
"""

import numpy as np
from bust import ALL_VIEWS, Bust
from head_regions import closeness_to_features, on_face
from scipy.spatial.distance import cdist

from scan3d.core.arrays import Array
from scan3d.surface.sampling import voxels

OFF_FACE_WEIGHT = 0.01  # against 1 on the face: the skull and neck only have to look right
FEATURE_WEIGHT = 3  # added on the eyes, nose and mouth
ANY_DIRECTION_WEIGHT = 0.35  # against 1 along the normal: a scan hardly shows skin that slides
BUMP_SPACING = 0.8  # in widths, so that neighbouring bumps overlap
FAINTEST_BUMP = 0.02  # one that is lower than this all over the face is left out
DISTANCE_VARIANCE = 0.5  # mm^2: a wanted distance is met to about a millimetre

AXES = np.eye(3)[:, None, :]  # (3, 1, 3) as directions: x, y and z at every vertex


def vertex_weights(bust: Bust) -> Array:
    """How much each vertex (n,) counts: the visible area around it, above all on the face."""
    areas = np.bincount(bust.triangles.ravel(), bust.visible_areas(ALL_VIEWS).repeat(3))
    face_weights = on_face(bust.mean) * (1 + FEATURE_WEIGHT * closeness_to_features(bust.mean))
    return areas * (OFF_FACE_WEIGHT + face_weights)


def smooth_fields(bust: Bust, width: float, directions: Array, asymmetry: float) -> Array:
    """Factors (k, n, 3) whose random sum is a smooth, mostly symmetric field of unit variance.

    Each is a Gaussian bump exp(-|p - centre|^2 / width^2) along one of `directions` (d, n or 1, 3),
    plus or minus its mirror image. The differences are scaled by `asymmetry`.
    """
    left_side = bust.mean[bust.mean[:, 0] >= 0]
    centres, _ = voxels(left_side, BUMP_SPACING * width)
    bumps = np.exp(-cdist(centres, bust.mean, "sqeuclidean") / width**2)
    bumps /= np.sqrt((bumps**2 + bumps[:, bust.opposite] ** 2).sum(0))
    bumps = bumps[bumps[:, on_face(bust.mean)].max(1) > FAINTEST_BUMP]
    left = (bumps[:, None, :, None] * directions).reshape(-1, *bust.mean.shape)
    right = bust.mirrored(left)
    return np.concatenate([left + right, asymmetry * (left - right)])


def without_rigid_motion(factors: Array, mean: Array, weights: Array) -> Array:
    """Factors (k, n, 3) less the small rigid motion that fits each best, by weighted least squares.

        f' = f - R^T (R W R^T)^-1 R W f

    The rows of R (6, 3n) are the translations along the axes and the rotations about them, and
    W has the vertices' `weights` (n,) on its diagonal.
    """
    translations = [np.broadcast_to(axis, mean.shape) for axis in np.eye(3)]
    rotations = [np.cross(axis, mean) for axis in np.eye(3)]
    rigid = np.reshape(translations + rotations, (6, -1))
    weighted = rigid * weights.repeat(3)
    normal_matrix = weighted @ rigid.T
    flat = factors.reshape(len(factors), -1)
    motions = flat @ np.linalg.solve(normal_matrix, weighted).T
    return (flat - motions @ rigid).reshape(factors.shape)


def principal_modes(factors: Array, weights: Array, normals: Array, count: int) -> Array:
    """The modes (count, n, 3) that keep most of the variance of factors (k, n, 3): weighted PCA.

        mode_j = sum over i of v_ij f_i

    v_j is the j-th eigenvector of the factors' Gram matrix under the inner product

        <f, g> = sum over vertices of  weight * (a^2 f.g + (f.normal) (g.normal))

    with a = ANY_DIRECTION_WEIGHT, so that it is chiefly motion along the normals that counts.
    """
    along_normals = np.einsum("knd,nd->kn", factors, normals)[..., None]
    components = np.concatenate([ANY_DIRECTION_WEIGHT * factors, along_normals], 2)
    weighted = (components * np.sqrt(weights)[:, None]).reshape(len(factors), -1)
    _, ascending = np.linalg.eigh(weighted @ weighted.T)
    eigenvectors = ascending[:, ::-1][:, :count]
    # An eigenvector's sign is arbitrary; making its largest entry positive fixes it.
    largest = np.abs(eigenvectors).argmax(0)
    eigenvectors *= np.sign(eigenvectors[largest, np.arange(count)])
    return np.tensordot(eigenvectors.T, factors, 1)


def likeliest_head(mean: Array, modes: Array, pairs: Array, distances: Array) -> Array:
    """The likeliest head (n, 3) whose pairs (p, 2) of vertices lie about `distances` (p,) apart.

    With the distances linearised at the mean, J their Jacobian and r their residuals, the
    coefficients c minimise |c|^2 + |J c - r|^2 / DISTANCE_VARIANCE:

        c = J^T (J J^T + DISTANCE_VARIANCE I)^-1 r
    """
    first, second = pairs.T
    spans = mean[first] - mean[second]
    lengths = np.linalg.norm(spans, axis=1)
    span_modes = modes[:, first] - modes[:, second]
    jacobian = np.einsum("kpd,pd->pk", span_modes, spans) / lengths[:, None]
    residuals = distances - lengths
    covariance = jacobian @ jacobian.T + DISTANCE_VARIANCE * np.eye(len(pairs))
    coefficients = jacobian.T @ np.linalg.solve(covariance, residuals)
    return mean + np.tensordot(coefficients, modes, 1)
