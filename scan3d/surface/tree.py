"""A k-d tree that compiled loops can search. SciPy's cannot be called from them."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel

LEAF_SIZE = 16
MAX_DEPTH = 96  # a deeper node stays a leaf, so that no input can overflow the search stack


class Tree(NamedTuple):
    points: Array  # (n, 3) in the order of the leaves; searches return indices into these
    order: Array  # (n,) where each of those stood in the input
    nodes: Array  # (k, 4) first point, end, axis, first child (0 for a leaf)
    gaps: Array  # (k, 2) where along its axis a node's first child ends and its second begins


def build_tree(points: Array) -> Tree:
    """Index finite points (n, 3)."""
    return Tree(*_build(np.array(points, dtype=float, order="C")))


def nearest(tree: Tree, queries: Array, count: int = 1, reach: float = np.inf) -> Array:
    """Indices (q, count) into `tree.points`, nearest first; -1 once none is within `reach`."""
    return _search(*tree, np.ascontiguousarray(queries, dtype=float), count, float(reach))


def spacing_of(tree: Tree) -> float:
    """The usual distance between neighbouring points, whether on a grid or strewn at random."""
    some = tree.points[:: 1 + len(tree.points) // 150]
    eighth = nearest(tree, some, min(9, len(tree.points)))[:, -1]
    return float(np.median(np.linalg.norm(tree.points[eighth] - some, axis=1))) / 1.5


@kernel
def _build(points: Array) -> tuple[Array, Array, Array, Array]:
    order = np.arange(len(points))
    nodes = np.empty((2 * len(points) + 1, 4), np.int32)
    gaps, depths = np.empty((len(nodes), 2)), np.empty(len(nodes), np.int32)
    nodes[0, 0], nodes[0, 1], depths[0] = 0, len(points), 0
    node, used = -1, 1
    while node + 1 < used:
        node += 1
        first, end = nodes[node, 0], nodes[node, 1]
        nodes[node, 2] = nodes[node, 3] = 0
        if end - first <= LEAF_SIZE or depths[node] >= MAX_DEPTH:
            continue
        axis, widest, split = 0, 0.0, 0.0
        for k in range(3):
            low, high = np.inf, -np.inf
            for i in range(first, end, 1 + (end - first) // 64):
                low, high = min(low, points[i, k]), max(high, points[i, k])
            if high - low > widest:
                axis, widest, split = k, high - low, (low + high) / 2
        middle, below, above = first, -np.inf, np.inf
        for i in range(first, end):
            value = points[i, axis]
            if value < split:
                below = max(below, value)
                for k in range(3):
                    points[i, k], points[middle, k] = points[middle, k], points[i, k]
                order[i], order[middle] = order[middle], order[i]
                middle += 1
            else:
                above = min(above, value)
        if first < middle < end:
            nodes[node, 2], nodes[node, 3], gaps[node, 0], gaps[node, 1] = axis, used, below, above
            nodes[used, 0], nodes[used, 1] = first, middle
            nodes[used + 1, 0], nodes[used + 1, 1] = middle, end
            depths[used] = depths[used + 1] = depths[node] + 1
            used += 2
    return points, order, nodes[:used], gaps[:used]


@kernel
def _search(
    points: Array, _: Array, nodes: Array, gaps: Array, queries: Array, count: int, reach: float
) -> Array:
    found = np.full((len(queries), count), -1, np.int32)
    squares = np.empty(count)
    # Each waiting node keeps the query's squared distance from its box, axis by axis.
    waiting, boxes = np.empty(MAX_DEPTH + 2, np.int32), np.zeros((MAX_DEPTH + 2, 3))
    for q in range(len(queries)):
        x, y, z = queries[q, 0], queries[q, 1], queries[q, 2]
        worst, filled, top = reach * reach, 0, 1
        waiting[0], boxes[0, 0], boxes[0, 1], boxes[0, 2] = 0, 0.0, 0.0, 0.0
        while top:
            top -= 1
            node, dx, dy, dz = waiting[top], boxes[top, 0], boxes[top, 1], boxes[top, 2]
            if dx + dy + dz >= worst:
                continue
            while nodes[node, 3] > 0:
                axis, child = nodes[node, 2], nodes[node, 3]
                past, before = queries[q, axis] - gaps[node, 0], gaps[node, 1] - queries[q, axis]
                second = int(past > before)
                node, waiting[top] = child + second, child + 1 - second
                boxes[top, 0], boxes[top, 1], boxes[top, 2] = dx, dy, dz
                boxes[top, axis] = max(past, before) ** 2
                top += 1
            for i in range(nodes[node, 0], nodes[node, 1]):
                square = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2 + (points[i, 2] - z) ** 2
                if square < worst:
                    slot = min(filled, count - 1)
                    while slot and squares[slot - 1] > square:
                        squares[slot], found[q, slot] = squares[slot - 1], found[q, slot - 1]
                        slot -= 1
                    squares[slot], found[q, slot] = square, i
                    filled += 1
                    if filled >= count:
                        worst = squares[count - 1]
    return found
