"""Views of one head, in any order and with no poses given, as one mesh in the face frame.

1. Place each view by the face in it.
2. Place each view that shows no face by ICP against one that is placed.
3. Align them all together, and drop those that do not agree (`multiview`).
4. Blend the rest into one surface (`blend`).
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError, Scan3dError, about
from scan3d.core.pose import transformed
from scan3d.core.scan import AnyScan, Mesh, Scan, unit_name
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.blend import blend
from scan3d.scan.crop import Region, within
from scan3d.scan.multiview import PlacedView, align_together
from scan3d.scan.pipeline import find_face
from scan3d.scan.skin import CleanHead, Cleaning, clean_and_mesh
from scan3d.scan.units import in_millimetres, stated_scale
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.sampling import even_points
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.topology import keep_vertices
from scan3d.surface.triangulate import facing_outwards

HEAD = Region(np.array([0.0, 10, -85]), 145.0)  # the whole head, with its ears and hair
POSE_MARGIN = 20.0  # mm; a view is cleaned while its pose is still rough
# One cleaning serves both the fit and the blend. The blend averages slight noise away, and keeps
# more detail than smoothing would.
HEAD_CLEANING = Cleaning(Region(HEAD.centre, HEAD.radius + POSE_MARGIN), least_noise=0.3)

# Placing a view that shows no face.
SIDE_VIEWS = 8  # the placed views that it is tried against; each try is a run of ICP
ICP_SPACING = 6.0  # mm between its points: coarse, as the joint alignment refines the pose
ICP_REACH = 25.0  # mm that the head may have moved from one view to the next
LEAST_SHARED_POINTS = 150  # about 75 mm square; a smaller patch fits anywhere on a head
LARGEST_RESIDUAL = 1  # mm, besides the other view's noise


@dataclass(frozen=True, eq=False)
class Fusion:
    mesh: Mesh
    poses: dict[int, Array]  # for each view that was used, from its own axes in mm to the mesh's
    dropped: dict[int, str]  # why each other view was left out
    guessed_units: dict[int, str]  # of the views whose unit nothing stated


@dataclass(frozen=True, eq=False)
class _View:
    """The head in one scan, roughly in the face frame."""

    scale: float  # mm in one of the scan's units
    pose: Array  # 4x4, from the scan in mm to the face frame
    mesh: Mesh
    placed: PlacedView


def fuse_views(scans: Sequence[Scan], model: HeadModel, settings: Settings) -> Fusion:
    with_faces = _place_by_faces(scans, model, settings)
    views = with_faces | _place_by_overlap(scans, with_faces, settings)

    corrections, group = align_together([view.placed for view in views.values()])
    if len(group) < 2 or 2 * len(group) < len(views):
        raise Scan3dError(
            f"{scans[0].name}: the views do not overlap, or are not of one head; "
            "add views between them"
        )
    numbers = [*views]
    kept = {numbers[member]: corrections[member] for member in group}

    meshes = [views[i].mesh.moved(correction) for i, correction in kept.items()]
    noises = [views[i].placed.noise for i in kept]
    guessed = [i for i in views if not stated_scale(scans[i], settings)]
    return Fusion(
        mesh=blend(meshes, noises),
        poses={i: correction @ views[i].pose for i, correction in kept.items()},
        dropped={i: _why_dropped(i in views) for i in range(len(scans)) if i not in kept},
        guessed_units={i: unit_name(views[i].scale) for i in guessed},
    )


def _place_by_faces(
    scans: Sequence[Scan], model: HeadModel, settings: Settings
) -> dict[int, _View]:
    """The scans that show a face, by their numbers."""
    views = {}
    refusals = []
    for i, scan in enumerate(scans):
        try:
            with about(scan.name):
                face = find_face(scan, model, settings, HEAD_CLEANING)
        except NoFaceError as refusal:
            refusals.append(str(refusal))
            continue
        views[i] = _view(face.head, face.scale, np.linalg.inv(face.fit.pose))
    if not views:
        raise NoFaceError(f"{refusals[0]}. No other view has a face to go by")
    return views


def _place_by_overlap(
    scans: Sequence[Scan], with_faces: dict[int, _View], settings: Settings
) -> dict[int, _View]:
    """The other scans that overlap a placed view. Each may serve to place those after it."""
    usual_scale = with_faces[max(with_faces)].scale
    views: dict[int, _View] = {}
    for i, scan in enumerate(scans):
        if i in with_faces or not scan.metric:
            continue
        scale = stated_scale(scan, settings) or usual_scale
        scaled = in_millimetres(scan, scale)
        pose = _pose_beside(scaled, [*with_faces.values(), *views.values()])
        if pose is not None:
            head = clean_and_mesh(_only_head(scaled, pose), HEAD_CLEANING, settings)
            views[i] = _view(head, scale, pose)
    return views


def _pose_beside(scan: Scan, views: Iterable[_View]) -> Array | None:
    """A pose for a scan in mm with no face, or None if it overlaps no view.

    ICP starts from the pose of each view that was taken from well to one side, as this one likely
    was. The result that shares the most points wins.
    """
    points = even_points(scan, ICP_SPACING)
    most_sideways = sorted(views, key=lambda view: abs(view.pose[2, 2]))
    best_pose = None
    most_shared: float = LEAST_SHARED_POINTS
    for view in most_sideways[:SIDE_VIEWS]:
        on_head = points[within(transformed(view.pose, points), HEAD.centre, HEAD.radius)]
        if len(on_head) <= most_shared:
            continue
        registration = point_to_plane_icp(on_head, None, view.placed.tree, view.pose, ICP_REACH)
        shared = registration.overlap * len(on_head)
        if shared > most_shared and registration.residual < LARGEST_RESIDUAL + view.placed.noise:
            best_pose = registration.transform
            most_shared = shared
    return best_pose


def _view(head: CleanHead, scale: float, pose: Array) -> _View:
    mesh = with_vertex_colours(_only_head(head.mesh, pose))
    mesh = facing_outwards(mesh.moved(pose))
    return _View(scale, pose, mesh, PlacedView.from_mesh(mesh, head.noise))


def _only_head(scan: AnyScan, pose: Array) -> AnyScan:
    """The part of a scan in mm that `pose` brings into `HEAD`."""
    centre = transformed(np.linalg.inv(pose), HEAD.centre)
    return keep_vertices(scan, within(scan.points, centre, HEAD.radius))


def _why_dropped(was_placed: bool) -> str:
    if was_placed:
        return "it does not fit the other views"
    return "it shows no face, and overlaps no other view"
