"""Why a scan is refused, and what the user can do about it.

The scan is tried again in other units and at other scales. A face found that way only words the
remedy: it is never accepted.
"""

from collections.abc import Iterator

import numpy as np

from scan3d.core.errors import NoFaceError
from scan3d.core.scan import MILLIMETRES, RangeImage, Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.candidates import candidates_in
from scan3d.scan.checks import CLEAR, NOT_A_FACE
from scan3d.scan.close_fit import FittedFace, fit_best_candidate
from scan3d.scan.landmarks import NEWBORN_EYES, USUAL_EYES, WIDEST_EYES, eye_width
from scan3d.scan.units import (
    GIVE_SCALE,
    LIKELIEST_SCENE,
    in_millimetres,
    likely_units,
    scene_width,
    stated_scale,
)

WIDTH_RATIO = 1.45  # leaves no gap, as a face is found at 0.7 to 1.3 times its size
TRIED_WIDTHS = LIKELIEST_SCENE * WIDTH_RATIO ** np.array([0, 1, -1, 2, 3, 4, 5, 6])  # mm
DEPTH_SCALES = (1000, 4000, 5000, 10000)  # stored units in a metre, as common sensors have them
NEAREST_FACE = 200  # mm from the sensor; faces are scanned between these two distances
FARTHEST_FACE = 2000
FOREGROUND = 0.02  # the quantile of depth that stands for the nearest thing, past any spikes

SCAN_AGAIN = "scan it again with the nose and eyes in view, or give its landmarks"


def explain_no_face(scan: Scan, refusals: list[str], model: HeadModel, settings: Settings) -> str:
    """The cause and the remedy, for a scan whose candidates met with `refusals`."""
    cause = refusals[0] if refusals else NOT_A_FACE
    if isinstance(scan, RangeImage) and scan.camera is not None:
        return f"{cause}; {_camera_remedy(scan, model, settings)}"
    return f"{cause}; {_scale_remedy(scan, model, settings)}"


def explain_wrong_size(scan: Scan, scale: float, eyes: float, *, guessed: bool) -> str:
    """The cause and the remedy, for a face whose outer eye corners are `eyes` mm apart."""
    remedy = GIVE_SCALE
    if isinstance(scan, RangeImage) and scan.camera is not None:
        remedy = 'check the focal lengths and "depth_scale" in its camera file'
    elif guessed and eyes < USUAL_EYES:
        remedy += ", also if it is an infant's and that unit is right"
    return (
        f"the face's size is one that no such face has: at {scale:g} mm a unit, its outer "
        f"eye corners are {eyes:.0f} mm apart; {remedy}"
    )


def check_guessed_unit(scan: Scan, face: FittedFace, model: HeadModel, settings: Settings) -> None:
    """Refuse an unclear face in a guessed unit, if there is a clear one at quite another scale.

    At a wrong scale, an ear can pass for an unclear face.
    """
    if stated_scale(scan, settings) or face.ambiguity <= CLEAR:
        return
    eyes = _eye_width_at_any_scale(scan, model, settings)
    if eyes is not None and not NEWBORN_EYES < eyes * face.scale < WIDEST_EYES:
        raise NoFaceError(f"no face found in mm, cm, inches or metres; {_other_size_remedy(eyes)}")


def face_at_scale(
    scan: Scan, scale: float, model: HeadModel, settings: Settings
) -> FittedFace | None:
    """The face at the scan's best candidate, if one of its units is `scale` mm."""
    candidates = candidates_in(in_millimetres(scan, scale), scale, model)
    return fit_best_candidate(candidates, model, settings)


def _camera_remedy(scan: RangeImage, model: HeadModel, settings: Settings) -> str:
    for depth_scale, factor in _other_depth_scales(scan):
        if face_at_scale(scan, factor, model, settings):
            condition = f'if "depth_scale" in its camera file is {depth_scale}'
            return f"it does hold one {condition}, so check that"
    return f"check its camera file, {SCAN_AGAIN}"


def _scale_remedy(scan: Scan, model: HeadModel, settings: Settings) -> str:
    stated = stated_scale(scan, settings)
    if stated:
        for unit in likely_units(scan):
            scale = MILLIMETRES[unit]
            if scale != stated and face_at_scale(scan, scale, model, settings):
                return f"it does hold one if its unit is {unit}, so check --units or --scale"
    eyes = _eye_width_at_any_scale(scan, model, settings)
    if eyes is not None:
        return _other_size_remedy(eyes)
    return f"{SCAN_AGAIN}; if it has no true size, {GIVE_SCALE}"


def _other_size_remedy(eyes: float) -> str:
    return (
        f"it does hold one at another size, with the outer eye corners {eyes:.3g} units "
        f"apart, which is about {USUAL_EYES:.0f} mm on an adult; {GIVE_SCALE}"
    )


def _eye_width_at_any_scale(scan: Scan, model: HeadModel, settings: Settings) -> float | None:
    """The eye width, in the scan's own unit, of a clear face that it holds at some scale."""
    width = scene_width(scan)
    if not width:
        return None
    for scale in TRIED_WIDTHS / width:
        face = face_at_scale(scan, scale, model, settings)
        if face and face.ambiguity < CLEAR:
            return eye_width(face.landmarks) / scale
    return None


def _other_depth_scales(scan: RangeImage) -> Iterator[tuple[int, float]]:
    """Other values that the camera's `depth_scale` may have, and how each would scale the scan."""
    assert scan.camera is not None
    depths = scan.depth[np.isfinite(scan.depth)]
    if not len(depths):
        return
    foreground = np.quantile(depths, FOREGROUND)
    for depth_scale in DEPTH_SCALES:
        factor = scan.camera.depth_scale / depth_scale
        if factor != 1 and NEAREST_FACE < factor * foreground < FARTHEST_FACE:
            yield depth_scale, factor
