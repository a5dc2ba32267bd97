"""Smooth any scan."""

from dataclasses import replace

import numpy as np

from scan3d.clean import filters
from scan3d.clean.spikes import remove_spikes
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import dot
from scan3d.core.scan import AnyScan, RangeImage
from scan3d.surface.normals import PLANE_NEIGHBOURS, fit_planes
from scan3d.surface.tree import build_tree, nearest, spacing_of

METHODS = ("edge-preserving", "gaussian", "median")
EDGE = 4.0  # noise levels plus sample spacings: a larger step is shape, not noise
MIN_WIDTH = 0.7  # samples; a narrower neighbourhood has too few points to fit a plane to


def smooth(scan: AnyScan, *, method: str = "edge-preserving", width: float = 1.0) -> AnyScan:
    """Smooth over about `width` samples. Points move in depth, or along their normals."""
    if method not in METHODS:
        raise Scan3dError(f"unknown smoothing {method!r}: use one of {', '.join(METHODS)}")
    if isinstance(scan, RangeImage):
        return scan.with_depth(_smooth_depth(scan, method, width))
    return _smooth_points(scan, method, width)


def denoise(scan: AnyScan) -> AnyScan:
    """Remove spikes, then smooth without blurring edges."""
    return smooth(remove_spikes(scan))


def _smooth_depth(scan: RangeImage, method: str, width: float) -> Array:
    depth = scan.depth
    if method == "median":
        # Repeated passes spread as the square root of their number.
        return filters.median(depth, passes=max(round(width**2), 1))
    if method == "gaussian":
        return filters.gaussian(depth, width=width)
    step = EDGE * (filters.depth_noise(depth) + scan.spacing)
    return filters.edge_preserving(depth, width=width, step=step or np.inf)


def _smooth_points(scan: AnyScan, method: str, width: float) -> AnyScan:
    """Move each point along its normal, by the median or weighted mean of its neighbours' heights.

    The heights are over the point's tangent plane. The weights are `filters.edge_preserving`'s,
    with distances taken in that plane.
    """
    finite = np.isfinite(scan.points[:, 0])
    points = scan.points[finite]
    if len(points) < 3:
        return scan
    tree = build_tree(points)
    spacing = spacing_of(tree) or 1.0
    count = round(PLANE_NEIGHBOURS * max(width, MIN_WIDTH) ** 2)
    neighbours = nearest(tree, points, min(count, len(points)))
    normals = fit_planes(tree.points, neighbours)
    offsets = tree.points[neighbours] - points[:, None]
    heights = dot(offsets, normals[:, None])
    if method == "median":
        shift = np.median(heights, axis=1)
    else:
        squared_distances = (dot(offsets, offsets) - heights**2).clip(0)
        weights = np.exp(-0.5 * squared_distances / (width * spacing) ** 2)
        if method == "edge-preserving":
            step = EDGE * np.median(np.abs(heights)) + spacing
            weights *= (1 - (heights / step) ** 2).clip(0) ** 2
        shift = (weights * heights).sum(1) / weights.sum(1)
    moved = scan.points.copy()
    moved[finite] += shift[:, None] * normals
    return replace(scan, points=moved)
