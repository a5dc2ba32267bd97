"""Train the network that guesses a face's pose from one patch, on simulated scans alone.

python training/train_finder.py
"""

import numpy as np
from network import gather, train

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.model.expressions import EXPRESSIONS
from scan3d.scan.detector import FACE_CENTRE, PLACE_UNIT
from scan3d.scan.patches import POINT_SPACING, cut_patches
from scan3d.simulation.occluders import OCCLUDERS, ellipsoid
from scan3d.simulation.scans import Sitting, simulate
from scan3d.simulation.sensors import Sensor
from scan3d.surface.sampling import voxels

SCANS = 7000
FIRST_PERSON = 1_000_000  # clear of the people in tests and sample scans
WIDTHS = (384, 256, 192, 13)
EPOCHS = 14
GOOD_VOTE = 0.45  # the error, in output units, up to which a vote should be confident


def random_surface(number: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points of a head as some scanner or its software might leave them, and the head's pose."""
    sensor = Sensor(
        Camera.centred(130, 150, 300, 10000), rng.uniform(650, 900), rng.uniform(0.1, 1.5) ** 2,
        rng.choice([0, 0.5, 0.9]), rng.choice([0, 0.002]), sees_wall=rng.random() < 0.3,
    )  # fmt: skip
    sitting = Sitting(
        yaw=rng.uniform(-105, 105) if rng.random() < 0.7 else rng.normal(0, 15),
        pitch=rng.normal(0, 16),
        roll=rng.normal(0, 8),
        expression=rng.choice([*EXPRESSIONS]),
        strength=rng.uniform(0, 1.1),
        occluder=rng.choice([*OCCLUDERS]) if rng.random() < 0.45 else None,
        sensor=sensor,
        child=rng.uniform(0, 1.3) * (rng.random() < 0.12),
    )
    truth = simulate(FIRST_PERSON + number, sitting)
    all_round = rng.random() < 0.15
    points = truth.head.points if all_round else truth.scan.points.reshape(-1, 3)
    if all_round:
        points = np.vstack([points, points[truth.head.triangles].mean(1)])
    points = transformed(np.linalg.inv(truth.pose), points[np.isfinite(points[:, 0])])
    if rng.random() < 0.25:
        points = points[np.linalg.norm(points - FACE_CENTRE, axis=1) < rng.uniform(65, 120)]
    # Real heads stray from the model's, and real sensors bend them.
    stretch = np.diag(rng.normal(1, 0.045, 3)) * rng.normal(1.02, 0.04)
    points = points @ stretch + 2.0 * np.sin(
        points @ rng.normal(0, 0.03, (3, 3)) + rng.random(3) * 7
    )
    return points, rotation_matrix(rng.normal(0, 3, 3))


def random_object(rng: np.random.Generator) -> Array:
    """Lumps, folds and corners that are no face."""
    radii = rng.uniform(40, 140, 3)
    ball = ellipsoid((0, 0, 0), (1, 1, 1))
    mix = rng.dirichlet(np.ones(3), (len(ball[1]), 40))
    points = (mix @ ball[0][ball[1]]).reshape(-1, 3)
    points /= np.linalg.norm(points, ord=rng.choice([2, 2, 4, 20]), axis=1, keepdims=True)
    points = points[points @ rng.normal(size=3) > rng.uniform(-1, 0)] * radii
    for width in 50, 20, 9:
        waves = np.sin(points @ rng.normal(0, 1 / width, (3, 6)) + rng.random(6) * 7)
        points += waves @ rng.normal(0, width * rng.uniform(0, 0.12), (6, 3))
    return points


def examples(number: int) -> tuple[Array, Array]:
    """Patches, and for each whether it is on a face, its place, and the face's axes."""
    rng = np.random.default_rng(number)
    is_head = number % 8 > 0
    points, rotation = random_surface(number, rng) if is_head else (random_object(rng), np.eye(3))
    patches = cut_patches(voxels(points @ rotation.T, POINT_SPACING)[0])
    places = patches.centres @ rotation - FACE_CENTRE
    on_face = is_head & (np.linalg.norm(places / (95, 105, 80), axis=1) < 1)
    targets = np.c_[on_face, places / PLACE_UNIT, (patches.frames @ rotation).reshape(-1, 9)]
    kept = on_face | (rng.random(len(on_face)) < 0.3)
    return patches.features[kept].astype(np.float16), targets[kept].astype(np.float32)


def loss(answers: Array, targets: Array) -> tuple[Array, float]:
    """A robust pose loss, and a confidence that learns which votes are good. Watch their share."""
    misses = answers[:, 1:] - targets[:, 1:]
    errors = np.linalg.norm(misses, axis=1, keepdims=True)
    good = targets[:, :1] * np.exp(-((errors / (1.5 * GOOD_VOTE)) ** 2))
    doubt = (1 + np.tanh(answers[:, :1] / 2)) / 2 - good
    slope = np.hstack([doubt, targets[:, :1] * misses / (errors + 0.05) / (1 + errors)])
    return slope, float(((errors < GOOD_VOTE) * targets[:, :1]).sum() / targets[:, 0].sum())


if __name__ == "__main__":
    train("detector", *gather(examples, SCANS), WIDTHS, EPOCHS, loss)
