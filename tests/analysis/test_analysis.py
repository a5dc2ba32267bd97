import json
import pickle
from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d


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


def test_measurements_go_into_a_table_as_numbers():
    pandas = pytest.importorskip("pandas")
    rows = [made.face(person).measurements() for person in range(2)]
    for table in pandas.DataFrame(rows), pandas.DataFrame(dict(enumerate(rows))).T:
        assert (table.dtypes == np.float64).all()
        assert table["asymmetry"].mean() == pytest.approx(np.mean([r["asymmetry"] for r in rows]))


def test_a_measure_is_written_as_a_number_and_keeps_its_mark():
    measure = made.face(7, yaw=-85).distance("ex_r", "ex_l")
    assert json.dumps(measure) == str(measure) == f"{measure}" == repr(measure.value)
    assert pickle.loads(pickle.dumps(measure)).estimated
