"""Simulated depth cameras err as their principles say, and faces are found in what they give."""

from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.clean.filters import depth_noise
from scan3d.simulation.sensors import SENSORS, measure


def measured(depth, name, **changes):
    sensor = replace(SENSORS[name], noise=0, spikes=0, blur=0, sees_wall=False, **changes)
    rng = np.random.default_rng(0)
    return measure(depth, sensor, rng, incidence=np.ones(depth.shape), darkness=0 * depth)


def test_time_of_flight_deepens_a_hollow():
    rows, columns = np.indices((60, 60)) - 30
    depth = 800 + 10 * np.exp(-(rows**2 + columns**2) / 18)
    errors = measured(depth, "time-of-flight") - depth
    assert errors[30, 30] > np.nanmedian(errors) + 2


@pytest.mark.parametrize("name", ["structured-light", "stereo"])
def test_triangulation_casts_a_shadow_to_one_side_as_wide_as_the_disparity(name):
    depth = np.full((20, 120), 900.0)
    depth[:, 50:70] = 700
    lost = np.isnan(measured(depth, name)).all(0)
    sensor = SENSORS[name]
    disparity = sensor.baseline * sensor.camera.fx * (1 / 700 - 1 / 900)
    assert lost[:50].sum() == pytest.approx(disparity, abs=2)
    assert not lost[50:].any()


def test_triangulations_depth_steps_grow_with_the_square_of_the_distance():
    def step(distance):
        depth = np.tile(np.linspace(distance, distance + 100, 2000), (2, 1))
        values = measured(depth, "structured-light")
        return np.diff(np.unique(values[np.isfinite(values)])).mean()

    assert step(1950) / step(950) == pytest.approx(4, rel=0.1)


@pytest.mark.parametrize("sensor", ["time-of-flight", "structured-light", "stereo"])
@pytest.mark.parametrize(
    "sitting", [{"beard": 10}, {"expression": "open-mouth", "strength": 1.4}], ids=str
)
def test_faces_are_found_from_depth_alone(sensor, sitting):
    truth = made.truth(2, sensor=sensor, **sitting)
    face = scan3d.process(replace(truth.scan, colours=None))
    assert made.landmark_error(face.landmarks, truth.landmarks) < 7


@pytest.mark.parametrize("step", [1, 4, 8])
def test_the_noise_estimate_does_not_jump_with_coarse_depth_steps(step):
    rng = np.random.default_rng(0)
    noises = np.linspace(0.5, 0.9, 9) * step
    depths = [np.round(rng.normal(800, noise, (64, 400)) / step) * step for noise in noises]
    estimates = [depth_noise(depth) for depth in depths]
    assert estimates == pytest.approx([depth.std() for depth in depths], rel=0.06)
