"""The scene that structure from motion starts from, made of each picture's own fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import rigid_transform
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.photo.head_fit import PortraitFit
from scan3d.photo.light import HARMONICS
from scan3d.photo.projection import Y_DOWN, Observations, mesh_observations
from scan3d.reconstruction.scene import Scene, Shot

SAME_EXPRESSION = 0.45  # mm of mean movement; the fits of a still face differ by less
EXPRESSION_SAMPLES = 600  # of the model's, enough for that mean

# The midline of the mean face, which stands for the landmarks of a profile. In mm.
MIDLINE_HALF_WIDTH = 1
MIDLINE_BACK = -30  # the least depth, which leaves out the scalp and the throat
MIDLINE_ERROR = 1.5  # a little more than that of a clear outline


def first_scene(model: HeadModel, fits: Sequence[PortraitFit]) -> Scene:
    """The mean of the fits' identities, with their usual expression."""
    count = len(model.expression)
    rows = np.array([fit.coefficients for fit in fits])
    usual, is_alike = usual_expression(model, fits)
    coefficients = np.r_[rows[usual, :count], rows[:, count:].mean(0)]

    expressions = rows - coefficients
    expressions[:, count:] = 0
    expressions[is_alike] = 0
    shots = [_shot(model, fit, expression) for fit, expression in zip(fits, expressions)]
    return Scene(model, shots, coefficients, np.zeros(len(face_mask(model).mean)))


def usual_expression(model: HeadModel, fits: Sequence[PortraitFit]) -> tuple[int, Array]:
    """The fit whose expression is nearest to all the others', and which fits (p,) share it."""
    count = len(model.expression)
    modes = model.sample_modes[:EXPRESSION_SAMPLES, :, :count]
    offsets = np.array([modes @ fit.coefficients[:count] for fit in fits])
    movements = np.array([np.linalg.norm(offsets - own, axis=2).mean(1) for own in offsets])
    usual = int(movements.sum(1).argmin())
    return usual, movements[usual] < SAME_EXPRESSION


def _shot(model: HeadModel, fit: PortraitFit, expression: Array) -> Shot:
    portrait = fit.portrait
    view = portrait.view
    axis = portrait.in_crop((np.array(portrait.size[::-1]) - 1) / 2)
    shift = (view.centre - axis) * Y_DOWN / view.scale
    view = replace(view, pose=rigid_transform(np.eye(3), np.r_[shift, 0]) @ view.pose, centre=0)
    marks = _marks(model, fit)
    marks = replace(marks, pixels=marks.pixels - axis)
    return Shot(portrait, axis, view, marks, expression, np.zeros(HARMONICS))


def _marks(model: HeadModel, fit: PortraitFit) -> Observations:
    """A portrait's mesh or, for a profile, the face's midline where its own fit put it."""
    if len(fit.portrait.mesh):
        return mesh_observations(model, fit.portrait.mesh)
    x, _, z = model.mean.T
    indices = np.flatnonzero((np.abs(x) < MIDLINE_HALF_WIDTH) & (z > MIDLINE_BACK))
    midline = Anchors.at_vertices(model, indices)
    pixels = fit.portrait.view.project(midline.at(fit.coefficients))
    return Observations(midline, pixels, np.full(len(indices), MIDLINE_ERROR))
