from functools import cache

import made
import numpy as np
import pytest

import scan3d
from scan3d import Mesh, NotComparableError, Scan3dError
from scan3d.surface.closest import Surface
from scan3d.surface.membrane import vertex_areas
from scan3d.surface.topology import keep_vertices

CHEEK = (48, -8, -38), (0.75, -0.1, 0.65)  # a place on the face, and the way out there
FOREHEAD = (0, 62, -15), (0, 0.15, 1)


@cache
def before():
    return scan3d.process(made.head(0)[0])


def test_a_face_that_is_only_meshed_anew_and_moved_has_not_changed():
    found = scan3d.change(before(), made.fine_head(0).moved(made.random_motion(0)))
    assert found.rms < 0.02 and abs(found.volume) < 10


@pytest.mark.parametrize(
    ("site", "region", "height"),
    [
        (CHEEK, "cheek_l", 2),
        (CHEEK, "cheek_l", -5),
        (CHEEK, "cheek_l", 12),
        (FOREHEAD, "forehead", 20),
    ],
)
def test_a_bump_is_recovered_whether_it_comes_or_goes(site, region, height):
    bumped, volume = made.with_bump(made.fine_head(0), *site, height)
    distances = Surface(made.head(0)[0]).closest(bumped.points).distances
    peak = distances[np.abs(distances).argmax()]
    after = scan3d.process(bumped.moved(made.random_motion(1)))
    for sign, found in (1, scan3d.change(before(), after)), (-1, scan3d.change(after, before())):
        assert found.peak == pytest.approx(sign * peak, abs=0.1)
        assert found.volume == pytest.approx(sign * volume, rel=0.03)
        assert found.regions[region].peak == found.peak
        assert found.regions["cheek_r"].rms < 0.03
        assert sum(each.volume for each in found.regions.values()) == pytest.approx(found.volume)


def test_a_change_to_half_the_face_does_not_spread_unless_it_is_aligned_on():
    mesh = made.fine_head(0)
    advanced = np.interp(mesh.points[:, 1], (-15, 5), (3, 0))[:, None] * (0, 0, 1)
    after = scan3d.process(Mesh(mesh.points + advanced, mesh.triangles))
    found = scan3d.change(before(), after)
    assert found.regions["forehead"].rms < 0.03
    assert found.regions["chin"].peak == pytest.approx(3, abs=0.2)
    on_jaw = scan3d.change(before(), after, align_on=["chin", "jaw"])
    assert on_jaw.regions["chin"].rms < 0.05
    assert on_jaw.regions["forehead"].peak == pytest.approx(-3, abs=0.3)


def test_a_change_that_leaves_no_part_of_the_face_alone_still_has_its_volume():
    mesh = made.fine_head(0)
    ripples = np.sin(mesh.points[:, :1] / 12) + np.sin(mesh.points[:, 1:2] / 15)
    found = scan3d.change(before(), Mesh(mesh.points + ripples * (0, 0, 1), mesh.triangles))
    areas = vertex_areas(found.mesh.points, found.mesh.triangles)
    for part in found.distances > 0, found.distances < 0:
        integral = found.distances[part] @ areas[part]
        assert abs(integral) > 3000
        assert found.within(part).volume == pytest.approx(integral, rel=0.1)


def test_noise_has_no_volume_and_does_not_hide_a_bump():
    bumped, volume = made.with_bump(made.fine_head(0), *CHEEK, 4)
    rng = np.random.default_rng(0)
    for mesh, expected in (made.fine_head(0), 0), (bumped, volume):
        noisy = Mesh(mesh.points + rng.normal(0, 0.1, mesh.points.shape), mesh.triangles)
        assert scan3d.change(before(), noisy).volume == pytest.approx(expected, abs=0.1 * volume)


def test_what_one_scan_lacks_is_missing_and_not_change():
    mesh = made.fine_head(0)
    after = scan3d.process(keep_vertices(mesh, mesh.points[:, 1] > -45))
    found = scan3d.change(before(), after)
    assert found.rms < 0.03
    assert found.as_dict()["regions"]["chin"] == {
        "rms": None,
        "peak": None,
        "volume": None,
        "area": 0,
    }
    with pytest.raises(NotComparableError, match="too little of the region"):
        scan3d.change(before(), after, align_on="chin")


def test_asymmetry_shows_a_bump_on_its_side_and_a_hollow_on_the_other():
    template = scan3d.template()
    assert scan3d.register(template).asymmetry().rms < 0.01
    bumped, volume = made.with_bump(template, *CHEEK, 4)
    found = scan3d.register(bumped).asymmetry()
    assert found.regions["cheek_l"].peak == pytest.approx(4, abs=0.2)
    assert found.regions["cheek_r"].peak == pytest.approx(-4, abs=0.2)
    assert found.within("cheek_l,eye_l,jaw_l").volume == pytest.approx(volume, rel=0.05)


@pytest.mark.parametrize("region", ["ear", np.ones(5, bool), np.arange(9)])
def test_an_unknown_region_is_refused_at_once(region):
    with pytest.raises(Scan3dError, match="region"):
        scan3d.change("never read.ply", "nor this.ply", align_on=region)
