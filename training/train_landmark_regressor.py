"""Train the network that spots landmarks, on simulated scans alone.

python training/train_spotter.py
"""

import cv2
import numpy as np
from network import gather, train

from scan3d.clean.holes import inpaint
from scan3d.clean.smoothing import denoise
from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.model.expressions import EXPRESSIONS
from scan3d.model.head import default_model
from scan3d.scan import spotter
from scan3d.simulation.occluders import OCCLUDERS
from scan3d.simulation.scans import Sitting, simulate
from scan3d.simulation.sensors import Sensor
from scan3d.surface import front
from scan3d.surface.triangulate import triangulate

SCANS = 7000
FIRST_PERSON = 2_000_000  # clear of the people in tests and sample scans
LOOKS = 3  # at each scan, each bent and worn another way
STARTS = 3  # for each look
WIDTHS = (384, 256, 128, 4)
EPOCHS = 10


def random_scan(number: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The points and triangles of a scan, and its landmarks, in the face frame."""
    fine = rng.random() < 0.5
    camera = Camera.centred(*((170, 200, 620) if fine else (90, 106, 330)), 10000)
    noise, blur = (
        (rng.uniform(0.05, 0.5), 0) if fine else (rng.uniform(0.3, 1.6), rng.uniform(0.3, 1.5))
    )
    sitting = Sitting(
        yaw=rng.uniform(-90, 90) if rng.random() < 0.35 else rng.normal(0, 18),
        pitch=rng.normal(0, 17),
        expression=rng.choice(
            [*EXPRESSIONS, *["open-mouth"] * 3, "eyes-closed", "happiness", "neutral"]
        ),
        strength=rng.uniform(0, 1.4),
        occluder=rng.choice([*OCCLUDERS]) if rng.random() < 0.25 else None,
        sensor=Sensor(camera, 760, noise, blur, 0.001, sees_wall=False),
        child=rng.uniform(0, 1.2) * (rng.random() < 0.08),
    )
    truth = simulate(FIRST_PERSON + number, sitting)
    mesh, back = triangulate(denoise(truth.scan)), np.linalg.inv(truth.pose)
    marks = np.array([truth.landmarks[name] for name in spotter.SPOTTED])
    return transformed(back, mesh.points), mesh.triangles, transformed(back, marks)


def bent(points: Array, rng: np.random.Generator) -> Array:
    """Real heads stray from the model's, and the first pose is rough."""
    points = points @ (np.diag(rng.normal(1.02, 0.05, 3)) @ rotation_matrix(rng.normal(0, 0.05, 3)))
    for width, size in (35, 1.0), (14, 0.45), (7, 0.2):
        waves = np.sin(
            (points @ rng.normal(0, 1 / width, (3, 6)) + rng.random(6) * 7).astype(np.float32)
        )
        points = points + waves @ rng.normal(0, size * rng.random(), (6, 3))
    return points


def with_fuller_eyes(view: Array, marks: dict[str, Array], rng: np.random.Generator) -> Array:
    """The model's eyes are sunk between thick lids. Many real ones are flush, under a hollow."""
    x, y = front.places()
    bulge, hollow, above = rng.uniform(0.5, 5), rng.uniform(0, 4.5), rng.uniform(7, 14)
    for side in "rl":
        centre = (marks[f"en_{side}"] + marks[f"ex_{side}"]) / 2
        across, up = ((x - centre[0]) / 19) ** 2, y - centre[1]
        eye = np.exp(-(across**2) - (up / 8) ** 2)
        soft = cv2.GaussianBlur(np.nan_to_num(inpaint(view)), (0, 0), 2.5)
        view = (
            view + eye * (bulge + soft - view) - hollow * np.exp(-across - ((up - above) / 5) ** 2)
        )
    return view.astype(np.float32)


def with_tongue(view: Array, marks: dict[str, Array], rng: np.random.Generator) -> Array:
    """The model's mouth is a deep hollow. A real one shows teeth or a tongue close behind."""
    x, y = front.places()
    upper, lower, half = marks["ls"], marks["li"], (marks["ch_l"] - marks["ch_r"])[0] / 2
    down = (upper[1] - y) / max(upper[1] - lower[1], 1)
    square = ((x - upper[0]) / half) ** 2 + (2 * down - 1) ** 2
    floor = (
        upper[2] + down * (lower[2] - upper[2]) - rng.uniform(7, 22) - rng.uniform(0, 10) * square
    )
    floor -= rng.uniform(8, 18) * ((x - upper[0]) / half) ** 2
    return np.where(square < 1, np.fmax(view, floor), view).astype(np.float32)


def worn(view: Array, rng: np.random.Generator) -> Array:
    """Scanners and their software fill creases and mouths, blur, and bridge holes."""
    whole, size = np.nan_to_num(inpaint(view)), 2 * rng.integers(1, 16) + 1
    if rng.random() < 0.6:
        closed = cv2.morphologyEx(
            whole, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size, size))
        )
        whole = np.maximum(whole, closed - rng.uniform(0.1, 0.6) * size)
    sharp = cv2.GaussianBlur(whole, (0, 0), rng.uniform(0.3, 1.5) ** 2.5 + 0.1)
    whole = sharp + rng.uniform(-0.4, 0.3) * (
        sharp - cv2.GaussianBlur(sharp, (0, 0), rng.uniform(2, 6))
    )
    gaps = np.isnan(view).view(np.uint8)
    if rng.random() < 0.3:
        gaps = cv2.morphologyEx(gaps, cv2.MORPH_OPEN, np.ones((size, size), np.uint8))
    return np.where(gaps, np.nan, whole).astype(np.float32)


def examples(number: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(number)
    points, triangles, marks = random_scan(number, rng)
    at_rest = default_model().mean[default_model().landmark_numbers(spotter.SPOTTED)]
    features, targets = [], []
    for _ in range(LOOKS):
        both = bent(np.vstack([points, marks]), rng)
        view, true = front.heights(both, triangles), both[-len(marks) :]
        for change, chance in (with_tongue, 0.65), (with_fuller_eyes, 0.6):
            view = (
                change(view, dict(zip(spotter.SPOTTED, true)), rng)
                if rng.random() < chance
                else view
            )
        layers = spotter.relief_layers(worn(view, rng))
        for _ in range(STARTS):
            misses = rng.normal(0, rng.choice([1.5, 3, 6]), (len(marks), 2)) * (0.8, 1.2)
            if rng.random() < 0.3:  # from a face at rest, as the first round starts
                misses += (true - at_rest - (true - at_rest)[0])[:, :2] * rng.uniform(0.4, 1)
            features.append(spotter.features(layers, true[:, :2] - misses))
            targets.append(misses * spotter.SIDES / spotter.STEP_UNIT)
    return np.vstack(features).astype(np.float16), np.vstack(targets).astype(np.float32)


def loss(answers: Array, targets: Array) -> tuple[Array, float]:
    """Absolute error, and the logarithm of its expected size. Watch the mean error in mm."""
    misses = answers[:, :2] - targets
    doubt = (1 - np.abs(misses) / np.exp(answers[:, 2:])).clip(-3)
    slope = np.hstack([misses / (np.abs(misses) + 0.03), 0.15 * doubt])
    return slope, spotter.STEP_UNIT * float(np.linalg.norm(misses, axis=1).mean())


if __name__ == "__main__":
    train("landmark_regressor", *gather(examples, SCANS), WIDTHS, EPOCHS, loss)
