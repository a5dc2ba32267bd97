"""Fit cameras and one head to points seen in photos (the shape part of Blanz and Vetter 1999)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.core.pose import (
    dot,
    nearest_rotation,
    rigid_transform,
    rotation_matrix,
    transformed,
    unit,
)
from scan3d.model.anchors import Anchors, mesh_anchors
from scan3d.model.gauss_newton import gauss_newton_step, prior_variances, surface_jacobian
from scan3d.model.head import HeadModel

USUAL_NEARNESS = 1 / 900
NEARNESS_SPREAD = 1 / 8000  # held tight: the mesh network draws every face as if it were close
IDENTITY_MODES = 80  # a photo says nothing about the others
VIEW_PARAMETERS = 7  # parameters: turn (3), shift (2), scale, nearness
MESH_DOUBT = 2.5  # the network's errors go together, so each point says less than it seems to
HIDDEN = -0.1  # cosine to the camera, below which a point is the network's guess


@dataclass(frozen=True, eq=False)
class Observations:
    """Where anchors are seen along some directions of a picture."""

    anchors: Anchors
    pixels: Array  # (a, 2)
    errors: Array  # (a,) mm
    directions: Array | None = None  # (a, 2), as across an outline; None for both axes


def first_view(points: Array, pixels: Array, centre: float) -> View:
    """A camera from the affine map that takes points (n, 3) nearest to pixels (n, 2)."""
    affine = np.linalg.lstsq(np.c_[points, np.ones(len(points))], (pixels - centre) * (1, -1))[0].T
    scale = float(np.linalg.norm(affine[:, :3], axis=1).mean())
    rows = affine[:, :3] / scale
    rotation = nearest_rotation(np.vstack([rows, np.cross(*rows)]))
    return View(
        rigid_transform(rotation, np.r_[affine[:, 3] / scale, 0]), scale, USUAL_NEARNESS, centre
    )


def fit_views(
    model: HeadModel,
    clues: Sequence[Sequence[Observations]],
    views: Sequence[View],
    weights: Array,
    *,
    steps: int = 8,
    resting: bool = False,
) -> tuple[list[View], Array]:
    """Refine each photo's view and row of `weights` (p, k). All rows share their identity.

    `resting` expects little expression, for clues that could not tell it from identity.
    """
    views, weights, e = list(views), weights.copy(), len(model.expression)
    count, shared = len(views), min(IDENTITY_MODES, len(model.identity))
    free = (VIEW_PARAMETERS - 1) * count
    for step in range(steps):
        rows = []
        for i, (view, own) in enumerate(zip(views, clues)):
            columns = np.r_[
                i * 6 : i * 6 + 6, free + i, free + count + e * i + np.arange(e), -shared:0
            ]
            for clue in own:
                slopes, gaps, precision = linearise(
                    clue, view, weights[i], e + shared, patient=step < 2
                )
                wide = np.zeros((len(gaps), free + count * (1 + e) + shared), np.float32)
                wide[:, columns] = slopes
                rows.append((wide, gaps, precision))
        values = np.r_[
            [1000 * (view.nearness - USUAL_NEARNESS) for view in views],
            weights[:, :e].ravel(),
            weights[0, e : e + shared],
        ]
        acting = [
            prior_variances(model, row, loose=0.25 * (step < steps / 2 and not resting))[:e]
            for row in weights
        ]
        variances = np.r_[
            np.full(count, (1000 * NEARNESS_SPREAD) ** 2), np.ravel(acting), np.ones(shared)
        ]
        slopes, gaps, precision = map(np.concatenate, zip(*rows))
        change = gauss_newton_step(slopes, gaps, precision, values, variances)
        views = [
            updated_view(view, np.r_[change[6 * i : 6 * i + 6], change[free + i]])
            for i, view in enumerate(views)
        ]
        weights[:, :e] += change[free + count : -shared].reshape(count, e)
        weights[:, e : e + shared] += change[-shared:]
    return views, weights


def view_jacobian(view: View, points: Array, directions: Array) -> tuple[Array, Array]:
    """How far points (n, 3) move in mm along `directions` (n, 2) of the picture.

    The first result (n, 7) is for the parameters of `nudged`, the second (n, 3) for the points.
    """
    seen = transformed(view.pose, points)
    grown = 1 / (1 - view.nearness * seen[:, 2:])
    across = directions * (1, -1) * grown
    outward = dot(across, seen[:, :2])[:, None]
    axes = np.c_[across, outward * grown * view.nearness]
    slopes = np.c_[
        np.cross(seen - view.pose[:3, 3], axes),
        across,
        outward,
        outward * grown * seen[:, 2:] / 1000,
    ]
    return slopes, axes @ view.pose[:3, :3]


def pixel_jacobian(view: View, points: Array) -> Array:
    """(n, 2, 7): mm to the right and down for each parameter of the view."""
    directions = np.tile(np.eye(2), (len(points), 1))
    return view_jacobian(view, points.repeat(2, axis=0), directions)[0].reshape(
        -1, 2, VIEW_PARAMETERS
    )


def updated_view(view: View, change: Array) -> View:
    """Turned (3) about the face's origin, shifted (2), scaled by a log, and nearer by 1/metres."""
    pose = rigid_transform(
        rotation_matrix(change[:3]) @ view.pose[:3, :3], view.pose[:3, 3] + (*change[3:5], 0)
    )
    nearness = float(np.clip(view.nearness + change[6] / 1000, 0, 1 / 200))
    return View(pose, view.scale * float(np.exp(change[5].clip(-1, 1))), nearness, view.centre)


def facing(view: View, points: Array, normals: Array) -> Array:
    """The cosine between each normal and the way to the camera."""
    return dot(normals, unit(view.viewpoint - points))


def linearise(
    clue: Observations, view: View, weights: Array, count: int, *, patient: bool = False
) -> tuple[Array, Array, Array]:
    """Slopes for the view and `count` modes, gaps, and precision. `patient` trusts outliers."""
    points, errors, modes = clue.anchors.at(weights), clue.errors, clue.anchors.modes
    misses = (clue.pixels - view.project(points)) / view.scale
    directions = clue.directions
    if directions is None:
        errors = errors * np.where(facing(view, points, clue.anchors.normals) < HIDDEN, 3, 1)
        directions = np.tile(np.eye(2), (len(points), 1))
        points, errors, modes, misses = (
            a.repeat(2, axis=0) for a in (points, errors, modes[..., :count], misses)
        )
    gaps = dot(misses, directions)
    camera, axes = view_jacobian(view, points, directions)
    slopes = np.c_[camera, surface_jacobian(modes, points, axes, count)[:, 6:]]
    return slopes, gaps, 1 / (errors**2 + (0 if patient else gaps**2))


def mesh_observations(model: HeadModel, mesh: Array) -> Observations:
    anchors, errors = mesh_anchors(model)
    return Observations(anchors, mesh, MESH_DOUBT * errors)
