"""Make a simulated face more like a real one, as a real scanner leaves it.

A view is a height map as `scan3d.surface.front` makes it: z in mm, NaN where nothing was measured.
Lengths are in mm, but those of blurs and kernels are in the view's pixels.
"""

import cv2
import numpy as np
from random_draws import wave_phases

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.pose import rotation_matrix
from scan3d.scan.landmark_regressor import REGRESSED
from scan3d.surface import front

TONGUE_CHANCE = 0.65
FULLER_EYES_CHANCE = 0.6
FILLED_CREASES_CHANCE = 0.6
BRIDGED_HOLES_CHANCE = 0.3

STRETCH = (1.02, 0.05)  # the mean and spread of the scale along each axis
POSE_SPREAD = 0.05  # radians about each axis: the first pose is rough
BENDS = ((35, 1.0), (14, 0.45), (7, 0.2))  # width and largest amplitude: finer waves are lower
BEND_WAVES = 6  # of each width

EYE_RADII = (19, 8)  # in x and y: the opening and its lids
EYE_BLUR = 2.5  # smooths away the edges of the lids
HOLLOW_RADIUS = 5  # in y, of the hollow between the upper lid and the brow

LARGEST_KERNEL_RADIUS = 15  # spans an open mouth


def augmented_view(
    points: Array, triangles: Array, landmarks: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A randomly altered view of a mesh in the face frame, and its landmarks (l, 3) in it."""
    moved = bent(np.vstack([points, landmarks]), rng)
    landmarks = moved[len(points) :]
    by_name = dict(zip(REGRESSED, landmarks))
    view = front.heights(moved, triangles)
    if rng.random() < TONGUE_CHANCE:
        view = with_tongue(view, by_name, rng)
    if rng.random() < FULLER_EYES_CHANCE:
        view = with_fuller_eyes(view, by_name, rng)
    return post_processed(view, rng), landmarks


def bent(points: Array, rng: np.random.Generator) -> Array:
    """Points (n, 3) stretched, turned and bent, since real heads stray from the model's."""
    stretch = np.diag(rng.normal(*STRETCH, 3))
    rotation = rotation_matrix(rng.normal(0, POSE_SPREAD, 3))
    points = points @ (stretch @ rotation)
    for width, largest_amplitude in BENDS:
        phases = wave_phases(points, 1 / width, BEND_WAVES, rng)
        waves = np.sin(phases.astype(np.float32))
        amplitude = largest_amplitude * rng.random()
        points = points + waves @ rng.normal(0, amplitude, (BEND_WAVES, 3))
    return points


def with_tongue(view: Array, landmarks: dict[str, Array], rng: np.random.Generator) -> Array:
    """The model's mouth is a deep hollow. A real one shows teeth or a tongue close behind."""
    depth_behind_lips = rng.uniform(7, 22)
    drop_at_rim = rng.uniform(0, 10)
    drop_at_corners = rng.uniform(8, 18)

    x, y = front.places()
    upper_lip = landmarks["ls"]
    lower_lip = landmarks["li"]
    half_width = (landmarks["ch_l"] - landmarks["ch_r"])[0] / 2
    sideways = (x - upper_lip[0]) / half_width  # -1 and 1 at the corners
    down = (upper_lip[1] - y) / max(upper_lip[1] - lower_lip[1], 1)  # 0 to 1 from lip to lip
    radius_squared = sideways**2 + (2 * down - 1) ** 2  # 1 on the rim of the mouth

    lip_plane = upper_lip[2] + down * (lower_lip[2] - upper_lip[2])
    tongue = lip_plane - depth_behind_lips - drop_at_rim * radius_squared
    tongue -= drop_at_corners * sideways**2
    return np.where(radius_squared < 1, np.fmax(view, tongue), view).astype(np.float32)


def with_fuller_eyes(view: Array, landmarks: dict[str, Array], rng: np.random.Generator) -> Array:
    """The model's eyes are sunk between thick lids. Many real ones are flush, under a hollow."""
    bulge = rng.uniform(0.5, 5)
    hollow_depth = rng.uniform(0, 4.5)
    hollow_above_eye = rng.uniform(7, 14)

    x, y = front.places()
    for side in "rl":
        centre = (landmarks[f"en_{side}"] + landmarks[f"ex_{side}"]) / 2
        sideways_squared = ((x - centre[0]) / EYE_RADII[0]) ** 2
        up = y - centre[1]
        in_eye = np.exp(-(sideways_squared**2) - (up / EYE_RADII[1]) ** 2)
        in_hollow = np.exp(-sideways_squared - ((up - hollow_above_eye) / HOLLOW_RADIUS) ** 2)
        smooth = blurred(without_holes(view), EYE_BLUR)
        view = view + in_eye * (bulge + smooth - view) - hollow_depth * in_hollow
    return view.astype(np.float32)


def post_processed(view: Array, rng: np.random.Generator) -> Array:
    """Scanners and their software fill creases and mouths, blur or sharpen, and bridge holes."""
    heights = without_holes(view)
    kernel_size = 2 * rng.integers(1, LARGEST_KERNEL_RADIUS + 1) + 1
    if rng.random() < FILLED_CREASES_CHANCE:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (kernel_size, kernel_size))
        closed = cv2.morphologyEx(heights, cv2.MORPH_CLOSE, disc)
        depth_left = rng.uniform(0.1, 0.6) * kernel_size
        heights = np.maximum(heights, closed - depth_left)

    blur = rng.uniform(0.3, 1.5) ** 2.5 + 0.1  # the power makes slight blur the more common
    heights = blurred(heights, blur)

    # Unsharp masking, which flattens the detail where its gain is negative.
    gain = rng.uniform(-0.4, 0.3)
    detail_width = rng.uniform(2, 6)
    heights = heights + gain * (heights - blurred(heights, detail_width))

    holes = np.isnan(view).view(np.uint8)
    if rng.random() < BRIDGED_HOLES_CHANCE:
        square = np.ones((kernel_size, kernel_size), np.uint8)
        holes = cv2.morphologyEx(holes, cv2.MORPH_OPEN, square)
    return np.where(holes, np.nan, heights).astype(np.float32)


def without_holes(view: Array) -> Array:
    return np.nan_to_num(inpaint(view))


def blurred(heights: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(heights, (0, 0), sigma)
