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


def face_outline(model: HeadModel, fit: HeadFit) -> Array:
    """The grid's cells that the face of a head fitted in the face frame covers."""
    samples = model.at_samples(model.vertices(fit.coefficients))
    pixels = cylinder.unwrap(transformed(fit.pose, samples))[0]
    outline = np.zeros(cylinder.SHAPE, np.uint8)
    cv2.fillConvexPoly(outline, cv2.convexHull(pixels.astype(np.int32)), 1)
    return outline > 0


def head_radii(model: HeadModel, fit: HeadFit) -> Array:
    """A head fitted in the face frame, on the grid."""
    return -cylinder.draw(
        transformed(fit.pose, model.vertices(fit.coefficients)), model.triangles
    ).depth


def head_grid(model: HeadModel, fit: HeadFit) -> Array:
    """`head_radii`, as far as the face reaches."""
    face = cylinder.widened(face_outline(model, fit), FACE_MARGIN)
    return np.where(face, head_radii(model, fit), np.nan)


@cache
def mean_chart(model: HeadModel) -> Raster:
    """The mean head on the grid: on this chart, each feature of every face has the same cell."""
    return cylinder.draw(model.mean.astype(float), model.triangles)


@cache
def rigid_weights(model: HeadModel) -> Array:
    """For each cell of the grid, how little expressions move it; 0 off the face."""
    sums = np.zeros((*cylinder.SHAPE, 2), np.float32)
    row, column = cylinder.cells(model.samples)
    np.add.at(sums, (row, column), np.c_[model.rigidity + 0.1, np.ones(len(row))])
    sums = cv2.GaussianBlur(sums, (0, 0), 2.5)
    return np.where(sums[..., 1] > 0.03, sums[..., 0] / sums[..., 1].clip(0.03), 0).astype(
        np.float32
    )
