"""Curvature at a chosen scale, from a quadric fitted around each point. Convex is positive."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import dot, unit
from scan3d.core.scan import Mesh
from scan3d.surface.normals import fit_planes, vertex_normals
from scan3d.surface.sampling import even_points, voxels
from scan3d.surface.tree import build_tree, nearest

SAMPLES_PER_SCALE = 3  # the surface is resampled, so that the fit is alike on any mesh
NEIGHBOURS = 40  # so many of those samples cover a disc of the scale's radius
MIN_NEIGHBOURS = 8  # a few more than the quadric's six unknowns
SEARCH_RADIUS = 3  # scales; a sample further off would have almost no weight
REGIONS = ("flat", "peak", "ridge", "saddle ridge", "saddle valley", "valley", "pit")


@dataclass(frozen=True, eq=False, repr=False)
class Curvature:
    """For each vertex, in 1/mm if the mesh is in mm. NaN where too little surface lies around."""

    maximum: Array  # (n,) the larger principal curvature
    minimum: Array  # (n,) the smaller
    direction: Array  # (n, 3) of the curvature that is larger in size

    @property
    def mean(self) -> Array:
        return (self.maximum + self.minimum) / 2

    @property
    def gaussian(self) -> Array:
        return self.maximum * self.minimum

    @property
    def shape_index(self) -> Array:
        """From -1 in a cup, through 0 on a saddle, to 1 on a cap (Koenderink and van Doorn)."""
        return np.arctan2(self.maximum + self.minimum, self.maximum - self.minimum) * 2 / np.pi

    def regions(self, *, flat: float = 0.002) -> Array:
        """Indices (n,) into `REGIONS`, by the curvatures' signs. One within `flat` counts as 0."""
        max_sign = _sign_beyond(self.maximum, flat)
        min_sign = _sign_beyond(self.minimum, flat)
        saddle = max_sign * min_sign < 0
        conditions = {  # the first that holds wins
            "peak": min_sign > 0,
            "ridge": (max_sign > 0) & ~saddle,
            "saddle ridge": saddle & (self.mean > 0),
            "saddle valley": saddle,
            "valley": (max_sign == 0) & (min_sign < 0),
            "pit": max_sign < 0,
        }
        return np.select(list(conditions.values()), [REGIONS.index(name) for name in conditions])


def curvature(mesh: Mesh, *, scale: float = 6.0) -> Curvature:
    """Principal curvatures over a radius of about `scale`, in the mesh's unit.

    In each vertex's tangent frame (u, v, h), weighted least squares fits the quadric

        h = a u^2 + b u v + c v^2 + d u + e v + f

    The curvatures are the eigenvalues of the shape operator, which for small slopes d, e is

        S = -[[2a, b], [b, 2c]] / (1 + d^2 + e^2)
    """
    if not scale > 0 or not len(mesh.triangles):
        raise Scan3dError(f"{mesh.name}: curvature needs triangles and a scale above 0")
    tree = build_tree(even_points(mesh, scale / SAMPLES_PER_SCALE))
    points = np.nan_to_num(mesh.points)
    neighbours = nearest(tree, points, NEIGHBOURS, SEARCH_RADIUS * scale)

    # One vertex's normal is noisy; the plane of its neighbours is not, but has no side.
    normals = fit_planes(tree.points, neighbours)
    outwards = _pooled_normals(points, mesh.triangles, scale / 2)
    frames = _tangent_frames(normals * np.copysign(1, dot(normals, outwards))[:, None])

    equations = _quadric_normal_equations(points, frames, tree.points, neighbours, float(scale))
    quadrics = np.linalg.solve(equations[..., :6], equations[..., 6:])[..., 0]
    a, b, c, d, e, _ = quadrics.T
    s_uu, s_uv, s_vv = -np.array([2 * a, b, 2 * c]) / scale / (1 + d**2 + e**2)

    too_few = neighbours[:, MIN_NEIGHBOURS - 1] < 0
    mean = np.where(too_few, np.nan, (s_uu + s_vv) / 2)
    half_difference = np.hypot((s_uu - s_vv) / 2, s_uv)
    angle = np.arctan2(s_uv, (s_uu - s_vv) / 2) / 2  # from u to the maximum's direction
    angle[mean < 0] += np.pi / 2  # there the minimum is the larger in size
    direction = np.cos(angle)[:, None] * frames[:, 0] + np.sin(angle)[:, None] * frames[:, 1]
    return Curvature(mean + half_difference, mean - half_difference, direction)


def crest_lines(mesh: Mesh, bends: Curvature, *, least: float = 0.04) -> tuple[Array, Array]:
    """Segments (k, 2, 3) of ridges, and of valleys, from the mesh's curvature `bends`.

    On a crest the stronger principal curvature k peaks along its own direction t:

        grad |k| . t = 0,  |k| > least

    A triangle in which that derivative changes sign gives one segment, between two of its edges.
    """
    triangles = mesh.triangles
    corners = mesh.points[triangles]
    stronger = np.where(bends.mean > 0, bends.maximum, bends.minimum)
    strength = np.nan_to_num(np.abs(stronger))
    gradients = _vertex_gradients(strength, triangles, corners)

    # A principal direction has no sign, so each triangle's are turned to agree with its first.
    directions = bends.direction[triangles]
    directions = directions * np.copysign(1, dot(directions, directions[:, :1]))[..., None]

    # For the edge (m, 3) that leaves each corner: the derivative at its start, and at its end.
    edges = np.roll(corners, -1, axis=1) - corners
    at_start = dot(gradients[triangles], directions)
    at_end = np.roll(at_start, -1, axis=1)
    crossed = at_start * at_end < 0
    drop = at_start - at_end

    is_peak = (crossed * drop * dot(edges, directions)).sum(1) > 0
    is_strong = strength[triangles].min(1) > least
    on_crest = is_peak & is_strong & (crossed.sum(1) == 2)
    crossed &= on_crest[:, None]

    fraction = at_start[crossed] / drop[crossed]
    segments = (corners[crossed] + fraction[:, None] * edges[crossed]).reshape(-1, 2, 3)
    convex = stronger[triangles[on_crest, 0]] > 0
    return segments[convex], segments[~convex]


def _sign_beyond(values: Array, threshold: float) -> Array:
    return np.where(np.abs(values) > threshold, np.sign(values), 0)


def _vertex_gradients(values: Array, triangles: Array, corners: Array) -> Array:
    """Gradients (n, 3) of vertex values, summed by area over each vertex's triangles."""
    opposite_edges = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)
    normals = unit(np.cross(opposite_edges[:, 0], opposite_edges[:, 1]))
    weighted_edges = (values[triangles][..., None] * opposite_edges).sum(1)
    gradients = np.cross(normals, weighted_edges)  # each times twice its triangle's area
    sums = [np.bincount(triangles.ravel(), axis.repeat(3), len(values)) for axis in gradients.T]
    return np.stack(sums, 1)


def _pooled_normals(points: Array, triangles: Array, voxel_size: float) -> Array:
    """For each vertex, the sum (n, 3) of the vertex normals in its voxel."""
    normals = vertex_normals(points, triangles)
    _, voxel = voxels(points, voxel_size)
    return np.stack([np.bincount(voxel, axis)[voxel] for axis in normals.T], 1)


def _tangent_frames(normals: Array) -> Array:
    """Right-handed frames (n, 3, 3) whose rows are two tangents and the normal."""
    least_aligned_axis = np.eye(3)[np.abs(normals).argmin(1)]
    u = unit(np.cross(normals, least_aligned_axis))
    v = np.cross(normals, u)
    return np.stack([u, v, normals], 1)


@kernel
def _quadric_normal_equations(
    points: Array, frames: Array, samples: Array, neighbours: Array, scale: float
) -> Array:
    """[A' W A | A' W h] (n, 6, 7) of each point's quadric, with lengths in units of `scale`.

    A neighbour's row of A is (u^2, u v, v^2, u, v, 1), and its weight 1 / (1 + (u^2 + v^2)^2).
    """
    equations = np.zeros((len(points), 6, 7))
    terms = np.ones(7)  # a row of A, then h
    for p in range(len(points)):
        for j in neighbours[p]:
            u = v = h = 0.0
            for k in range(3):
                offset = (samples[j, k] - points[p, k]) / scale
                u += offset * frames[p, 0, k]
                v += offset * frames[p, 1, k]
                h += offset * frames[p, 2, k]
            terms[0] = u * u
            terms[1] = u * v
            terms[2] = v * v
            terms[3] = u
            terms[4] = v
            terms[6] = h
            is_neighbour = j >= 0  # -1 pads the row
            weight = is_neighbour / (1 + (u * u + v * v) ** 2)
            for row in range(6):
                for column in range(7):
                    equations[p, row, column] += weight * terms[row] * terms[column]
        for row in range(6):
            equations[p, row, row] += 1e-9  # solvable even with no neighbours
    return equations
