import csv
import shutil
import sys
from pathlib import Path

import made
import pytest
from made import put

import scan3d
from scan3d.io.images import write_picture


def test_help_loads_no_heavy_library():
    import subprocess

    code = "import sys, scan3d.cli; print(sorted({'numpy', 'numba', 'cv2'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_demo_names_nobody_wrongly_and_writes_a_report(cli):
    done = cli("demo", "--json")
    assert done.status == 0 and all(
        line["decision"] in (line["subject"], None) for line in done.lines
    )
    assert sum(line["decision"] is not None for line in done.lines) >= 6
    assert Path("scan3d-demo/report.html").read_text(encoding="utf-8").count("<img") > 5


def test_a_mixed_batch_gives_one_line_for_each_input_in_order(cli, gallery_path):
    write_picture(Path("photo.jpg"), made.shot(1, 1, yaw=12).photo.pixels)
    scan3d.write("ball.ply", made.sphere(90))
    done = cli(
        "identify",
        gallery_path,
        put("./a.png"),
        "lost.ply",
        "ball.ply",
        "photo.jpg",
        "--top",
        "0",
        "--json",
    )
    assert done.status == 3
    assert [(line["path"], line["status"]) for line in done.lines] == [
        ("./a.png", "ok"),
        ("lost.ply", "failed"),
        ("ball.ply", "failed"),
        ("photo.jpg", "ok"),
    ]
    assert done.lines[0]["decision"] == "ada" and len(done.lines[0]["candidates"]) == 4
    assert (
        done.lines[2]["error"].startswith("ball.ply: no face found")
        and done.lines[3]["candidates"][0]["subject"] == "bo"
    )


@pytest.mark.parametrize(
    ("subject", "other", "status"),
    [("ada", "a.png", 0), ("ada", "b.png", 1), ("ada", "lost.png", 3), ("eve", "a.png", 2)],
)
def test_verify_exits_0_only_if_every_input_is_the_person(
    cli, gallery_path, subject, other, status
):
    put("b.png", 1, 3)
    assert cli("verify", gallery_path, subject, put("a.png"), other).status == status


@pytest.mark.parametrize(
    "words",
    [
        ("--method", "magic"),
        ("--far", "2"),
        ("--method", "fisherfaces"),
        ("--config", "lost.toml"),
        ("--model", "a.png"),
    ],
)
def test_a_command_that_cannot_run_exits_2_with_one_line(cli, gallery_path, words):
    done = cli("identify", gallery_path, put("a.png"), *words)
    assert done.status == 2 and done.err.splitlines()[-1].startswith("error: ") and not done.out


def test_identify_never_makes_a_gallery(cli):
    assert (
        cli("identify", "lost.gallery", put("a.png")).status == 2
        and not Path("lost.gallery").exists()
    )


def test_colliding_stems_are_refused_and_folders_can_name_people(cli):
    put("in/s1/face.png", 0), put("in/s2/face.png", 1, 3)
    assert [line["status"] for line in cli("enroll", "g", "in", "--json").lines] == ["failed"] * 2
    assert [
        line["subject"]
        for line in cli("enroll", "g", "in", "--subject-from", "folder", "--json").lines
    ] == ["s1", "s2"]


def test_a_blank_subject_in_a_manifest_is_not_guessed(cli):
    Path("m.csv").write_text(f"path,subject\n{put('a.png')},007\n{put('b.png', 1, 3)},\n")
    assert [line.get("subject") for line in cli("enroll", "g", "m.csv", "--json").lines] == [
        "007",
        None,
    ]


def test_looking_after_a_gallery(cli, gallery_path):
    assert cli("enroll", gallery_path, put("eve.png"), "--json").lines[0]["looks_like"] == "ada"
    assert cli("gallery", "duplicates", gallery_path, "--json").lines[0]["subjects"] == [
        "ada",
        "eve",
    ]
    for words in (
        ("rename", "eve", "ada"),
        ("remove", "--face", 1),
        ("remove", "bo"),
        ("export", "--out", "out"),
    ):
        assert cli("gallery", words[0], gallery_path, *words[1:]).status == 0
    listed = cli("gallery", "list", gallery_path, "--json").lines
    assert [(line["subject"], line["faces"][0]["id"]) for line in listed] == [
        ("ada", 5),
        ("cy", 3),
        ("di", 4),
    ]
    assert cli("gallery", "export", gallery_path, "out").status == 2


def test_process_writes_every_stage_overwrites_nothing_and_skips_what_is_done(cli):
    (
        put("in/s1/face.png", 0),
        put("in/s2/face.png", 1, 3),
        scan3d.write("in/ball.ply", made.sphere(90)),
    )
    first = cli("process", "in", "--out", "in/out", "--json")
    folders = [Path(line["out"]) for line in first.lines[1:]]
    assert first.status == 3 and folders[0] != folders[1]
    assert {
        "mesh.ply",
        "landmarks.csv",
        "normal-map.png",
        "stripes.json",
        "stages.png",
        "result.json",
    } <= {p.name for p in folders[0].iterdir()}
    page = Path("in/out/index.html").read_text(encoding="utf-8")
    assert page.index("no face found") < page.index("covered") and page.count("<img") == 3
    again = cli("process", "in", "--out", "in/out", "--config", "in/out/settings.toml", "--json")
    assert [line.get("skipped") for line in again.lines] == [None, True, True]
    Path("c.toml").write_text('holes = "none"')
    assert (
        "skipped"
        not in cli("process", "in/s1", "--out", "in/out", "--config", "c.toml", "--json").lines[0]
    )


def test_a_later_run_does_not_take_another_inputs_folder(cli):
    outs = [
        cli("process", put(f"{name}/face.png"), "--out", "out", "--json").lines[0]["out"]
        for name in "aba"
    ]
    assert outs[0] == outs[2] != outs[1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids such a name")
def test_a_path_cannot_drive_the_terminal(cli):
    shutil.copy(put("a.ply"), "\x1b[2J.ply")
    done = cli("landmarks", "\x1b[2J.ply", "\x1b]0;x.ply")
    assert "\x1b" not in done.out + done.err and "prn" in done.out


def test_measure_leaves_estimated_values_out_of_its_table(cli):
    assert cli("measure", put("a.png"), put("b.png", 7, 0, yaw=-85), "--out", "m.csv").status == 0
    with Path("m.csv").open() as file:
        assert [bool(row["distance ex_r-ex_l"]) for row in csv.DictReader(file)] == [True, False]


def test_compare_draws_the_differences(cli):
    done = cli("compare", put("a.png"), put("b.obj", 0, 0), "--out", "out", "--json")
    assert done.status == 0 and done.lines[0]["same"] and Path("out/comparison.png").is_file()


def test_simulate_then_evaluate(cli):
    assert (
        cli(
            "simulate",
            "--out",
            "set",
            "--people",
            3,
            "--probes",
            2,
            "--conditions",
            "turned,stranger",
        ).status
        == 0
    )
    Path("set/turned/0001.png").write_bytes(b"")
    done = cli(
        "evaluate",
        "set/gallery.csv",
        "set/probes.csv",
        "--out",
        "report",
        "--method",
        "auto,fisherfaces",
        "--json",
    )
    assert done.status == 3 and "fisherfaces was left out" in done.err
    assert done.lines[0]["rank-1"] == 0.5 and done.lines[1]["strangers named"] == 0
    assert "auto,turned,rank-1,0.5," in Path("report/report.csv").read_text()


def test_models_from_views_and_photos(cli):
    views = [put(f"{yaw}.png", 0, 0, yaw=yaw, sensor="phone", noise=0.7) for yaw in (0, 30)]
    assert [
        line["status"]
        for line in cli("fuse", *views, "lost.png", "--out", "head.obj", "--json").lines
    ] == ["ok", "ok", "failed"]
    assert scan3d.read("head.obj").texture is not None
    write_picture(Path("p.jpg"), made.shot(2, expression="happiness").photo.pixels)
    assert (
        cli("reconstruct", "p.jpg", "--out", "p.glb", "--expression", "neutral").status == 0
        and not scan3d.read("p.glb").metric
    )
    (line,) = cli("frontalize", "p.jpg", "--out", "f.png", "--json").lines
    assert Path("f_filled.png").is_file() and 0 <= line["mirrored"] < line["made_up"] < 0.3
    assert cli("expression", "p.jpg", "--json").lines[0]["expression"] == "happiness"
    assert cli("frontalize", views[0], "--out", "g.png").status == 3
