from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.core.settings import Settings
from scan3d.methods import blocks, invariants
from scan3d.methods.base import Faces, Tools
from scan3d.methods.table import scores
from scan3d.model.head import default_model

TOOLS = Tools(Settings())


@pytest.mark.parametrize("seed", range(4))
def test_walkthroughs_equal_the_all_pairs_count(seed):
    rng = np.random.default_rng(seed)
    points, shares = rng.normal(0, 9, (80, 3)), rng.random((3, 80)) * (rng.random((3, 80)) < 0.5)
    signs = np.sign(np.floor(points / 2) - np.floor(points / 2)[:, None])
    x, y, z = signs.transpose(2, 0, 1)
    weights = shares / shares.sum(1, keepdims=True)
    wanted = (
        1 + np.einsum("ap,kpq,bq->abk", weights, np.array([x, y, z, x * y, x * z, y * z]), weights)
    ) / 2
    assert scan3d.walkthroughs(points, shares) == pytest.approx(wanted)


def test_stripes_follow_the_geodesics_of_the_full_surface():
    from scan3d.surface import cylinder

    face = made.face(0)
    mesh = cylinder.grid_mesh(face.aligned.radius)
    coarse = face.stripes().distance[cylinder.cells(mesh.points)]
    assert np.nanmedian(np.abs(coarse - scan3d.geodesic_distances(mesh, (0, 0, 0)))) < 1.5
    assert face.stripes().graph.shape == (3, 45, 6)


def test_a_profile_leaves_out_the_edges_of_its_hidden_side():
    _, left, right = np.isfinite(made.face(7, yaw=-85).stripes().graph).mean((1, 2))
    assert left > 0.1 and right == 0


@pytest.mark.parametrize(
    "method",
    [
        "auto",
        "normal-map",
        "stripes",
        "icp",
        "curvature",
        "eigenfaces",
        "fisherfaces",
        "lbp",
        "fuzzy-lbp",
        "gabor",
    ],
)
def test_each_method_ranks_scans(method):
    enrolled = [(person, seed) for person in range(4) for seed in (0, 2)]
    many = Faces(
        TOOLS,
        [made.face(*key).aligned for key in enrolled],
        [str(person) for person, _ in enrolled],
    )
    assert [
        enrolled[scores(method, made.face(person, 1, yaw=15).aligned, many).argmax()][0]
        for person in range(4)
    ] == [0, 1, 2, 3]


@pytest.mark.parametrize("method", ["auto", "shading", "appearance"])
def test_each_method_ranks_photos(method):
    many = Faces(TOOLS, [made.face(person).aligned for person in range(4)], [*"abcd"])
    assert [
        scores(method, made.portrait(person, 1, yaw=12).aligned, many).argmax()
        for person in range(4)
    ] == [0, 1, 2, 3]


@pytest.mark.parametrize("method", ["auto", "normal-map", "icp", "gabor"])
def test_filled_cells_are_never_evidence(method):
    probe, known = made.face(0, 1).aligned, made.face(0).aligned
    measured = known.measured.copy()
    measured[20:50, 100:150] = False
    flat, bumped = (
        replace(known, measured=measured, radius=known.radius + rise * ~measured)
        for rise in (np.float32(0), np.float32(4))
    )
    first, second = scores(method, probe, Faces(TOOLS, [flat, bumped], [*"ab"]))
    assert first == pytest.approx(second, abs=0.3)


def test_a_score_does_not_depend_on_who_else_is_enrolled():
    faces, probe = [made.face(person).aligned for person in range(4)], made.face(0, 1).aligned
    assert scores("auto", probe, Faces(TOOLS, faces, [*"abcd"]))[1] == pytest.approx(
        scores("auto", probe, Faces(TOOLS, faces[1:2], ["b"]))[0], abs=1e-3
    )


def test_invariants_vanish_for_the_right_face_under_weak_perspective():
    model = default_model()
    weights = np.random.default_rng(0).normal(size=(2, len(model.modes))) * (
        np.arange(len(model.modes)) >= len(model.expression)
    )
    faces = np.array(
        [model.vertices(row)[model.landmark_numbers(invariants.NAMES)] for row in weights]
    )
    pixels = 1.7 * (faces[0] @ made.random_motion(0, 30)[:3, :3].T)[:, :2] + 100
    right, wrong = invariants.residuals(faces, pixels)
    assert right.max() < 1e-5 and wrong.mean() > 1e-2


def test_lbp_counts_patterns_and_fuzzy_lbp_tends_to_it():
    image = np.random.default_rng(0).random((20, 20)) * 255
    hard = blocks.lbp(image, 10)
    assert hard.sum(2) == pytest.approx(1, abs=1e-5) and hard.shape == (2, 2, 59)
    assert blocks.lbp(image, 10, fuzz=1e-3) == pytest.approx(hard, abs=0.06)
    assert blocks.lbp(3 * image + 7, 10) == pytest.approx(hard, abs=0.02)


@pytest.mark.parametrize("angle", [0, 2, 5])
def test_gabor_answers_to_the_direction_of_stripes(angle):
    rows, columns = np.indices((48, 48))
    wave = np.sin(
        np.pi / 4 * (columns * np.cos(angle * np.pi / 8) + rows * np.sin(angle * np.pi / 8))
    )
    assert blocks.gabor(wave, 16)[1, 1].argmax() == 2 * 8 + angle


def test_measurements_repeat_and_are_true():
    first, second = (made.face(0, seed).measurements() for seed in (0, 2))
    true = made.truth(0).landmarks
    assert first["distance ex_r-ex_l"].value == pytest.approx(
        np.linalg.norm(true["ex_r"] - true["ex_l"]), abs=4
    )
    assert (
        max(
            abs(first[name].value - second[name].value)
            for name in first
            if not name.startswith("angle")
        )
        < 4
    )
    assert first["geodesic al_r-al_l"].value > 1.3 * first["distance al_r-al_l"].value


def test_a_measure_on_a_hidden_landmark_is_marked_and_a_photo_has_none():
    assert made.face(7, yaw=-85).distance("ex_r", "ex_l").estimated
    with pytest.raises(scan3d.Scan3dError, match="no scale"):
        made.portrait(0).distance("ex_r", "ex_l")


def test_a_swelling_shows_in_asymmetry_and_in_the_distance_map():
    mesh = made.face(0).mesh
    swelling = 3 * np.exp(-((mesh.points[:, :2] - (40, -20)) ** 2).sum(1) / 15**2)
    swollen = scan3d.process(
        replace(mesh, points=mesh.points + swelling[:, None] * scan3d.normals(mesh))
    )
    comparison = scan3d.compare(swollen, made.face(0))
    gaps, angles = comparison.distance_map(), comparison.angle_map()
    assert np.nanquantile(angles[85:105, 160:185], 0.9) > 3 * np.nanmedian(angles)
    assert (
        np.nanquantile(gaps[85:105, 160:185], 0.97) == pytest.approx(3, abs=0.6)
        and np.nanmedian(np.abs(gaps)) < 0.15
    )
    assert (
        swollen.measurements()["asymmetry"].value > made.face(0).measurements()["asymmetry"].value
    )


@pytest.mark.parametrize("name", ["neutral", "happiness", "surprise", "disgust"])
def test_expressions_of_scans_are_named(name):
    assert made.face(7, expression=name).expression().name == name
