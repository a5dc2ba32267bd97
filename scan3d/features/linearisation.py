"""The head model, linearised at a scan's own fit.

Along the normals of the measured samples,

    residuals = J · (change of pose, expression and identity) + noise

docs/default-matcher.md goes on from here.
"""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, transformed, unit
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import head_fit
from scan3d.model.gauss_newton import prior_variances, sample_surface, surface_jacobian

POSE = 6  # parameters: a rotation vector, then a shift
SAMPLES = 1800  # twice as many tell no more
LEAST_WEIGHT = 0.05  # of the fit's inlier weights; below it a sample is missing or covered
MOVED_SKIN = 3.5  # mm; skin that an expression moved this far counts half, as no model is exact
FREE_POSE = 1e4  # the variance of a pose parameter: in effect, no prior
EXPRESSION_DOUBT = 4.0  # on the fit's variances: what it took for expression may be identity
# mm of noise at which half of a fitted expression is taken for noise. Left free, the expression
# modes would take up most of what a coarse scan shows of identity, and the smooth ones most of all.
FALSE_EXPRESSION = 0.7
MODEL_ERROR = 1.8  # mm at a sample; far above the true misfit, as neighbours err together
NOISE_OVERSTATED = 3.0  # a range camera's errors run together over many samples
LEAST_INCIDENCE = 0.1  # cosine
USUAL_INCIDENCE = 0.7  # over a face, from any side


@dataclass(frozen=True, eq=False)
class Linearisation:
    points: Array  # (n, 3) on the scan, in the model's frame
    expression_modes: Array  # (3 n, e) at those points
    jacobian: Array  # (n, 6 + modes)
    residuals: Array  # (n,) from the fitted head to the scan
    coefficients: Array  # of the modes, at which it was linearised
    weights: Array  # (n,) higher for samples that were well measured, and where skin is firm
    nuisance_variances: Array  # of pose and expression, whose columns come first
    noise: float  # mm

    def precision(self, model_error: float = MODEL_ERROR) -> Array:
        """Of each sample."""
        return self.weights / (model_error**2 + (NOISE_OVERSTATED * self.noise) ** 2)

    def normal_matrix(self, precision: Array) -> Array:
        """Jᵀ W J, for W = diag(precision)."""
        scaled = self.jacobian * np.sqrt(precision).astype(np.float32)[:, None]
        return (scaled.T @ scaled).astype(float)

    def gradient(self, precision: Array, residuals: Array) -> Array:
        """Jᵀ W r."""
        return (precision * residuals).astype(np.float32) @ self.jacobian


@Feature
def linearisation(face: BaseFace) -> Linearisation:
    model = face.models.head
    fit = head_fit(face)
    expressions = len(model.expression)
    points, normals = sample_surface(model, fit.coefficients)
    points = points[:SAMPLES]
    normals = normals[:SAMPLES]
    jacobian = surface_jacobian(model.sample_modes, points, normals, len(fit.coefficients))

    used = np.flatnonzero(fit.inlier_weights[:SAMPLES] > LEAST_WEIGHT)
    expression_modes = model.sample_modes[used, :, :expressions]
    offsets = expression_modes @ fit.coefficients[:expressions].astype(np.float32)
    moved = np.linalg.norm(offsets, axis=1)
    weights = np.sqrt(fit.inlier_weights[used]) * (1 + model.rigidity[used])
    noise = face.aligned.quality.noise
    trust = 1 / (1 + (noise / FALSE_EXPRESSION) ** 2)
    weights /= 1 + trust * (moved / MOVED_SKIN) ** 2
    if face.aligned.viewpoint is not None:  # a sensor errs most where it sees the skin at a graze
        sensor = transformed(np.linalg.inv(fit.pose), face.aligned.viewpoint)
        incidence = dot(normals[used], unit(sensor - points[used])).clip(LEAST_INCIDENCE)
        weights *= np.sqrt(incidence / USUAL_INCIDENCE)
    # So did the enrolled face's, which as a rule stood in front.
    weights *= normals[used, 2].clip(LEAST_INCIDENCE) / USUAL_INCIDENCE

    expression_variances = prior_variances(model, fit.coefficients)[:expressions]
    expression_variances *= EXPRESSION_DOUBT * np.where(model.is_action, trust**2, trust**4)
    expression_variances[model.is_learnt] = 2  # each of two scans errs
    return Linearisation(
        points=fit.targets[used],
        expression_modes=expression_modes.reshape(-1, expressions),
        jacobian=jacobian[used],
        residuals=dot(fit.targets[used] - points[used], normals[used]),
        coefficients=fit.coefficients,
        weights=weights,
        nuisance_variances=np.r_[np.full(POSE, FREE_POSE), expression_variances],
        noise=noise,
    )
