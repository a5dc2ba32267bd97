"""The head model as fitted to a face, whether that is fresh or comes from a gallery."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.features.base import BaseFace, Feature
from scan3d.model.anchors import Anchors
from scan3d.model.gauss_newton import GIVEN_ERROR
from scan3d.scan.head_fit import (
    FINE,
    FIT_SPACING,
    SAMPLE_SPACING,
    LandmarkConstraints,
    fit_head,
    for_noise,
    start_fit,
)
from scan3d.surface import cylinder
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import build_tree

CODE_LENGTH = 128  # identity modes; the rest are finer than a scan shows reliably
KEPT_LANDMARK_ERROR = GIVEN_ERROR / 2  # mm; they came from a close fit, so they are held tighter


class HeadParameters(NamedTuple):
    pose: Array  # 4x4, from the model's frame to the face frame
    coefficients: Array  # of the expression modes, then the identity modes


def head_parameters(face: BaseFace) -> HeadParameters:
    """At the precision that a gallery keeps, so that a fresh face scores as a stored one does."""
    row = read_only(head_row(face).astype(float))
    return HeadParameters(row[:16].reshape(4, 4), row[16:])


def head_row(face: BaseFace) -> Array:
    """The pose and the coefficients in one row, as a gallery keeps them."""
    key = face.models.head.key
    if key not in face.head_rows:
        fit = head_fit(face)
        face.head_rows[key] = np.r_[fit.pose.ravel(), fit.coefficients].astype(np.float32)
    return face.head_rows[key]


def head_vertices(face: BaseFace) -> Array:
    """The fitted head's vertices (n, 3) in the face frame."""
    pose, coefficients = head_parameters(face)
    return transformed(pose, face.models.head.vertices(coefficients))


def identity_coefficients(face: BaseFace) -> Array:
    """Of all the identity modes, in standard deviations."""
    return head_parameters(face).coefficients[len(face.models.head.expression) :]


def expression_movement(face: BaseFace) -> float:
    """The mm by which the fitted expression has moved the skin, on average."""
    model = face.models.head
    count = len(model.expression)
    offsets = model.sample_modes[..., :count] @ head_parameters(face).coefficients[:count]
    return float(np.linalg.norm(offsets, axis=1).mean())


def identity_code(face: BaseFace) -> Array:
    """The coefficients of the broadest identity modes."""
    return identity_coefficients(face)[:CODE_LENGTH].astype(np.float32)


@Feature
def head_fit(face: BaseFace) -> HeadFit:
    """The pipeline's own fit if the face still has it, and else a new one to the face's grid."""
    model = face.models.head
    aligned = face.aligned
    if aligned.fit is not None and aligned.fit.model_key == model.key:
        return aligned.fit
    names = [name for name in model.landmark_names.tolist() if name in aligned.points]
    landmarks = np.array([aligned.points[name] for name in names])
    errors = np.full(landmarks.shape, KEPT_LANDMARK_ERROR)
    constraints = LandmarkConstraints(Anchors.named(model, names), landmarks, np.eye(3), errors)
    start = start_fit(model, procrustes(model.mean[model.landmark_numbers(names)], landmarks))
    mesh = cylinder.grid_mesh(aligned.measured_radius if face.metric else aligned.radius)
    tree = build_tree(even_points(mesh, FIT_SPACING))
    steps = for_noise(FINE, aligned.quality.noise, SAMPLE_SPACING)  # its own spacing is not kept
    return fit_head(model, tree, start, steps, spacing=FIT_SPACING, constraints=[constraints])
