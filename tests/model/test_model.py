import made
import numpy as np
import pytest

import scan3d
from scan3d.core.pose import transformed
from scan3d.model.head import default_model, load_model


def test_a_saved_model_loads_as_the_same_version(tmp_path):
    np.savez(tmp_path / "m.npz", **default_model().arrays())
    assert load_model(tmp_path / "m.npz").key == default_model().key


def test_another_file_is_no_model(tmp_path):
    np.savez(tmp_path / "m.npz", mean=np.zeros(3))
    with pytest.raises(scan3d.ReadError, match="not a head model"):
        load_model(tmp_path / "m.npz")


def test_simulation_repeats_and_its_landmarks_lie_on_its_scan():
    first, second = scan3d.simulate(3, seed=1), scan3d.simulate(3, seed=1)
    assert np.array_equal(first.scan.points, second.scan.points, equal_nan=True)
    assert np.nanmin(np.linalg.norm(first.scan.points - first.landmarks["prn"], axis=2)) < 1.5


def test_the_fitted_head_is_in_correspondence_and_can_be_edited():
    face, truth = made.face(0), made.truth(0)
    head = face.head()
    on_face = np.linalg.norm(head.points, axis=1) < 60
    gaps = np.linalg.norm(
        head.points - transformed(face.transform, truth.head.points[: len(head.points)]), axis=1
    )
    assert np.median(gaps[on_face]) < 2 and head.metric
    chin = default_model().landmark_numbers(["pg"])
    assert face.head(expression="open-mouth").points[chin, 1] < head.points[chin, 1] - 10
    assert not face.head(age=1).metric
