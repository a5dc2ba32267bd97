"""Self-calibration: each shot's distance and focal length, and the pinhole camera they make."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.photo import View
from scan3d.core.pose import FACING_CAMERA, rigid_transform
from scan3d.photo.crop import photo_pixels_per_pixel
from scan3d.photo.projection import MM_PER_METRE, updated_view
from scan3d.reconstruction.equations import SHOT_PARAMETERS
from scan3d.reconstruction.scene import Shot

# Of a view's parameters.
LOG_SCALE = 5
NEARNESS = 6

# Spreads are of logarithms.
USUAL_DISTANCE = 700  # mm
DISTANCE_SPREAD = 0.5
FOCAL_SPREAD = 0.01  # among pictures of one size, which are taken to share a lens
LARGEST_STEP = 0.4
DISTANCES = (180, 5000)  # mm: the least and the most


def focal_length(shot: Shot) -> float:
    """In the photo's pixels."""
    return shot.view.scale * photo_pixels_per_pixel(shot.portrait) / shot.view.nearness


def pinhole(shot: Shot) -> tuple[Camera, Array]:
    """The camera of the whole photo, and the 4x4 motion from the model's frame to its axes."""
    height, width = shot.portrait.size
    to_photo = np.eye(3)
    to_photo[:2, :2] = shot.portrait.placing[:, :2] / photo_pixels_per_pixel(shot.portrait)
    away = np.array([0, 0, 1 / shot.view.nearness])
    pose = rigid_transform(to_photo @ FACING_CAMERA, away) @ shot.view.pose
    return Camera.centred(width, height, focal_length(shot)), pose


def add_priors(matrix: Array, descent: Array, shots: list[Shot]) -> None:
    """Hold each lens's shots to one focal length, and their mean distance near the usual one."""
    by_size = defaultdict(list)
    for number, shot in enumerate(shots):
        by_size[shot.portrait.size].append(number)
    width = len(shots) * SHOT_PARAMETERS
    for numbers in by_size.values():
        jacobian, residuals = _lens_rows(shots, numbers)
        matrix[:width, :width] += jacobian.T @ jacobian
        descent[:width] -= residuals @ jacobian


def _lens_rows(shots: list[Shot], numbers: list[int]) -> tuple[Array, Array]:
    """The Jacobian and the residuals, in spreads, of the shots that share one lens."""
    nearness = np.array([shots[number].view.nearness for number in numbers])
    log_focals = np.log([focal_length(shots[number]) for number in numbers])
    rows = np.arange(len(numbers))
    firsts = SHOT_PARAMETERS * np.array(numbers)

    of_log_nearness = np.zeros((len(numbers), len(shots) * SHOT_PARAMETERS))
    of_log_nearness[rows, firsts + NEARNESS] = 1 / (MM_PER_METRE * nearness)
    of_log_focal = -of_log_nearness
    of_log_focal[rows, firsts + LOG_SCALE] = 1

    jacobian = np.vstack([of_log_focal - of_log_focal.mean(0), of_log_nearness.mean(0)])
    residuals = np.r_[log_focals - log_focals.mean(), np.log(nearness * USUAL_DISTANCE).mean()]
    spreads = np.r_[np.full(len(numbers), FOCAL_SPREAD), DISTANCE_SPREAD]
    return jacobian / spreads[:, None], residuals / spreads


def moved_view(view: View, change: Array) -> View:
    """`updated_view`, with the nearness stepped in its logarithm, so that it never reaches 0."""
    log_step = np.clip(change[NEARNESS] / MM_PER_METRE / view.nearness, -LARGEST_STEP, LARGEST_STEP)
    distance = np.clip(np.exp(-log_step) / view.nearness, *DISTANCES)
    return replace(updated_view(view, change), nearness=float(1 / distance))
