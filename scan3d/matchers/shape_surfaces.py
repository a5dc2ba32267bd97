"""The default matcher's second pass: bend the probe onto enrolled surfaces, and see what is left.

Between two surfaces, whatever the head model cannot express cancels. See docs/default-matcher.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, rotation_matrix
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import head_parameters
from scan3d.features.linearisation import POSE, Linearisation, linearisation
from scan3d.surface import cylinder

DRIFT = 0.03  # the variance of one person's identity between scans, as a share of that between two
MISFIT = 0.5  # mm between two clean scans of one face, past which a place is an outlier
ANNEALING = (9, 4, 2, 1)  # times that, round by round, so that a poor start loses no samples
RELAXING = (3, 1.5)  # likewise, from the bend as one person's to that as two people's
FREEING = (10, 3, 1.5)  # and on from there, until the model explains all of a stranger that it can
LEAST_OVERLAP = 0.25  # of the probe's weight
DETAIL_FLOOR = 0.02  # of the probe's own detail; keeps a scan's likeness to itself finite


class SurfaceScores(NamedTuple):
    """For each reference."""

    q: Array  # the evidence that the identities differ, as a share of a stranger's
    detail: Array  # the ratio of what the model leaves of the probe to what the other face does
    noise: Array  # mm, of the reference


@dataclass(frozen=True, eq=False)
class _Probe:
    """All that depends on the probe alone."""

    linear: Linearisation
    nuisances: int  # parameters of pose and expression, which come before those of identity
    precision: Array  # of each sample
    leverage: Array  # each sample's share of what the probe shows of identity
    if_same: Array  # (N + P)⁻¹, for the prior P that the two faces are one person's
    if_different: Array
    stranger_terms: Array  # what each identity mode adds to a stranger's q, on average


class _Bend(NamedTuple):
    """With a row for each reference, and a column for each sample."""

    residuals: Array  # from the enrolled surface to the probe, before any change of parameters
    shared: Array  # whether both faces measured it
    gradient: Array  # Jᵀ W r, with a column for each parameter


def compare_surfaces(probe: BaseFace, references: Sequence[BaseFace]) -> SurfaceScores:
    """With the normal matrix N, the gradient g of the robust residuals, and the two priors P,

    q = gᵀ [(N + P_different)⁻¹ - (N + P_same)⁻¹] g
    """
    own = _prepared(probe)
    linear = own.linear
    noise = np.array([reference.aligned.quality.noise for reference in references])
    scales = np.sqrt(MISFIT**2 + linear.noise**2 + noise[:, None] ** 2).astype(np.float32)
    bend = _relaxed(own, _bend(own, references, scales), scales, RELAXING)
    stranger_q = _stranger_terms(own, kept=bend.shared @ own.leverage).sum(1)
    q = dot(bend.gradient @ (own.if_different - own.if_same), bend.gradient).clip(0) / stranger_q

    weights = own.precision * bend.shared
    misses = bend.residuals - _explained(own, _relaxed(own, bend, scales, FREEING))
    left_by_reference = dot(weights, _cauchy(misses / scales))
    left_by_model = dot(weights, _cauchy(linear.residuals / scales)) + 1e-12
    detail = left_by_model / (left_by_reference + DETAIL_FLOOR * left_by_model)

    too_little = weights.sum(1) < LEAST_OVERLAP * own.precision.sum()
    return SurfaceScores(np.where(too_little, np.nan, q), detail, noise)


@Feature
def _prepared(face: BaseFace) -> _Probe:
    linear = linearisation(face)
    nuisances = len(linear.nuisance_variances)
    precision = linear.precision().astype(np.float32)
    normal_matrix = linear.normal_matrix(precision)
    drift = np.full(len(normal_matrix) - nuisances, DRIFT)
    if_same = _inverse(normal_matrix + np.diag(1 / np.r_[linear.nuisance_variances, drift]))
    if_different = _inverse(
        normal_matrix + np.diag(1 / np.r_[linear.nuisance_variances, drift + 1])
    )
    terms = (1 - if_same.diagonal()[nuisances:] / DRIFT) / DRIFT
    of_identity = linear.jacobian[:, nuisances:]
    leverage = precision * dot(of_identity, of_identity)
    return _Probe(
        linear, nuisances, precision, leverage / leverage.sum(), if_same, if_different, terms
    )


def _bend(own: _Probe, references: Sequence[BaseFace], scales: Array) -> _Bend:
    """Fit the probe to each reference's surface, as if the two were one person's."""
    linear = own.linear
    expression = slice(POSE, own.nuisances)
    points = linear.points.astype(np.float32)
    poses, coefficients = zip(*map(head_parameters, references))
    radii = [reference.aligned.measured_radius for reference in references]

    changes = np.zeros((len(references), len(own.if_same)), np.float32)
    changes[:, expression] = (linear.coefficients - coefficients)[:, : own.nuisances - POSE]
    heights = np.empty((len(references), len(linear.points)), np.float32)
    for widening in ANNEALING:
        offsets = changes[:, expression] @ linear.expression_modes.T
        relaxed = points - offsets.reshape(len(changes), -1, 3) - changes[:, None, 3:POSE]
        for row, pose in enumerate(poses):
            turn = rotation_matrix(changes[row, :3].astype(float)) @ pose[:3, :3].T
            placed = relaxed[row] @ turn.astype(np.float32)
            placed += pose[:3, 3]
            heights[row] = cylinder.height_above(radii[row], placed)
        explained = changes @ linear.jacobian.T
        changes[:, : own.nuisances] = 0  # the heights are taken after those
        by_identity = changes @ linear.jacobian.T
        shared = np.isfinite(heights)
        misses = np.where(shared, heights - by_identity, 0)
        gradient = _robust_gradient(own, explained, misses, widening * scales)
        changes = (gradient @ own.if_same).astype(np.float32)
    return _Bend(explained + misses, shared, gradient)


def _relaxed(own: _Probe, bend: _Bend, scales: Array, widenings: Sequence[float]) -> _Bend:
    """Go on with the same residuals, as if the two faces were two people's."""
    for widening in widenings:
        explained = _explained(own, bend)
        misses = (bend.residuals - explained) * bend.shared
        bend = bend._replace(gradient=_robust_gradient(own, explained, misses, widening * scales))
    return bend


def _explained(own: _Probe, bend: _Bend) -> Array:
    changes = (bend.gradient @ own.if_different).astype(np.float32)
    return changes @ own.linear.jacobian.T


def _robust_gradient(own: _Probe, explained: Array, misses: Array, scales: Array) -> Array:
    """Outliers are drawn in, in place of being weighted down, so one inverse serves every face:

    g = Jᵀ W (J θ + w · misses),    w = 1 / (1 + (misses / scale)²)
    """
    drawn_in = explained + misses / (1 + (misses / scales) ** 2)
    return own.linear.gradient(own.precision, drawn_in)


def _stranger_terms(own: _Probe, kept: Array) -> Array:
    """The probe's terms (n, modes), for the share (n,) of its information that each pair keeps."""
    kept = kept[:, None] + 1e-6
    return own.stranger_terms * kept / (1 - own.stranger_terms * DRIFT * (1 - kept))


def _cauchy(residuals: Array) -> Array:
    return np.log1p(residuals**2)


def _inverse(matrix: Array) -> Array:
    """By Cholesky. The matrix is symmetric, and is overwritten."""
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    return cho_solve(factor, np.eye(len(matrix)), check_finite=False)
