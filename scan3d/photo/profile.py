"""Fit a head to a profile, where the mesh network fails: by its outline and its features.

`side` is 1 for a head that is turned to its left, and so shows its right side, and -1 otherwise.
"""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import head_angles, head_rotation, rigid_transform
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.photo.head_fit import PortraitFit, fit_view
from scan3d.photo.networks import EARS, EYES, MOUTH, NOSE
from scan3d.photo.outline import find_outline, outline_colours
from scan3d.photo.profile_features import find_features
from scan3d.photo.projection import USUAL_NEARNESS, Observations

PROFILE_YAW = 80.0  # degrees: where the fit starts, and the most that it may reach
LEFT_TRAGUS = np.array([74.0, 18.0, -112.0])  # mm, on the mean head
# mm by which the detector may miss the near eye, the far eye, the nose, the mouth and the ear
POINT_ERRORS = np.array([3.0, 3.0, 4.0, 5.0, 7.0])
REACHES = (14, 10, 7, 5, 3, 3)  # mm searched across the outline, less as the fit closes in
STEPS_A_ROUND = 3  # few, since the outline is then searched for again
FEATURE_ROUNDS = 4
FEATURE_STEPS = 4
FEATURE_REACH = 4  # mm
LEAST_CONTRAST = 0.2  # on a scale to 1; a fainter outline may be any edge
UNCLEAR = (
    "the face is turned too far, or too little stands out from what is behind it; "
    "give a photo from nearer the front"
)


def fit_to_profile(model: HeadModel, portrait: Portrait, detected: Array) -> PortraitFit:
    """From the detector's points (6, 2) in the photo, find the outline and fit to it in turn."""
    points = portrait.in_crop(detected)
    side = 1 if points[NOSE, 0] > points[EARS, 0].mean() else -1
    detected_points = _detected_points(model, points, side)
    colours = outline_colours(portrait.pixels)

    view = _side_view(detected_points, side, portrait.view.centre)
    coefficients = np.zeros(len(model.modes))
    for reach in REACHES:
        outline, contrast = find_outline(model, view, coefficients, colours, side, reach)
        view, coefficients = fit_view(
            model, [detected_points, outline], view, coefficients, steps=STEPS_A_ROUND, resting=True
        )
        view = _with_yaw_limited(view)

    if contrast < LEAST_CONTRAST:
        raise NoFaceError(UNCLEAR)
    fit = PortraitFit(replace(portrait, view=view), coefficients)
    for _ in range(FEATURE_ROUNDS):
        fit = _with_features_placed(model, fit, detected_points, colours, side)
    return fit


def _with_features_placed(
    model: HeadModel, fit: PortraitFit, detected: Observations, colours: Array, side: int
) -> PortraitFit:
    """One more round, on the features too. They tell an expression from identity."""
    view = fit.portrait.view
    features = find_features(model, fit.portrait, fit.coefficients, side)
    if not features:
        raise NoFaceError(UNCLEAR)
    outline, _ = find_outline(model, view, fit.coefficients, colours, side, FEATURE_REACH)
    observations = [detected, outline, *features]
    view, coefficients = fit_view(model, observations, view, fit.coefficients, steps=FEATURE_STEPS)
    return PortraitFit(replace(fit.portrait, view=_with_yaw_limited(view)), coefficients)


def _detected_points(model: HeadModel, points: Array, side: int) -> Observations:
    """The detector's points on the near side. The far eye is taken to lie behind the near one."""
    near = 0 if side > 0 else 1
    eye = points[EYES][near]
    ear = points[EARS][near]
    pixels = np.array([eye, eye, points[NOSE], points[MOUTH], ear])

    pupils = ["pu_r", "pu_l"] if side > 0 else ["pu_l", "pu_r"]
    tragus = np.linalg.norm(model.mean - LEFT_TRAGUS * (-side, 1, 1), axis=1).argmin()
    indices = np.r_[model.landmark_numbers([*pupils, "prn", "sto"]), tragus]
    return Observations(Anchors.at_vertices(model, indices), pixels, POINT_ERRORS)


def _side_view(features: Observations, side: int, centre: float) -> View:
    """The mean head at PROFILE_YAW, moved onto the features by a similarity of the picture.

    With points as complex numbers, Procrustes' problem min Σ |a · source + b - target|² has

        a = Σ conj(s) t / Σ |s|²        for s and t measured from their means

    The modulus of a is the scale, and its argument is the roll.
    """
    turn = head_rotation(side * PROFILE_YAW, 0, 0)
    source = (features.anchors.mean @ turn.T)[:, :2] @ (1, 1j)
    target = (features.pixels - centre) @ (1, -1j)  # with y up
    centred = source - source.mean()
    similarity = np.vdot(centred, target - target.mean()) / np.vdot(centred, centred)

    scale = abs(similarity)
    roll = head_rotation(0, 0, np.degrees(np.angle(similarity)))
    shift = (target.mean() - similarity * source.mean()) / scale
    pose = rigid_transform(roll @ turn, np.array([shift.real, shift.imag, 0]))
    return View(pose, scale, USUAL_NEARNESS, centre)


def _with_yaw_limited(view: View) -> View:
    """An outline hardly shows yaw, and a fit that overshoots would hide the eye."""
    yaw, pitch, roll = head_angles(view.pose[:3, :3])
    rotation = head_rotation(np.clip(yaw, -PROFILE_YAW, PROFILE_YAW), pitch, roll)
    return replace(view, pose=rigid_transform(rotation, view.pose[:3, 3]))
