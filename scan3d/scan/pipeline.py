"""From a raw scan to an aligned face."""

from dataclasses import replace

from scan3d.clean.clutter import remove_clutter
from scan3d.core.errors import NoFaceError, about
from scan3d.core.face import AlignedFace
from scan3d.core.pose import scaling, transformed
from scan3d.core.scan import RangeImage, Scan, unit_name
from scan3d.core.settings import Settings
from scan3d.model.grids import head_grid
from scan3d.model.head import HeadModel
from scan3d.scan.fitted import CLEAR
from scan3d.scan.frame import face_frame, resample
from scan3d.scan.quality import assess
from scan3d.scan.registered import misplacement
from scan3d.scan.search import Found, find_face
from scan3d.scan.size import in_millimetres
from scan3d.surface.triangulate import facing_outwards

ANOTHER_PLACE = 60.0  # mm; two faces so far apart share no feature


def process_scan(scan: Scan, model: HeadModel, settings: Settings) -> AlignedFace:
    with about(scan.name):
        found = find_face(scan, model, settings)
        notes = _colour_notes(scan, found, model)
    face = found.face
    skin = face.skin

    frame = face_frame(model, face.fit, face.landmarks, face.tree)
    fit = face.fit.moved(frame)
    points = {name: transformed(frame, point) for name, point in face.landmarks.items()}
    head = head_grid(model, fit)
    surface = remove_clutter(skin.mesh.moved(frame), skin.sure, head, tolerance=settings.clutter)
    if notes:
        surface = replace(surface, colours=None)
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
        notes=notes,
        surface=facing_outwards(surface),
        fit=fit,
    )


def _colour_notes(scan: Scan, found: Found, model: HeadModel) -> tuple[str, ...]:
    """Why a range image's colours cannot be used, if they cannot."""
    if not isinstance(scan, RangeImage) or scan.colours is None:
        return ()
    miss = misplacement(in_millimetres(scan, found.scale), model, found.face.fit)
    if miss > ANOTHER_PLACE and found.face.oddness > CLEAR:
        raise NoFaceError(
            "no face found: the likeliest place is unclear, and not where its picture shows one; "
            "scan it again from nearer the front, or give its landmarks"
        )
    note = (
        f"its picture was left out, as the face in it lies {miss:.0f} mm from the scan's; give a "
        'registered one, or its camera as "colour" in the camera file'
    )
    return (note,) if miss else ()
