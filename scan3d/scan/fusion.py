"""Views of one head, in any order and with no poses given, as one mesh in the face frame."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.clean.smoothing import denoise
from scan3d.clean.spikes import remove_spikes
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, Scan3dError, about
from scan3d.core.pose import dot, transformed, unit
from scan3d.core.scan import Cloud, Mesh, Scan, unit_name
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.locate import within
from scan3d.scan.multiview import SPACING, PlacedView, align_together
from scan3d.scan.quality import noise_and_spacing
from scan3d.scan.search import find_face
from scan3d.scan.size import in_millimetres
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.normals import vertex_normals
from scan3d.surface.sampling import even_points, voxels
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.topology import keep_vertices, pieces
from scan3d.surface.tree import build_tree, nearest
from scan3d.surface.triangulate import facing_outwards, triangulate

HEAD_CENTRE, HEAD_RADIUS = np.array([0.0, 10, -85]), 145.0
CELL = 1.1  # mm between the fused model's vertices
BLENDED = 24  # points that each vertex is made from
SMALLEST_PIECE = 0.02  # of the vertices


@dataclass(frozen=True, eq=False)
class Fusion:
    mesh: Mesh
    poses: dict[int, Array]  # for each view that was used, from its own axes in mm to the mesh's
    dropped: dict[int, str]  # why each other view was left out
    guessed_units: dict[int, str]  # of the views whose unit nothing stated


def fuse_views(scans: Sequence[Scan], model: HeadModel, settings: Settings) -> Fusion:
    places, heads, refusals, guessed_units = {}, {}, [], {}
    for i, scan in enumerate(scans):
        try:
            with about(scan.name):
                found = find_face(scan, model, settings)
        except NoFaceError as refusal:
            refusals.append(refusal)
            continue
        if found.guessed:
            guessed_units[i] = unit_name(found.scale)
        places[i] = np.linalg.inv(found.face.fit.pose)
        heads[i] = _head(in_millimetres(scan, found.scale), places[i])
    if not heads:
        raise NoFaceError(f"{refusals[0]}. No other view has a face to go by")
    views = {i: _placed(*head) for i, head in heads.items()}
    for i in (i for i, scan in enumerate(scans) if i not in heads and scan.metric):
        scan = in_millimetres(scans[i], scans[i].millimetres or found.scale)
        if (pose := _beside_another(scan, views, places)) is not None:
            places[i], heads[i] = pose, _head(scan, pose)
            views[i] = _placed(*heads[i])
    numbers = [*views]
    corrections, group = align_together([*views.values()])
    if len(group) < 2 or 2 * len(group) < len(views):
        raise Scan3dError(
            f"{scans[0].name}: the views do not overlap, or are not of one head; "
            "add views between them"
        )
    poses = {numbers[k]: corrections[k] @ places[numbers[k]] for k in group}
    reasons = "it shows no face, and overlaps no other view", "it does not fit the other views"
    dropped = {i: reasons[i in views] for i in range(len(scans)) if i not in poses}
    return Fusion(
        _blend([(heads[numbers[k]][0].moved(corrections[k]), heads[numbers[k]][1]) for k in group]),
        poses,
        dropped,
        guessed_units,
    )


def _head(scan: Scan, pose: Array) -> tuple[Mesh, float]:
    """The head's part of a view, meshed in the face frame, and its noise."""
    head = keep_vertices(
        scan, within(scan.points, transformed(np.linalg.inv(pose), HEAD_CENTRE), HEAD_RADIUS)
    )
    noise, _ = noise_and_spacing(head)
    mesh = with_vertex_colours(triangulate(denoise(head) if noise > 0.3 else remove_spikes(head)))

    return facing_outwards(mesh.moved(pose)), noise


def _placed(mesh: Mesh, noise: float) -> PlacedView:
    tree, own = build_tree(even_points(mesh, SPACING)), build_tree(mesh.points)
    sides = vertex_normals(mesh.points, mesh.triangles)[own.order[nearest(own, tree.points, 6)]]
    return PlacedView(tree, unit(sides.sum(1)), noise)


def _beside_another(
    scan: Scan, views: dict[int, PlacedView], places: dict[int, Array]
) -> Array | None:
    """A pose for a view with no face, tried from that of each view taken from well to one side."""
    points, best, found = even_points(scan, 6.0), 150.0, None
    for i in sorted(views, key=lambda i: abs(places[i][2, 2]))[:8]:
        near = points[within(transformed(places[i], points), HEAD_CENTRE, HEAD_RADIUS)]
        if len(near) > best:
            fit = point_to_plane_icp(near, None, views[i].tree, places[i], 25.0)
            if fit.overlap * len(near) > best and fit.residual < 1 + views[i].noise:
                best, found = fit.overlap * len(near), fit.transform
    return found


def _blend(heads: list[tuple[Mesh, float]]) -> Mesh:
    """One surface through all the views, each believed where it looked most squarely."""
    parts = []
    for mesh, noise in heads:
        normals = vertex_normals(mesh.points, mesh.triangles)
        square = (
            np.ones(len(normals))
            if mesh.viewpoint is None
            else dot(normals, unit(mesh.viewpoint - mesh.points)).clip(0.02)
        )
        colours = (
            np.zeros((len(normals), 4))
            if mesh.colours is None
            else np.c_[mesh.colours, np.ones(len(normals))]
        )
        parts.append(
            np.c_[mesh.points, normals, colours * square[:, None] ** 2, np.ones(len(normals))]
            * (square**2 / (noise + 0.1) ** 2)[:, None]
        )
    table = np.vstack(parts)
    cubes = voxels(table[:, :3] / table[:, -1:], CELL)[1]
    table = np.stack([np.bincount(cubes, column) for column in table.T], 1)
    tree = build_tree(table[:, :3] / table[:, -1:])
    table, points = table[tree.order], tree.points
    normals = unit(table[:, 3:6])
    for number in range(3):
        points = voxels(points, CELL)[0] if number == 2 else points
        around = nearest(tree, points, BLENDED, 4 * CELL)
        offsets, sides = tree.points[around] - points[:, None], normals[around]
        across = unit((sides * table[around, -1:]).sum(1))
        sideways = dot(offsets, offsets) - dot(offsets, across[:, None]) ** 2
        near = (around >= 0) * np.exp(-sideways / CELL**2) + 1e-12
        weights = near * table[around, -1]
        # The mean of both normals makes the offset exact on a sphere, so that noses do not shrink.
        points = (
            points
            + across
            * ((weights * dot(offsets, unit(sides + across[:, None]))).sum(1) / weights.sum(1))[
                :, None
            ]
        )
    paint = np.einsum("nk,nkc->nc", near, table[:, 6:10][around])
    colours = (
        (paint[:, :3] / paint[:, 3:].clip(1e-20)).round().astype(np.uint8)
        if table[:, 9].any()
        else None
    )
    cloud = Cloud(points, colours=colours, unit="mm", name="fused")
    mesh = triangulate(keep_vertices(cloud, weights.sum(1) > 0.02 * np.median(weights.sum(1))))
    labels = pieces(mesh.triangles, len(mesh.points))
    return keep_vertices(mesh, np.bincount(labels)[labels] > SMALLEST_PIECE * len(labels))
