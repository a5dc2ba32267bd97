"""Find the face in a whole scan, in whatever unit, or say why there is none."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scan3d.clean.layers import outer_surface
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import MILLIMETRES, Mesh, RangeImage, Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan import given, size
from scan3d.scan.fitted import CLEAR, UNCLEAR, Fitted, fit_by_landmarks, fit_by_relief
from scan3d.scan.locate import head_of, rough_fits
from scan3d.scan.quality import NOT_A_FACE
from scan3d.scan.size import GIVE_SCALE, WrongSizeError, in_millimetres

MOSTLY_BURIED = 0.8  # a mesh with no larger share of its vertices on the outside has layers
ELSEWHERE = 20.0  # mm between two fits' samples, from which they are not of one face


@dataclass(frozen=True, eq=False)
class Found:
    face: Fitted
    scale: float  # mm in one of the scan's units
    guessed: bool  # neither the user nor the format stated it


def find_face(scan: Scan, model: HeadModel, settings: Settings) -> Found:
    if not scan.metric:
        raise NoFaceError(
            "its shape is a guess or an edit, not a scan; give the photos or the scan it came from"
        )
    stated = scan.millimetres or settings.millimetres
    search = _by_landmarks if scan.landmarks else _by_relief
    found = search(scan, stated, model, settings)
    _check_size(scan, found, model, settings)
    return found


def _by_relief(scan: Scan, stated: float | None, model: HeadModel, settings: Settings) -> Found:
    scales = [stated] if stated else [MILLIMETRES[unit] for unit in size.likely_units(scan)]
    refusals = []
    for scale, scaled, rough in _places(scan, scales, model):
        try:
            face = fit_by_relief(scaled, rough, model, settings)
        except NoFaceError as refusal:
            refusals.append(str(refusal))
            continue
        # At a wrong scale, an ear can pass for an unclear face.
        doubtful = not stated and face.oddness > CLEAR
        if doubtful and (remedy := _at_any_scale(scan, model, settings, unlike=scale)):
            raise NoFaceError(f"no face found in mm, cm, inches or metres; {remedy}")
        return Found(face, scale, guessed=not stated)
    cause = refusals[0] if refusals else NOT_A_FACE
    raise NoFaceError(f"{cause}; {_remedy(scan, stated, model, settings)}")


def _places(
    scan: Scan, scales: list[float], model: HeadModel
) -> Iterator[tuple[float, Scan, HeadFit]]:
    """Each scale, the scan in mm, and a rough fit where a face may be; likeliest first."""
    for scale in scales:
        scaled = in_millimetres(scan, scale)
        for rough in rough_fits(scaled, model):
            yield scale, scaled, rough
    # Surfaces inside a head can hide its face's shape.
    if scales and isinstance(scan, Mesh) and len(scan.triangles):
        outer = outer_surface(in_millimetres(scan, scales[0]))
        if len(outer.points) < MOSTLY_BURIED * len(scan.points):
            for rough in rough_fits(outer, model):
                yield scales[0], outer, rough


def _by_landmarks(scan: Scan, stated: float | None, model: HeadModel, settings: Settings) -> Found:
    landmarks = given.usable_landmarks(scan, model)
    scale = stated or MILLIMETRES[given.unit_of_landmarks(landmarks, model)]
    scaled = in_millimetres(replace(scan, landmarks=landmarks), scale)
    given.check_span(scaled, model)
    try:
        rough = given.rough_fit_to_landmarks(scaled, model)
        face = fit_by_landmarks(scaled, rough, model, settings)
        _check_no_clearer_face(scaled, face.fit, model, settings)
    except NoFaceError as refusal:
        cause = str(refusal).removeprefix("no face found: ")
        raise NoFaceError(
            f"the given landmarks do not lie on a face ({cause}); {given.likely_cause(scaled)}"
        ) from refusal
    return Found(face, scale, guessed=not stated)


def _check_no_clearer_face(scan: Scan, fit: HeadFit, model: HeadModel, settings: Settings) -> None:
    """A face turned upside down still has a nose in the middle, and can be made to fit."""
    head = replace(head_of(scan, fit.pose), landmarks=None)
    for rough in rough_fits(head, model)[:1]:
        apart = transformed(rough.pose, model.samples) - transformed(fit.pose, model.samples)
        if np.linalg.norm(apart, axis=1).mean() < ELSEWHERE:
            return
        other = _face_or_none(head, rough, model, settings)
        if other and other.oddness < UNCLEAR:
            raise NoFaceError("the scan's own face lies another way")


def _check_size(scan: Scan, found: Found, model: HeadModel, settings: Settings) -> None:
    face = found.face
    eyes = size.eye_width(face.landmarks)
    head = size.head_size(model, face.fit)
    if head > size.LARGE_HEAD:
        usual = _face_at(replace(scan, landmarks=None), found.scale / head, model, settings)
        if usual and usual.oddness < CLEAR:
            face = usual
            eyes = max(eyes, head * size.eye_width(usual.landmarks))
    if size.has_human_size(model, found.face.fit, eyes, guessed=found.guessed):
        return
    eyes_hidden = face.oddness > CLEAR or not face.estimated.isdisjoint({"ex_r", "ex_l"})
    if eyes_hidden and 1 < head < size.LARGEST_HEAD:
        return
    remedy = GIVE_SCALE
    if _has_camera(scan):
        remedy = 'check the focal lengths and "depth_scale" in its camera file'
    elif found.guessed and eyes < size.USUAL_EYES:
        remedy += ", also if it is an infant's and that unit is right"
    raise WrongSizeError(
        f"the face's size is one that no such face has: at {found.scale:g} mm a unit, its outer "
        f"eye corners are {eyes:.0f} mm apart; {remedy}"
    )


def _remedy(scan: Scan, stated: float | None, model: HeadModel, settings: Settings) -> str:
    """A stated scale is never overruled, but a face at another one tells the user what is wrong."""
    again = "scan it again with the nose and eyes in view, or give its landmarks"
    if isinstance(scan, RangeImage) and _has_camera(scan):
        for depth_scale, factor in size.other_depth_scales(scan):
            if _face_at(scan, factor, model, settings):
                condition = f'if "depth_scale" in its camera file is {depth_scale}'
                return f"it does hold one {condition}, so check that"
        return f"check its camera file, {again}"
    for unit in size.likely_units(scan) if stated else ():
        if MILLIMETRES[unit] != stated and _face_at(scan, MILLIMETRES[unit], model, settings):
            return f"it does hold one if its unit is {unit}, so check --units or --scale"
    return _at_any_scale(scan, model, settings) or f"{again}; if it has no true size, {GIVE_SCALE}"


def _at_any_scale(
    scan: Scan, model: HeadModel, settings: Settings, unlike: float | None = None
) -> str | None:
    """What to tell the user if the scan holds a clear face at some scale, far from `unlike`."""
    width = size.scene_width(scan)
    for scale in size.TRIED_WIDTHS / width if width else ():
        face = _face_at(scan, scale, model, settings)
        if face and face.oddness < CLEAR:
            eyes = size.eye_width(face.landmarks) / scale
            if unlike and size.NEWBORN_EYES < eyes * unlike < size.WIDEST_EYES:
                return None
            return (
                f"it does hold one at another size, with the outer eye corners {eyes:.3g} units "
                f"apart, which is about {size.USUAL_EYES:.0f} mm on an adult; {GIVE_SCALE}"
            )
    return None


def _face_at(scan: Scan, scale: float, model: HeadModel, settings: Settings) -> Fitted | None:
    scaled = in_millimetres(scan, scale)
    fits = rough_fits(scaled, model)
    return _face_or_none(scaled, fits[0], model, settings) if fits else None


def _face_or_none(
    scan: Scan, rough: HeadFit, model: HeadModel, settings: Settings
) -> Fitted | None:
    try:
        return fit_by_relief(scan, rough, model, settings)
    except NoFaceError:
        return None


def _has_camera(scan: Scan) -> bool:
    return isinstance(scan, RangeImage) and scan.camera is not None
