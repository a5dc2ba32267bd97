"""What a fit needs of a photo's camera: a first estimate, its Jacobians, and its update.

A `View` takes a point p to the camera's axes, (x, y, z) = R p + t, and then to the pixel

    centre + scale · (x, -y) / (1 - nearness · z)

where nearness is the inverse of the camera's distance. A change of view has 7 parameters:

    0-2  a rotation vector, about the face's origin
    3-4  a shift along x and y, in mm
    5    the logarithm of a factor on the scale
    6    a step of nearness, in 1/m

Motions in the picture are given in mm on the face, which is pixels / scale.
"""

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
from scan3d.model.gauss_newton import surface_jacobian
from scan3d.model.head import HeadModel

VIEW_PARAMETERS = 7
MM_PER_METRE = 1000
USUAL_NEARNESS = 1 / 900  # 1/mm: a portrait from a little under a metre away
GREATEST_NEARNESS = 1 / 200  # 1/mm; keeps the camera well outside the head
MESH_ERROR_FACTOR = 2.5  # the network's errors are correlated, so each point says less than one
HIDDEN = -0.1  # incidence cosine, below which a point is the network's guess
HIDDEN_ERROR_FACTOR = 3  # such a guess still counts, but for little
Y_DOWN = (1, -1)  # between the camera's axes, with y up, and the picture's


@dataclass(frozen=True, eq=False)
class Observations:
    """Where a picture shows some anchors of the head."""

    anchors: Anchors
    pixels: Array  # (a, 2)
    errors: Array  # (a,) standard deviations in mm
    # (a, 2) the one direction in which each is known, as across an outline; None for both axes
    directions: Array | None = None


def mesh_observations(model: HeadModel, mesh: Array) -> Observations:
    """The mesh network's points (468, 2), as observations."""
    anchors, errors = mesh_anchors(model)
    return Observations(anchors, mesh, MESH_ERROR_FACTOR * errors)


def incidence_cosines(view: View, points: Array, normals: Array) -> Array:
    """The incidence cosines (n,): between each normal (n, 3) and the way to the camera."""
    return dot(normals, unit(view.viewpoint - points))


def initial_view(points: Array, pixels: Array, centre: float) -> View:
    """A camera that takes points (n, 3) near to pixels (n, 2), in closed form.

    The affine camera minimises Σ |A p + b - pixel|². The mean length of A's two rows is the scale,
    and the rotation is the nearest one to those rows and their cross product.
    """
    homogeneous = np.c_[points, np.ones(len(points))]
    affine = np.linalg.lstsq(homogeneous, (pixels - centre) * Y_DOWN)[0].T
    scale = float(np.linalg.norm(affine[:, :3], axis=1).mean())
    rows = affine[:, :3] / scale
    rotation = nearest_rotation(np.vstack([rows, np.cross(*rows)]))
    translation = np.r_[affine[:, 3] / scale, 0]
    return View(rigid_transform(rotation, translation), scale, USUAL_NEARNESS, centre)


def updated_view(view: View, change: Array) -> View:
    """The view after a `change` (7,) of its parameters."""
    rotation = rotation_matrix(change[:3]) @ view.pose[:3, :3]
    translation = view.pose[:3, 3] + (change[3], change[4], 0)
    zoom = float(np.exp(change[5].clip(-1, 1)))  # a wild step must not overflow
    nearness = float(np.clip(view.nearness + change[6] / MM_PER_METRE, 0, GREATEST_NEARNESS))
    return View(rigid_transform(rotation, translation), view.scale * zoom, nearness, view.centre)


def view_jacobian(view: View, points: Array, directions: Array) -> tuple[Array, Array]:
    """Derivatives of where points (n, 3) appear, in mm along `directions` (n, 2) of the picture.

    The first (n, 7) is by the view's parameters, and the second (n, 3) by the points themselves.
    """
    in_camera = transformed(view.pose, points)
    depth = in_camera[:, 2:]
    magnification = 1 / (1 - view.nearness * depth)

    by_shift = directions * Y_DOWN * magnification
    by_log_scale = dot(by_shift, in_camera[:, :2])[:, None]
    by_depth = by_log_scale * magnification * view.nearness
    by_nearness = by_log_scale * magnification * depth / MM_PER_METRE
    by_position = np.c_[by_shift, by_depth]  # on the camera's axes
    by_rotation = np.cross(in_camera - view.pose[:3, 3], by_position)

    by_view = np.c_[by_rotation, by_shift, by_log_scale, by_nearness]
    return by_view, by_position @ view.pose[:3, :3]


def pixel_jacobian(view: View, points: Array) -> Array:
    """(n, 2, 7): the mm that points (n, 3) move right and down with each parameter of the view."""
    by_view, _ = view_jacobian(view, points.repeat(2, axis=0), _both_axes(len(points)))
    return by_view.reshape(-1, 2, VIEW_PARAMETERS)


def linearise(
    observations: Observations,
    view: View,
    coefficients: Array,
    count: int,
    *,
    least_squares: bool = False,
) -> tuple[Array, Array, Array]:
    """The Jacobian (m, 7 + count), residuals (m,) and weights (m,) of the reprojection error.

        residual = direction · (pixel - project(anchor)) / scale
        weight   = 1 / (error² + residual²)

    That is the IRLS weight of a Cauchy loss; `least_squares` gives plain least squares, 1 / error².
    The columns are the view's parameters, then the first `count` modes. An observation with no
    direction gives two rows, one for each axis.
    """
    anchors = observations.anchors
    points = anchors.at(coefficients)
    offsets = (observations.pixels - view.project(points)) / view.scale
    modes = anchors.modes
    errors = observations.errors
    directions = observations.directions
    if directions is None:
        hidden = incidence_cosines(view, points, anchors.normals) < HIDDEN
        errors = errors * np.where(hidden, HIDDEN_ERROR_FACTOR, 1)
        directions = _both_axes(len(points))
        points = points.repeat(2, axis=0)
        offsets = offsets.repeat(2, axis=0)
        modes = modes[..., :count].repeat(2, axis=0)
        errors = errors.repeat(2)

    residuals = dot(offsets, directions)
    by_view, by_point = view_jacobian(view, points, directions)
    by_modes = surface_jacobian(modes, points, by_point, count)[:, 6:]  # less its rigid motion
    variances = errors**2 if least_squares else errors**2 + residuals**2
    return np.c_[by_view, by_modes], residuals, 1 / variances


def _both_axes(count: int) -> Array:
    """Directions (2 · count, 2): right and then down, for each of `count` points."""
    return np.tile(np.eye(2), (count, 1))
