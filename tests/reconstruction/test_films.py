from functools import cache

import cv2
import made
import numpy as np
import pytest

import scan3d
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.model.head_file import default_model
from scan3d.surface.closest import Surface

YAWS = range(-44, 45, 11)


def turning(person=2, yaws=YAWS, **sitting):
    return [made.shot(person, yaw=yaw, **sitting).photo.pixels for yaw in yaws]


def film(path, frames):
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 10, size)
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    return path


@cache
def true_face(person=2):
    model = default_model()
    near = np.linalg.norm(model.samples, axis=1) < 60
    points = model.at_samples(made.shot(person, yaw=0).head.points[: len(model.mean)])[near]
    return points, scan3d.procrustes(points, model.samples[near])


def error(mesh):
    points, to_face = true_face()
    points, surface = transformed(to_face, points), Surface(mesh)
    for _ in range(40):
        nearest = surface.closest(points).points
        points = transformed(scan3d.procrustes(points, nearest, scale=True), points)
    return np.abs(surface.closest(points).distances).mean()


def test_a_video_on_its_side_gives_the_cameras_and_a_far_truer_face_than_a_photo(tmp_path):
    mesh = scan3d.reconstruct(film(tmp_path / "a.avi", [np.rot90(f) for f in turning()]))
    assert not mesh.metric
    assert error(mesh) < 0.65 * error(scan3d.reconstruct(made.shot(2, yaw=0).photo))

    first, *_, last = mesh.stations
    turn = last.pose[:3, :3].T @ first.pose[:3, :3]
    assert turn == pytest.approx(rotation_matrix(np.radians([0, -88, 0])), abs=0.09)
    moved = mesh.moved(made.random_motion(0))
    nose_tip = np.linalg.norm(mesh.points, axis=1).argmin()
    for station, yaw in zip(moved.stations, YAWS, strict=True):
        x, y = made.shot(2, yaw=yaw).landmarks["prn"]
        found = station.camera.project(transformed(station.pose, moved.points[nose_tip]))
        assert found == pytest.approx((y, 359 - x), abs=4)

    cheeks = np.abs(np.abs(mesh.points[mesh.triangles, :2]) - (40, 5)).max((1, 2)) < 12
    brightness = mesh.texture.at(mesh.texture.uv[cheeks]).mean(2)
    assert brightness.std() < 0.06 * brightness.mean()  # neither the lamp nor a seam


def talking():
    return [
        made.shot(2, yaw=yaw, expression="open-mouth", strength=number % 3 / 2).photo.pixels
        for number, yaw in enumerate(range(-33, 34, 11))
    ]


@pytest.mark.parametrize(
    ("frames", "message"),
    [
        (lambda: turning(yaws=(0, 11, 0)), "turns by only 1. degrees.*film one person"),
        (lambda: [*map(np.hstack, zip(turning()[2:7], turning(1, [0] * 5)))], "two people are in"),
        (lambda: turning()[:5] + turning(1, (0, 11, 22)), "does not show the face.*film one"),
        (lambda: turning()[2:5] + turning(1, (33, 44)), "turns by only 2"),
        (talking, "keeps changing.*film one person"),
        (lambda: [np.full((200, 200, 3), 90, np.uint8)] * 4, "no face found"),
    ],
    ids=["still", "together", "in turn", "from another side", "talking", "empty"],
)
def test_a_film_that_will_not_do_says_why_and_enrols_nobody(frames, message, gallery, tmp_path):
    with pytest.raises(scan3d.Scan3dError, match=rf"bad\.avi.*{message}"):
        gallery.enroll("eve", film(tmp_path / "bad.avi", frames()))
    assert "eve" not in gallery


def test_a_video_enrols_its_person_from_every_side_and_only_once(cli):
    film("cy.avi", turning())
    (line,) = cli("enroll", "g", "cy.avi", "--json").lines
    with scan3d.Gallery("g") as gallery:
        front, *sides = [face.quality.yaw for face in gallery.faces("cy")]
        assert abs(front) < 8 and min(sides) < -35 and max(sides) > 35
        again = gallery.enroll("cy", "cy.avi")
        assert (again.new, again.face, [*again.sides]) == (False, line["face"], line["sides"])
        found = gallery.identify(made.portrait(2, yaw=55))
        assert found.decision == "cy" and found.face in line["sides"]


def test_a_video_is_not_mixed_with_other_inputs(tmp_path):
    with pytest.raises(scan3d.Scan3dError, match="one video"):
        scan3d.reconstruct(tmp_path / "a.mp4", made.portrait(0))
    with pytest.raises(scan3d.Scan3dError, match="one video"):
        scan3d.reconstruct()
