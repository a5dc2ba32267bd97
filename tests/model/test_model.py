from dataclasses import fields, replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.core.pose import transformed
from scan3d.model.head import DATA, HeadModel
from scan3d.model.head_file import default_model, load_model
from scan3d.model.models import NETWORK_FILES, Models, load_models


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


FAULTS = {
    "mean": lambda array: array[:-1],
    "triangles": lambda array: array + 1,
    "identity": lambda array: array * np.float16(np.nan),
    "expression": lambda array: array[:, :, :2],
    "expression_names": lambda array: array[1:],
    "albedo": lambda array: array.ravel(),
    "landmark_vertices": lambda array: array.astype(float),
    "landmark_names": lambda array: np.char.upper(array),
    "sample_triangles": lambda array: -array,
    "sample_weights": lambda array: array[:100],
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_model_is_checked_when_it_is_loaded(name, tmp_path):
    arrays = default_model().arrays()
    np.savez(tmp_path / "m.npz", **arrays | {name: FAULTS[name](arrays[name])})
    with pytest.raises(scan3d.ReadError, match=r"m\.npz: not a head model"):
        load_models(str(tmp_path / "m.npz"))


@pytest.mark.parametrize(
    "text", ["{", "[1]", '{"a": 1}', '{"a": [0, 0, 1, 1]}', '{"a": [NaN, 1, 1, 1]}']
)
def test_a_calibration_is_checked_when_it_is_loaded(text, tmp_path):
    np.savez(tmp_path / "m.npz", adjustments=text, **default_model().arrays())
    with pytest.raises(scan3d.ReadError, match=r"m\.npz: its calibration"):
        load_models(str(tmp_path / "m.npz"))


@pytest.mark.parametrize("field", fields(HeadModel), ids=lambda field: field.name)
def test_the_key_changes_with_any_of_the_content(field):
    changed = replace(default_model(), **{field.name: getattr(default_model(), field.name)[::-1]})
    assert Models(changed).key != load_models().key


def test_every_file_that_makes_a_face_is_in_the_key():
    used_on_finished_faces = "stripes.npz", "template.npz", "mask.npz"
    detectors = "skin.npz", "rowley.npz", "opencv/cascade.npz"  # a recipe has the chosen one's name
    shipped = {path.relative_to(DATA).as_posix() for path in DATA.rglob("*.*")}
    assert shipped - {*NETWORK_FILES} == {"head.npz", *used_on_finished_faces, *detectors}
