"""Bring several views of one head into one frame, all at once so that error does not pile up."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, rigid_transform, rotation_matrix, transformed
from scan3d.surface.icp import point_to_plane_residuals, rigid_jacobian
from scan3d.surface.tree import Tree, nearest

SPACING = 2.0  # mm between a view's points
PROBES = 700  # of each view
PARTNERS = 8  # of each view, at once
SCALES = (6, 4, 3, 2, 1.5, 1.2, 1, 1, 1)  # mm, round by round
LEAST_OVERLAP = 0.15
SAME_SURFACE = 0.55  # mm; two people's faces, laid on each other, are typically twice this apart


@dataclass(frozen=True, eq=False)
class PlacedView:
    """A view that lies roughly in the face frame."""

    tree: Tree
    normals: Array  # outwards, for the tree's points
    noise: float

    @property
    def probes(self) -> Array:
        return np.linspace(0, len(self.normals) - 1, PROBES).astype(int)


def align_together(views: list[PlacedView]) -> tuple[list[Array], list[int]]:
    """A 4x4 correction for each view, and the largest group of views that agree with each other."""
    poses = [np.eye(4) for _ in views]
    overlaps = {
        (a, b): _gaps(views, poses, a, b, SCALES[0])[3].mean()
        for a, b in permutations(range(len(views)), 2)
    }
    pairs = []
    for a in range(len(views)):
        others = sorted(
            (b for b in range(len(views)) if b != a and overlaps[a, b] > LEAST_OVERLAP / 2),
            key=lambda b: -overlaps[a, b],
        )
        # Near partners give precision; far ones keep a long chain from bending.
        pairs += [
            (a, others[i])
            for i in np.unique((np.linspace(0, 1, PARTNERS) ** 2 * (len(others) - 1)).astype(int))
            if others
        ]
    poses = _settle(views, poses, pairs, SCALES)
    pairs = [(a, b) for a, b in pairs if _agree(views, poses, a, b)]
    groups = [{a} for a in range(len(views))]
    for a, b in pairs:
        joined = groups[a] | groups[b]
        for member in joined:
            groups[member] = joined
    group = max(groups, key=len)
    return _settle(views, poses, [(a, b) for a, b in pairs if a in group], SCALES[-3:]), sorted(
        group
    )


def _gaps(
    views: list[PlacedView], poses: list[Array], a: int, b: int, scale: float
) -> tuple[Array, Array, Array, Array]:
    """View a's probes and normals in the common frame, their gaps to view b, and weights."""
    own, other = views[a], views[b]
    points, normals = (
        transformed(poses[a], own.tree.points[own.probes]),
        own.normals[own.probes] @ poses[a][:3, :3].T,
    )
    there, across = transformed(np.linalg.inv(poses[b]), points), normals @ poses[b][:3, :3]
    found = nearest(other.tree, there, 2, 2 * scale + SPACING)
    gaps, trust, _ = point_to_plane_residuals(
        there, across, other.tree.points, found, SPACING, scale
    )
    return points, normals, gaps, trust * (dot(across, other.normals[found[:, 0]]) > 0.7)


def _settle(
    views: list[PlacedView],
    poses: list[Array],
    pairs: list[tuple[int, int]],
    scales: tuple[float, ...],
) -> list[Array]:
    for scale in scales:
        system, pull = np.zeros((len(views), 6, len(views), 6)), np.zeros((len(views), 6))
        for a, b in pairs:
            points, normals, gaps, trust = _gaps(views, poses, a, b, scale)
            slopes = rigid_jacobian(points, normals)
            block, force = slopes.T * trust @ slopes, (trust * gaps) @ slopes
            for i, sign in (a, 1), (b, -1):
                system[i, :, a] += sign * block
                system[i, :, b] -= sign * block
                pull[i] += sign * force
        damping = np.diag(
            np.tile([100, 100, 100, 0.05, 0.05, 0.05], len(views))
        )  # holds the whole in place
        changes = np.linalg.solve(system.reshape(pull.size, -1) + damping, pull.ravel()).reshape(
            -1, 6
        )
        poses = [
            rigid_transform(rotation_matrix(change[:3]), change[3:]) @ pose
            for change, pose in zip(changes, poses)
        ]
    return poses


def _agree(views: list[PlacedView], poses: list[Array], a: int, b: int) -> bool:
    points, _, gaps, trust = _gaps(views, poses, a, b, 5.0)
    shared = trust > 0.1
    on_face = (
        shared & (points[:, 2] > -70) & (points[:, 1] > -80) & (points[:, 1] < 65)
    )  # hair and necks shift
    judged = on_face if on_face.sum() > 40 else shared
    limit = SAME_SURFACE + 0.3 * max(views[a].noise, views[b].noise)
    return bool(shared.mean() > LEAST_OVERLAP and np.median(np.abs(gaps[judged])) < limit)
