import csv
import re
from pathlib import Path

import made
import numpy as np
import pytest
import trimesh
from PIL import Image

import scan3d
from scan3d.io.tables import write_table
from scan3d.surface.closest import Surface
from scan3d.view.figures import Scale, file_titles

SMALL = "--size", 400
NASTY = "<b>=$x$/../é"


def put_head(path, person=0, factor=1.0):
    Path(path).parent.mkdir(exist_ok=True)
    scan3d.write(path, made.scaled(made.head(person)[0].moved(made.random_motion(person)), factor))


def vertex_table(path):
    return trimesh.load(path, process=False).metadata["_ply_raw"]["vertex"]["data"]


def furthest_from(mesh, landmarks):
    points = np.array([*scan3d.read_landmarks(landmarks).values()])
    return np.abs(Surface(scan3d.read(mesh)).closest(points).distances).max()


def test_register_writes_meshes_that_overlay_their_scans_and_landmarks(cli):
    put_head("a.ply", 0, 0.1)
    put_head("b.ply", 1)
    Path("bad.ply").write_text("no")
    formats = "--also", "vtk,pp,mrk.json,png"
    done = cli(
        "register",
        "a.ply",
        "bad.ply",
        "b.ply",
        "--out",
        "o",
        "--table",
        "o/all.csv",
        *formats,
        *SMALL,
        "--json",
    )
    assert done.status == 3 and [line["status"] for line in done.lines] == ["ok", "failed", "ok"]
    assert 0 < done.lines[0]["fit"] < 0.2 and Image.open("o/a.png").width == 400
    mesh, measured = scan3d.read("o/a.ply"), vertex_table("o/a.ply")["measured"] == 1
    assert np.array_equal(mesh.triangles, scan3d.template().triangles)
    assert measured.mean() == pytest.approx(done.lines[0]["measured"], abs=0.03)
    assert (
        np.abs(Surface(scan3d.read("a.ply")).closest(mesh.points[measured]).distances).max() < 1e-3
    )
    for kind in "csv", "pp", "mrk.json":
        assert furthest_from("o/a.vtk", f"o/a.{kind}") < 0.2  # cm
    in_table = scan3d.read_landmarks("o/all.csv", scan="b.ply")
    assert in_table["en_l"] == pytest.approx(done.lines[2]["landmarks"]["en_l"])


def test_register_never_writes_over_an_input_or_another_scans_result(cli):
    put_head("one/a.ply", 0)
    put_head("two/a.ply", 1)
    original = Path("one/a.ply").read_bytes()
    (first,) = cli("register", "one", "--out", "one", "--also", "vtk", "--json").lines
    (again,) = cli("register", "one", "--out", "one", "--json").lines
    assert again["out"] == first["out"] and Path("one/a.ply").read_bytes() == original
    assert not Path(first["out"]).with_suffix(".vtk").exists()
    outs = [
        cli("register", name, "--out", "o", "--json").lines[0]["out"]
        for name in ("one/a.ply", "two")
    ]
    assert outs[0] == "o/a.ply" and re.fullmatch(r"o/a-\w{8}\.ply", outs[1])
    Path("two/a.ply").write_text("spoilt")
    assert cli("register", "two", "--out", "o").status == 3
    assert sorted(path.name for path in Path("o").glob("a*")) == ["a.csv", "a.ply"]


def test_a_labs_points_carry_over_into_one_tps_file(cli):
    assert cli("template", "--out", "template.ply").status == 0
    points = scan3d.read("template.ply").points
    sides = {"zy_r": points[points[:, 0].argmin()], "zy_l": points[points[:, 0].argmax()]}
    scan3d.write_landmarks("mine.pp", {"tip": (0, 0, 0), **sides})
    put_head("a b.ply", 0, 0.001)
    made.put("profile.png", yaw=80)
    done = cli(
        "landmarks", "a b.ply", "profile.png", "--points", "mine.pp", "--out", "all.tps", "--json"
    )
    lines = Path("all.tps").read_text().splitlines()
    assert lines[0] == lines[7] == "LM3=3" and len(lines) == 14
    assert lines[4:7] == ["ID=a_b.ply", "SCALE=1000", "COMMENT=tip,zy_r,zy_l"]
    assert np.loadtxt(lines[1:4]) == pytest.approx(np.array([*done.lines[0]["landmarks"].values()]))
    assert lines[10] == "NaN NaN NaN" and done.lines[1]["estimated"] == ["zy_l"]
    assert "as .csv or .tps" in cli("landmarks", "a b.ply", "profile.png", "--out", "all.pp").err


def test_process_writes_landmarks_that_overlay_its_mesh(cli):
    put_head("a.ply", 0, 0.001)
    cli("process", "a.ply", "--out", "o")
    for kind in "csv", "pp", "mrk.json":
        assert furthest_from("o/a/mesh.ply", f"o/a/mesh.{kind}") < 1


def test_compare_writes_the_change_for_other_programs_and_leaves_no_stale_one(cli):
    pyvista = pytest.importorskip("pyvista")
    put_head("before.ply")
    bumped, volume = made.with_bump(made.fine_head(0), (48, -8, -38), (0.75, -0.1, 0.65), 6)
    scan3d.write("after.ply", bumped)
    (line,) = cli("compare", "before.ply", "after.ply", "--out", "o", *SMALL, "--json").lines
    assert line["change"]["peak"] == pytest.approx(6, abs=0.3)
    assert line["change"]["volume"] == pytest.approx(volume, rel=0.05)
    in_vtk, in_ply = pyvista.read("o/change.vtk"), vertex_table("o/change.ply")
    assert in_vtk.point_data.keys() == ["distance", "measured", "region"]
    assert np.array_equal(in_vtk["distance"], in_ply["distance"], equal_nan=True)
    assert in_ply["quality"].max() == pytest.approx(6, abs=0.3)
    assert in_vtk.points == pytest.approx(scan3d.read("o/change.ply").points, abs=1e-4)

    photo = scan3d.sample_scans() / "photo/0000.jpg"
    (line,) = cli("compare", "before.ply", photo, "--out", "o", *SMALL, "--json").lines
    assert line["change"] is None and [p.name for p in Path("o").glob("c*")] == ["comparison.png"]
    assert cli("compare", "before.ply", "after.ply", "--align-on", "ear").status == 2


def test_asymmetry_gives_figures_and_files(cli):
    put_head("a.ply")
    (line,) = cli("asymmetry", "a.ply", "--out", "o", *SMALL, "--json").lines
    cheeks = [line["asymmetry"]["regions"][f"cheek_{side}"]["peak"] for side in "rl"]
    assert abs(cheeks[0]) > 0.3 and cheeks[0] == pytest.approx(-cheeks[1], abs=0.3)
    assert {path.suffix for path in Path("o").glob("a-asymmetry.*")} == {".ply", ".vtk", ".png"}


def test_a_cohort_study_from_a_spreadsheet(cli):
    rows = [["bad.ply", "plain", 1]]
    for person in range(7):
        put_head(f"{person}.ply", person)
        rows.append(
            [f"{person}.ply", ["plain", NASTY][person % 2] if person else "", 20 + person**2]
        )
    Path("bad.ply").write_text("no")
    write_table(Path("m.csv"), ["Path", "Group", "Age (years)"], rows)
    words = "--by", "Group", "--adjust", "age", "--show", "0.ply", "--permutations", 99
    done = cli("cohort", "m.csv", "--out", "o", *words, *SMALL, "--json")
    (line,) = done.lines
    assert done.status == 3 and 0.05 < line["p"] <= 1 and line["groups"] == {NASTY: 3, "plain": 3}
    assert [each["path"] for each in line["left_out"]] == ["bad.ply"] and "0.ply" in line["notes"][
        0
    ]
    page = Path("o/report.html").read_text("utf-8")
    assert "<b>" not in page and "&lt;b&gt;" in page and "bad.ply" in page
    assert page.count("<img") == 5
    with Path("o/faces.csv").open(encoding="utf-8-sig") as file:
        faces = list(csv.DictReader(file))
    assert len(faces) == 7 and 55 < float(faces[0]["size"]) < 70 and "mode 6" in faces[0]
    assert len([*Path("o").glob("mean-*.ply")]) == 2
    assert np.nanmedian(vertex_table("o/effect.ply")["p"]) > 0.5

    write_table(Path("m.csv"), ["path"], [row[:1] for row in rows[1:4]])
    assert cli("cohort", "m.csv", "--out", "o", *SMALL, "--json").lines[0]["p"] is None
    assert not [*Path("o").glob("effect*"), *Path("o").glob("mean-*"), *Path("o").glob("dev*")]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--by", "sex"], 'm.csv: the column "sex" is missing; use one of size, path, group, site'),
        (["--by", "site"], "is constant"),
        (["--by", "group", "--adjust", "age"], '"age" is missing'),
        (["--by", "path"], "too small to test"),
        (["--adjust", "group"], "--by"),
        (["--by", "group", "--permutations", "5"], "99 to"),
    ],
)
def test_a_study_that_cannot_be_made_is_refused_before_any_scan_is_read(cli, words, cause):
    rows = [[f"{number}.ply", "ab"[number % 2], "here"] for number in range(8)]
    write_table(Path("m.csv"), ["path", "group", "site"], rows)
    done = cli("cohort", "m.csv", "--out", "o", *words)
    assert done.status == 2 and cause in done.err and not Path("o").exists()


def test_a_figure_has_its_size_its_names_and_a_bar_that_covers_nothing(tmp_path):
    figure = scan3d.change(made.face(0), made.face(0, 1, expression="happiness")).figure(size=777)
    assert figure.pixels().shape[1] == 777
    *tiles, bar = figure.matplotlib.axes
    assert "mm" in bar.get_ylabel() and tiles[0].get_title() == made.face(0).name
    assert all(tile.get_position().x1 < bar.get_position().x0 for tile in tiles[4:])
    assert bar.get_tightbbox().x1 <= 777
    figure.save(tmp_path / "figure.pdf")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    front = scan3d.register(made.face(0)).figure(size=400).matplotlib.axes[0]
    assert {text.get_text() for text in front.texts} == set(made.face(0).landmarks)
    with pytest.raises(scan3d.Scan3dError, match="300 to 8000"):
        scan3d.register(made.face(0)).figure(size=7.2)


def test_scales_and_titles_suit_their_data():
    tops = [Scale.suiting(np.array([np.nan, -x, 0]), "mm", 0.5).top for x in (0, 0.7, 2.9, 17)]
    assert tops == pytest.approx([0.5, 0.8, 3, 20])
    assert file_titles("x/a.ply", "x/b.ply") == ["a.ply", "b.ply"]
    assert file_titles("x/before/a.ply", "x/after/a.ply") == ["before/a.ply", "after/a.ply"]
