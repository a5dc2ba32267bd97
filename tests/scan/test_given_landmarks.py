"""Landmarks that a user gives either fit the scan, or are refused with the likely cause."""

from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d import NoFaceError
from scan3d.surface.topology import keep_vertices

SEVEN = ("prn", "ex_r", "ex_l", "en_r", "en_l", "ch_r", "ch_l")


def with_landmarks(person=0, names=SEVEN, change=lambda point: point):
    mesh, landmarks = made.head(person)
    return replace(mesh, landmarks={name: change(landmarks[name]) for name in names})


def other_side(name):
    return name.translate(str.maketrans("rl", "lr")) if "_" in name else name


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda point: point * (-1, -1, 1), "RAS and LPS"),
        (lambda point: point * (1, -1, -1), "y and z negated"),
        (lambda point: point[[0, 2, 1]] * (1, -1, 1), "up in place of"),
        (lambda point: point + (0, 0, 12), "this scan's"),
        (lambda point: point + (400, 0, 0), "this scan's"),
        (lambda point: point / 10, "unit"),
    ],
)
def test_landmarks_on_other_axes_are_refused_with_the_cause(change, cause):
    with pytest.raises(NoFaceError, match=cause):
        scan3d.process(with_landmarks(change=change))


@pytest.mark.parametrize(
    "names", [SEVEN, ("en_r", "en_l", "prn"), ("ch_r", "ch_l", "prn")], ids=str
)
def test_left_for_right_is_refused(names):
    scan = with_landmarks(names=names)
    swapped = {other_side(name): point for name, point in scan.landmarks.items()}
    with pytest.raises(NoFaceError, match="left and right are the subject's"):
        scan3d.process(replace(scan, landmarks=swapped))


@pytest.mark.parametrize(("offset", "cause"), [((0, 0, 9), "off the surface"), ((0, 0, -9), "off")])
def test_one_point_off_the_surface_is_named(offset, cause):
    scan = with_landmarks()
    moved = scan.landmarks | {"pg": made.head(0)[1]["pg"] + offset}
    with pytest.raises(NoFaceError, match=f"pg is . mm {cause}"):
        scan3d.process(replace(scan, landmarks=moved))


def test_landmarks_on_a_ball_make_no_face():
    directions = {"prn": (0, 0, 1), "ex_r": (-0.55, 0.4, 0.73), "ex_l": (0.55, 0.4, 0.73)}
    landmarks = {name: 85 * np.array(way) for name, way in directions.items()}
    with pytest.raises(NoFaceError, match="do not lie on a face"):
        scan3d.process(replace(made.sphere(85, 5), landmarks=landmarks))


def test_a_point_in_a_gap_is_taken_but_stays_estimated():
    scan = with_landmarks()
    holed = keep_vertices(scan, np.linalg.norm(scan.points - scan.landmarks["ch_l"], axis=1) > 9)
    face = scan3d.process(holed)
    assert face.landmarks["ch_l"] == pytest.approx(scan.landmarks["ch_l"])
    assert face.estimated & {*SEVEN} == {"ch_l"}


@pytest.mark.parametrize("person", range(3))
@pytest.mark.parametrize(
    ("top", "names"), [(8, ("prn", "ch_r", "ch_l", "pg")), (-14, ("ls", "ch_r", "ch_l", "pg"))]
)
def test_the_lower_part_of_a_face_is_processed(person, top, names):
    scan = with_landmarks(person, names)
    true = made.head(person)[1]
    face = scan3d.process(keep_vertices(scan, scan.points[:, 1] < true["prn"][1] + top))
    assert {"en_r", "en_l", "n"} <= face.estimated and "li" not in face.estimated
    assert np.linalg.norm(face.landmarks["li"] - true["li"]) < 4


@pytest.mark.parametrize(
    "change", [lambda p: p + (22, 18), lambda p: p[::-1] + (0, 400), lambda p: p * 0.6]
)
def test_another_photos_landmarks_are_refused(change):
    shot = made.shot(1)
    given = {name: shot.landmarks[name] for name in SEVEN}
    face = scan3d.process(replace(shot.photo, landmarks=given))
    assert face.landmarks["prn"] == pytest.approx(given["prn"])
    with pytest.raises(NoFaceError, match="do not lie on a face"):
        scan3d.process(replace(shot.photo, landmarks={k: change(p) for k, p in given.items()}))
