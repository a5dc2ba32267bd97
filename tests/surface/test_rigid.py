import made
import numpy as np
import pytest

import scan3d
from scan3d.core.pose import transformed

SURFACE = made.sheet(made.bumps)


@pytest.mark.parametrize("seed", range(5))
def test_procrustes_recovers_a_motion_and_scales_only_on_request(seed):
    points = np.random.default_rng(seed).normal(size=(6, 3))
    true = made.random_motion(seed)
    assert scan3d.procrustes(points, transformed(true, points)) == pytest.approx(true)
    assert np.linalg.det(scan3d.procrustes(points, 2 * points)) == pytest.approx(1)
    scaled = scan3d.procrustes(points, 2 * points, scale=True)
    assert transformed(scaled, points) == pytest.approx(2 * points)
    assert np.linalg.det(scan3d.procrustes(points, points * (-1, 1, 1))) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("size", [1, 0.001], ids=["mm", "m"])
def test_icp_recovers_a_motion_despite_outliers_and_partial_overlap(seed, size):
    other = made.sheet(made.bumps, 50, 1.3).points
    true = made.random_motion(seed, 6, 3)
    other[other[:, 1] > 30, 2] += 15
    source = size * transformed(np.linalg.inv(true), other)
    found = scan3d.icp(source, size * SURFACE.points)
    assert np.abs(transformed(found.transform, source) / size - other).max() < 0.1
    assert found.converged and 0.4 < found.overlap < 0.7 and found.residual < 0.05 * size


def test_missing_points_do_not_move_the_pose():
    moved = transformed(made.random_motion(0, 4, 2), SURFACE.points)
    holed = np.insert(moved, np.arange(0, len(moved), 9), np.nan, axis=0)
    wanted = scan3d.icp(moved, SURFACE).transform
    assert np.array_equal(scan3d.icp(holed, SURFACE).transform, wanted)


def test_clouds_that_do_not_overlap_are_a_failure_and_not_a_perfect_score():
    with pytest.raises(scan3d.NotComparableError, match="do not overlap"):
        scan3d.icp(SURFACE.points + 500, SURFACE)
