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
    sees_wall: bool


SENSORS = {
    "laser": Sensor(Camera.centred(480, 560, 1250, 10000), 1000, 0.15, 0, 0.001, False),
    "phone": Sensor(Camera.centred(240, 320, 290, 10000), 380, 0.5, 0.7, 0.0005, False),
    "consumer": Sensor(Camera.centred(256, 212, 365), 800, 1.5, 0.55, 0.003, True),
}
STEEPEST = 0.17  # cosine of the angle past which too little light returns


def measure(
    depth: Array, facing: Array, darkness: Array, sensor: Sensor, rng: np.random.Generator
) -> Array:
    """What the sensor reports of true `depth` (mm, NaN missing): noisy, spiky and holed."""

    def noise(width: float) -> Array:
        field = cv2.GaussianBlur(rng.standard_normal(depth.shape, np.float32), (0, 0), width)
        return field / field.std()

    head = np.isfinite(depth)
    depth = np.where(head, depth, np.nanmax(depth) + rng.uniform(150, 900))
    facing = np.where(head, facing, 1)
    if sensor.blur and sensor.sees_wall:
        depth = cv2.GaussianBlur(depth, (0, 0), sensor.blur)
    elif sensor.blur:
        blurred, share = (
            cv2.GaussianBlur(a, (0, 0), sensor.blur) for a in (depth * head, 1.0 * head)
        )
        depth = blurred / share.clip(1e-6)
    depth += (
        sensor.noise * (noise(0.5) + 0.25 * noise(3)) * (1 + darkness) / np.sqrt(facing.clip(0.1))
    )
    spiked = rng.random(depth.shape) < sensor.spikes * (1 + 15 * darkness)
    depth[spiked] += rng.laplace(0, 15, spiked.sum())
    pixel = sensor.distance / sensor.camera.fx
    lost = (facing < STEEPEST) | (noise(2 / pixel) > 3.2 - 2.6 * darkness)
    step = 1000 / sensor.camera.depth_scale
    return np.where(lost | ~(head | sensor.sees_wall), np.nan, np.round(depth / step) * step)
