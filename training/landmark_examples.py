"""Examples for the landmark regressor: the relief near a landmark, and the step that reaches it.

Lengths are in mm, and a sitting's angles in degrees.
"""

from dataclasses import replace

import numpy as np
from landmark_augmentation import augmented_view
from random_draws import DEPTH_SCALE, random_child, random_occluder

from scan3d.clean.smoothing import denoise
from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import transformed
from scan3d.model.expressions import EXPRESSIONS
from scan3d.model.head_file import default_model
from scan3d.scan.landmark_regressor import REGRESSED, SIDES, STEP_UNIT, features, relief_layers
from scan3d.simulation.scans import Sitting, simulate
from scan3d.simulation.sensors import Sensor
from scan3d.surface.triangulate import triangulate

FIRST_PERSON = 2_000_000  # clear of the people in tests and sample scans
VIEWS_PER_SCAN = 3  # each augmented another way
STARTS_PER_VIEW = 3

FINE_CAMERA = Camera.centred(170, 200, 620, DEPTH_SCALE)  # 1.2 mm a pixel at the nose
COARSE_CAMERA = Camera.centred(90, 106, 330, DEPTH_SCALE)  # 2.3 mm
FAR_CAMERA = Camera.centred(64, 74, 230, depth_scale=125)  # 3.3 mm, and depth in steps of 8 mm
DISTANCE = 760  # at which a head fills either picture
SPIKES = 0.001  # share of samples

# The chance of each kind of scan.
FINE_CHANCE = 0.4
BEARD_CHANCE = 0.2
WIDE_OPEN_CHANCE = 0.12
ANY_YAW_CHANCE = 0.35  # out to a profile; the others are nearly frontal
OCCLUDER_CHANCE = 0.25
CHILD_CHANCE = 0.08
# An open mouth moves the landmarks most, so it is drawn most often.
EXPRESSION_POOL = (*EXPRESSIONS, *["open-mouth"] * 3, "eyes-closed", "happiness", "neutral")

START_SPREADS = (1.5, 3, 6)  # how far off a start is: later rounds start nearer than the first
START_ASPECT = (0.8, 1.2)  # landmarks move further up and down than sideways
FROM_REST_CHANCE = 0.3  # a start near the landmarks of a face at rest, as in the first round


def examples(number: int) -> tuple[Array, Array]:
    """The features (n, d) at random starts on scan `number`, and the true steps (n, 2)."""
    rng = np.random.default_rng(number)
    points, triangles, landmarks = random_scan(number, rng)
    inputs = []
    targets = []
    for _ in range(VIEWS_PER_SCAN):
        view, true_landmarks = augmented_view(points, triangles, landmarks, rng)
        layers = relief_layers(view)
        for _ in range(STARTS_PER_VIEW):
            steps = random_steps(true_landmarks, rng)
            inputs.append(features(layers, true_landmarks[:, :2] - steps))
            targets.append(steps * SIDES / STEP_UNIT)
    return np.vstack(inputs).astype(np.float16), np.vstack(targets).astype(np.float32)


def random_scan(number: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The points (n, 3), triangles (m, 3) and landmarks (l, 3) of a scan, in the face frame."""
    truth = simulate(FIRST_PERSON + number, random_sitting(rng))
    mesh = triangulate(denoise(truth.scan))
    landmarks = np.array([truth.landmarks[name] for name in REGRESSED])
    to_face = np.linalg.inv(truth.pose)
    return transformed(to_face, mesh.points), mesh.triangles, transformed(to_face, landmarks)


def random_sitting(rng: np.random.Generator) -> Sitting:
    """A pose, an expression that may be exaggerated, and at times an occluder."""
    sensor = random_sensor(rng)
    any_yaw = rng.random() < ANY_YAW_CHANCE
    is_wide_open = rng.random() < WIDE_OPEN_CHANCE
    return Sitting(
        yaw=rng.uniform(-90, 90) if any_yaw else rng.normal(0, 18),
        pitch=rng.normal(0, 17),
        expression="open-mouth" if is_wide_open else rng.choice(EXPRESSION_POOL),
        strength=rng.uniform(1, 1.8) if is_wide_open else rng.uniform(0, 1.4),
        beard=rng.uniform(2, 16) * (rng.random() < BEARD_CHANCE),
        occluder=random_occluder(OCCLUDER_CHANCE, rng),
        sensor=sensor,
        child=random_child(CHILD_CHANCE, youngest=1.2, rng=rng),
    )


def random_sensor(rng: np.random.Generator) -> Sensor:
    """A fine and sharp scanner, or a coarse depth camera that works by one of three principles."""
    if rng.random() < FINE_CHANCE:
        return Sensor(FINE_CAMERA, DISTANCE, rng.uniform(0.05, 0.5), 0, SPIKES, sees_wall=False)
    noise = rng.uniform(0.3, 1.6)
    coarse = Sensor(COARSE_CAMERA, DISTANCE, noise, rng.uniform(0.3, 1.5), SPIKES, sees_wall=False)
    by_time = replace(coarse, multipath=rng.uniform(0, 1), under_skin=rng.uniform(0, 5))
    by_disparity = replace(
        coarse, baseline=75, disparity_step=rng.uniform(0.02, 0.1), window=rng.uniform(0.5, 2)
    )
    far = replace(by_time, camera=FAR_CAMERA, blur=0.4)
    sensors = [coarse, by_time, by_time, by_disparity, far]
    return sensors[rng.integers(len(sensors))]


def random_steps(landmarks: Array, rng: np.random.Generator) -> Array:
    """The steps (l, 2) to landmarks (l, 3) from a random start near each."""
    spread = rng.choice(START_SPREADS)
    steps = rng.normal(0, spread, (len(landmarks), 2)) * START_ASPECT
    if rng.random() < FROM_REST_CHANCE:
        model = default_model()
        motion = landmarks - model.mean[model.landmark_numbers(REGRESSED)]
        motion = motion - motion[REGRESSED.index("prn")]  # the nose tips are aligned
        share = rng.uniform(0.4, 1)
        steps += motion[:, :2] * share
    return steps
