"""The default matcher for two scans. docs/default-matcher.md derives it.

With pose and expression integrated out, q is the log-likelihood ratio that two faces' identities
differ, up to a constant. This first pass takes the difference from identity codes. The second, in
`shape_surfaces.py`, measures it between the two surfaces. A score is minus the logarithm of
q, as a share of a stranger's.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.features.head import identity_code
from scan3d.features.linearisation import POSE, Linearisation, linearisation
from scan3d.matchers.protocol import Takes
from scan3d.matchers.references import References
from scan3d.matchers.shape_surfaces import compare_surfaces

DRIFT = 0.06  # the variance of one person's code between scans, as a share of that between people
LEAST_INFORMATION = 1e-6  # keeps a direction that the probe does not show at all finite
CHUNK = 2048  # codes at once, so that they stay in the processor's cache

FLOOR = 0.005  # of a stranger's q; keeps a scan's likeness to itself finite
DETAIL_POWER = 1.5  # spreads the few good values out, so that strangers' scores are nearly normal
DETAIL_WEIGHT = 6.0  # beside 1 for each of the two q's, as it varies less
DETAIL_LOST = 0.33  # mm of noise in the enrolled scan, at which half of that weight is gone
STRANGERS_DETAIL = 0.45  # as usual; taken off, so that their mean does not move with that weight


class CodeQuery(NamedTuple):
    """A probe, such that q = |code @ whitening - target|², and a stranger's q is 1 on average."""

    whitening: Array  # (k, k)
    target: Array  # (k,)


class Shape:
    name = "shape"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return identity_code(face)

    def query(self, face: BaseFace) -> CodeQuery:
        """Along each eigenvector of the information matrix, with eigenvalue λ, the difference d
        of two codes has the variance s = DRIFT + 1/λ for one person, and s + 1 for two. So

            q = Σ d² (1/s - 1/(s + 1)) / Σ 1/s
        """
        matrix, vector = _code_information(linearisation(face), len(identity_code(face)))
        information, axes = eigh(matrix, driver="evd")
        information = information.clip(LEAST_INFORMATION)
        estimate = vector @ axes / information
        same = DRIFT + 1 / information
        gains = np.sqrt((1 / same - 1 / (same + 1)) / (1 / same).sum())
        return CodeQuery(
            whitening=(axes * gains).astype(np.float32, order="C"),
            target=(estimate * gains).astype(np.float32),
        )

    def compare(self, probe: CodeQuery, references: Array) -> Array:
        q = np.empty(len(references), np.float32)
        for first in range(0, len(references), CHUNK):
            chunk = slice(first, first + CHUNK)
            differences = references[chunk] @ probe.whitening
            differences -= probe.target
            q[chunk] = np.vecdot(differences, differences)
        return -np.log(q + FLOOR)

    def refine(self, probe: BaseFace, references: References, scores: Array) -> Array:
        surfaces = compare_surfaces(probe, [*references])
        by_surfaces = -np.log(surfaces.q + FLOOR)
        by_detail = surfaces.detail**DETAIL_POWER - STRANGERS_DETAIL**DETAIL_POWER
        detail_weights = DETAIL_WEIGHT / (1 + (surfaces.noise / DETAIL_LOST) ** 4)
        return scores + by_surfaces + detail_weights * by_detail


def _code_information(linear: Linearisation, length: int) -> tuple[Array, Array]:
    """What a scan says of its code c, as a Gaussian's information matrix Λ and vector η.

    With normal matrix N and gradient g, the rest (o: pose, expression and the finer identity
    modes, of prior precision P) is integrated out by the Schur complement:

        Λ = N_cc - N_co (N_oo + P)⁻¹ N_oc        η = g_c - N_co (N_oo + P)⁻¹ g_o
    """
    precision = linear.precision()
    fitted = linear.jacobian[:, POSE:] @ linear.coefficients.astype(np.float32)
    normal_matrix = linear.normal_matrix(precision)
    gradient = linear.gradient(precision, linear.residuals + fitted)

    nuisances = len(linear.nuisance_variances)
    coded = nuisances + np.arange(length)
    others = np.delete(np.arange(len(normal_matrix)), coded)
    prior = np.r_[1 / linear.nuisance_variances, np.ones(len(others) - nuisances)]
    coupling = normal_matrix[np.ix_(others, coded)]
    factor = cho_factor(normal_matrix[np.ix_(others, others)] + np.diag(prior))
    solved = cho_solve(factor, np.c_[coupling, gradient[others]])
    matrix = normal_matrix[np.ix_(coded, coded)] - coupling.T @ solved[:, :-1]
    vector = gradient[coded] - coupling.T @ solved[:, -1]
    return matrix, vector
