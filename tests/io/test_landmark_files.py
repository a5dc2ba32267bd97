import gzip
import json
import tracemalloc

import made
import numpy as np
import pytest

import scan3d
from scan3d import ReadError
from scan3d.io.landmarks import LANDMARK_SUFFIXES
from scan3d.io.reads import is_read, tracking_reads

ROWS = "prn,1.5,2,3\nen_r,-15,35,-30\nen_l,16,35.5,-31\nch_r,-25,-35,-28\n"


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("paths", [["a.ply"], ["a.ply", "b.ply"]])
def test_a_row_serves_only_its_path(paths, tmp_path):
    rows = "".join(f"{path},prn,{i},0,0\n" for i, path in enumerate(paths))
    table = saved(tmp_path, "l.csv", f"path,name,x,y,z\n{rows}")
    assert scan3d.read_landmarks(table, scan=tmp_path / "a.ply")["prn"].tolist() == [0, 0, 0]
    for other in "c.ply", "elsewhere/a.ply":
        with pytest.raises(ReadError, match="no row has"):
            scan3d.read_landmarks(table, scan=tmp_path / other)


def test_one_scans_landmarks_serve_no_other_scan(cli, tmp_path):
    scans = [made.put(f"{person}.png", person) for person in range(3)]
    truth = made.truth(1, 1).landmarks
    rows = [f"{name},{','.join(map(str, truth[name]))}\n" for name in ("prn", "ex_r", "ex_l", "pg")]
    saved(tmp_path, "named.csv", "path,name,x,y,z\n" + "".join(f"1.png,{row}" for row in rows))
    lines = cli("measure", *scans, "--landmarks", "named.csv", "--json").lines
    assert [line["status"] for line in lines] == ["failed", "ok", "failed"]
    saved(tmp_path, "bare.csv", "name,x,y,z\n" + "".join(rows))
    done = cli("measure", *scans, "--landmarks", "bare.csv")
    assert done.status == 2 and "cannot serve several" in done.err


@pytest.mark.parametrize(
    "last", ["Total,-22.5,37.5,-86", "Gesamt,-22.5,37.5,-86", ",-5.625,9.375,-21.5", "Mean:,0,0,0"]
)
def test_a_summary_row_is_no_landmark(last, tmp_path):
    found = scan3d.read_landmarks(saved(tmp_path, "l.csv", f"name,x,y,z\n{ROWS}{last}\n"))
    assert [*found] == ["prn", "en_r", "en_l", "ch_r"]


def test_a_landmark_in_the_middle_of_the_others_is_kept(tmp_path):
    table = saved(tmp_path, "l.csv", f"name,x,y,z\n{ROWS}sn,-5.625,9.375,-21.5\n")
    assert "sn" in scan3d.read_landmarks(table)


@pytest.mark.parametrize("suffix", LANDMARK_SUFFIXES)
def test_an_estimated_landmark_is_never_read_back_as_given(suffix, tmp_path):
    marks = {"prn": np.ones(3), "ex_r": np.zeros(3), "ex_l": -np.ones(3)}
    scan3d.write_landmarks(tmp_path / f"l{suffix}", marks, estimated={"ex_r"})
    assert [*scan3d.read_landmarks(tmp_path / f"l{suffix}")] == ["prn", "ex_l"]


def slicer_file(folder, suffix, space):
    if suffix == ".fcsv":
        text = f"# CoordinateSystem = {space}\n0,1,2,3,0,0,0,1,1,1,0,prn,,\n"
    else:
        points = [{"label": "prn", "position": [1, 2, 3]}]
        text = json.dumps({"markups": [{"coordinateSystem": space, "controlPoints": points}]})
    return saved(folder, f"l{suffix}", text)


@pytest.mark.parametrize("suffix", [".fcsv", ".mrk.json"])
@pytest.mark.parametrize("points_space", ["RAS", "LPS"])
@pytest.mark.parametrize("mesh_space", ["RAS", "LPS", None])
@pytest.mark.parametrize("mesh", ["m.ply", "m.obj", "m.stl", "m.vtk"])
def test_slicers_mark_on_a_mesh_is_obeyed(suffix, points_space, mesh_space, mesh, tmp_path):
    scan = saved(tmp_path, mesh, f"3D Slicer output. SPACE={mesh_space}" if mesh_space else "mesh")
    found = scan3d.read_landmarks(slicer_file(tmp_path, suffix, points_space), scan=scan)
    sign = 1 if points_space == (mesh_space or "LPS") else -1
    assert found["prn"].tolist() == [sign, 2 * sign, 3]
    scan3d.write_landmarks(tmp_path / f"out{suffix}", found, scan=scan)
    assert (mesh_space or "LPS") in (tmp_path / f"out{suffix}").read_text()
    assert scan3d.read_landmarks(tmp_path / f"out{suffix}", scan=scan)["prn"][0] == sign


@pytest.mark.parametrize("name", ["m.ply", "m.ply.gz"])
def test_only_the_start_of_a_mesh_is_read_for_slicers_mark(name, tmp_path):
    content = b"3D Slicer output. SPACE=RAS" + bytes(1 << 23)
    scan = tmp_path / name
    scan.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    points = slicer_file(tmp_path, ".fcsv", "RAS")
    read_landmarks = scan3d.read_landmarks  # imported before memory is traced
    tracemalloc.start()
    try:
        with tracking_reads():
            assert read_landmarks(points, scan=scan)["prn"].tolist() == [1, 2, 3]
            assert is_read(scan)  # so no output may replace it
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < len(content) / 4


def test_voxel_indices_are_not_taken_for_places(tmp_path):
    with pytest.raises(ReadError, match="coordinate system"):
        scan3d.read_landmarks(slicer_file(tmp_path, ".fcsv", "IJK"))


@pytest.mark.parametrize("status", "013")
def test_unplaced_points_are_passed_over(status, tmp_path):
    text = f"0,1,2,3,0,0,0,1,1,1,0,prn,,,2,0\n1,0,0,0,0,0,0,1,1,1,0,al_l,,,{status},0\n"
    assert [*scan3d.read_landmarks(saved(tmp_path, "l.fcsv", text))] == ["prn"]


def test_bosphorus_names_the_viewers_sides(tmp_path):
    text = "#\n\n2 landmarks\nOuter left eye corner\n-45 30 0\nRight mouth corner\n25 -30 0\n"
    found = scan3d.read_landmarks(saved(tmp_path, "l.lm3", text))
    assert found["ex_r"][0] == -45 and found["ch_l"][0] == 25
    scan3d.write_landmarks(tmp_path / "out.lm3", found)
    assert "Outer left eye corner\n-45" in (tmp_path / "out.lm3").read_text()


def test_points_with_no_name_are_told_apart_from_repeated_ones(tmp_path):
    with pytest.raises(ReadError, match="have no name"):
        scan3d.read_landmarks(saved(tmp_path, "l.csv", "name,x,y,z\n,1,2,3\n,4,5,6\n"))
    with pytest.raises(ReadError, match="prn stands twice"):
        scan3d.read_landmarks(saved(tmp_path, "l.csv", "name,x,y,z\nprn,1,2,3\nprn,4,5,6\n"))
