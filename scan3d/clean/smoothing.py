"""Smooth any scan."""

from dataclasses import replace

import numpy as np

from scan3d.clean import filters
from scan3d.clean.spikes import remove_spikes
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import dot
from scan3d.core.scan import AnyScan, RangeImage
from scan3d.surface.normals import PLANE_NEIGHBOURS, fit_planes
from scan3d.surface.tree import build_tree, nearest, spacing_of

METHODS = ("edge-preserving", "gaussian", "median")
EDGE = 4.0  # noise levels plus sample spacings: a larger step is shape, not noise


def smooth(scan: AnyScan, *, method: str = "edge-preserving", width: float = 1.0) -> AnyScan:
    """Smooth over about `width` samples. Points move only across the surface."""
    if method not in METHODS:
        raise Scan3dError(f"unknown smoothing {method!r}: use one of {', '.join(METHODS)}")
    if not isinstance(scan, RangeImage):
        return _smooth_points(scan, method, width)
    depth = scan.depth
    if method == "median":
        return scan.with_depth(filters.median(depth, passes=max(round(width**2), 1)))
    step = np.inf if method == "gaussian" else EDGE * (filters.depth_noise(depth) + scan.spacing)
    return scan.with_depth(filters.edge_preserving(depth, width=width, step=step or np.inf))


def denoise(scan: AnyScan) -> AnyScan:
    """Remove spikes, then smooth without blurring edges."""
    return smooth(remove_spikes(scan))


def _smooth_points(scan: AnyScan, method: str, width: float) -> AnyScan:
    found = np.isfinite(scan.points[:, 0])
    points = scan.points[found]
    if len(points) < 3:
        return scan
    tree = build_tree(points)
    count = min(round(PLANE_NEIGHBOURS * max(width, 0.7) ** 2), len(points))
    neighbours, spacing = nearest(tree, points, count), spacing_of(tree) or 1.0
    normals, offsets = (
        fit_planes(tree.points, neighbours),
        tree.points[neighbours] - points[:, None],
    )
    heights = dot(offsets, normals[:, None])
    if method == "median":
        shift = np.median(heights, axis=1)
    else:
        weights = np.exp(
            -0.5 * (dot(offsets, offsets) - heights**2).clip(0) / (width * spacing) ** 2
        )
        if method == "edge-preserving":
            step = EDGE * np.median(np.abs(heights)) + spacing
            weights *= (1 - (heights / step) ** 2).clip(0) ** 2
        shift = (weights * heights).sum(1) / weights.sum(1)
    moved = scan.points.copy()
    moved[found] += shift[:, None] * normals
    return replace(scan, points=moved)
