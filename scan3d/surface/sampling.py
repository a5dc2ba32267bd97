"""Even samples of a surface, however densely it was measured."""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.scan import Mesh, Scan

# A triangle is sampled inside if its longest edge is between so many spacings long.
MIN_EDGE_STEPS = 1.5  # the corners of a smaller one are samples enough
MAX_EDGE_STEPS = 24  # a larger one is a wall or a seam, not skin
# Of a voxel. Scanners put whole rows of points on round coordinates, and on a voxel's very side the
# last bit of rounding would choose their voxel.
GRID_SHIFT = 0.3819660113

AXIS_BITS = 21  # of a voxel's 64-bit key, for each of its three coordinates
MAX_COORDINATE = 1e15  # voxels; beyond about this, a float no longer tells neighbours apart
HASH_MULTIPLIER = 0x1E3779B97F4A7C15  # Fibonacci hashing: 2^64 / golden ratio, less its sign bit
SLOTS_PER_POINT = 1.3  # at least, so that the hash table never fills and probes stay short


def strided(rows: Array, count: int) -> Array:
    """A view of at most `count` rows, at even steps: enough for a cheap statistic."""
    return rows[:: 1 + len(rows) // count]


def voxels(points: Array, size: float) -> tuple[Array, Array]:
    """The mean (k, 3) of the points in each occupied voxel, and each point's voxel (-1 if NaN)."""
    return _voxels(np.ascontiguousarray(points, dtype=float).reshape(-1, 3), float(size))


def even_points(scan: Scan, spacing: float) -> Array:
    """Points (k, 3) about `spacing` apart. Large triangles are sampled inside too."""
    points = scan.points
    if isinstance(scan, Mesh):
        inside = _inside_triangles(points, scan.triangles, float(spacing))
        points = np.concatenate([points, inside])
    return voxels(points, spacing)[0]


@kernel
def _voxels(points: Array, size: float) -> tuple[Array, Array]:
    """Voxels are numbered as they are met, through a hash table with linear probing."""
    bits = 4
    while 1 << bits < SLOTS_PER_POINT * len(points):
        bits += 1
    table = np.zeros(1 << bits, np.int32)  # a voxel's number plus 1, or 0 in an empty slot
    slot_mask = len(table) - 1
    keys = np.empty(len(points), np.int64)
    sums = np.empty((len(points), 4))  # of each voxel's x, y and z, then its count of points
    point_voxels = np.full(len(points), -1, np.int32)
    voxel_count = 0
    last_key = 0
    voxel = -1
    for i in range(len(points)):
        x = points[i, 0] / size + GRID_SHIFT
        y = points[i, 1] / size + GRID_SHIFT
        z = points[i, 2] / size + GRID_SHIFT
        if not abs(x) + abs(y) + abs(z) < MAX_COORDINATE:  # also true of NaN
            continue
        ix, iy, iz = int(np.floor(x)), int(np.floor(y)), int(np.floor(z))
        key = (ix << (2 * AXIS_BITS)) + (iy << AXIS_BITS) + iz
        if voxel < 0 or key != last_key:  # a scan's next point is often in the same voxel
            slot = ((key * HASH_MULTIPLIER) >> (63 - bits)) & slot_mask
            while table[slot] and keys[table[slot] - 1] != key:
                slot = (slot + 1) & slot_mask
            if not table[slot]:
                keys[voxel_count] = key
                for k in range(4):
                    sums[voxel_count, k] = 0
                voxel_count += 1
                table[slot] = voxel_count
            last_key = key
            voxel = table[slot] - 1
        point_voxels[i] = voxel
        for k in range(3):
            sums[voxel, k] += points[i, k]
        sums[voxel, 3] += 1

    means = np.empty((voxel_count, 3))
    for voxel in range(voxel_count):
        for k in range(3):
            means[voxel, k] = sums[voxel, k] / sums[voxel, 3]
    return means, point_voxels


@kernel
def _inside_triangles(points: Array, triangles: Array, spacing: float) -> Array:
    """Points (k, 3) on a barycentric lattice in each large triangle, at most `spacing` apart."""
    divisions = np.zeros(len(triangles), np.int8)  # of each triangle's edges
    total = 0
    for t in range(len(triangles)):
        longest_squared = 0.0
        for corner in range(3):
            a, b = triangles[t, corner], triangles[t, corner - 1]
            squared_length = 0.0
            for k in range(3):
                squared_length += (points[a, k] - points[b, k]) ** 2
            longest_squared = max(longest_squared, squared_length)
        steps = np.sqrt(longest_squared) / spacing
        if MIN_EDGE_STEPS < steps < MAX_EDGE_STEPS:
            n = int(steps) + 1
            divisions[t] = n
            total += n * (n + 1) // 2

    samples = np.empty((total, 3))
    count = 0
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        n = divisions[t]
        for i in range(n):
            for j in range(n - i):
                u, v = (i + 1 / 3) / n, (j + 1 / 3) / n  # the centroid of a small triangle
                for k in range(3):
                    value = (1 - u - v) * points[a, k] + u * points[b, k] + v * points[c, k]
                    samples[count, k] = value
                count += 1
    return samples
