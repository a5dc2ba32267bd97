"""The default 3D matcher. Along the normals of the measured samples,

    surface = mean + identity modes · c + (pose, expression) modes · e + noise.

With e integrated out, q is the log-likelihood ratio that two faces' c differ, up to a constant. The
first pass takes the difference from stored codes. The second measures it between the two surfaces,
where whatever the model cannot express cancels, and adds how much of that is left. A score is how
far log q lies below a stranger's, in standard deviations, so it does not depend on the gallery.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from scan3d.align.fit import prior_variances, sample_surface, surface_slopes
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import dot, move, turn
from scan3d.methods.base import Descriptor, Many, Tools, best_few
from scan3d.methods.head import fit_of, pose_and_weights
from scan3d.surface import cylinder

CODE_LENGTH = 128
SHORT_LIST = 6
CHUNK = 2048  # codes at once, so that they stay in the processor's cache
T = dict(n=2400, modes=200, sig1=2.0, sig2=1.5, kn=1.0, ev=2.0, eps1=0.1, eps2=0.1, low=0.0, sc=0.7, ks=0.5, tp=0.5, r0=1.0, wr=6.0, w1=0.0, shift=0.0, rounds=(3, 1.5, 1), ex=1, dbg=None)


@dataclass(frozen=True, eq=False)
class _Linear:
    """The model, linearised at the probe's own fit, on the samples that the probe measured."""

    numbers: Array  # (n,) of the samples
    points: Array  # (n, 3) on the probe
    slopes: Array  # (n, 6 + modes)
    gaps: Array  # (n,) between the probe and its fit
    weights: Array  # of the modes
    trust: Array  # (n,)
    nuisance: Array  # the variances of pose and expression
    noise: float

    @classmethod
    def of(cls, face: AlignedFace, tools: Tools) -> "_Linear":
        model, fit = tools.model, fit_of(face, tools)
        count, samples = len(model.expression) + T['modes'], min(T['n'], len(model.samples))
        points, normals = (part[:samples] for part in sample_surface(model, fit.weights))
        used = np.flatnonzero(fit.trust[:samples] > 0.05)
        trust = fit.trust[used] ** T['tp'] * len(model.samples) / samples * (T['r0'] + (1 - T['r0']) * model.rigidity[used])
        nuisance = np.r_[np.full(6, 1e4), T['ev'] * prior_variances(model, fit.weights)[: len(model.expression)]]
        slopes = surface_slopes(model.sample_modes, points, normals, count)[used]
        gaps = dot(fit.targets[used] - points[used], normals[used])
        return cls(used, fit.targets[used], slopes, gaps, fit.weights[:count], trust, nuisance, face.quality.noise)

    def system(self, precision: Array) -> Array:
        scaled = self.slopes * np.sqrt(precision).astype(np.float32)[:, None]
        return (scaled.T @ scaled).astype(float)


def score(probe: AlignedFace, many: Many) -> Array:
    if not probe.metric:
        return np.full(len(many), np.nan)
    scores = np.where(many.metric, search(QUERY.of(probe, many.tools), many.rows(CODE)), np.nan)
    chosen = best_few(scores, SHORT_LIST)
    if len(chosen):
        scores[chosen] = _second_pass(probe, [many.face(i) for i in chosen], scores[chosen], many.tools)
    return scores


def search(query: Array, codes: Array) -> Array:
    """First-pass scores of codes (n, k)."""
    length = codes.shape[1]
    sharpness, target, whitening = query[0], query[1 : 1 + length], query[1 + length :].reshape(length, length)
    squares = np.empty(len(codes), np.float32)
    for first in range(0, len(codes), CHUNK):
        gaps = codes[first : first + CHUNK] @ whitening
        gaps -= target
        squares[first : first + CHUNK] = np.vecdot(gaps, gaps)
    return -sharpness * np.log(squares + 1e-3)


def _query(face: AlignedFace, tools: Tools) -> Array:
    """All that the first pass needs of a probe: a stranger's q is then 1 on average."""
    linear, length = _Linear.of(face, tools), len(CODE.of(face, tools))
    precision = linear.trust / (T['sig1'] ** 2 + (T['kn'] * linear.noise) ** 2)
    system, pull = linear.system(precision), (precision * (linear.gaps + linear.slopes[:, 6:] @ linear.weights)) @ linear.slopes
    coded = len(linear.nuisance) + np.arange(length)
    others = np.delete(np.arange(len(system)), coded)
    prior = np.r_[1 / linear.nuisance, np.ones(len(others) - len(linear.nuisance))]
    coupling = system[np.ix_(others, coded)]
    explained = cho_solve(cho_factor(system[np.ix_(others, others)] + np.diag(prior)), np.c_[coupling, pull[others]])
    known, axes = eigh(system[np.ix_(coded, coded)] - coupling.T @ explained[:, :-1], driver="evd")
    known = known.clip(1e-6)
    estimate = (pull[coded] - coupling.T @ explained[:, -1]) @ axes / known
    same = T['eps1'] + 1 / known
    gains = np.sqrt((1 / same - 1 / (same + 1)) / (1 / same).sum())
    return np.r_[_sharpness(1 / same), estimate * gains, (axes * gains).ravel()]


def _sharpness(shares: Array) -> float:
    """One over the spread of log q among strangers, whose q is a sum of squares with these means."""
    return float(shares.sum() / np.sqrt(2 * shares @ shares))


def _second_pass(probe: AlignedFace, faces: list[AlignedFace], first: Array, tools: Tools) -> Array:
    linear, model = _Linear.of(probe, tools), tools.model
    slopes, free = linear.slopes, len(linear.nuisance)
    motions = model.sample_modes[linear.numbers, :, : free - 6].reshape(-1, free - 6)
    precision = linear.trust / (T['sig2'] ** 2 + (T['kn'] * linear.noise) ** 2)
    eps = T['eps2'] + T['low'] / (1 + np.arange(slopes.shape[1] - free) / 10) ** 2
    same, different = (np.diag(1 / np.r_[linear.nuisance, eps + apart]) for apart in (0, 1))
    whole = linear.system(precision)
    shared = cho_factor(whole + same, check_finite=False)
    shares = np.diagonal(np.linalg.inv(whole + same))[free:]
    shares = (1 - shares / eps) / eps
    scores = []
    for face, code_score in zip(faces, first):
        pose, weights = pose_and_weights(face, tools)
        radius, change = face.measured_radius, np.zeros(slopes.shape[1], np.float32)
        change[6:free] = (linear.weights - weights[: len(linear.weights)])[: free - 6]
        scale = np.hypot(T['sc'], T['ks'] * np.hypot(linear.noise, face.quality.noise))
        for number, patience in enumerate(T['rounds']):
            points = (linear.points - (motions @ change[6:free]).reshape(-1, 3) - change[3:6]) @ turn(change[:3])
            heights = cylinder.height_above(radius, move(pose, points))
            misses = heights - slopes[:, free:] @ change[free:]
            both = np.isfinite(misses)
            misses[~both] = 0
            robust, gaps = both / (1 + (misses / (patience * scale)) ** 2), slopes @ change
            if number < len(T['rounds']) - T['ex']:  # the shared system serves, if outliers are drawn in
                factor, pull = shared, (precision * (gaps + robust * misses)).astype(np.float32) @ slopes
            else:
                system = linear.system(precision * robust)
                factor = cho_factor(system + same, check_finite=False)
                pull = (precision * robust * (gaps + misses)).astype(np.float32) @ slopes
            change = cho_solve(factor, pull, check_finite=False).astype(np.float32)
        overlap = precision @ both / precision.sum()
        if overlap < 0.25:
            scores.append(np.nan)
            continue
        loose = cho_solve(cho_factor(system + different, check_finite=False), pull, check_finite=False)
        q = pull @ (loose - change)
        kept = np.trace(system[free:, free:]) / np.trace(whole[free:, free:])
        own = shares * kept / (1 - shares * eps * (1 - kept))
        left = (gaps + misses - slopes @ loose.astype(np.float32), linear.gaps)
        left, unexplained = ((precision * both) @ np.log1p((part / scale) ** 2) for part in left)
        parts = code_score, _sharpness(own) * np.log(own.sum() / max(q, 1e-3 * own.sum())), np.log(unexplained / (left + 0.02 * unexplained))
        if T['dbg'] is not None: T['dbg'].append((*parts, _sharpness(own), np.log(kept), np.log(left/(precision@both))))
        scores.append(T['w1'] * parts[0] + (1 - T['w1']) * (parts[1] + T['wr'] * parts[2] + T['shift']))
    return np.array(scores)


def _code(face: AlignedFace, tools: Tools) -> Array:
    return pose_and_weights(face, tools)[1][len(tools.model.expression) :][:CODE_LENGTH]


CODE = Descriptor("code", 1, _code)
QUERY = Descriptor("query", 1, _query)
