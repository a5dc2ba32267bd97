"""Whether a fitted face has a human size. One that has not was read at the wrong scale."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.checks import CLEAR
from scan3d.scan.close_fit import FittedFace
from scan3d.scan.diagnosis import explain_wrong_size, face_at_scale
from scan3d.scan.landmarks import NEWBORN_EYES, WIDEST_EYES, eye_width
from scan3d.scan.units import WrongSizeError, stated_scale
from scan3d.surface.icp import rigid_jacobian
from scan3d.surface.procrustes import procrustes

SMALL_EYES = 82.0  # mm of eye width; under it, a face in a guessed unit must be shaped as a child's
LARGE_HEAD = 1.15  # times the mean head; the fit of a larger one may fall short of its size
LARGEST_HEAD = 1.27  # the limit for a face whose eye corners are hidden
SHRUNK = -0.12  # three standard deviations of what simulated children give `_unexplained_scale`
CHILD_SIGMA = 0.6  # along the model's direction from adult (0) to child (1)
SHAPE_SIGMA = 6.0  # mm at a sample; large, as thousands of them err together


def check_size(scan: Scan, face: FittedFace, model: HeadModel, settings: Settings) -> None:
    """Refuse a face that is larger or smaller than any such face can be."""
    guessed = not stated_scale(scan, settings)
    eyes = eye_width(face.landmarks)
    head = _head_size(model, face.fit)

    clearest = face
    if head > LARGE_HEAD:
        # Measure it again, shrunk to the mean head's size, where the model fits best.
        shrunk = face_at_scale(replace(scan, landmarks=None), face.scale / head, model, settings)
        if shrunk and shrunk.ambiguity < CLEAR:
            clearest = shrunk
            eyes = max(eyes, head * eye_width(shrunk.landmarks))

    if _has_human_size(model, face.fit, eyes, guessed=guessed):
        return
    eyes_hidden = clearest.ambiguity > CLEAR or not clearest.estimated.isdisjoint({"ex_r", "ex_l"})
    if eyes_hidden and 1 < head < LARGEST_HEAD:
        return
    raise WrongSizeError(explain_wrong_size(scan, face.scale, eyes, guessed=guessed))


def _has_human_size(model: HeadModel, fit: HeadFit, eyes: float, *, guessed: bool) -> bool:
    """Whether such a face can be this large. `eyes` is the mm between its outer eye corners.

    Only a stated unit lets a face be smaller than its own proportions suggest, as an infant's is.
    """
    if guessed and eyes < SMALL_EYES:
        return _unexplained_scale(model, fit.coefficients[len(model.expression) :]) > SHRUNK
    return NEWBORN_EYES < eyes < WIDEST_EYES


def _head_size(model: HeadModel, fit: HeadFit) -> float:
    """How many times the mean head's size the fitted face has at rest."""
    identity = fit.coefficients[len(model.expression) :].astype(np.float32)
    shape = model.samples + _identity_modes(model) @ identity
    similarity = procrustes(model.samples, shape, scale=True)
    return float(np.cbrt(np.linalg.det(similarity)))


def _identity_modes(model: HeadModel) -> Array:
    return model.sample_modes[..., len(model.expression) :]


def _unexplained_scale(model: HeadModel, identity: Array) -> float:
    """How much larger a face is than its proportions suggest: -0.1 for a tenth smaller.

    It is the maximum a posteriori s, by linear least squares, in

        shape - mean = s · mean + rigid motion + k · child + modes · c

    Neither s nor the motion has a prior; k and c are Gaussian.
    """
    centred = model.samples - model.samples.mean(0)
    modes = _identity_modes(model).reshape(centred.size, -1)
    child = model.at_samples(model.direction("child"))
    axes = np.tile(np.eye(3), (len(centred), 1))
    motions = rigid_jacobian(centred.repeat(3, axis=0), axes)

    jacobian = np.c_[centred.ravel(), motions, child.ravel(), modes] / SHAPE_SIGMA
    prior_precisions = np.r_[0.0, np.zeros(6), 1 / CHILD_SIGMA**2, np.ones(len(identity))]
    normal_matrix = jacobian.T @ jacobian + np.diag(prior_precisions)
    gradient = jacobian.T @ (modes @ identity) / SHAPE_SIGMA
    return float(np.linalg.solve(normal_matrix, gradient)[0])
