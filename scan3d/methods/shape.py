"""The default 3D matcher.

With pose and expression integrated out, q is the log-likelihood ratio that two faces' identities
differ, up to a constant. The first pass takes the difference from stored codes. The second measures
it between the two surfaces, where whatever the model cannot express cancels, and adds how little of
that is left. A score says how far q lies below a stranger's, whoever else is enrolled.
"""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.methods.base import Descriptor, Many, Tools, best_few
from scan3d.methods.head import pose_and_weights
from scan3d.methods.linear import Linear
from scan3d.surface import cylinder

CODE_LENGTH = 128
CHUNK = 2048  # codes at once, so that they stay in the processor's cache
SHORT_LIST = 12
WITHIN_REACH = 2.2  # a face further below the best has no hope in the second pass
# For each pass: the model's error in mm, and the variance between two scans of one person, as a
# share of that between two people.
CODE_ERROR, CODE_DRIFT = 2.0, 0.1
SURFACE_ERROR, SURFACE_DRIFT = 1.5, 0.05
MISFIT = 0.9  # mm between two clean scans of one face, past which a place is an outlier
PATIENCE = (3, 1.5, 1)  # on that, round by round
LEAST_OVERLAP = 0.25
SHARES = np.array(
    [0.3, 0.7, 3.0]
)  # of the codes' score, the surfaces', and the log ratio of detail


def score(probe: AlignedFace, many: Many) -> Array:
    if not probe.metric:
        return np.full(len(many), np.nan)
    scores = np.where(many.metric, search(QUERY.of(probe, many.tools), many.rows(CODE)), np.nan)
    chosen = best_few(scores, SHORT_LIST)
    if len(chosen):
        if len(many) > SHORT_LIST:
            chosen = chosen[scores[chosen] > scores[chosen].max() - WITHIN_REACH]
        second = _SecondPass(probe, many.tools)
        scores[chosen] = [SHARES @ (scores[i], *second.against(many.face(i))) for i in chosen]
    return scores


def search(query: Array, codes: Array) -> Array:
    """First-pass scores of codes (n, k)."""
    length = codes.shape[1]
    sharpness, target, whitening = (
        query[0],
        query[1 : 1 + length],
        query[1 + length :].reshape(length, length),
    )
    squares = np.empty(len(codes), np.float32)
    for first in range(0, len(codes), CHUNK):
        gaps = codes[first : first + CHUNK] @ whitening
        gaps -= target
        squares[first : first + CHUNK] = np.vecdot(gaps, gaps)
    return _deviations(squares, sharpness)


def _query(face: AlignedFace, tools: Tools) -> Array:
    """All that the first pass needs of a probe, scaled so that a stranger's q is 1 on average."""
    linear, length = Linear.of(face, tools), len(CODE.of(face, tools))
    precision = linear.precision(CODE_ERROR)
    system, pull = (
        linear.system(precision),
        linear.pull(
            precision, linear.gaps + linear.slopes[:, 6:] @ linear.weights.astype(np.float32)
        ),
    )
    coded = len(linear.nuisance) + np.arange(length)
    others = np.delete(np.arange(len(system)), coded)
    prior = np.r_[1 / linear.nuisance, np.ones(len(others) - len(linear.nuisance))]
    coupling = system[np.ix_(others, coded)]
    explained = cho_solve(
        cho_factor(system[np.ix_(others, others)] + np.diag(prior)), np.c_[coupling, pull[others]]
    )
    known, axes = eigh(system[np.ix_(coded, coded)] - coupling.T @ explained[:, :-1], driver="evd")
    known = known.clip(1e-6)
    estimate = (pull[coded] - coupling.T @ explained[:, -1]) @ axes / known
    same = CODE_DRIFT + 1 / known
    gains = np.sqrt((1 / same - 1 / (same + 1)) / (1 / same).sum())
    return np.r_[_sharpness(1 / same), estimate * gains, (axes * gains).ravel()]


class _SecondPass:
    """Bends a probe, by pose and expression alone, onto one enrolled surface after another."""

    def __init__(self, probe: AlignedFace, tools: Tools) -> None:
        self.tools, self.linear = tools, Linear.of(probe, tools)
        self.free, self.precision = len(self.linear.nuisance), self.linear.precision(SURFACE_ERROR)
        self.whole = self.linear.system(self.precision)
        identity = np.full(len(self.whole) - self.free, SURFACE_DRIFT)
        self.same, self.different = (
            np.diag(1 / np.r_[self.linear.nuisance, identity + apart]) for apart in (0, 1)
        )
        self.inverse = cho_solve(
            _factor(self.whole + self.same), np.eye(len(self.whole)), check_finite=False
        )
        # What each identity mode adds to a stranger's q.
        self.shares = (1 - self.inverse.diagonal()[self.free :] / SURFACE_DRIFT) / SURFACE_DRIFT

    def against(self, face: AlignedFace) -> tuple[float, float]:
        """The score of the identity between the two, and how much detail they share."""
        linear, free, precision = self.linear, self.free, self.precision
        (pose, weights), radius = pose_and_weights(face, self.tools), face.measured_radius
        change = np.zeros(len(self.whole), np.float32)
        change[6:free] = (linear.weights - weights)[: free - 6]
        scale = np.hypot(MISFIT, np.hypot(linear.noise, face.quality.noise) / 2)
        for patience in PATIENCE:
            points = (
                linear.points - (linear.motions @ change[6:free]).reshape(-1, 3) - change[3:6]
            ) @ rotation_matrix(change[:3])
            misses = (
                cylinder.height_above(radius, transformed(pose, points))
                - linear.slopes[:, free:] @ change[free:]
            )
            both, misses, explained = (
                np.isfinite(misses),
                np.nan_to_num(misses),
                linear.slopes @ change,
            )
            robust = both / (1 + (misses / (patience * scale)) ** 2)
            # Drawing outliers in, in place of weighting them down, lets one inverse serve all
            # rounds.
            change = (self.inverse @ linear.pull(precision, explained + robust * misses)).astype(
                np.float32
            )
        if precision @ both < LEAST_OVERLAP * precision.sum():
            return np.nan, np.nan
        gaps, system = explained + misses, linear.system(precision * robust)
        pull = linear.pull(precision * robust, gaps)
        strict, loose = (
            cho_solve(_factor(system + prior), pull, check_finite=False)
            for prior in (self.same, self.different)
        )
        kept = np.trace(system[free:, free:]) / np.trace(self.whole[free:, free:])
        shares = self.shares * kept / (1 - self.shares * SURFACE_DRIFT * (1 - kept))
        left = gaps - linear.slopes @ loose.astype(np.float32)
        left, detail = (
            (precision * both) @ np.log1p((part / scale) ** 2) for part in (left, linear.gaps)
        )
        return _deviations(
            max(pull @ (loose - strict), 0) / shares.sum(), _sharpness(shares)
        ), np.log(detail / (left + 0.02 * detail))


def _factor(system: Array) -> tuple[Array, bool]:
    return cho_factor(system.T, overwrite_a=True, check_finite=False)


def _deviations(squares: Any, sharpness: float) -> Any:
    """How far q lies below a stranger's 1. Its cube root is nearly normal (Wilson and Hilferty)."""
    return 3 * sharpness * (1 - np.cbrt(squares)) - 1 / (3 * sharpness)


def _sharpness(shares: Array) -> float:
    """One over the spread of a stranger's q, a sum of squares with these means."""
    return float(shares.sum() / np.sqrt(2 * shares @ shares))


def _code(face: AlignedFace, tools: Tools) -> Array:
    return pose_and_weights(face, tools)[1][len(tools.model.expression) :][:CODE_LENGTH]


CODE = Descriptor("code", 1, _code)
QUERY = Descriptor("query", 1, _query)
