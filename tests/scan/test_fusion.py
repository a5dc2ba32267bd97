from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.core.pose import transformed
from scan3d.scan.crop import FACE
from scan3d.surface import cylinder


def view(person, yaw, noise=0.7):
    return made.truth(person, yaw=yaw, sensor="phone", noise=noise)


def error(points, truth):
    """The median distance of the face's points, on the scan's axes, from the true surface."""
    back = np.linalg.inv(truth.pose)
    points = transformed(back, points)
    radius = -cylinder.draw(transformed(back, truth.head.points), truth.head.triangles).depth
    near_nose = points[np.linalg.norm(points, axis=1) < 70]
    return np.nanmedian(np.abs(cylinder.height_above(radius, near_nose)))


def test_the_fused_surface_is_nearer_the_truth_than_any_view_and_a_stranger_is_dropped():
    truths = [view(0, yaw) for yaw in (30, -60, 0, 60, -30)]
    fusion = scan3d.fuse([truth.scan for truth in truths] + [view(1, 10).scan])
    assert [*fusion.dropped] == [5]
    fused = error(transformed(np.linalg.inv(fusion.poses[2]), fusion.mesh.points), truths[2])
    assert fused < min(error(truth.scan.points.reshape(-1, 3), truth) for truth in truths)
    assert fusion.mesh.colours is not None
    assert scan3d.compare(fusion.mesh, made.face(0)).same


def test_depth_alone_fuses_without_colour():
    scans = [replace(view(0, yaw).scan, colours=None) for yaw in (0, 30)]
    assert scan3d.fuse(scans).mesh.colours is None


@pytest.mark.parametrize(
    "views", [[(0, 88), (0, -88)], [(0, 0), (1, 0)]], ids=["opposite sides", "two people"]
)
def test_views_that_do_not_fit_are_refused(views):
    with pytest.raises(scan3d.Scan3dError, match="do not overlap"):
        scan3d.fuse([view(person, yaw, noise=0.2).scan for person, yaw in views])


def test_each_view_is_cleaned_once_and_keeps_more_than_its_face(monkeypatch):
    cleaned = []

    def counted(scan):
        cleaned.append(scan)
        return scan3d.remove_spikes(scan)

    scans = [view(0, yaw).scan for yaw in (0, 30, 60)]
    monkeypatch.setattr("scan3d.scan.skin.remove_spikes", counted)
    fusion = scan3d.fuse(scans)
    assert len(cleaned) == len(scans)
    assert fusion.mesh.points[:, 2].min() < FACE.centre[2] - FACE.radius


def test_every_view_with_no_stated_unit_is_reported_as_guessed():
    def bare_cloud(yaw):
        points = view(0, yaw).scan.points.reshape(-1, 3)
        return scan3d.Cloud(points[np.isfinite(points[:, 0])] / 1000)

    fusion = scan3d.fuse([bare_cloud(yaw) for yaw in (0, 45, 85, 105)])
    assert fusion.guessed_units == dict.fromkeys(fusion.poses, "m")


@pytest.mark.parametrize("sensor", ["phone", "time-of-flight"])
def test_small_changes_of_expression_drop_no_view(sensor):
    sittings = zip(("neutral", "happiness", "sadness", "open-mouth"), (0, 20, -20, 10))
    scans = [
        made.truth(0, sensor=sensor, expression=name, strength=0.4, yaw=yaw).scan
        for name, yaw in sittings
    ]
    assert not scan3d.fuse(scans).dropped
