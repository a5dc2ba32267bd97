"""Robust point-to-plane ICP."""

from dataclasses import dataclass, field

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed
from scan3d.core.scan import Scan
from scan3d.surface.normals import plane_normals
from scan3d.surface.sampling import voxels
from scan3d.surface.tree import Tree, build_tree, nearest, spacing_of
from scan3d.surface.triangulate import as_cloud

ICP_POINTS = 1000  # more do not make a rigid pose better than a scanner's own accuracy
DENSE = 12_000  # points
AVERAGED = 0.055  # of the source's standard deviation: 2 mm on a face
LEAST_OVERLAP = 0.03
SETTLED = 0.03  # of the spacing: a step that moves no point further ends the search


@dataclass(frozen=True, eq=False)
class Registration:
    transform: Array = field(repr=False)  # 4x4, from the source to the target
    overlap: float  # share of the source that lies on the target
    residual: float  # root mean square distance there
    converged: bool


def icp(
    source: Scan, target: Scan, *, start: Array | None = None, reach: float | None = None
) -> Registration:
    """Slide `source` onto `target` from `start`. They must begin within `reach` of each other.

    `reach` is in the scans' own unit, and by default a tenth of the source's width.
    """
    points, fixed = as_cloud(source).points, as_cloud(target).points
    if min(len(points), len(fixed)) < 16:
        raise Scan3dError("ICP needs at least 16 points in each scan")
    width = float(points[:: 1 + len(points) // 500].std(0).max())
    # Averaging takes out noise, and makes the tree small.
    points, fixed = (
        voxels(p, AVERAGED * width)[0] if len(p) > DENSE else p for p in (points, fixed)
    )
    points = _spread_out(points, ICP_POINTS)
    reach = reach or 0.3 * width
    tree = build_tree(fixed)
    rough = point_to_plane_icp(
        _spread_out(points, ICP_POINTS // 4),
        None,
        tree,
        np.eye(4) if start is None else start,
        reach,
    )
    found = point_to_plane_icp(
        points, None, tree, rough.transform, min(3 * rough.residual + 1e-9 * reach, reach)
    )
    if found.overlap < LEAST_OVERLAP:
        raise NotComparableError(
            f"{source.name}: it and {target.name} do not overlap; give a nearer start, "
            "or a longer reach"
        )
    return found


def _spread_out(points: Array, count: int) -> Array:
    """At most `count` of the points, at uneven steps that cannot line up with a grid's rows."""
    if len(points) <= count:
        return points
    places = np.arange(count) + np.random.default_rng(0).random(count)
    return points.take((places * (len(points) / count)).astype(int), axis=0)


def point_to_plane_icp(
    points: Array,
    normals: Array | None,
    tree: Tree,
    pose: Array,
    reach: float,
    *,
    weights: Array | float = 1.0,
    steps: int = 40,
) -> Registration:
    """ICP of points (n, 3) onto a tree. With no `normals` of theirs, the tree's are used."""
    spacing, scale, converged = spacing_of(tree), reach, False
    known = np.full(tree.points.shape, np.nan) if normals is None else np.empty(0)
    for step in range(steps + 1):
        moved = transformed(pose, points)
        found = nearest(tree, moved, 1, 2 * scale + 2 * spacing)
        if normals is None:
            new = np.unique(found[np.isnan(known[found[:, 0], 0])])
            known[new] = plane_normals(tree, tree.points[new], 10)
        across = known[found[:, 0]] if normals is None else normals @ pose[:3, :3].T
        gaps, trust, _ = point_to_plane_residuals(
            moved, across, tree.points, found, spacing + scale / 2, scale
        )
        if converged or step == steps or not trust.any():
            break
        centre = moved.mean(0)
        slopes = rigid_jacobian(moved - centre, across)
        weighted = slopes.T * (trust * weights)
        system = weighted @ slopes
        change = np.linalg.solve(
            system + np.diag(1e-6 * system.diagonal() + 1e-12), weighted @ gaps
        )
        rotation = rotation_matrix(change[:3])
        pose = rigid_transform(rotation, centre - rotation @ centre + change[3:]) @ pose
        wanted = max(3 * np.median(np.abs(gaps[trust > 0])), spacing / 2)
        converged = wanted > 0.8 * scale and np.abs(slopes @ change).max() < SETTLED * spacing
        scale = min(scale, max(wanted, scale / 2))
    on = trust > 0.1
    residual = float(np.sqrt(np.mean(gaps[on] ** 2))) if on.any() else np.inf
    return Registration(pose, float(on.mean()), residual, bool(converged))


def rigid_jacobian(points: Array, normals: Array) -> Array:
    """How far (n, 6) points move along their normals for each radian of turn and unit of shift."""
    slopes = np.empty((len(points), 6))
    for k in range(3):
        slopes[:, k] = points[:, k - 2] * normals[:, k - 1] - points[:, k - 1] * normals[:, k - 2]
    slopes[:, 3:] = normals
    return slopes


@kernel
def point_to_plane_residuals(
    points: Array, normals: Array, surface: Array, found: Array, aside: float, scale: float
) -> tuple[Array, Array, Array]:
    """Each point's gap along its normal to the mean of its `found` neighbours, a weight, that mean.

    The weight falls for a gap past `scale`, and to 0 where the surface ends `aside` from the point.
    """
    gaps, trust, means = np.zeros(len(points)), np.zeros(len(points)), points.copy()
    for i in range(len(points)):
        x = y = z = count = 0.0
        for k in range(found.shape[1]):
            j = found[i, k]
            if j >= 0:
                x, y, z, count = x + surface[j, 0], y + surface[j, 1], z + surface[j, 2], count + 1
        if count:
            means[i, 0], means[i, 1], means[i, 2] = x / count, y / count, z / count
            x, y, z = x / count - points[i, 0], y / count - points[i, 1], z / count - points[i, 2]
            gap = x * normals[i, 0] + y * normals[i, 1] + z * normals[i, 2]
            sideways = (x * x + y * y + z * z - gap * gap) / (aside * aside + 0.5 * gap * gap)
            gaps[i], trust[i] = (
                gap,
                max(1 - sideways * sideways, 0.0) / (1 + (gap / scale) ** 2) ** 2,
            )
    return gaps, trust, means
