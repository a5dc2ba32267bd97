"""Drop samples that stand off their surface. Each threshold scales with the scan itself."""

import numpy as np

from scan3d.clean.filters import MAD_TO_SIGMA, depth_noise, near_median
from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot
from scan3d.core.scan import AnyScan, Mesh, RangeImage
from scan3d.surface.normals import PLANE_NEIGHBOURS, fit_planes
from scan3d.surface.topology import keep_vertices
from scan3d.surface.tree import build_tree, nearest, spacing_of

SIGMAS = 4.0
MIXED_PIXEL = 4.0  # pitches; a sample this far from both of two opposite neighbours hangs in air


def remove_spikes(scan: AnyScan) -> AnyScan:
    """The scan without its spikes, stray points, and mixed pixels along depth edges."""
    if isinstance(scan, RangeImage):
        return keep_vertices(scan, ~depth_spikes(scan.depth, scan.spacing))
    if isinstance(scan, Mesh):
        return keep_vertices(scan, ~_tips(scan.points, scan.triangles))
    return keep_vertices(scan, ~_strays(scan.points))


def depth_spikes(depth: Array, pitch: float) -> Array:
    """Which samples of a depth image, `pitch` apart, are far from their local median, or mixed."""
    noise = depth_noise(depth)
    spikes = np.isnan(near_median(depth, SIGMAS * noise + pitch))
    for image, marks in (depth, spikes), (depth.T, spikes.T):
        joined = np.abs(np.diff(image, axis=0)) < SIGMAS * noise + MIXED_PIXEL * pitch
        marks[1:-1] |= ~(joined[1:] | joined[:-1])
    return spikes


def surface_noise(points: Array, neighbours: Array) -> Array:
    """The standard deviation (q,) of each row of neighbours about its own plane."""
    around = points[neighbours]
    heights = dot(around - around.mean(1, keepdims=True), fit_planes(points, neighbours)[:, None])
    return np.sqrt((heights**2).sum(1) / max(neighbours.shape[1] - 3, 1))


def _strays(points: Array) -> Array:
    if len(points) <= PLANE_NEIGHBOURS:
        return np.zeros(len(points), bool)
    tree = build_tree(points)
    others = np.ascontiguousarray(nearest(tree, points, 9)[:, 1:])
    spacing, gap = spacing_of(tree), points - tree.points[others].mean(1)
    height = np.abs(dot(gap, fit_planes(tree.points, others)))
    lonely = np.linalg.norm(points - tree.points[others[:, 2]], axis=1) > 2 * MIXED_PIXEL * spacing
    return lonely | (height > SIGMAS * MAD_TO_SIGMA * np.median(height) + spacing)


@kernel
def _tips(points: Array, triangles: Array) -> Array:
    """Vertices whose edges are far longer than the ring of edges around them."""
    own, ring = np.zeros(len(points)), np.zeros(len(points))
    for t in range(len(triangles)):
        for corner in range(3):
            a, b, square = triangles[t, corner - 2], triangles[t, corner - 1], 0.0
            for k in range(3):
                square += (points[a, k] - points[b, k]) ** 2
            own[a], own[b] = own[a] + square, own[b] + square
            ring[triangles[t, corner]] += square
    tips = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        tips[i] = not own[i] <= 2 * 3.5**2 * ring[i]
    return tips
