"""From a raw scan to an aligned face."""

from scan3d.align.frame import face_frame, head_grid, resample
from scan3d.align.landmarks import SPACING, fit_closely, place_landmarks
from scan3d.align.locate import Sighting, find_face, scaling
from scan3d.align.quality import assess, scan_noise
from scan3d.clean.clutter import remove_clutter, uncover
from scan3d.clean.smoothing import smooth
from scan3d.clean.spikes import remove_spikes
from scan3d.core.errors import about
from scan3d.core.face import AlignedFace
from scan3d.core.pose import move
from scan3d.core.scan import MILLIMETRES, RangeImage, Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import build_tree
from scan3d.surface.triangulate import facing_outwards, triangulate

ROUGH_SURFACE = 0.12  # mm of noise, below which smoothing would take only detail


def process_scan(scan: Scan, model: HeadModel, settings: Settings) -> AlignedFace:
    with about(scan.name):
        return find_face(scan, model, settings.units, lambda seen: _align(seen, model, settings))


def _align(sighting: Sighting, model: HeadModel, settings: Settings) -> AlignedFace:
    head = sighting.head()
    noise, pitch = scan_noise(head), head.pitch if isinstance(head, RangeImage) else 0.0
    head = remove_spikes(head)
    if settings.smoothing != "none" and noise > ROUGH_SURFACE:
        head = smooth(head, method=settings.smoothing)
    mesh, view = uncover(triangulate(head, method=settings.triangulation), sighting.fit.pose)

    tree = build_tree(even_points(mesh, SPACING))
    fit = fit_closely(model, mesh, tree, sighting.fit, view, noise)
    marks, estimated = place_landmarks(model, fit, tree, pitch)
    marks, estimated = marks | (mesh.landmarks or {}), estimated.difference(mesh.landmarks or ())
    frame = face_frame(model, fit, marks, tree)

    points = {name: move(frame, point) for name, point in marks.items()}
    surface = remove_clutter(
        mesh.moved(frame), head_grid(model, fit.moved(frame)), tolerance=settings.clutter
    )
    radius, measured, texture = resample(surface, points, settings.holes)
    return AlignedFace(
        radius, measured, texture, points, estimated,
        transform=frame @ scaling(MILLIMETRES[sighting.unit]),
        quality=assess(fit, noise, mesh.viewpoint),
        name=mesh.name, digest=mesh.digest, unit=sighting.unit, notes=mesh.notes,
        viewpoint=surface.viewpoint, surface=facing_outwards(surface), fit=fit.moved(frame),
    )  # fmt: skip
