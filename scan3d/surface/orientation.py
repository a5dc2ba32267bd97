"""Give the normals of a cloud, which a plane fit leaves of either sign, their outward side."""

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.pose import dot

# The queue's priority is cosine^4 in so many buckets. The power spends most of them on nearly
# parallel normals, and leaves all that differ by over 60 degrees to the last.
PRIORITIES = 16


def oriented_outwards(
    points: Array, normals: Array, neighbours: Array, viewpoint: Array | None
) -> Array:
    """Normals (n, 3) turned to the viewpoint or, with none, to each connected piece's convex side.

    `neighbours` (n, k) indexes `points`, and is padded with -1.
    """
    if viewpoint is not None:
        return normals * np.copysign(1, dot(normals, viewpoint - points))[:, None]
    signs, pieces = _propagate_signs(normals, neighbours)
    normals = normals * signs[:, None]
    sums = np.stack([np.bincount(pieces, axis) for axis in points.T], 1)
    centres = sums / np.bincount(pieces)[:, None]
    convexity = np.bincount(pieces, dot(normals, points - centres[pieces]))
    return normals * np.copysign(1, convexity)[pieces, None]


@kernel
def _propagate_signs(normals: Array, neighbours: Array) -> tuple[Array, Array]:
    """Signs (n,) that make neighbouring normals agree, and the number (n,) of each point's piece.

    The sign spreads along a spanning tree that joins the most nearly parallel normals first (Hoppe
    et al. 1992), so creases are crossed last. This is Prim's algorithm with a bucket queue.
    """
    count = len(normals)
    signs = np.zeros(count)  # 0 until the point is reached
    pieces = np.zeros(count, np.int64)
    # What each point's most nearly parallel neighbour so far proposes, and with what priority.
    proposed_signs = np.ones(count)
    priorities = np.full(count, -1)
    # The queue is a linked list for each priority. An entry is a point and the next entry, or -1.
    heads = np.full(PRIORITIES, -1)
    entries = np.empty((count * PRIORITIES, 2), np.int32)
    entry_count = 0
    piece_count = 0

    def cosine_to(reached: int, other: int) -> float:
        cosine = 0.0
        for k in range(3):
            cosine += normals[reached, k] * normals[other, k] * signs[reached]
        return cosine

    def pop_unreached() -> int:
        for priority in range(PRIORITIES - 1, -1, -1):
            while heads[priority] >= 0:
                entry = heads[priority]
                heads[priority] = entries[entry, 1]
                if not signs[entries[entry, 0]]:
                    return entries[entry, 0]
        return -1

    for seed in range(count):
        if signs[seed]:
            continue
        # A stray point that no other counts among its nearest joins a neighbour's piece.
        piece = piece_count
        for j in neighbours[seed]:
            if j >= 0 and signs[j]:
                piece = pieces[j]
                proposed_signs[seed] = np.copysign(1.0, cosine_to(j, seed))
                break
        if piece == piece_count:
            piece_count += 1

        point = seed
        while point >= 0:
            signs[point] = proposed_signs[point]
            pieces[point] = piece
            for j in neighbours[point]:
                if j < 0 or signs[j]:
                    continue
                cosine = cosine_to(point, j)
                priority = min(int(cosine**4 * PRIORITIES), PRIORITIES - 1)
                if priority > priorities[j]:
                    proposed_signs[j] = np.copysign(1.0, cosine)
                    priorities[j] = priority
                    entries[entry_count, 0] = j
                    entries[entry_count, 1] = heads[priority]
                    heads[priority] = entry_count
                    entry_count += 1
            point = pop_unreached()
    return signs, pieces
