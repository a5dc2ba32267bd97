from dataclasses import replace

import made
import numpy as np
import pytest
import trimesh

import scan3d
from scan3d import Cloud, Mesh, NoFaceError, RangeImage
from scan3d.core.pose import transformed
from scan3d.core.scan import MILLIMETRES
from scan3d.surface import cylinder
from scan3d.surface.topology import keep_vertices


@pytest.mark.parametrize(
    "sitting",
    [
        {},
        {"yaw": 45, "pitch": 20},
        {"yaw": -85},
        {"roll": 40},
        {"expression": "open-mouth"},
        {"expression": "happiness"},
        {"occluder": "hand"},
        {"sensor": "consumer"},
        {"sensor": "phone"},
        {"child": 1.0},
    ],
    ids=str,
)
def test_landmarks_are_found(sitting):
    face = made.face(7, **sitting)
    assert made.landmark_error(face.landmarks, made.truth(7, **sitting).landmarks) < 3.5
    assert face.aligned.points["prn"] == pytest.approx(np.zeros(3), abs=1e-6)
    assert face.aligned.points["ex_l"][0] > 30 and face.aligned.points["n"][1] > 20


def test_quality_reports_pose_and_noise():
    quality = made.face(7, yaw=45, pitch=20).quality
    assert quality.yaw == pytest.approx(45, abs=7) and quality.pitch == pytest.approx(20, abs=7)
    assert quality.coverage < made.face(7).quality.coverage
    assert made.face(7, sensor="consumer").quality.noise > 3 * quality.noise


def test_hidden_landmarks_are_marked():
    estimated = made.face(7, yaw=-85).estimated
    assert "ex_r" in estimated
    assert "ex_l" not in estimated


@pytest.mark.parametrize("unit", MILLIMETRES)
@pytest.mark.parametrize("as_cloud", [False, True])
def test_any_axes_unit_and_winding_give_landmarks_on_the_input(unit, as_cloud):
    mesh = made.mesh(1)
    matrix = made.random_motion(len(unit) + as_cloud)
    points = transformed(matrix, mesh.points) / MILLIMETRES[unit]
    face = scan3d.process(Cloud(points) if as_cloud else Mesh(points, mesh.triangles[:, ::-1]))
    found = {
        name: transformed(np.linalg.inv(matrix), p * MILLIMETRES[unit])
        for name, p in face.landmarks.items()
    }
    assert face.aligned.unit == unit
    assert made.landmark_error(found, made.truth(1, sensor="phone", noise=0.1).landmarks) < 3
    assert np.median(scan3d.normals(face.mesh)[:, 2]) > 0.3


def test_a_child_keeps_its_size():
    mesh = made.mesh(2, child=1.0)
    assert np.linalg.det(scan3d.process(mesh).transform) == pytest.approx(1)


def egg_with_a_cone(x, y):
    egg = np.sqrt((8100 - x**2 - y**2 / 1.5).clip(0))
    cone = (22 - np.hypot(x * 1.3, y / 1.3)).clip(0)
    return egg + cone


def cheek_alone():
    mesh = made.face(0).mesh
    return keep_vertices(mesh, np.linalg.norm(mesh.points - (45, -10, -35), axis=1) < 30)


NOT_FACES = {
    "sphere": lambda: made.sphere(90, 5),
    "plane": lambda: made.sheet(lambda x, y: 0, 120, 2),
    "noise": lambda: Cloud(np.random.default_rng(0).normal(0, 60, (30000, 3))),
    "torus": lambda: trimesh.creation.torus(70, 30, 128, 64),
    "hills": lambda: made.sheet(lambda x, y: 2 * made.bumps(x / 2, y / 2), 120, 1.5),
    "egg with a cone": lambda: made.sheet(egg_with_a_cone, 100, 1.5),
    "back of a head": lambda: made.truth(3, yaw=180).scan,
    "no vertex": lambda: Mesh(np.empty((0, 3)), np.empty((0, 3), int)),
    "no triangle": lambda: Mesh(made.sphere(90, 5).points, np.empty((0, 3), int)),
    "one point": lambda: Cloud(np.zeros((1, 3))),
    "one point, many times": lambda: Cloud(np.ones((500, 3))),
    "a cheek": cheek_alone,
}


@pytest.mark.parametrize("name", NOT_FACES)
def test_what_is_no_face_is_refused(name):
    with pytest.raises(NoFaceError, match="no face found"):
        scan3d.process(NOT_FACES[name]())


@pytest.mark.parametrize("scale", [4000, 10000])
def test_depth_in_finer_steps_than_stated_is_refused_naming_the_scale(scale):
    scan = made.truth(0, sensor="phone").scan
    camera = replace(scan.camera, depth_scale=1000)
    with pytest.raises(NoFaceError, match=f'"depth_scale" in its camera file is {scale}'):
        scan3d.process(RangeImage.from_depth(scan.depth * scale / 1000, camera))


def test_a_stated_unit_is_not_overruled():
    with pytest.raises(NoFaceError, match="if its unit is mm"):
        scan3d.process(made.mesh(1), units="cm")


def test_given_landmarks_take_the_place_of_finding(monkeypatch):
    monkeypatch.setattr("scan3d.scan.candidates.detect_poses", lambda points: [])
    true = made.truth(1, sensor="phone", noise=0.1).landmarks
    given = {name: true[name] / 1000 for name in ("en_r", "en_l", "prn", "ch_r")}
    face = scan3d.process(replace(made.mesh(1), points=made.mesh(1).points / 1000, landmarks=given))
    assert face.landmarks["en_l"] == pytest.approx(given["en_l"])
    assert made.landmark_error({k: 1000 * p for k, p in face.landmarks.items()}, true) < 3


@pytest.mark.parametrize("occluder", ["hand", "scarf", "fringe"])
def test_clutter_is_removed(occluder):
    face = made.face(5, occluder=occluder)
    truth = made.truth(5, occluder=occluder)
    bare = made.truth(5).head
    skin = transformed(face.transform @ truth.pose @ np.linalg.inv(made.truth(5).pose), bare.points)
    above = cylinder.height_above(-cylinder.draw(skin, bare.triangles).depth, face.mesh.points)
    assert (above[face.mesh.points[:, 1] < 60] > 6).mean() < 0.02


def test_filled_cells_stay_marked():
    scan = made.truth(0).scan
    cheek = made.truth(0).landmarks["ac_l"] + (15, 0, 5)
    hole = np.linalg.norm(scan.points - cheek, axis=2) < 9
    face = scan3d.process(keep_vertices(scan, ~hole)).aligned
    cell = cylinder.cells(transformed(face.transform, cheek[None]))
    assert np.isfinite(face.radius[cell]).all() and not face.measured[cell].any()
