"""Gaussian bumps spread evenly over the mask: a basis for detail that the head model lacks."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.spatial import KDTree

from scan3d.core.arrays import Array
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask

WIDTH = 0.78  # of a bump, as a share of the spacing: wide enough that their sum is smooth
REACH = 3  # widths, at which a bump is cut off

# By the mm between bumps, the standard deviation in mm of their heights.
HEIGHTS = {14.0: 0.7, 6.5: 0.25, 3.0: 0.1}
FINE = 5.0  # mm; closer bumps lie only in this box about the eyes, the nose and the mouth
FEATURES_LOW = (-45, -55, -42)
FEATURES_HIGH = (45, 45, 10)


class Detail(NamedTuple):
    bumps: csr_array  # (n, b) each one's height at the mask's vertices
    variances: Array  # (b,) of their coefficients
    spacings: Array  # (b,) in mm, from coarse to fine


@cache
def detail_basis(model: HeadModel) -> Detail:
    points = face_mask(model).mean
    features = points[((points > FEATURES_LOW) & (points < FEATURES_HIGH)).all(1)]
    layers = [bumps_on(points, points if each > FINE else features, each) for each in HEIGHTS]
    counts = [layer.shape[1] for layer in layers]
    variances = np.repeat([*HEIGHTS.values()], counts) ** 2
    return Detail(csr_array(hstack(layers)), variances, np.repeat([*HEIGHTS], counts))


def bumps_on(points: Array, places: Array, spacing: float) -> csr_array:
    """The heights (n, b) at points (n, 3) of bumps that stand `spacing` apart among `places`."""
    width = WIDTH * spacing
    centres = KDTree(_poisson_disc(places, spacing))
    pairs = KDTree(points).sparse_distance_matrix(centres, REACH * width, output_type="ndarray")
    heights = np.exp(-((pairs["v"] / width) ** 2) / 2) - np.exp(-(REACH**2) / 2)
    entries = heights.astype(np.float32), (pairs["i"], pairs["j"])
    return csr_array(entries, (len(points), centres.n))


def _poisson_disc(points: Array, spacing: float) -> Array:
    """As many of the points as can be kept `spacing` apart, by dart throwing."""
    tree = KDTree(points)
    is_free = np.ones(len(points), bool)
    kept = []
    for index in np.random.default_rng(0).permutation(len(points)):
        if is_free[index]:
            kept.append(index)
            is_free[tree.query_ball_point(points[index], spacing)] = False
    return points[kept]
