"""Landmarks on a scan, from the head fitted to it."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, transformed, unit
from scan3d.model.head import HeadModel
from scan3d.surface.normals import fit_planes
from scan3d.surface.tree import Tree, nearest

SPACING = 1.5  # mm between the points that the head is fitted to
SEEN_WITHIN = 3.0  # mm; a landmark with no surface so near is only estimated
LIDS_LOST = (1.4, 2.0)  # mm between samples, over which eyelids cease to show
TIP_SOFTNESS = 1.0  # mm of protrusion; the single foremost point would jump about with noise


def place_landmarks(
    model: HeadModel, fit: HeadFit, tree: Tree, pitch: float
) -> tuple[dict[str, Array], frozenset[str]]:
    """The landmarks on the tree's surface, and the names of those that it does not show.

    `pitch` is the mm between a range camera's samples, or 0.
    """
    own, blur = (
        model.landmarks(model.vertices(fit.coefficients)),
        np.interp(pitch, LIDS_LOST, (0, 1)),
    )
    own["prn"] = _nose_tip(model, fit, own["prn"])
    # With no lids to go by, a fit takes the hollow under the brow for the eye.
    eyes = [name for name in own if name.startswith(("en", "ex", "pu"))]
    for name, rise in zip(
        eyes,
        fit.coefficients[len(model.expression) :]
        @ model.identity[:, model.landmark_numbers(eyes), 1],
    ):
        own[name][1] -= blur * rise
    points = transformed(fit.pose, np.array([*own.values()]))
    around = nearest(tree, points, 6)
    seen = np.linalg.norm(tree.points[around[:, 0]] - points, axis=1) < SEEN_WITHIN
    normals = unit(fit_planes(tree.points, around))
    points += normals * (seen * dot(normals, tree.points[around[:, :3]].mean(1) - points))[:, None]
    hidden = [name for name, shown in zip(own, seen) if not shown]
    return dict(zip(own, points)), frozenset(hidden + eyes if blur > 0.5 else hidden)


def _nose_tip(model: HeadModel, fit: HeadFit, near: Array) -> Array:
    """The most protruding point of the upright face."""
    on_nose = np.linalg.norm(model.samples, axis=1) < 14
    points = model.samples[on_nose] + model.sample_modes[on_nose] @ fit.coefficients.astype(
        np.float32
    )
    share = np.exp((points[:, 2] - points[:, 2].max()) / TIP_SOFTNESS)
    return np.array([near[0], share @ points[:, 1] / share.sum(), points[:, 2].max()])
