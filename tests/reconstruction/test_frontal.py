import made
import numpy as np
import pytest

import scan3d
from scan3d import Photo
from scan3d.surface.raster import rasterise_perspective

CHEEKS = np.s_[95:115, 65:80], np.s_[95:115, 120:135]


@pytest.mark.parametrize("yaw", [40, -88])
def test_the_hidden_half_is_marked_and_no_backdrop_is_lifted(yaw):
    shot = made.shot(1, yaw=yaw)
    head = rasterise_perspective(shot.head.points, shot.head.triangles, shot.camera).seen
    pixels = np.where(head[..., None], shot.photo.pixels, (20, 220, 40)).astype(np.uint8)
    frontal = scan3d.frontalize(Photo(pixels), size=200)

    red, green, _ = np.moveaxis(frontal.pixels.astype(int), -1, 0)
    assert (green - red > 25).mean() < 1e-3
    right, left = frontal.filled[:, :100].sum(), frontal.filled[:, 100:].sum()
    assert (left > 1.5 * right) if yaw > 0 else (right > 1.5 * left)
    is_head = np.abs(frontal.pixels - 110.0).max(2) > 2
    assert frontal.made_up == pytest.approx(frontal.filled.sum() / is_head.sum(), abs=0.04)
    assert 0.15 < frontal.mirrored < frontal.made_up
    assert abs(scan3d.process(Photo(frontal.pixels)).quality.yaw) < 12


def test_a_lamp_from_one_side_is_evened_out():
    lit = made.shot(2).photo.pixels * np.linspace(0.1, 1.3, 360)[:, None]
    frontal = scan3d.frontalize(Photo(lit.clip(0, 255).astype(np.uint8)), size=200)
    right, left = (frontal.pixels[cheek].mean() for cheek in CHEEKS)
    assert left / right == pytest.approx(1, abs=0.12)
    assert frontal.made_up < 0.25


@pytest.mark.parametrize(("person", "yaw"), [(1, -88), (2, 80)])
def test_a_profiles_features_are_fitted_to_their_places_on_both_halves(person, yaw):
    face = made.portrait(person, yaw=yaw)
    side = "r" if yaw > 0 else "l"
    near = [f"{name}_{side}" for name in ("ex", "pu", "ch", "ac")]
    assert made.landmark_error(face.landmarks, made.shot(person, yaw=yaw).landmarks, near) < 3.5
    points = face.aligned.points
    assert points["ch_l"] * (-1, 1, 1) == pytest.approx(points["ch_r"], abs=1.5)
