"""Landmarks on a scan, from the head fitted to it."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, transformed, unit
from scan3d.model.head import HeadModel
from scan3d.surface.normals import fit_planes
from scan3d.surface.tree import Tree, nearest

SEEN_WITHIN = 3.0  # mm; a landmark with no surface so near is only estimated
NORMAL_NEIGHBOURS = 6  # points that give the surface's normal at a landmark
HEIGHT_NEIGHBOURS = 3  # and its height: fewer, so that a crease or a tip is not flattened
LIDS_LOST = (1.4, 2.0)  # mm between a range camera's samples, over which eyelids cease to show
NOSE_RADIUS = 14  # mm about the mean head's nose tip, within which anyone's is sought
TIP_SOFTNESS = 1.0  # mm of protrusion; the single foremost point would jump about with noise

# The mm between the outer eye corners.
NEWBORN_EYES = 55.0
USUAL_EYES = 92.0
WIDEST_EYES = 113.0  # a face of 115 may be read as a little less


def place_landmarks(
    model: HeadModel, fit: HeadFit, tree: Tree, sensor_spacing: float, shifts: Array | None = None
) -> tuple[dict[str, Array], frozenset[str]]:
    """The landmarks on the tree's surface, and the names of those that it does not show.

    `sensor_spacing` is the mm between a range camera's samples, or 0. `shifts` (l, 3) take the
    head's landmarks to where a picture shows them, and count the more, the coarser the scan is.
    """
    on_model = model.landmarks(model.vertices(fit.coefficients))
    on_model["prn"] = _nose_tip(model, fit, on_model["prn"])

    # With no lids to go by, a fit takes the hollow under the brow for the eye. So as they are
    # lost, and if there is no picture, the eyes go back to their height on the mean head.
    lids_lost = np.interp(sensor_spacing, LIDS_LOST, (0, 1))
    eyes = [name for name in on_model if name.startswith(("en", "ex", "pu")) and shifts is None]
    identity = fit.coefficients[len(model.expression) :]
    rises = identity @ model.identity[:, model.landmark_numbers(eyes), 1]
    for name, rise in zip(eyes, rises):
        on_model[name][1] -= lids_lost * rise

    posed = transformed(fit.pose, np.array([*on_model.values()]))
    if shifts is not None:
        posed += lids_lost * shifts
    points, seen = _onto_surface(posed, tree)
    hidden = [name for name, is_seen in zip(on_model, seen) if not is_seen]
    if lids_lost > 0.5:
        hidden += eyes
    return dict(zip(on_model, points)), frozenset(hidden)


def eye_width(landmarks: dict[str, Array]) -> float:
    """The distance between the outer eye corners."""
    return float(np.linalg.norm(landmarks["ex_l"] - landmarks["ex_r"]))


def _onto_surface(points: Array, tree: Tree) -> tuple[Array, Array]:
    """Points (l, 3) projected onto the surface where it is near, and where (l,) that was."""
    neighbours = nearest(tree, points, NORMAL_NEIGHBOURS)
    seen = np.linalg.norm(tree.points[neighbours[:, 0]] - points, axis=1) < SEEN_WITHIN
    normals = unit(fit_planes(tree.points, neighbours))
    surface = tree.points[neighbours[:, :HEIGHT_NEIGHBOURS]].mean(1)
    shifts = seen * dot(normals, surface - points)
    return points + normals * shifts[:, None], seen


def _nose_tip(model: HeadModel, fit: HeadFit, tip_vertex: Array) -> Array:
    """The most protruding point of the upright face: its y is a soft argmax of the nose's z."""
    on_nose = np.linalg.norm(model.samples, axis=1) < NOSE_RADIUS
    displacements = model.sample_modes[on_nose] @ fit.coefficients.astype(np.float32)
    _, y, z = (model.samples[on_nose] + displacements).T
    weights = np.exp((z - z.max()) / TIP_SOFTNESS)
    return np.array([tip_vertex[0], weights @ y / weights.sum(), z.max()])
