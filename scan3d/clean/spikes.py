"""Drop samples that stand off their surface. Each threshold scales with the scan itself."""

import numpy as np

from scan3d.clean.filters import MAD_TO_SIGMA, depth_noise, near_median
from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot
from scan3d.core.scan import AnyScan, Mesh, RangeImage
from scan3d.surface.normals import PLANE_NEIGHBOURS, fit_planes
from scan3d.surface.topology import keep_vertices
from scan3d.surface.tree import build_tree, nearest, spacing_of

SIGMAS = 4.0  # of the noise; Gaussian noise goes further in under one sample of 10,000
MIXED_PIXEL = 4.0  # spacings; a sample this far from both of two opposite neighbours hangs in air
RING_NEIGHBOURS = 8  # around a point of a cloud, as around a pixel
# A point of a cloud is isolated if its third neighbour is far off, so that specks of three go too.
ISOLATED_NEIGHBOUR = 3
ISOLATED_DISTANCE = 2 * MIXED_PIXEL  # spacings; a cloud is less even than a grid
TIP_RATIO = 3.5  # a spike's edges over those of its base; on an even mesh it is about 1


def remove_spikes(scan: AnyScan) -> AnyScan:
    """The scan without its spikes, stray points, and mixed pixels along depth edges."""
    if isinstance(scan, RangeImage):
        return keep_vertices(scan, ~depth_spikes(scan.depth, scan.spacing))
    if isinstance(scan, Mesh):
        return keep_vertices(scan, ~_mesh_spikes(scan.points, scan.triangles))
    return keep_vertices(scan, ~_cloud_spikes(scan.points))


def depth_spikes(depth: Array, spacing: float) -> Array:
    """Which samples of a depth image, `spacing` apart, are far from their median, or mixed."""
    noise_limit = SIGMAS * depth_noise(depth)
    spikes = np.isnan(near_median(depth, noise_limit + spacing))
    jump = noise_limit + MIXED_PIXEL * spacing
    spikes[1:-1] |= _cut_off_vertically(depth, jump)
    spikes[:, 1:-1] |= _cut_off_vertically(depth.T, jump).T
    return spikes


def surface_noise(points: Array, neighbours: Array) -> Array:
    """The standard deviation (q,) of each row of `neighbours` (q, k) about its own plane."""
    patches = points[neighbours]
    normals = fit_planes(points, neighbours)
    heights = dot(patches - patches.mean(1, keepdims=True), normals[:, None])
    degrees_of_freedom = max(neighbours.shape[1] - 3, 1)  # the plane takes three
    return np.sqrt((heights**2).sum(1) / degrees_of_freedom)


def _cut_off_vertically(depth: Array, jump: float) -> Array:
    """Which samples of the inner rows have no neighbour within `jump`, above or below."""
    joined = np.abs(np.diff(depth, axis=0)) < jump
    return ~(joined[1:] | joined[:-1])


def _cloud_spikes(points: Array) -> Array:
    """Which points are isolated, or stand far off the plane of their neighbours."""
    if len(points) <= PLANE_NEIGHBOURS:
        return np.zeros(len(points), bool)
    tree = build_tree(points)
    spacing = spacing_of(tree)
    with_self = nearest(tree, points, 1 + RING_NEIGHBOURS)
    neighbours = np.ascontiguousarray(with_self[:, 1:])

    offsets = points - tree.points[neighbours].mean(1)
    heights = np.abs(dot(offsets, fit_planes(tree.points, neighbours)))
    off_plane = heights > SIGMAS * MAD_TO_SIGMA * np.median(heights) + spacing

    distances = np.linalg.norm(points - tree.points[with_self[:, ISOLATED_NEIGHBOUR]], axis=1)
    return off_plane | (distances > ISOLATED_DISTANCE * spacing)


@kernel
def _mesh_spikes(points: Array, triangles: Array) -> Array:
    """Which vertices' edges are far longer than the ring of edges around them."""
    # Sums of squared lengths. Each triangle at a vertex gives it two spokes and one edge of ring.
    spokes = np.zeros(len(points))
    ring = np.zeros(len(points))
    for t in range(len(triangles)):
        for corner in range(3):
            a, b = triangles[t, corner - 2], triangles[t, corner - 1]
            squared_length = 0.0
            for k in range(3):
                squared_length += (points[a, k] - points[b, k]) ** 2
            spokes[a] += squared_length
            spokes[b] += squared_length
            ring[triangles[t, corner]] += squared_length
    spikes = np.empty(len(points), np.bool_)
    for i in range(len(points)):
        spikes[i] = not spokes[i] <= 2 * TIP_RATIO**2 * ring[i]  # also true of NaN
    return spikes
