"""The head model as fitted to an aligned face, whether it is fresh or comes from a gallery."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace, HeadFit
from scan3d.methods.base import Descriptor, Tools
from scan3d.model.gauss_newton import GIVEN_ERROR
from scan3d.scan.fit import FINE, LandmarkConstraints, fit_head, start_fit
from scan3d.scan.landmarks import SPACING
from scan3d.surface import cylinder
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import build_tree


def fit_of(face: AlignedFace, tools: Tools) -> HeadFit:
    model, key = tools.model, f"fit/{tools.model.key}"
    if face.fit is not None and face.fit.model_key == model.key:
        return face.fit
    if key not in face.memo:
        names = [name for name in model.landmark_names.tolist() if name in face.points]
        places = np.array([face.points[name] for name in names])
        start = start_fit(model, procrustes(model.mean[model.landmark_numbers(names)], places))
        constraints = LandmarkConstraints(
            names, places, np.eye(3), np.full(places.shape, GIVEN_ERROR / 2)
        )
        mesh = cylinder.grid_mesh(face.measured_radius if face.metric else face.radius)
        tree = build_tree(even_points(mesh, SPACING))
        face.memo[key] = fit_head(
            model, tree, start, FINE, spacing=SPACING, constraints=constraints
        )
    return face.memo[key]


def pose_and_weights(face: AlignedFace, tools: Tools) -> tuple[Array, Array]:
    """The motion from the model's frame to the face frame, and the weights of the modes."""
    row = HEAD.of(face, tools).astype(float)
    return row[:16].reshape(4, 4), row[16:]


def _describe(face: AlignedFace, tools: Tools) -> Array:
    fit = fit_of(face, tools)
    return np.r_[fit.pose.ravel(), fit.coefficients]


HEAD = Descriptor("head", 1, _describe)
