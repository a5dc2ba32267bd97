from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.matchers import invariants
from scan3d.matchers.references import FaceList
from scan3d.model.head_file import default_model
from scan3d.registry import METHODS, method_for
from scan3d.scoring.evidence import evidence_for

FOR_SCANS = [name for name in METHODS if name not in ("invariants", "shading", "embedding")]


def scores(method, probe, faces, subjects=None):
    return evidence_for(method_for(method), [probe], FaceList(faces, subjects)).scores


@pytest.mark.parametrize("method", [name for name in METHODS if name != "embedding"])
def test_each_matcher_conforms(method):
    scan3d.check_matcher(method)


@pytest.mark.parametrize("method", FOR_SCANS)
def test_each_method_ranks_scans(method):
    faces = [made.face(person, seed) for person in range(4) for seed in (0, 2)]
    for person in range(4):
        found = scores(method, made.face(person, 1, yaw=15), faces, "00112233")
        assert found.argmax() // 2 == person


@pytest.mark.parametrize("method", ["auto", "shading", "appearance"])
def test_each_method_ranks_photos(method):
    faces = [made.face(person) for person in range(4)]
    for person in range(4):
        assert scores(method, made.portrait(person, 1, yaw=12), faces).argmax() == person


@pytest.mark.parametrize("method", ["auto", "normal-map", "icp", "gabor"])
def test_filled_cells_are_never_evidence(method):
    known = made.face(0).aligned
    measured = known.measured.copy()
    measured[20:50, 100:150] = False
    faces = []
    for rise in np.float32(0), np.float32(4):
        radius = known.radius + rise * ~measured
        faces.append(scan3d.process(replace(known, measured=measured, radius=radius)))
    flat, bumped = scores(method, made.face(0, 1), faces)
    assert flat == pytest.approx(bumped, abs=0.3)


def test_shading_tries_only_its_short_list(monkeypatch):
    faces = [made.face(person) for person in range(4)]
    probe = made.portrait(1, 1, yaw=12)
    of_all = scores("shading", probe, faces)
    monkeypatch.setattr("scan3d.matchers.shading.SHORT_LIST", 2)
    of_few = scores("shading", probe, faces)
    listed = np.isfinite(of_few)
    assert listed.sum() == 2
    assert of_few[listed] == pytest.approx(of_all[listed], abs=0.01)


def test_invariants_vanish_for_the_right_face_under_weak_perspective():
    model = default_model()
    coefficients = np.random.default_rng(0).normal(size=(2, len(model.modes)))
    coefficients[:, : len(model.expression)] = 0
    faces = [model.landmarks(model.vertices(row)) for row in coefficients]
    rotation = made.random_motion(0, 30)[:2, :3]
    pixels = {name: 1.7 * rotation @ point + 100 for name, point in faces[0].items()}
    templates = np.array([invariants.invariants_of(face) for face in faces])
    right, wrong = invariants.residuals(templates, pixels)
    assert right.max() < 1e-5
    assert wrong.mean() > 1e-2
