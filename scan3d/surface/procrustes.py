"""Rigid alignment of points that are known to correspond."""

import numpy as np

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import nearest_rotation, rigid_transform


def procrustes(
    source: Array, target: Array, *, scale: bool = False, weights: Array | None = None
) -> Array:
    """The 4x4 motion that takes `source` (n, 3) nearest to `target` (n, 3). It never reflects.

        minimise over R, t, s:  sum_i weights_i |s R source_i + t - target_i|^2

    R is the rotation nearest to the points' cross-covariance (Kabsch 1976). s is 1 unless `scale`
    is set (Umeyama 1991).

    >>> points = np.eye(3)
    >>> scan3d.procrustes(points, points + (5, 6, 7))[:3, 3].round(6).tolist()
    [5.0, 6.0, 7.0]
    """
    source = as_numbers(source, "points (n, 3)")
    target = as_numbers(target, "points (n, 3)")
    if source.shape != target.shape or source.shape[1:] != (3,) or len(source) < 3:
        raise Scan3dError("Procrustes needs two lists of the same 3 or more points (n, 3)")
    weights = np.ones(len(source)) if weights is None else as_numbers(weights, "weights (n,)")
    if weights.shape != (len(source),) or not (weights.min() >= 0 and weights.any()):
        raise Scan3dError("Procrustes needs a weight of 0 or more for each point, and not all 0")
    source_centre = weights @ source / weights.sum()
    target_centre = weights @ target / weights.sum()
    source = (source - source_centre) * np.sqrt(weights)[:, None]
    target = (target - target_centre) * np.sqrt(weights)[:, None]
    rotation = nearest_rotation(target.T @ source)
    if scale:
        rotation *= (target * (source @ rotation.T)).sum() / (source * source).sum()
    return rigid_transform(rotation, target_centre - rotation @ source_centre)
