from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.evaluation.training import train
from scan3d.matchers.method import default_method
from scan3d.matchers.references import FaceList
from scan3d.model.models import load_models
from scan3d.registry import method_for


def test_training_learns_a_scanners_fault_from_some_people_and_helps_on_others(tmp_path):
    def bent(person, seed):
        mesh = made.face(person, seed).mesh
        x, y, _ = mesh.points.T
        return scan3d.process(
            replace(
                mesh, points=mesh.points + (seed - 1) * np.c_[0.05 * x, 0 * x, 3 * np.cos(y / 20)]
            )
        )

    keys = [(person, seed) for person in range(6) for seed in (0, 2)]
    faces = FaceList([bent(*key) for key in keys], [str(person) for person, _ in keys])
    found = train(faces, default_method(), load_models())
    assert found.after.separation > found.before.separation
    found.models.save(tmp_path / "lab.npz")
    assert (
        scan3d.compare(bent(7, 0), bent(7, 2), model=tmp_path / "lab.npz").score
        > scan3d.compare(bent(7, 0), bent(7, 2)).score
    )


def test_training_needs_repeated_scans():
    faces = FaceList([made.face(person) for person in range(4)], [*"abcd"])
    with pytest.raises(scan3d.Scan3dError, match="2 or more scans each"):
        train(faces, default_method(), load_models())


def test_training_gives_a_users_matcher_a_calibration(tmp_path):
    class Codes:
        name = "codes"

        def template(self, face):
            return face.code()

        def compare(self, probe, references):
            return -np.log(np.linalg.norm(references - probe, axis=1))

    keys = [(person, seed) for person in range(20) for seed in (0, 1)]
    faces = FaceList([made.face(*key, sensor="phone") for key in keys], [str(p) for p, _ in keys])
    found = train(faces, method_for(Codes()), load_models(), scan3d.Face)
    assert (found.people, found.more_people) == (20, 118)
    found.models.save(tmp_path / "lab.npz")

    def compared(first, second, **model):
        pair = made.face(*first, sensor="phone"), made.face(*second, sensor="phone")
        return scan3d.compare(*pair, method=Codes(), far=0.05, **model)

    assert compared((21, 0), (21, 1)).threshold is None
    assert compared((21, 0), (21, 1), model=tmp_path / "lab.npz").same
    assert not compared((21, 0), (22, 1), model=tmp_path / "lab.npz").same
