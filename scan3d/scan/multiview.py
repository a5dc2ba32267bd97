"""Multi-view ICP: bring views of one head together all at once, so that error does not pile up."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, rigid_transform, rotation_matrix, transformed, unit
from scan3d.core.scan import Mesh
from scan3d.surface.icp import point_to_plane_residuals, rigid_jacobian
from scan3d.surface.normals import vertex_normals
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree, nearest

SPACING = 2.0  # mm between a view's points
NORMAL_NEIGHBOURS = 6  # vertices whose normals are averaged at each, against noise
PROBES = 700  # points of a view that are matched to another: plenty for a rigid pose
PARTNERS = 8  # of each view at most, so that the time does not grow with the square of the views
SCALES = (6, 4, 3, 2, 1.5, 1.2, 1, 1, 1)  # mm, of the robust loss, round by round
FINAL_SCALES = SCALES[-3:]  # once the views that do not agree are left out
MATCH_NEIGHBOURS = 2  # a match is the mean of so many points
SEARCH_RADIUS = 2  # scales; a match further off would have a weight under 0.04
SAME_SIDE = 0.7  # cosine between two normals, about 45°; keeps the two sides of an ear apart
# On each view's rotation and translation. It holds the whole in place, which no pair of views does.
DAMPING = (100, 100, 100, 0.05, 0.05, 0.05)

# Whether two aligned views agree.
LEAST_OVERLAP = 0.15  # share of the probes; views are paired at half of it, before they are aligned
AGREEMENT_SCALE = 5.0  # mm; wide, so that a mismatch is measured and not dropped as outliers
OVERLAP_WEIGHT = 0.1  # the inlier weight from which a probe lies on the other view
# The median mm between two views of one face, by their noise in mm. A depth camera's errors change
# with the pose, but two people's faces, laid on each other, are seldom under 1.05 mm apart.
SAME_SURFACE = {0.0: 0.55, 0.75: 1.0, 1.5: 1.0, 5.0: 2.0}
# An expression leaves the upper face alone. Strangers differ less there, so it must agree better.
UPPER_FACE_BOTTOM = -10  # mm along y
UPPER_FACE_SHARE = 0.8
# Hair and necks shift between views, so the face alone is judged where enough of it is shared.
FACE_BACK = -70  # mm along z
FACE_BOTTOM = -80  # mm along y
FACE_TOP = 65
LEAST_FACE_PROBES = 40

Pair = tuple[int, int]  # the view whose probes are matched, and the view that they are matched to


@dataclass(frozen=True, eq=False)
class PlacedView:
    """A view that lies roughly in the face frame."""

    tree: Tree
    normals: Array  # (n, 3) outwards, for the tree's points
    noise: float  # mm

    @classmethod
    def from_mesh(cls, mesh: Mesh, noise: float) -> "PlacedView":
        tree = build_tree(even_points(mesh, SPACING))
        vertex_tree = build_tree(mesh.points)
        neighbours = vertex_tree.order[nearest(vertex_tree, tree.points, NORMAL_NEIGHBOURS)]
        normals = vertex_normals(mesh.points, mesh.triangles)[neighbours]
        return cls(tree, unit(normals.sum(1)), noise)

    @property
    def probes(self) -> Array:
        return np.linspace(0, len(self.normals) - 1, PROBES).astype(int)


class _Matches(NamedTuple):
    """One view's probes, matched to another view."""

    points: Array  # (n, 3) in the common frame
    normals: Array  # (n, 3) in the common frame
    residuals: Array  # (n,) mm to the other view along the normals
    weights: Array  # (n,) from 0 for an outlier to 1


def align_together(views: list[PlacedView]) -> tuple[list[Array], list[int]]:
    """A 4x4 correction for each view, and the largest group of views that agree with each other."""
    poses = [np.eye(4) for _ in views]
    pairs = [(a, b) for a in range(len(views)) for b in _partners(views, poses, a)]
    for scale in SCALES:
        poses = _joint_step(views, poses, pairs, scale)

    pairs = [pair for pair in pairs if _agree(views, poses, pair)]
    group = _largest_component(len(views), pairs)
    pairs = [(a, b) for a, b in pairs if a in group]
    for scale in FINAL_SCALES:
        poses = _joint_step(views, poses, pairs, scale)
    return poses, sorted(group)


def _partners(views: list[PlacedView], poses: list[Array], a: int) -> list[int]:
    """The views to match view `a` to: mostly those that overlap it most, and a few far ones.

    Near partners give precision, and far ones keep a long chain from bending.
    """
    others = [b for b in range(len(views)) if b != a]
    overlaps = {b: _match(views, poses, (a, b), SCALES[0]).weights.mean() for b in others}
    ranked = [b for b in others if overlaps[b] > LEAST_OVERLAP / 2]
    if not ranked:
        return []
    ranked.sort(key=lambda b: -overlaps[b])
    ranks = np.linspace(0, 1, PARTNERS) ** 2 * (len(ranked) - 1)
    return [ranked[rank] for rank in np.unique(ranks.astype(int))]


def _match(views: list[PlacedView], poses: list[Array], pair: Pair, scale: float) -> _Matches:
    a, b = pair
    source = views[a]
    target = views[b]
    points = transformed(poses[a], source.tree.points[source.probes])
    normals = source.normals[source.probes] @ poses[a][:3, :3].T

    # The search is made in the target's frame, so that its tree is built only once.
    local_points = transformed(np.linalg.inv(poses[b]), points)
    local_normals = normals @ poses[b][:3, :3]
    reach = SEARCH_RADIUS * scale + SPACING
    neighbours = nearest(target.tree, local_points, MATCH_NEIGHBOURS, reach)
    residuals, weights, _ = point_to_plane_residuals(
        local_points, local_normals, target.tree.points, neighbours, SPACING, scale
    )
    same_side = dot(local_normals, target.normals[neighbours[:, 0]]) > SAME_SIDE
    return _Matches(points, normals, residuals, weights * same_side)


def _joint_step(
    views: list[PlacedView], poses: list[Array], pairs: list[Pair], scale: float
) -> list[Array]:
    """The poses after one Gauss-Newton step of point-to-plane ICP over all the pairs.

    With a small motion d (a rotation vector, then a translation) for each view, it minimises

        Σ_(a, b) Σ_i w_i (J_i · (d_a - d_b) - r_i)² + Σ_a d_aᵀ diag(DAMPING) d_a

    where J_i = [p_i × n_i, n_i] for view a's probes, and r_i are their residuals to view b.
    """
    count = len(views)
    normal_matrix = np.zeros((count, 6, count, 6))
    gradient = np.zeros((count, 6))
    for a, b in pairs:
        matches = _match(views, poses, (a, b), scale)
        jacobian = rigid_jacobian(matches.points, matches.normals)
        block = (jacobian.T * matches.weights) @ jacobian
        normal_matrix[a, :, a] += block
        normal_matrix[b, :, b] += block
        normal_matrix[a, :, b] -= block
        normal_matrix[b, :, a] -= block
        pair_gradient = (matches.weights * matches.residuals) @ jacobian
        gradient[a] += pair_gradient
        gradient[b] -= pair_gradient

    damped = normal_matrix.reshape(6 * count, 6 * count) + np.diag(np.tile(DAMPING, count))
    changes = np.linalg.solve(damped, gradient.ravel()).reshape(count, 6)
    motions = [rigid_transform(rotation_matrix(change[:3]), change[3:]) for change in changes]
    return [motion @ pose for motion, pose in zip(motions, poses)]


def _agree(views: list[PlacedView], poses: list[Array], pair: Pair) -> bool:
    """Whether two aligned views overlap, and show the same surface where they do."""
    matches = _match(views, poses, pair, AGREEMENT_SCALE)
    shared = matches.weights > OVERLAP_WEIGHT
    if shared.mean() <= LEAST_OVERLAP:
        return False
    _, y, z = matches.points.T
    on_face = shared & (z > FACE_BACK) & (y > FACE_BOTTOM) & (y < FACE_TOP)
    judged = on_face if on_face.sum() > LEAST_FACE_PROBES else shared
    noise = max(views[view].noise for view in pair)
    limit = np.interp(noise, [*SAME_SURFACE], [*SAME_SURFACE.values()])
    distances = np.abs(matches.residuals)
    upper = on_face & (y > UPPER_FACE_BOTTOM)
    if upper.sum() > LEAST_FACE_PROBES and np.median(distances[upper]) < UPPER_FACE_SHARE * limit:
        return True
    return bool(np.median(distances[judged]) < limit)


def _largest_component(count: int, pairs: list[Pair]) -> set[int]:
    """The largest set of views that the pairs connect."""
    components = [{view} for view in range(count)]
    for a, b in pairs:
        joined = components[a] | components[b]
        for member in joined:
            components[member] = joined
    return max(components, key=len)
