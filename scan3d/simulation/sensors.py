"""Simulated range cameras and their faults."""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera


@dataclass(frozen=True)
class Sensor:
    camera: Camera
    distance: float  # mm to the nose
    noise: float  # mm, on a surface that faces the sensor
    blur: float  # pixels; mixes near and far along edges
    spikes: float  # share of samples
    sees_wall: bool  # whether what is behind the head is in range
    # Time of flight.
    multipath: float = 0.0  # the share of a hollow's depth by which stray light deepens it
    under_skin: float = 0.0  # mm that light goes in before it returns, where it falls head on
    # Triangulation, by a projector or a second camera.
    baseline: float = 0.0  # mm to that one's place, to the right
    disparity_step: float = 0.0  # pixels
    window: float = 0.0  # pixels over which matching errs together


TENTHS_OF_MM = 10000  # as a camera's steps of depth in a metre

SENSORS = {
    "laser": Sensor(
        Camera.centred(width=480, height=560, focal=1250, depth_scale=TENTHS_OF_MM),
        distance=1000,
        noise=0.15,
        blur=0,
        spikes=0.001,
        sees_wall=False,
    ),
    "phone": Sensor(
        Camera.centred(width=240, height=320, focal=290, depth_scale=TENTHS_OF_MM),
        distance=380,
        noise=0.5,
        blur=0.7,
        spikes=0.0005,
        sees_wall=False,
    ),
    "consumer": Sensor(
        Camera.centred(width=256, height=212, focal=365),
        distance=800,
        noise=1.5,
        blur=0.55,
        spikes=0.003,
        sees_wall=True,
    ),
    # After the Kinect v2, the Kinect v1 and the RealSense D415.
    "time-of-flight": Sensor(
        Camera.centred(width=256, height=212, focal=365),
        distance=800,
        noise=1.0,
        blur=0.5,
        spikes=0.001,
        sees_wall=True,
        multipath=0.6,
        under_skin=3.0,
    ),
    "structured-light": Sensor(
        Camera.centred(width=320, height=300, focal=580),
        distance=800,
        noise=0.8,
        blur=1.2,
        spikes=0.0002,
        sees_wall=False,
        baseline=75,
        disparity_step=1 / 8,
        window=1.5,
    ),
    "stereo": Sensor(
        Camera.centred(width=400, height=400, focal=640),
        distance=600,
        noise=0.8,
        blur=1.5,
        spikes=0.0005,
        sees_wall=False,
        baseline=55,
        disparity_step=1 / 32,
        window=4,
    ),
}

WALL_GAP = (150, 900)  # the range of mm from the farthest point of the sitter to the wall

HOLLOW_WIDTH = 10  # mm; light bounces between the sides of an eye socket, and beside the nose
LEAST_SHADOW = 0.5  # pixels by which a sample must lie behind another, from the second place

# Noise: a fine grain, and a weaker swell under it.
GRAIN_WIDTH = 0.5  # pixels
SWELL_WIDTH = 3  # pixels
SWELL_SHARE = 0.25  # of the grain's height
NOISIEST_INCIDENCE = 0.1  # cosine; noise grows as less light returns, but no further than here

# Spikes.
SPIKE_HEIGHT = 15  # mm, the scale of a Laplace distribution
SPIKES_ON_BLACK = 15  # how many times the sensor's own rate a black surface adds

# Holes open where a smooth field of unit variance passes a threshold.
HOLE_WIDTH = 2  # mm over which the field is smooth
HOLE_THRESHOLD = 3.2  # on skin, which loses under a thousandth of its samples
HOLE_THRESHOLD_DROP = 2.6  # on black, which loses over a quarter
STEEPEST = 0.17  # incidence cosine, about 80 degrees, past which too little light returns


def measure(
    depth: Array, sensor: Sensor, rng: np.random.Generator, *, incidence: Array, darkness: Array
) -> Array:
    """What the sensor reports of true `depth` (mm, NaN missing): noisy, spiky and holed.

    `incidence` is each pixel's cosine to the sensor, and `darkness` runs from 0 to 1 for black.
    """
    on_sitter = np.isfinite(depth)
    wall = np.nanmax(depth) + rng.uniform(*WALL_GAP)
    depth = np.where(on_sitter, depth, wall)
    incidence = np.where(on_sitter, incidence, 1)
    spacing = sensor.distance / sensor.camera.fx
    shadowed = _shadowed(depth, sensor)
    depth = depth + on_sitter * _delay(depth, on_sitter, incidence, sensor, spacing)
    depth = _blurred(depth, on_sitter, sensor)

    grain = _smooth_noise(depth.shape, sensor.window or GRAIN_WIDTH, rng)
    swell = _smooth_noise(depth.shape, SWELL_WIDTH, rng)
    head_on_noise = sensor.noise * (grain + SWELL_SHARE * swell) * (1 + darkness)
    depth += head_on_noise / np.sqrt(incidence.clip(NOISIEST_INCIDENCE))

    spiked = rng.random(depth.shape) < sensor.spikes * (1 + SPIKES_ON_BLACK * darkness)
    depth[spiked] += rng.laplace(0, SPIKE_HEIGHT, spiked.sum())

    hole_field = _smooth_noise(depth.shape, HOLE_WIDTH / spacing, rng)
    lost = hole_field > HOLE_THRESHOLD - HOLE_THRESHOLD_DROP * darkness
    lost |= (incidence < STEEPEST) | shadowed
    if not sensor.sees_wall:
        lost |= ~on_sitter

    if sensor.disparity_step:
        steps_at_1_mm = sensor.baseline * sensor.camera.fx / sensor.disparity_step
        depth = steps_at_1_mm / np.round(steps_at_1_mm / depth)
    step = 1000 / sensor.camera.depth_scale  # mm
    return np.where(lost, np.nan, np.round(depth / step) * step)


def _delay(
    depth: Array, on_sitter: Array, incidence: Array, sensor: Sensor, spacing: float
) -> Array | float:
    """The mm by which light returns late: from under the skin, and by way of a hollow's sides."""
    if not (sensor.multipath or sensor.under_skin):
        return 0.0
    surroundings = _mean_over_sitter(depth, on_sitter, HOLLOW_WIDTH / spacing)
    hollowness = (depth - surroundings).clip(0) * incidence**2  # a slope is no hollow
    return sensor.multipath * hollowness + sensor.under_skin * incidence


def _shadowed(depth: Array, sensor: Sensor) -> Array:
    """What the projector or second camera cannot see.

    From there, a sample appears at its column less its disparity. It is hidden if one that lies
    further right in this picture appears further left in that one.
    """
    if not sensor.baseline:
        return np.zeros(depth.shape, bool)
    columns = np.arange(depth.shape[1]) - sensor.baseline * sensor.camera.fx / depth
    leftmost_after = np.minimum.accumulate(columns[:, ::-1], axis=1)[:, ::-1]
    return columns > leftmost_after + LEAST_SHADOW


def _blurred(depth: Array, on_sitter: Array, sensor: Sensor) -> Array:
    """A wall in range bleeds into the sitter's edges, as flying pixels. One out of range cannot."""
    if not sensor.blur:
        return depth
    if sensor.sees_wall:
        return cv2.GaussianBlur(depth, (0, 0), sensor.blur)
    return _mean_over_sitter(depth, on_sitter, sensor.blur)


def _mean_over_sitter(depth: Array, on_sitter: Array, width: float) -> Array:
    sums = cv2.GaussianBlur(depth * on_sitter, (0, 0), width)
    weights = cv2.GaussianBlur(on_sitter.astype(float), (0, 0), width)
    return sums / weights.clip(1e-6)


def _smooth_noise(shape: tuple[int, ...], width: float, rng: np.random.Generator) -> Array:
    """Gaussian noise of unit variance that is smooth over `width` pixels."""
    field = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), width)
    return field / field.std()
