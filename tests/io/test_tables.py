import json

import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d import ReadError
from scan3d.io.landmarks import LANDMARK_SUFFIXES
from scan3d.io.tables import read_rows, write_table

SAVED_AGAIN = {
    "clean": lambda text: text,
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".5", ",5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capitals": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "title and blank rows": lambda text: "Study 4,\n\n" + text.replace("\n", "\n,\n\n"),
    "accents as letters of their own": lambda text: text.replace("ë", "e\u0308"),
    "Windows paths": lambda text: text.replace("/", "\\"),
}


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_manifest_saved_another_way_reads_the_same(form, tmp_path):
    text = SAVED_AGAIN[form]("path,subject\nin/a.ply,007\nin/b.ply,Zoë\n")
    (tmp_path / "m.csv").write_bytes(text.encode())
    assert [(i.path, i.subject) for i in scan3d.list_inputs([tmp_path / "m.csv"])] == [
        (tmp_path / "in/a.ply", "007"),
        (tmp_path / "in/b.ply", "Zoë"),
    ]


@pytest.mark.parametrize("form", SAVED_AGAIN)
def test_a_landmark_table_saved_another_way_reads_the_same(form, tmp_path):
    text = SAVED_AGAIN[form]("name,x,y,z\nprn,1.5,-2,3\nen_r,4,5.5,6\n")
    (tmp_path / "l.csv").write_bytes(text.encode())
    found = scan3d.read_landmarks(tmp_path / "l.csv")
    points = {name: point.tolist() for name, point in found.items()}
    assert points == {"prn": [1.5, -2, 3], "en_r": [4, 5.5, 6]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("path,subject\na.ply,Zoë\n".encode("cp1252"), "UTF-8"),
        ("path,subject\na.ply,x\n".encode("utf-16"), "UTF-8"),
        (b"path,subject\na.ply,Lee, Jo\n", "line 2"),
        (b"file,subject\na.ply,x\n", '"path"'),
    ],
)
def test_an_unclear_manifest_says_why(content, message, tmp_path):
    (tmp_path / "m.csv").write_bytes(content)
    with pytest.raises(ReadError, match=message):
        scan3d.list_inputs([tmp_path / "m.csv"])


def test_text_cannot_run_as_a_formula_and_reads_back(tmp_path):
    names = ["=1+1", "@x", "-2", "'quoted", "Zoë"]
    write_table(tmp_path / "t.csv", ["name"], ([name] for name in names))
    text = (tmp_path / "t.csv").read_text("utf-8-sig")
    assert not any(line.startswith(("=", "@", "-")) for line in text.splitlines())
    assert [row["name"] for _, row in read_rows(text, {"name"})] == names


@pytest.mark.parametrize("suffix", LANDMARK_SUFFIXES)
def test_landmarks_read_back(suffix, tmp_path):
    marks = dict(zip(("prn", "en_r", "ch_l", "n"), np.random.default_rng(0).normal(0, 50, (4, 3))))
    scan3d.write_landmarks(tmp_path / f"l{suffix}", marks)
    back = scan3d.read_landmarks(tmp_path / f"l{suffix}")
    assert back.keys() == marks.keys() and np.allclose([*back.values()], [*marks.values()])


def test_menpo_parts_are_read_in_any_order(tmp_path):
    sizes = {"chin": 17, "leye": 6, "reye": 6, "leyebrow": 5, "nose": 9, "reyebrow": 5, "mouth": 20}
    masks = np.split(np.arange(68), np.cumsum([*sizes.values()])[:-1])
    labels = [{"label": name, "mask": mask.tolist()} for name, mask in zip(sizes, masks)]
    (tmp_path / "l.ljson").write_text(
        json.dumps({"labels": labels, "landmarks": {"points": [[i, 0, 0] for i in range(68)]}})
    )
    marks = scan3d.read_landmarks(tmp_path / "l.ljson")
    assert (marks["ex_r"][0], marks["prn"][0], marks["ls"][0]) == (17, 37, 51)


def test_a_folders_textures_and_cameras_are_not_inputs(tmp_path):
    Image.fromarray(np.ones((4, 4), np.uint16)).save(tmp_path / "depth.png")
    for name in "depth_colour.png", "skin.jpg", "visitor.jpg":
        Image.new("RGB", (4, 4)).save(tmp_path / name)
    for name, text in {
        "a.obj": "mtllib a.mtl",
        "a.mtl": "map_Kd skin.jpg",
        "camera.json": "{}",
        "notes.txt": "hello",
        "._a.obj": "x",
    }.items():
        (tmp_path / name).write_text(text)
    assert [item.path.name for item in scan3d.list_inputs([tmp_path])] == [
        "a.obj",
        "depth.png",
        "visitor.jpg",
    ]


@pytest.mark.parametrize("row", [0, 1, 3])
def test_a_bad_row_of_a_point_list_is_named_wherever_it_stands(row, tmp_path):
    rows = ["1.5,2.5,3.5"] * 4
    rows[row] = "about 1.5,2.5,3.5"
    (tmp_path / "p.csv").write_text("\n".join(["x,y,z", *rows]))
    with pytest.raises(ReadError, match=f"line {row + 2}"):
        scan3d.read(tmp_path / "p.csv")
