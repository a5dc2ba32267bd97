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

NEIGHBOURS = 40  # cover a disc of the scale's radius when they are a third of it apart
REGIONS = ("flat", "peak", "ridge", "saddle ridge", "saddle valley", "valley", "pit")


@dataclass(frozen=True, eq=False, repr=False)
class Curvature:
    """For each vertex, in 1/mm if the mesh is in mm. NaN where too little surface lies around."""

    maximum: Array
    minimum: Array
    direction: Array  # (n, 3) of the curvature that is larger in size

    @property
    def mean(self) -> Array:
        return (self.maximum + self.minimum) / 2

    @property
    def gaussian(self) -> Array:
        return self.maximum * self.minimum

    @property
    def shape_index(self) -> Array:
        """From -1 in a cup, through 0 on a saddle, to 1 on a cap."""
        return np.arctan2(self.maximum + self.minimum, self.maximum - self.minimum) * 2 / np.pi

    def regions(self, *, flat: float = 0.002) -> Array:
        """Indices into `REGIONS`, by the signs of mean and Gaussian curvature."""
        high, low = (
            np.where(np.abs(k) > flat, np.sign(k), 0) for k in (self.maximum, self.minimum)
        )
        saddle = high * low < 0
        kinds = [
            low > 0,
            (high > 0) & ~saddle,
            saddle & (self.mean > 0),
            saddle,
            (high == 0) & (low < 0),
            high < 0,
        ]
        return np.select(kinds, range(1, len(REGIONS)))


def curvature(mesh: Mesh, *, scale: float = 6.0) -> Curvature:
    """Principal curvatures over a radius of about `scale`, in the mesh's unit."""
    if not scale > 0 or not len(mesh.triangles):
        raise Scan3dError(f"{mesh.name}: curvature needs triangles and a scale above 0")
    tree = build_tree(even_points(mesh, scale / 3))
    points = np.nan_to_num(mesh.points)
    around = nearest(tree, points, NEIGHBOURS, 3 * scale)
    normals = vertex_normals(points, mesh.triangles)
    # One vertex's normal is noisy; the plane of its neighbours is not, but has no side.
    planes = fit_planes(tree.points, around)
    normals = planes * np.copysign(1, dot(planes, _blurred(normals, mesh, scale)))[:, None]
    u = unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(1)]))
    frames = np.stack([u, np.cross(normals, u), normals], 1)
    systems = _quadric_systems(points, frames, tree.points, around, float(scale))
    uu, uv, vv, slope_u, slope_v, _ = np.linalg.solve(systems[..., :6], systems[..., 6:])[..., 0].T
    uu, uv, vv = -np.array([2 * uu, uv, 2 * vv]) / scale / (1 + slope_u**2 + slope_v**2)
    mean, half = np.where(around[:, 7] < 0, np.nan, (uu + vv) / 2), np.hypot((uu - vv) / 2, uv)
    angle = np.arctan2(uv, (uu - vv) / 2) / 2 + (mean < 0) * np.pi / 2
    direction = np.cos(angle)[:, None] * frames[:, 0] + np.sin(angle)[:, None] * frames[:, 1]
    return Curvature(mean + half, mean - half, direction)


def crest_lines(mesh: Mesh, bends: Curvature, *, least: float = 0.04) -> tuple[Array, Array]:
    """Segments (k, 2, 3) of ridges, and of valleys: where the stronger curvature peaks across."""
    signed = np.where(bends.mean > 0, bends.maximum, bends.minimum)
    strength, corners = np.nan_to_num(np.abs(signed)), mesh.points[mesh.triangles]
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, 2, axis=1)
    normals = unit(np.cross(opposite[:, 0], opposite[:, 1]))
    slopes = np.cross(normals, (strength[mesh.triangles][..., None] * opposite).sum(1))
    rising = np.stack(
        [np.bincount(mesh.triangles.ravel(), s.repeat(3), len(strength)) for s in slopes.T], 1
    )
    across = bends.direction[mesh.triangles]
    across = across * np.copysign(1, dot(across, across[:, :1]))[..., None]
    here = dot(rising[mesh.triangles], across)
    there, edge = np.roll(here, -1, axis=1), np.roll(corners, -1, axis=1) - corners
    crossing = here * there < 0
    peaks = (crossing * (here - there) * dot(edge, across)).sum(1) > 0
    kept = peaks & (crossing.sum(1) == 2) & (strength[mesh.triangles].min(1) > least)
    crossing &= kept[:, None]
    share = here[crossing] / (here - there)[crossing]
    segments = (corners[crossing] + share[:, None] * edge[crossing]).reshape(-1, 2, 3)
    convex = signed[mesh.triangles[kept, 0]] > 0
    return segments[convex], segments[~convex]


def _blurred(values: Array, mesh: Mesh, size: float) -> Array:
    cubes = voxels(np.nan_to_num(mesh.points), size / 2)[1]
    return np.stack([np.bincount(cubes, column)[cubes] for column in values.T], 1)


@kernel
def _quadric_systems(
    points: Array, frames: Array, surface: Array, around: Array, scale: float
) -> Array:
    """Normal equations (n, 6, 7) of height = (uu, uv, vv, u, v, 1) · unknowns, in scales."""
    systems, terms = np.zeros((len(points), 6, 7)), np.ones(7)
    for p in range(len(points)):
        for j in around[p]:
            u = v = h = 0.0
            for k in range(3):
                offset = (surface[j, k] - points[p, k]) / scale
                u, v, h = (
                    u + offset * frames[p, 0, k],
                    v + offset * frames[p, 1, k],
                    h + offset * frames[p, 2, k],
                )
            terms[0], terms[1], terms[2], terms[3], terms[4], terms[6] = (
                u * u,
                u * v,
                v * v,
                u,
                v,
                h,
            )
            weight = (j >= 0) / (1 + (u * u + v * v) ** 2)
            for row in range(6):
                for column in range(7):
                    systems[p, row, column] += weight * terms[row] * terms[column]
        for row in range(6):
            systems[p, row, row] += 1e-9
    return systems
