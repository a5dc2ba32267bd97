"""No output replaces a user's file, and none outlives what it was made from."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import made
import pytest
from made import put

import scan3d
from scan3d.io.images import write_picture
from scan3d.model.models import Models, load_models


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def change_camera(path, factor=1.02):
    fields = json.loads(Path(path).read_text())
    fields["intrinsic_matrix"][0] *= factor
    fields["intrinsic_matrix"][4] *= factor
    Path(path).write_text(json.dumps(fields))


@pytest.mark.parametrize(
    "words",
    [
        "landmarks a.png --out a.json",
        "measure a.png --out a_colour.png",
        "measure a.png --out lab.gallery",
        "measure views.csv --out views.csv",
        "measure a.png --config c.toml --out c.toml",
        "measure skin.obj --out skin_texture.mtl",
        "fuse views.csv --out views.csv",
        "fuse skin.obj a.png --out skin.obj",
        "train views.csv --out lab.gallery",
        "train views.csv --out a.json",
        "frontalize p_filled.png --out p.png",
        "reconstruct p_texture.png --out p.obj",
        "evaluate report.csv views.csv --out .",
        "compare a.png a.png --out .",
        "process a.png --out .",
        "process a.png --out settings",
    ],
)
def test_no_output_replaces_a_gallery_an_input_or_anothers_file(cli, gallery_path, words):
    put("a.png")
    scan3d.write("skin.obj", scan3d.map_texture(scan3d.process(made.mesh(0)).mesh, size=64))
    for name in "p_filled.png", "p_texture.png", "comparison.png":
        write_picture(Path(name), made.shot(0).photo.pixels)
    for name in "views.csv", "report.csv":
        Path(name).write_text("path,subject\na.png,ada\nskin.obj,ada\n")
    Path("settings").mkdir()
    for name in "c.toml", "index.html", "settings/settings.toml":
        Path(name).write_text('holes = "none"')
    before = everything()
    done = cli(*words.split())
    assert done.status == 2 and "overwritten" in done.err
    assert everything() == before


def test_what_only_a_worker_reads_is_safe_too(tmp_path):
    scans = [put(tmp_path / f"{person}.png", person, sensor="phone") for person in range(2)]
    before = (tmp_path / "1_colour.png").read_bytes()
    done = made.run("measure", *scans, "--workers", 2, "--out", tmp_path / "1_colour.png")
    assert done.returncode == 2 and (tmp_path / "1_colour.png").read_bytes() == before


def test_landmarks_corrected_by_hand_are_kept(cli):
    cli("process", put("a.png"), "--out", "out")
    table = Path("out/a/landmarks.csv")
    table.write_text(table.read_text() + "\n")
    edited = table.read_bytes()
    for _ in range(2):
        assert "overwritten" in cli("process", "a.png", "--landmarks", table, "--out", "out").err
    assert table.read_bytes() == edited


def test_the_contact_sheet_shows_every_result_in_the_folder(cli):
    cli("process", put("first.png"), "--out", "out")
    cli("process", put("second.png", 1), "lost.png", "--out", "out")
    page = Path("out/index.html").read_text(encoding="utf-8")
    assert all(name in page for name in ("first.png", "second.png", "lost.png", "2 done, 1 failed"))


def test_an_input_that_now_fails_leaves_no_old_result(cli):
    cli("process", put("a.png"), put("b.png", 1), "--out", "out")
    change_camera("a.json", 0.3)
    Path("b.png").unlink()
    assert cli("process", "a.png", "b.png", "--out", "out").status == 3
    assert not Path("out/a").exists()
    assert Path("out/b/mesh.ply").is_file()  # with its input gone, it is all that is left


def changed_model():
    head = load_models().head
    vertices = head.landmark_vertices.copy()
    vertices[head.landmark_names == "gn"] = head.landmark_numbers(["pg"])
    Models(replace(head, landmark_vertices=vertices), {}).save(Path("m.npz"))


CHANGES = {
    "camera": lambda: change_camera("a.json"),
    "picture": lambda: write_picture(Path("a_colour.png"), made.truth(0, 1).scan.colours // 2),
    "landmarks": lambda: Path("m.csv").write_text("path,subject,landmarks\na.png,ada,l.csv\n"),
    "settings": lambda: Path("c.toml").write_text('model = "m.npz"\nholes = "linear"'),
    "model": changed_model,
}


@pytest.mark.parametrize(
    "command", [("enroll", "g", "m.csv"), ("process", "m.csv", "--out", "out")]
)
@pytest.mark.parametrize("change", CHANGES)
def test_whatever_a_result_was_made_from_is_in_its_key(cli, command, change):
    def run():
        return cli(*command, "--config", "c.toml", "--json").lines[0]

    put("a.png")
    scan3d.write_landmarks(
        "l.csv", {k: made.truth(0, 1).landmarks[k] for k in ("prn", "ex_r", "ex_l")}
    )
    load_models().save(Path("m.npz"))
    Path("m.csv").write_text("path,subject\na.png,ada\n")
    Path("c.toml").write_text('model = "m.npz"')
    assert "skipped" not in run() and run()["skipped"]
    CHANGES[change]()
    again = run()
    assert again["status"] == "ok" and "skipped" not in again and run()["skipped"]


def test_a_corrected_camera_replaces_the_enrolled_face(cli):
    def eyes():
        (face,) = gallery.faces("a")
        return face.distance("ex_r", "ex_l").value

    cli("enroll", "g", put("a.png"))
    with scan3d.Gallery("g") as gallery:
        before = eyes()
        change_camera("a.json", 1.08)
        line = cli("enroll", "g", "a.png", "--json").lines[0]
        assert line["replaced"] and line["face"] == 1
        assert eyes() == pytest.approx(before / 1.08, abs=1.5)


def test_a_moved_file_is_still_skipped(cli):
    cli("enroll", "g", put("one/a.png"))
    shutil.move("one", "two")
    assert cli("enroll", "g", "two/a.png", "--json").lines[0]["skipped"]
