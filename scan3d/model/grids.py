"""The head model on the cylinder grid."""

from functools import cache

import cv2
import numpy as np

from scan3d.clean.clutter import FACE_MARGIN
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.model.head import HeadModel
from scan3d.surface import cylinder
from scan3d.surface.raster import Raster

LEAST_RIGIDITY = 0.1  # added everywhere, so that the lips and jaw still count a little
SAMPLE_BLUR = 2.5  # cells; enough to close the gaps between the model's samples
LEAST_DENSITY = 0.03  # samples a cell after that blur; a cell with fewer lies off the face


def face_outline(model: HeadModel, fit: HeadFit) -> Array:
    """The grid's cells that the face of a head fitted in the face frame covers."""
    samples = model.at_samples(model.vertices(fit.coefficients))
    pixels, _ = cylinder.unwrap(transformed(fit.pose, samples))
    outline = np.zeros(cylinder.SHAPE, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(pixels.astype(np.int32)), 1)
    return outline > 0


def head_radii(model: HeadModel, fit: HeadFit) -> Array:
    """The radii on the grid, in mm, of a head fitted in the face frame."""
    vertices = transformed(fit.pose, model.vertices(fit.coefficients))
    return -cylinder.draw(vertices, model.triangles).depth


def face_radii(model: HeadModel, fit: HeadFit) -> Array:
    """`head_radii`, as far as the face reaches."""
    face = cylinder.dilated(face_outline(model, fit), FACE_MARGIN)
    return np.where(face, head_radii(model, fit), np.nan)


@cache
def mean_chart(model: HeadModel) -> Raster:
    """The mean head on the grid: on this chart, each feature of every face has the same cell."""
    return cylinder.draw(model.mean.astype(float), model.triangles)


@cache
def rigid_weights(model: HeadModel) -> Array:
    """For each cell of the grid, how little expressions move it; 0 off the face.

    The samples' rigidity is spread over the grid by normalised convolution.
    """
    values = np.c_[model.rigidity + LEAST_RIGIDITY, np.ones(len(model.samples))]
    sums = np.zeros((*cylinder.SHAPE, 2), np.float32)
    np.add.at(sums, cylinder.cells(model.samples), values)
    sums = cv2.GaussianBlur(sums, (0, 0), SAMPLE_BLUR)
    density = sums[..., 1]
    rigidity = sums[..., 0] / density.clip(LEAST_DENSITY)
    return np.where(density > LEAST_DENSITY, rigidity, 0).astype(np.float32)
