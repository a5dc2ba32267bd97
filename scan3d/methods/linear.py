"""The head model, linearised at a probe's own fit. Along the normals of the measured samples,

surface = mean + (pose, expression) modes · e + identity modes · c + noise.
"""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import dot
from scan3d.methods.base import Tools
from scan3d.methods.head import fit_of
from scan3d.model.gauss_newton import prior_variances, sample_surface, surface_jacobian

SAMPLES = 1800  # twice as many tell no more
EXPRESSION_DOUBT = 4.0  # on the fit's variances: what it took for expression may be identity
MOVED_SKIN = (
    5.0  # mm; skin that an expression moved this far counts half, as no model has it exactly
)
FREE = 1e4  # the variance of a pose parameter


@dataclass(frozen=True, eq=False)
class Linear:
    points: Array  # (n, 3) on the probe, in the model's frame
    motions: Array  # (3 n, e) of those points with each expression mode
    slopes: Array  # (n, 6 + modes)
    gaps: Array  # (n,) between the probe and its fit
    weights: Array  # of the modes
    trust: Array  # (n,)
    nuisance: Array  # the variances of pose and expression, whose slopes come first
    noise: float

    @classmethod
    def of(cls, face: AlignedFace, tools: Tools) -> "Linear":
        model, fit, e = tools.model, fit_of(face, tools), len(tools.model.expression)
        points, normals = (part[:SAMPLES] for part in sample_surface(model, fit.coefficients))
        used = np.flatnonzero(fit.inlier_weights[:SAMPLES] > 0.05)
        motions = model.sample_modes[used, :, :e]
        moved = np.linalg.norm(motions @ fit.coefficients[:e].astype(np.float32), axis=1)
        trust = (
            np.sqrt(fit.inlier_weights[used])
            * (1 + model.rigidity[used])
            / (1 + (moved / MOVED_SKIN) ** 2)
        )
        return cls(
            points=fit.targets[used],
            motions=motions.reshape(-1, e),
            slopes=surface_jacobian(model.sample_modes, points, normals, len(fit.coefficients))[
                used
            ],
            gaps=dot(fit.targets[used] - points[used], normals[used]),
            weights=fit.coefficients,
            trust=trust,
            nuisance=np.r_[
                np.full(6, FREE), EXPRESSION_DOUBT * prior_variances(model, fit.coefficients)[:e]
            ],
            noise=face.quality.noise,
        )

    def precision(self, error: float) -> Array:
        """Of each sample, for a model `error` in mm. That is large: neighbours err together."""
        return self.trust / (error**2 + 0.5 * self.noise**2)

    def system(self, precision: Array) -> Array:
        scaled = self.slopes * np.sqrt(precision).astype(np.float32)[:, None]
        return (scaled.T @ scaled).astype(float)

    def pull(self, precision: Array, gaps: Array) -> Array:
        return (precision * gaps).astype(np.float32) @ self.slopes
