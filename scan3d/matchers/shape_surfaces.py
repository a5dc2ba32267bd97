"""The default matcher's second pass: bend the probe onto an enrolled surface, and see what is left.

Between two surfaces, whatever the head model cannot express cancels. See docs/default-matcher.md.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from scan3d.core.arrays import Array
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import head_parameters
from scan3d.features.linearisation import POSE, Linearisation, linearisation
from scan3d.matchers.chi_square import deviations_below, sharpness_of
from scan3d.surface import cylinder

MODEL_ERROR = 1.5  # mm at a sample
DRIFT = 0.05  # the variance of one person's identity between scans, as a share of that between two
MISFIT = 0.9  # mm between two clean scans of one face, past which a place is an outlier
ANNEALING = (3, 1.5, 1)  # times that, round by round, so that a poor start loses no samples
LEAST_OVERLAP = 0.25  # of the probe's weight
DETAIL_FLOOR = 0.02  # of the probe's own detail; keeps a scan's likeness to itself finite


class SurfaceScores(NamedTuple):
    identity: float  # standard deviations by which q lies below a stranger's
    detail: float  # the log ratio of what the model leaves of the probe to what the other face does


@dataclass(frozen=True, eq=False)
class _Probe:
    """All that depends on the probe alone."""

    linear: Linearisation
    nuisances: int  # parameters of pose and expression, which come before those of identity
    precision: Array  # of each sample
    normal_matrix: Array
    same_prior: Array  # the precision of the parameters, if the two faces are one person's
    different_prior: Array
    covariance: Array  # (normal matrix + same prior)⁻¹
    stranger_terms: Array  # what each identity mode adds to a stranger's q, on average


class _Bend(NamedTuple):
    residuals: Array  # from the enrolled surface to the probe, before any change of parameters
    shared: Array  # which samples both faces measured
    weights: Array  # robust, and 0 for the others


def compare_surfaces(probe: BaseFace, reference: BaseFace) -> SurfaceScores:
    """With N and g from the robustly weighted residuals, and the two priors P,

    q = gᵀ [(N + P_different)⁻¹ - (N + P_same)⁻¹] g
    """
    own = _prepared(probe)
    linear = own.linear
    noise = np.hypot(linear.noise, reference.aligned.quality.noise)
    scale = np.hypot(MISFIT, noise / 2)  # smoothing has halved the noise
    bend = _bend(own, reference, scale)
    if own.precision @ bend.shared < LEAST_OVERLAP * own.precision.sum():
        return SurfaceScores(np.nan, np.nan)

    normal_matrix = linear.normal_matrix(own.precision * bend.weights)
    gradient = linear.gradient(own.precision * bend.weights, bend.residuals)
    if_same = _solve(normal_matrix + own.same_prior, gradient)
    if_different = _solve(normal_matrix + own.different_prior, gradient)
    terms = _stranger_terms(own, normal_matrix)
    q = max(gradient @ (if_different - if_same), 0) / terms.sum()

    unexplained = bend.residuals - linear.jacobian @ if_different.astype(np.float32)
    weights = own.precision * bend.shared
    left_by_reference = weights @ _cauchy(unexplained / scale)
    left_by_model = weights @ _cauchy(linear.residuals / scale)
    detail = np.log(left_by_model / (left_by_reference + DETAIL_FLOOR * left_by_model))
    return SurfaceScores(deviations_below(q, sharpness_of(terms)), detail)


@Feature
def _prepared(face: BaseFace) -> _Probe:
    linear = linearisation(face)
    nuisances = len(linear.nuisance_variances)
    precision = linear.precision(MODEL_ERROR)
    normal_matrix = linear.normal_matrix(precision)
    drift = np.full(len(normal_matrix) - nuisances, DRIFT)
    same_prior = np.diag(1 / np.r_[linear.nuisance_variances, drift])
    different_prior = np.diag(1 / np.r_[linear.nuisance_variances, drift + 1])
    covariance = _solve(normal_matrix + same_prior, np.eye(len(normal_matrix)))
    terms = (1 - covariance.diagonal()[nuisances:] / DRIFT) / DRIFT
    return _Probe(
        linear, nuisances, precision, normal_matrix, same_prior, different_prior, covariance, terms
    )


def _bend(own: _Probe, reference: BaseFace, scale: float) -> _Bend:
    """Fit the probe to the reference's surface, as if the two were one person's.

    Outliers are drawn in, in place of being weighted down, so that one inverse serves every round:

        θ ← (N + P_same)⁻¹ Jᵀ W (J θ + w · misses),    w = 1 / (1 + (misses / scale)²)
    """
    linear = own.linear
    expression = slice(POSE, own.nuisances)
    identity = slice(own.nuisances, None)
    pose, coefficients = head_parameters(reference)
    radius = reference.aligned.measured_radius

    change = np.zeros(len(own.normal_matrix), np.float32)
    change[expression] = (linear.coefficients - coefficients)[: own.nuisances - POSE]
    for widening in ANNEALING:
        relaxed = linear.points - (linear.expression_modes @ change[expression]).reshape(-1, 3)
        placed = (relaxed - change[3:POSE]) @ rotation_matrix(change[:3])
        heights = cylinder.height_above(radius, transformed(pose, placed))
        misses = heights - linear.jacobian[:, identity] @ change[identity]
        shared = np.isfinite(misses)
        misses = np.nan_to_num(misses)
        explained = linear.jacobian @ change
        weights = shared / (1 + (misses / (widening * scale)) ** 2)
        gradient = linear.gradient(own.precision, explained + weights * misses)
        change = (own.covariance @ gradient).astype(np.float32)
    return _Bend(explained + misses, shared, weights)


def _stranger_terms(own: _Probe, normal_matrix: Array) -> Array:
    """The probe's terms, for the share of its information that this pair has kept."""
    identity = np.s_[own.nuisances :, own.nuisances :]
    kept = np.trace(normal_matrix[identity]) / np.trace(own.normal_matrix[identity])
    return own.stranger_terms * kept / (1 - own.stranger_terms * DRIFT * (1 - kept))


def _cauchy(residuals: Array) -> Array:
    return np.log1p(residuals**2)


def _solve(matrix: Array, right: Array) -> Array:
    """By Cholesky. The matrix is symmetric, and is overwritten."""
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)
