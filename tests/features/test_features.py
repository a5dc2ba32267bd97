import pickle
from dataclasses import replace

import made
import numpy as np
import pytest
from scipy.spatial import KDTree

import scan3d
from scan3d.features.base import Feature
from scan3d.features.blocks import gabor_jets, lbp_histograms
from scan3d.model.models import Models, load_models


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


def test_lbp_counts_patterns_and_fuzzy_lbp_tends_to_it():
    image = np.random.default_rng(0).random((20, 20)) * 255
    hard = lbp_histograms(image, 10)
    assert hard.sum(2) == pytest.approx(1, abs=1e-5) and hard.shape == (2, 2, 59)
    assert lbp_histograms(image, 10, fuzz=1e-3) == pytest.approx(hard, abs=0.06)
    assert lbp_histograms(3 * image + 7, 10) == pytest.approx(hard, abs=0.02)


@pytest.mark.parametrize("angle", [0, 2, 5])
def test_gabor_answers_to_the_direction_of_stripes(angle):
    rows, columns = np.indices((48, 48))
    wave = np.sin(
        np.pi / 4 * (columns * np.cos(angle * np.pi / 8) + rows * np.sin(angle * np.pi / 8))
    )
    assert gabor_jets(wave, 16)[1, 1].argmax() == 2 * 8 + angle


def test_the_grid_is_the_measured_surface():
    face = made.face(7, yaw=-85)
    grid = face.grid()
    assert (np.isfinite(grid) == face.aligned.measured).all()
    rows, columns = np.nonzero(np.isfinite(grid))
    angles = np.radians(0.75 * (columns - 127.5))
    radii = grid[rows, columns]
    points = np.c_[radii * np.sin(angles), 100 - 1.25 * rows, radii * np.cos(angles) - 105]
    assert np.median(KDTree(face.mesh.points).query(points)[0]) < 0.6


def test_nothing_of_a_photos_shape_is_measured():
    assert np.isnan(made.portrait(0).grid()).all()


@pytest.mark.parametrize("name", ["grid", "code", "normal_map", "texture_map"])
def test_changing_an_array_leaves_the_face_alone(name):
    feature = getattr(made.face(0), name)
    before = feature().copy()
    feature()[:] = 0
    assert np.array_equal(feature(), before, equal_nan=True)


def test_a_feature_is_made_once_and_is_not_pickled():
    calls = []
    feature = Feature(calls.append)
    face = scan3d.process(made.truth(0).scan)
    feature(face)
    feature(face)
    assert calls == [face]
    copy = pickle.loads(pickle.dumps(face))
    assert copy.models is face.models
    assert not copy.features
    assert np.array_equal(copy.code(), face.code())


def test_a_pickled_face_takes_no_templates_to_a_changed_model(tmp_path):
    head = load_models().head
    path = tmp_path / "lab.npz"
    Models(head).save(path)
    faces = [scan3d.process(made.truth(0, seed).scan, model=path) for seed in (0, 1)]
    scan3d.compare(*faces, model=path)
    saved = pickle.dumps(faces)
    Models(replace(head, identity=-head.identity)).save(path)
    afresh = scan3d.compare(*(face.aligned for face in faces), model=path)
    assert scan3d.compare(*pickle.loads(saved), model=path).score == afresh.score
