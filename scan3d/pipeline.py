"""From a raw scan to an aligned face."""

from scan3d.align.frame import face_frame, head_grid, resample
from scan3d.align.quality import assess
from scan3d.align.search import find_face
from scan3d.clean.clutter import remove_clutter
from scan3d.core.errors import about
from scan3d.core.face import AlignedFace
from scan3d.core.pose import move, scaling
from scan3d.core.scan import Scan, unit_name
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.surface.triangulate import facing_outwards


def process_scan(scan: Scan, model: HeadModel, settings: Settings) -> AlignedFace:
    with about(scan.name):
        found = find_face(scan, model, settings)
    face = found.face
    skin = face.skin

    frame = face_frame(model, face.fit, face.landmarks, face.tree)
    fit = face.fit.moved(frame)
    points = {name: move(frame, point) for name, point in face.landmarks.items()}
    head = head_grid(model, fit)
    surface = remove_clutter(skin.mesh.moved(frame), skin.sure, head, tolerance=settings.clutter)
    radius, measured, texture = resample(surface, points, settings.holes)
    return AlignedFace(
        radius=radius,
        measured=measured,
        texture=texture,
        points=points,
        estimated=face.estimated,
        transform=frame @ scaling(found.scale),
        quality=assess(face.fit, skin.noise, skin.mesh.viewpoint),
        name=scan.name,
        digest=scan.digest,
        unit=unit_name(found.scale),
        unit_guessed=found.guessed,
        viewpoint=surface.viewpoint,
        notes=scan.notes,
        surface=facing_outwards(surface),
        fit=fit,
    )
