"""Robust point-to-plane ICP (iterative closest point)."""

from dataclasses import dataclass, field

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed
from scan3d.core.scan import Scan
from scan3d.surface.normals import plane_normals
from scan3d.surface.sampling import strided, voxels
from scan3d.surface.tree import Tree, build_tree, nearest, spacing_of
from scan3d.surface.triangulate import as_cloud

MIN_POINTS = 16  # enough to fit normals to, and to fix the six unknowns of a pose
FINE_POINTS = 1000  # more do not make a rigid pose better than a scanner's own accuracy
COARSE_POINTS = 250  # the first pass only has to come near
DENSE_POINTS = 12_000  # a scan with more is averaged: that takes out noise, and shrinks the tree
SPREAD_SAMPLES = 500  # points; the spread only sets scales, so it can be rough
VOXEL_SIZE = 0.055  # of the source's standard deviation: 2 mm on a face
DEFAULT_REACH = 0.3  # of that standard deviation: about a tenth of the source's width
MIN_OVERLAP = 0.03  # share of the source; so little can lie on the target by chance

NORMAL_NEIGHBOURS = 10  # points under each normal of the target; few, so that it stays local
INLIER_SPREAD = 3  # typical residuals; the robust scale aims for this, which keeps the inliers
INLIER_WEIGHT = 0.1  # a point with more lies on the target: within about 1.5 robust scales
DAMPING = 1e-6  # of the normal matrix's diagonal; a plane or a sphere leaves some motions free
# The search ends once both the robust scale and the pose have settled.
SETTLED_SCALE = 0.8  # the next scale would be more than this share of the present one
SETTLED_MOTION = 0.03  # of the spacing; the step moved no point further along its normal


@dataclass(frozen=True, eq=False)
class Registration:
    """The rigid motion that ICP found, and how well it fits."""

    transform: Array = field(repr=False)  # 4x4, from the source to the target
    overlap: float  # share of the source that lies on the target
    residual: float  # root mean square distance there
    converged: bool


def icp(
    source: Scan, target: Scan, *, start: Array | None = None, reach: float | None = None
) -> Registration:
    """Register `source` to `target`, coarse to fine, from the 4x4 `start` (source to target).

    They must begin within `reach` of each other. It is in the scans' own unit, and by default a
    tenth of the source's width.
    """
    moving = as_cloud(source).points
    fixed = as_cloud(target).points
    if min(len(moving), len(fixed)) < MIN_POINTS:
        raise Scan3dError(f"ICP needs at least {MIN_POINTS} points in each scan")
    spread = float(strided(moving, SPREAD_SAMPLES).std(0).max())
    reach = reach or DEFAULT_REACH * spread
    start = np.eye(4) if start is None else start

    moving = _averaged_if_dense(moving, VOXEL_SIZE * spread)
    tree = build_tree(_averaged_if_dense(fixed, VOXEL_SIZE * spread))
    fine_points = _stratified_sample(moving, FINE_POINTS)
    coarse_points = _stratified_sample(fine_points, COARSE_POINTS)

    coarse = point_to_plane_icp(coarse_points, None, tree, start, reach)
    fine_reach = min(INLIER_SPREAD * coarse.residual + 1e-9 * reach, reach)
    fine = point_to_plane_icp(fine_points, None, tree, coarse.transform, fine_reach)
    if fine.overlap < MIN_OVERLAP:
        raise NotComparableError(
            f"{source.name}: it and {target.name} do not overlap; give a nearer start, "
            "or a longer reach"
        )
    return fine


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
    """Refine the 4x4 `pose` that takes `points` (n, 3) onto the points of `tree`.

    Point-to-plane ICP (Chen and Medioni 1992), by iteratively reweighted least squares:

        minimise over R, t:  sum_i weights_i rho(n_i . (q_i - R p_i - t))

    q_i is the tree's point nearest to the moved p_i. n_i is from `normals` (n, 3), turned with the
    points, or with none, the tree's normal at q_i. rho is the Geman-McClure loss. Its scale starts
    at `reach`, and shrinks with the residuals by at most half a step.
    """
    spacing = spacing_of(tree)
    scale = reach
    converged = False
    normal_cache = np.full(tree.points.shape, np.nan) if normals is None else np.empty(0)
    # The last pass takes no step: it only measures the final pose.
    for step in range(steps + 1):
        moved = transformed(pose, points)
        matches = nearest(tree, moved, 1, 2 * scale + 2 * spacing)
        if normals is None:
            match_normals = _cached_normals(tree, matches[:, 0], normal_cache)
        else:
            match_normals = normals @ pose[:3, :3].T
        residuals, robust_weights, _ = point_to_plane_residuals(
            moved, match_normals, tree.points, matches, spacing + scale / 2, scale
        )
        if converged or step == steps or not robust_weights.any():
            break

        update, motion = rigid_step(moved, match_normals, residuals, robust_weights * weights)
        pose = update @ pose

        typical_residual = np.median(np.abs(residuals[robust_weights > 0]))
        target_scale = max(INLIER_SPREAD * typical_residual, spacing / 2)
        converged = target_scale > SETTLED_SCALE * scale and motion < SETTLED_MOTION * spacing
        scale = min(scale, max(target_scale, scale / 2))

    inliers = robust_weights > INLIER_WEIGHT
    rms = float(np.sqrt(np.mean(residuals[inliers] ** 2))) if inliers.any() else np.inf
    return Registration(pose, float(inliers.mean()), rms, bool(converged))


def rigid_jacobian(points: Array, normals: Array) -> Array:
    """Rows [p x n, n] (n, 6): each point's motion along its normal, per radian and unit shift."""
    jacobian = np.empty((len(points), 6))
    for k in range(3):
        i, j = (k + 1) % 3, (k + 2) % 3
        jacobian[:, k] = points[:, i] * normals[:, j] - points[:, j] * normals[:, i]
    jacobian[:, 3:] = normals
    return jacobian


@kernel
def point_to_plane_residuals(
    points: Array, normals: Array, surface: Array, found: Array, aside: float, scale: float
) -> tuple[Array, Array, Array]:
    """Residuals (n,), robust weights (n,) and targets (n, 3) of points against a surface.

    A point's target q is the mean of its neighbours: its row of `found` (n, k), which indexes
    `surface` (m, 3) and is padded with -1. A point with no neighbour has weight 0.

        residual  r = n . (q - p)
        lateral   s = (|q - p|^2 - r^2) / (aside^2 + r^2 / 2)
        weight    w = max(1 - s^2, 0) / (1 + (r / scale)^2)^2

    The divisor of w is Geman-McClure's. The dividend drops a point whose target lies about `aside`
    or more to its side, as happens past the surface's edge.
    """
    residuals = np.zeros(len(points))
    weights = np.zeros(len(points))
    targets = points.copy()
    for i in range(len(points)):
        sum_x = sum_y = sum_z = count = 0.0
        for k in range(found.shape[1]):
            j = found[i, k]
            if j >= 0:
                sum_x += surface[j, 0]
                sum_y += surface[j, 1]
                sum_z += surface[j, 2]
                count += 1
        if not count:
            continue
        targets[i, 0] = sum_x / count
        targets[i, 1] = sum_y / count
        targets[i, 2] = sum_z / count
        x = sum_x / count - points[i, 0]
        y = sum_y / count - points[i, 1]
        z = sum_z / count - points[i, 2]
        residual = x * normals[i, 0] + y * normals[i, 1] + z * normals[i, 2]
        lateral = x * x + y * y + z * z - residual * residual
        lateral /= aside * aside + 0.5 * residual * residual
        weight = max(1 - lateral * lateral, 0.0) / (1 + (residual / scale) ** 2) ** 2
        residuals[i] = residual
        weights[i] = weight
    return residuals, weights, targets


def rigid_step(
    points: Array, normals: Array, residuals: Array, weights: Array
) -> tuple[Array, float]:
    """The 4x4 motion that lessens the residuals, and the most it moves a point along its normal.

        (J' W J + damping) [rotation vector, translation] = J' W r

    The rotation is about the points' centroid, which keeps the normal matrix well conditioned.
    """
    centre = points.mean(0)
    jacobian = rigid_jacobian(points - centre, normals)
    weighted = jacobian.T * weights
    normal_matrix = weighted @ jacobian
    damping = np.diag(DAMPING * normal_matrix.diagonal() + 1e-12)
    step = np.linalg.solve(normal_matrix + damping, weighted @ residuals)
    rotation = rotation_matrix(step[:3])
    update = rigid_transform(rotation, centre - rotation @ centre + step[3:])
    return update, np.abs(jacobian @ step).max()


def _cached_normals(tree: Tree, indices: Array, cache: Array) -> Array:
    """Normals (n, 3) at the tree's points `indices`. Those still NaN in `cache` are fitted now."""
    new = np.unique(indices[np.isnan(cache[indices, 0])])
    cache[new] = plane_normals(tree, tree.points[new], NORMAL_NEIGHBOURS)
    return cache[indices]


def _averaged_if_dense(points: Array, voxel_size: float) -> Array:
    return voxels(points, voxel_size)[0] if len(points) > DENSE_POINTS else points


def _stratified_sample(points: Array, count: int) -> Array:
    """At most `count` of the points, at uneven steps that cannot line up with a grid's rows."""
    if len(points) <= count:
        return points
    strata = np.arange(count) + np.random.default_rng(0).random(count)
    indices = (strata * (len(points) / count)).astype(int)
    return points.take(indices, axis=0)
