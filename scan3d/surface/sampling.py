"""Even samples of a surface, however densely it was measured."""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.scan import Mesh, Scan

MAX_EDGE_STEPS = 24  # a triangle that needs more is a wall or a seam, not skin
# Of a cube. Scanners put whole rows of points on round coordinates, and on a cube's very side the
# last bit of rounding would choose their cube.
GRID_SHIFT = 0.3819660113


def voxels(points: Array, size: float) -> tuple[Array, Array]:
    """The mean (k, 3) of the points in each occupied cube, and each point's cube (-1 if NaN)."""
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
    bits = 4
    while 1 << bits < 1.3 * len(points):
        bits += 1
    table = np.zeros(1 << bits, np.int32)
    keys, sums = np.empty(len(points), np.int64), np.empty((len(points), 4))
    cubes, used = np.full(len(points), -1, np.int32), 0
    last_key, cube = 0, -1
    for i in range(len(points)):
        x = points[i, 0] / size + GRID_SHIFT
        y = points[i, 1] / size + GRID_SHIFT
        z = points[i, 2] / size + GRID_SHIFT
        if not abs(x) + abs(y) + abs(z) < 1e15:
            continue
        key = (int(np.floor(x)) << 42) + (int(np.floor(y)) << 21) + int(np.floor(z))
        if cube < 0 or key != last_key:
            slot = ((key * 0x1E3779B97F4A7C15) >> (63 - bits)) & (len(table) - 1)
            while table[slot] and keys[table[slot] - 1] != key:
                slot = (slot + 1) & (len(table) - 1)
            if not table[slot]:
                keys[used] = key
                sums[used, 0] = sums[used, 1] = sums[used, 2] = sums[used, 3] = 0
                used += 1
                table[slot] = used
            last_key, cube = key, table[slot] - 1
        cubes[i] = cube
        for k in range(3):
            sums[cube, k] += points[i, k]
        sums[cube, 3] += 1
    means = np.empty((used, 3))
    for cube in range(used):
        for k in range(3):
            means[cube, k] = sums[cube, k] / sums[cube, 3]
    return means, cubes


@kernel
def _inside_triangles(points: Array, triangles: Array, spacing: float) -> Array:
    steps, total = np.zeros(len(triangles), np.int8), 0
    for t in range(len(triangles)):
        longest = 0.0
        for corner in range(3):
            a, b = triangles[t, corner], triangles[t, corner - 1]
            square = 0.0
            for k in range(3):
                square += (points[a, k] - points[b, k]) ** 2
            longest = max(longest, square)
        needed = np.sqrt(longest) / spacing
        if 1.5 < needed < MAX_EDGE_STEPS:
            n = int(needed) + 1
            steps[t] = n
            total += n * (n + 1) // 2
    inside, used = np.empty((total, 3)), 0
    for t in range(len(triangles)):
        a, b, c, n = triangles[t, 0], triangles[t, 1], triangles[t, 2], steps[t]
        for i in range(n):
            for j in range(n - i):
                u, v = (i + 1 / 3) / n, (j + 1 / 3) / n
                for k in range(3):
                    inside[used, k] = (
                        (1 - u - v) * points[a, k] + u * points[b, k] + v * points[c, k]
                    )
                used += 1
    return inside
