"""Fit a head to a profile, where the mesh network fails: by a few points and the outline."""

from dataclasses import replace

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.core.pose import head_angles, head_rotation, rigid_transform, unit
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.photo.camera_fit import USUAL_NEARNESS, Observations, fit_views

PROFILE_YAW = 84.0
EAR = np.array([74.0, 18.0, -112.0])  # the left tragus
POINT_ERRORS = np.array(
    [3.0, 3.0, 4.0, 5.0, 7.0]
)  # mm: the near eye, the far one behind it, nose, mouth, ear
LEVELS = np.arange(62.0, -72.0, -2.0)  # heights of the outline's points, from brow to chin
UNDER_CHIN = np.arange(-23.0, -50.0, -3.0)  # and their depths along the jaw's underside
REACHES = (14, 10, 7, 5, 3, 3)  # mm searched across the outline, round by round
STRIDE = 0.5  # mm
STIFFNESS = 0.05  # cost of a squared step between the offsets of neighbouring points


def is_profile(points: Array) -> bool:
    """Whether the detector's ears lie close together, and far from its nose."""
    nose, ears = points[2], points[4:]
    return bool(
        np.linalg.norm(ears[0] - ears[1]) < 0.59 * np.linalg.norm(ears - nose, axis=1).max()
    )


def fit_profile(model: HeadModel, pixels: Array, points: Array) -> tuple[View, Array, float]:
    """The view, the model's weights, and the outline's contrast, from the detector's 6 points."""
    side = (
        1 if points[2, 0] > points[4:, 0].mean() else -1
    )  # a head turned to its left shows its right
    near = 0 if side > 0 else 1
    ear = np.linalg.norm(model.mean - EAR * (-side, 1, 1), axis=1).argmin()
    numbers = np.r_[model.landmark_numbers([*["pu_r", "pu_l"][::side], "prn", "sto"]), ear]
    marks = Observations(
        Anchors.at_vertices(model, numbers), points[[near, near, 2, 3, 4 + near]], POINT_ERRORS
    )
    view = _side_view(marks, side, (len(pixels) - 1) / 2)
    weights, colours = (
        np.zeros((1, len(model.modes))),
        cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab),
    )
    colours = cv2.GaussianBlur(colours * np.array((1, 2, 2), np.float32), (0, 0), 0.8)
    for reach in REACHES:
        outline, contrast = _outline(model, view, weights[0], colours, side, reach)
        (view,), weights = fit_views(
            model, [[marks, outline]], [view], weights, steps=3, resting=True
        )
        view = _turned_back(view)
    return view, weights[0], contrast


def _turned_back(view: View) -> View:
    """An outline hardly shows yaw, and a fit that overshoots would hide the eye."""
    yaw, pitch, roll = head_angles(view.pose[:3, :3])
    rotation = head_rotation(np.clip(yaw, -PROFILE_YAW, PROFILE_YAW), pitch, roll)
    return replace(view, pose=rigid_transform(rotation, view.pose[:3, 3]))


def _side_view(marks: Observations, side: int, centre: float) -> View:
    rotation = head_rotation(side * PROFILE_YAW, 0, 0)
    own, seen = (
        (marks.anchors.mean @ rotation.T)[:, :2] @ (1, 1j),
        (marks.pixels - centre) @ (1, -1j),
    )
    factor = np.vdot(own - own.mean(), seen - seen.mean()) / np.vdot(
        own - own.mean(), own - own.mean()
    )
    shift = (seen.mean() - factor * own.mean()) / abs(factor)
    rotation = head_rotation(0, 0, np.degrees(np.angle(factor))) @ rotation
    return View(
        rigid_transform(rotation, np.array([shift.real, shift.imag, 0])),
        abs(factor),
        USUAL_NEARNESS,
        centre,
    )


def _outline(
    model: HeadModel, view: View, weights: Array, colours: Array, side: int, reach: float
) -> tuple[Observations, float]:
    """Where the face's front edge is: the smoothest path of change from the background."""
    vertices = model.vertices(weights)
    seen = view.project(vertices)
    up = unit(view.project(np.array([0.0, 1, 0])) - view.project(np.zeros(3)))
    forward = side * np.array([-up[1], up[0]])
    level = np.abs(model.mean[:, 1] - LEVELS[:, None]) < 1.6
    level &= (np.abs(model.mean[:, 0]) < 25) & (model.mean[:, 2] > -45)
    front = np.where(level, seen @ forward, -np.inf).argmax(1)[level.any(1)]
    under = (np.abs(model.mean[:, 2] - UNDER_CHIN[:, None]) < 2.5) & (np.abs(model.mean[:, 0]) < 10)
    under &= (model.mean[:, 1] < -65) & (model.mean[:, 1] > -95)
    chin = np.where(under, -seen @ up, -np.inf).argmax(1)[under.any(1)]
    numbers = np.array([*dict.fromkeys([*front, *chin])])
    along = cv2.GaussianBlur(np.gradient(seen[numbers], axis=0), (1, 5), 1)
    outward = unit(
        side * along[:, ::-1] * (1, -1)
        + 0.3 * forward * np.linalg.norm(along, axis=1, keepdims=True)
    )

    offsets = np.arange(-reach - 3, reach + 3.1, STRIDE)
    places = seen[numbers, None] + outward[:, None] * (offsets * view.scale)[:, None]
    strips = cv2.remap(
        colours, places.astype(np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    beyond = cv2.remap(
        colours,
        (
            seen[numbers, None] + unit(outward + 2 * forward)[:, None] * view.scale * (reach + 8)
        ).astype(np.float32),
        None,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    foreign = np.linalg.norm(strips - cv2.medianBlur(beyond, 5), axis=2)
    drop = np.tanh(foreign[:, :-4] / 15) - np.tanh(foreign[:, 4:] / 15)
    path = _best_path(drop)
    strength = drop[np.arange(len(path)), path]
    found = places[:, 2:-2][np.arange(len(path)), path]
    errors = 1.0 / strength.clip(0.05, 0.6) * 0.6 + reach / 10
    return Observations(Anchors.at_vertices(model, numbers), found, errors, outward), float(
        np.median(strength)
    )


def _best_path(gains: Array) -> Array:
    """A column for each row, by dynamic programming, for the most gain and the least bending."""
    columns = np.arange(gains.shape[1])
    bending = np.minimum(STIFFNESS * (STRIDE * (columns - columns[:, None])) ** 2, 1)
    total, steps = gains[0], []
    for row in gains[1:]:
        options = total - bending
        steps.append(options.argmax(1))
        total = row + options.max(1)
    path = [total.argmax()]
    for step in reversed(steps):
        path.append(step[path[-1]])
    return np.array(path[::-1])
