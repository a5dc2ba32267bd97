import pickle
import stat
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

import scan3d
from scan3d import Scan3dError
from scan3d.baselines import borman, landmarkers

NAMES = ("ex_r", "ex_l", "ch_r", "ch_l", "sn")
CORNERS = np.array([(80, 90), (144, 90), (112, 125), (90, 150), (134, 150)], float)


def drawing(seed):
    """Discs, each with its point at the middle, which stray 3 pixels from their usual places."""
    rng = np.random.default_rng(seed)
    points = CORNERS + rng.normal(0, 2, 2) + rng.normal(0, 2, CORNERS.shape)
    places = np.indices((224, 224))[::-1].transpose(1, 2, 0)
    distances = np.linalg.norm(places[:, :, None] - points, axis=3).min(2)
    picture = 60 + rng.uniform(50, 150) * (distances - 5).clip(0, 1) + rng.normal(0, 2, (224, 224))
    return picture.astype(np.float32), points


@pytest.mark.parametrize("name", landmarkers.SHIPPED)
def test_each_places_points_on_new_pictures_and_comes_back_from_its_file(
    name, tmp_path, monkeypatch
):
    monkeypatch.setattr(borman, "PATCHES", 400)
    pictures, points = map(np.array, zip(*map(drawing, range(14))))
    trained = landmarkers.fitted(landmarkers.landmarker_for(name), pictures[:10], points[:10])
    found = np.array([trained.place(picture) for picture in pictures[10:]])
    errors, of_mean = (np.linalg.norm(p - points[10:], axis=2).mean() for p in (found, CORNERS))
    assert errors < of_mean / 2.5

    (tmp_path / "file").write_bytes(landmarkers.landmarker_bytes(trained, NAMES))
    loaded, names = landmarkers.read_landmarker(tmp_path / "file")
    assert names == [*NAMES] and loaded.place(pictures[10]) == pytest.approx(found[0])


def test_bormans_network_overrules_a_stray_vote():
    shapes = CORNERS + np.random.default_rng(0).normal(0, 0.5, (30, 5, 2))
    model = borman.Borman()
    model.pairs_, model.ratios_, model.precisions_ = borman._markov_network(shapes @ (1, 1j))
    turned = CORNERS @ (1, 1j) * 1.1 * np.exp(0.2j)
    found = model._constellation(turned + np.array([0, 0, 15, 0, 0])) @ (1, 1j)
    assert np.abs(found - turned).max() < 2


@cache
def shot(person):
    return scan3d.simulate_photo(person, size=240)


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for person in range(11):
        cv2.imwrite(f"{person}.png", shot(person).photo.pixels[..., ::-1])
    marks = [(p, name, *shot(p).landmarks[name]) for p in range(10) for name in NAMES]
    return ["path,name,x,y", *("{}.png,my {},{},{}".format(*mark) for mark in marks)]


def test_a_lab_trains_its_own_points_and_places_them(rows, cli):
    Path("points.csv").write_text("\n".join(rows))
    done = cli("train", "points.csv", "--landmarker", "aam", "--out", "mine", "--json")
    assert done.status == 0 and done.lines[0]["error"] < 0.04
    assert stat.S_IMODE(Path("mine").stat().st_mode) == 0o600
    scan = scan3d.sample_scans() / "enrol/s0000.png"
    done = cli("landmarks", "10.png", scan, "--landmarker", "mine", "--out", "all.csv", "--json")
    found, refused = done.lines
    assert [*found["landmarks"]] == [f"my {name}" for name in NAMES]
    truth = [shot(10).landmarks[name] for name in NAMES]
    assert np.linalg.norm(np.subtract([*found["landmarks"].values()], truth), axis=1).mean() < 2.5
    assert "is a scan" in refused["error"] and "my ex_r" in Path("all.csv").read_text()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda rows: rows[:16], "too few photos to train on: it takes 10, and there are 3"),
        (lambda rows: rows[:-1], "different points: 9.png lacks my sn"),
        (lambda rows: [*rows, "4.png,mole,1,2"], "different points: 4.png has, unlike most, mole"),
        (lambda rows: [*rows, rows[1]], "line 52: 0.png has my ex_r twice"),
        (lambda rows: [row for row in rows if "my ex" in row or "path" in row], "3 to 200 points"),
        (lambda rows: [*rows[:-1], "9.png,my sn,900,900"], "9.png: my sn lies off the face"),
        (lambda rows: [row.partition(",")[2] for row in rows], "line 2 needs a path"),
    ],
)
def test_a_table_that_cannot_be_trained_on_says_why(rows, edit, cause):
    Path("points.csv").write_text("\n".join(edit(rows)))
    with pytest.raises(Scan3dError, match=f"points.csv: .*{cause}"):
        scan3d.train_landmarker("points.csv", "ebgm")


def test_a_file_is_never_unpickled_and_a_damaged_one_is_refused(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    heading = {"format": 1, "landmarker": "ebgm", "names": NAMES}
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps(Touches()))
    np.savez(tmp_path / "objects.npz", **heading, mean_=np.array([Touches()]))
    np.savez(tmp_path / "lacking.npz", **heading, mean_=CORNERS)
    np.savez(tmp_path / "other.npz", mean=CORNERS)
    for path in tmp_path.glob("*.npz"):
        with pytest.raises(scan3d.ReadError, match=f"{path.name}: not"):
            scan3d.load_landmarker(path)
    assert not (tmp_path / "ran").exists()
