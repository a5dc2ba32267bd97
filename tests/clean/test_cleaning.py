import made
import numpy as np
import pytest
from scipy import ndimage

import scan3d
from scan3d import Camera, Cloud, Mesh, RangeImage
from scan3d.clean import filters

ROWS, COLUMNS = np.indices((60, 80))
DOME = 600 + ((ROWS - 30) ** 2 + (COLUMNS - 39.5) ** 2) / 100
CAMERA = Camera.centred(80, 60, 600)


def noisy(depth, sigma=0.3):
    return depth + np.random.default_rng(0).normal(0, sigma, depth.shape)


@pytest.mark.parametrize("missing", [0, 0.2, 0.7])
def test_median_equals_the_median_of_what_was_measured(missing):
    rng = np.random.default_rng(0)
    measured = rng.random((20, 50)) >= missing
    depth = np.where(measured, rng.random((20, 50)), np.nan).astype(np.float32)
    padded = np.pad(depth, 1, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    wanted = np.nanquantile(windows[measured], 0.5, axis=(1, 2), method="higher")
    found = filters.median(depth)
    assert np.array_equal(found[measured], wanted)
    assert np.isnan(found[~measured]).all()


def test_gaussian_equals_scipy():
    wanted = ndimage.gaussian_filter(noisy(DOME), 1.5, radius=3)
    found = filters.gaussian(noisy(DOME), width=1.5)
    assert found[3:-3, 3:-3] == pytest.approx(wanted[3:-3, 3:-3], abs=1e-3)


@pytest.mark.parametrize("sigma", [0.05, 0.5, 3])
def test_noise_is_estimated_on_a_curved_surface(sigma):
    assert filters.depth_noise(noisy(DOME, sigma)) == pytest.approx(sigma, rel=0.1)


def test_edge_preserving_smoothing_halves_noise_and_keeps_a_step():
    step = DOME + 30 * (COLUMNS > 40)
    error = scan3d.smooth(RangeImage.from_depth(noisy(step), CAMERA)).depth - step
    assert error.std() < 0.15 and np.abs(error).max() < 1


@pytest.mark.parametrize("method", ["edge-preserving", "gaussian", "median"])
def test_smoothing_brings_a_cloud_nearer_to_its_sphere(method):
    points = made.sphere(detail=5).points
    points = points * noisy(np.ones((len(points), 1)), 0.006)
    assert np.linalg.norm(scan3d.smooth(points, method=method).points, axis=1).std() < 0.17


def test_spikes_and_mixed_pixels_go_and_the_surface_stays():
    depth = noisy(DOME + 100 * (COLUMNS > 60))
    bad = (ROWS % 9 == 4) & (COLUMNS % 11 == 3) | (COLUMNS == 60)
    depth[bad] += 40
    dropped = np.isnan(scan3d.remove_spikes(RangeImage.from_depth(depth, CAMERA)).depth)
    assert dropped[bad].all() and dropped[~bad].mean() < 0.01


@pytest.mark.parametrize("is_mesh", [True, False])
def test_spikes_leave_meshes_and_clouds(is_mesh):
    ball = made.sphere()
    points = ball.points.copy()
    points[::200] *= 1.5
    kept = scan3d.remove_spikes(Mesh(points, ball.triangles) if is_mesh else Cloud(points)).points
    assert np.linalg.norm(kept, axis=1).max() < 51 and len(kept) > 0.98 * len(points)


@pytest.mark.parametrize(
    ("method", "error"), [("curved", 0.01), ("symmetry", 0.01), ("linear", 0.6), ("gaussian", 1.0)]
)
def test_a_hole_is_repaired_and_marked_and_the_rim_is_left(method, error):
    hole = np.hypot(ROWS - 25, COLUMNS - 20) < 6
    rim = ROWS > 54
    depth, filled = scan3d.fill_holes(np.where(hole | rim, np.nan, DOME), method=method)
    assert np.array_equal(filled, hole) and np.isnan(depth[rim]).all()
    assert np.abs(depth - DOME)[~rim].max() < error


def test_closing_fills_only_narrow_gaps_and_an_open_mouth_stays_open():
    crack = (ROWS == 10) & (abs(COLUMNS - 40) < 9)
    wide = np.hypot(ROWS - 35, COLUMNS - 40) < 9
    depth = np.where(crack | wide, np.nan, DOME)
    closed = scan3d.fill_holes(depth, method="closing").filled
    assert closed[crack].all() and not closed[35, 40]
    assert np.array_equal(scan3d.fill_holes(depth, keep_open=ROWS == 35).filled, crack)
