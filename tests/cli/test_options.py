"""An option acts, or says that it does not; and a guess is shown as one."""

import csv
import subprocess
import sys
from pathlib import Path

import made
import pytest
from made import put

import scan3d
from scan3d import Scan3dError
from scan3d.io.images import write_picture


@pytest.fixture
def files(cli):
    put("depth.png")
    scan3d.write("mesh.ply", made.scaled(made.mesh(0), 0.1))
    write_picture(Path("photo.jpg"), made.shot(0).photo.pixels)


@pytest.mark.parametrize(
    ("name", "option", "value"),
    [
        ("mesh.ply", "camera", "depth.json"),
        ("mesh.ply", "image", "photo.jpg"),
        ("mesh.ply", "kind", "depth"),
        ("depth.png", "units", "cm"),
        ("depth.png", "scale", 2),
        ("photo.jpg", "camera", "depth.json"),
        ("photo.jpg", "image", "depth_colour.png"),
        ("photo.jpg", "units", "mm"),
    ],
)
def test_an_option_that_cannot_act_is_an_error(cli, files, name, option, value):
    done = cli("landmarks", name, f"--{option}", value)
    assert done.status in (2, 3) and option in done.err and not done.out
    with pytest.raises(Scan3dError, match=option):
        scan3d.read(name, **{option: value})


def test_a_keyword_that_cannot_act_is_an_error(files):
    with pytest.raises(Scan3dError, match="for meshes and clouds"):
        scan3d.process("depth.png", units="cm")


@pytest.mark.parametrize("command", ["landmarks", "measure", "expression"])
def test_in_a_mixed_batch_it_is_a_note(cli, files, command):
    options = "--units", "cm", "--camera", "depth.json", "--json"
    depth, mesh = cli(command, "depth.png", "mesh.ply", *options).lines
    assert depth["notes"] == ["units does not apply to a depth image"]
    assert mesh["notes"] == ["camera does not apply to a mesh or a cloud"]


@pytest.mark.parametrize(
    "words", ["--scale 0", "--scale -1", "--scale nan", "--scale 1 --units mm"]
)
def test_a_scale_must_be_one_positive_number(cli, files, words):
    assert cli("landmarks", "mesh.ply", *words.split()).status == 2


def test_a_manifests_scale_overrules_the_option(cli):
    for name, factor in ("a", 0.4), ("b", 1 / 7), ("c", 0.001):
        scan3d.write(f"{name}.ply", made.scaled(made.mesh(0), factor))
    Path("m.csv").write_text("path;scale;units\na.ply;2,5;\nb.ply;;\nc.ply;;m\n")
    lines = cli("measure", "m.csv", "--scale", 7, "--json").lines
    assert [line["unit"] for line in lines] == ["2.5 mm", "7 mm", "m"]
    widths = [line["measurements"]["distance ex_r-ex_l"] for line in lines]
    assert max(widths) - min(widths) < 0.3


@pytest.mark.parametrize(
    "words",
    [
        "landmarks mesh.ply",
        "measure mesh.ply",
        "expression mesh.ply",
        "process mesh.ply --out out",
        "enroll lab.gallery mesh.ply --subject ada",
        "identify lab.gallery mesh.ply",
        "verify lab.gallery ada mesh.ply",
        "compare depth.png mesh.ply",
        "fuse mesh.ply mesh.ply --out fused.ply",
    ],
)
def test_every_command_shows_a_guessed_unit(cli, files, gallery_path, words):
    assert "unit guessed: cm" in cli(*words.split()).out
    assert "guessed" not in cli(*words.split(), "--units", "cm").out


def test_tables_and_pages_show_a_guessed_unit(cli, files):
    cli("measure", "mesh.ply", "depth.png", "--out", "m.csv")
    with Path("m.csv").open() as file:
        assert [row["guessed unit"] for row in csv.DictReader(file)] == ["cm", ""]
    Path("set.csv").write_text("path,subject\nmesh.ply,ada\ndepth.png,ada\n")
    cli("process", "set.csv", "--out", "out")
    cli("evaluate", "set.csv", "--out", "out")
    for page in "index.html", "report.html":
        assert "guessed: cm" in Path("out", page).read_text(encoding="utf-8")


def test_a_reconstruction_can_be_viewed(cli, files):
    pytest.importorskip("trame_pyvista")
    cli("reconstruct", "photo.jpg", "--out", "guess.glb")
    assert cli("view", "guess.glb", "--out", "view.html").status == 0
    assert Path("view.html").stat().st_size > 100_000


def test_a_search_loads_no_library_that_only_studies_and_baselines_need():
    program = "import sys, scan3d.api.gallery, scan3d.api.jobs, scan3d.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    slow = "sklearn skimage matplotlib scipy.sparse scipy.spatial scipy.ndimage scipy.interpolate"
    assert not {*slow.split()} & {*loaded}
