"""A k-d tree that compiled loops can search. SciPy's cannot be called from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.surface.sampling import strided

LEAF_SIZE = 16  # points; so few are quicker to scan than to split again
MAX_DEPTH = 96  # a deeper node stays a leaf, so that no input can overflow the search stack
EXTENT_SAMPLES = 64  # points that choose a node's split; a rough choice costs no exactness
SPACING_SAMPLES = 150  # points, enough for a steady median
# The 8th neighbour is 1.4 spacings away on a square grid, and 1.6 among random points as dense.
SPACING_NEIGHBOUR = 8
SPACINGS_TO_NEIGHBOUR = 1.5

# The columns of `Tree.nodes`.
START = 0  # the node holds points[start:end]
END = 1
AXIS = 2  # along which it is split
CHILD = 3  # its lower child, which the upper one follows; 0 for a leaf


class Tree(NamedTuple):
    """A tree as plain arrays. Node 0 is the root."""

    points: Array  # (n, 3) in the order of the leaves; searches return indices into these
    order: Array  # (n,) where each of those stood in the input
    nodes: Array  # (k, 4)
    splits: Array  # (k, 2) where along its axis a node's lower child ends and its upper begins


def build_tree(points: Array) -> Tree:
    """Index finite points (n, 3)."""
    return Tree(*_build(np.array(points, dtype=float, order="C")))


def nearest(tree: Tree, queries: Array, count: int = 1, reach: float = np.inf) -> Array:
    """Indices (q, count) into `tree.points`, nearest first; -1 once none is within `reach`."""
    queries = np.ascontiguousarray(queries, dtype=float)
    return _search(tree.points, tree.nodes, tree.splits, queries, count, float(reach))


def spacing_of(tree: Tree) -> float:
    """The usual distance between neighbouring points, whether on a grid or strewn at random."""
    samples = strided(tree.points, SPACING_SAMPLES)
    count = min(1 + SPACING_NEIGHBOUR, len(tree.points))  # each sample finds itself first
    furthest = nearest(tree, samples, count)[:, -1]
    distances = np.linalg.norm(tree.points[furthest] - samples, axis=1)
    return float(np.median(distances)) / SPACINGS_TO_NEIGHBOUR


@kernel
def _build(points: Array) -> tuple[Array, Array, Array, Array]:
    """The fields of a `Tree`, built breadth first. `points` is reordered in place."""
    order = np.arange(len(points))
    nodes = np.empty((2 * len(points) + 1, 4), np.int32)
    splits = np.empty((len(nodes), 2))
    depths = np.empty(len(nodes), np.int32)

    def set_leaf(node: int, start: int, end: int, depth: int) -> None:
        nodes[node, START] = start
        nodes[node, END] = end
        nodes[node, AXIS] = 0
        nodes[node, CHILD] = 0
        depths[node] = depth

    set_leaf(0, 0, len(points), 0)
    node_count = 1
    for node in range(len(nodes)):
        if node == node_count:
            break
        start, end = nodes[node, START], nodes[node, END]
        if end - start <= LEAF_SIZE or depths[node] >= MAX_DEPTH:
            continue
        axis, threshold = _widest_axis(points, start, end)
        middle, lower_end, upper_start = _partition(points, order, start, end, axis, threshold)
        if start < middle < end:
            nodes[node, AXIS] = axis
            nodes[node, CHILD] = node_count
            splits[node, 0] = lower_end
            splits[node, 1] = upper_start
            set_leaf(node_count, start, middle, depths[node] + 1)
            set_leaf(node_count + 1, middle, end, depths[node] + 1)
            node_count += 2
    return points, order, nodes[:node_count], splits[:node_count]


@kernel
def _widest_axis(points: Array, start: int, end: int) -> tuple[int, float]:
    """The axis along which points[start:end] spread furthest, and the middle of that spread."""
    axis = 0
    widest = 0.0
    midpoint = 0.0
    for k in range(3):
        low, high = np.inf, -np.inf
        for i in range(start, end, 1 + (end - start) // EXTENT_SAMPLES):
            low = min(low, points[i, k])
            high = max(high, points[i, k])
        if high - low > widest:
            axis = k
            widest = high - low
            midpoint = (low + high) / 2
    return axis, midpoint


@kernel
def _partition(
    points: Array, order: Array, start: int, end: int, axis: int, threshold: float
) -> tuple[int, float, float]:
    """Move those of points[start:end] that lie below `threshold` to the front, and `order` alike.

    Gives the index at which the rest begin, the highest value below, and the lowest of the rest.
    """
    middle = start
    lower_end = -np.inf
    upper_start = np.inf
    for i in range(start, end):
        value = points[i, axis]
        if value < threshold:
            lower_end = max(lower_end, value)
            for k in range(3):
                points[i, k], points[middle, k] = points[middle, k], points[i, k]
            order[i], order[middle] = order[middle], order[i]
            middle += 1
        else:
            upper_start = min(upper_start, value)
    return middle, lower_end, upper_start


@kernel
def _search(
    points: Array, nodes: Array, splits: Array, queries: Array, count: int, reach: float
) -> Array:
    """Depth first, nearer child first, skipping each node whose box is too far to matter.

    All distances here are squared.
    """
    found = np.full((len(queries), count), -1, np.int32)
    found_distances = np.empty(count)
    # The nodes still to visit, and the query's distance from the box of each, axis by axis.
    stack = np.empty(MAX_DEPTH + 2, np.int32)
    box_distances = np.zeros((MAX_DEPTH + 2, 3))
    for q in range(len(queries)):
        x, y, z = queries[q, 0], queries[q, 1], queries[q, 2]
        bound = reach * reach  # what a point must beat
        inserted = 0
        stack[0] = 0
        box_distances[0, 0] = box_distances[0, 1] = box_distances[0, 2] = 0.0
        top = 1
        while top:
            top -= 1
            node = stack[top]
            dx, dy, dz = box_distances[top, 0], box_distances[top, 1], box_distances[top, 2]
            if dx + dy + dz >= bound:
                continue

            # Go down to the nearest leaf, and leave each further child on the stack.
            while nodes[node, CHILD] > 0:
                axis = nodes[node, AXIS]
                lower_child = nodes[node, CHILD]
                past_lower = queries[q, axis] - splits[node, 0]
                before_upper = splits[node, 1] - queries[q, axis]
                upper_is_nearer = int(past_lower > before_upper)
                node = lower_child + upper_is_nearer
                stack[top] = lower_child + 1 - upper_is_nearer
                box_distances[top, 0], box_distances[top, 1], box_distances[top, 2] = dx, dy, dz
                box_distances[top, axis] = max(past_lower, before_upper) ** 2
                top += 1

            # Insertion sort of the leaf's points into those found so far.
            for i in range(nodes[node, START], nodes[node, END]):
                px, py, pz = points[i, 0], points[i, 1], points[i, 2]
                distance = (px - x) ** 2 + (py - y) ** 2 + (pz - z) ** 2
                if distance < bound:
                    slot = min(inserted, count - 1)
                    while slot and found_distances[slot - 1] > distance:
                        found_distances[slot] = found_distances[slot - 1]
                        found[q, slot] = found[q, slot - 1]
                        slot -= 1
                    found_distances[slot] = distance
                    found[q, slot] = i
                    inserted += 1
                    if inserted >= count:
                        bound = found_distances[count - 1]
    return found


def is_compiled() -> bool:
    """Whether numba has kept this machine's code for the search, which every pipeline runs."""
    folder = getattr(getattr(_search, "stats", None), "cache_path", None)
    return folder is not None and any(Path(folder).glob(f"*.{_search.__name__}-*.nbi"))
