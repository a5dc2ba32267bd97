"""A point list gives its points, whatever else stands in the table."""

from pathlib import Path

import numpy as np
import pytest
from forms import lines, read_as

import scan3d
from scan3d import ReadError

POINTS = np.random.default_rng(0).normal(0, 50, (600, 3)).round(2)
LABELLED = {
    "last": ("x,y,z,part\n", "{},{},{},skin"),
    "first": ("part,x,y,z\n", "joue gauche é,{},{},{}"),
    "between": ("X (mm),part,Y (mm),Z (mm)\n", "{},skin,{},{}"),
    "quoted": ("part,x,y,z\n", '"1,2,3 ""a""",{},{},{}'),
    "two lines": ("x,y,z,note\n", '{},{},{},"a\nb"'),
    "unquoted comma": ("x,y,z,note\n", "{},{},{},left, upper"),
    "unnamed": ("x,y,z\n", "{},{},{},skin"),
    "file names": ("source,x,y,z\n", "scan.ply,{},{},{}"),
    "comment marks": ("tag,url,x,y,z\n", "#3,a://b,{},{},{}"),
    "hex colours": ("id,x,y,z,colour\n", "7,{},{},{},#ff0000"),
    "dates": ("x;y;z;day;seen\n", "{};{};{};02.01.2024;2024-01-02"),
    "empty": ("id,x,y,z,note\n", "7,{},{},{},"),
    "left off": ("id,x,y,z,note\n", "7,{},{},{}"),
    "unnamed index": (",x,y,z\n", "7,{},{},{}"),
    "tabs": ("x\ty\tz\tpart\n", "{}\t{}\t{}\tleft cheek"),
    "spaces": ("# x y z part\n", "  {}  {} {} left cheek 2"),
    "no header, last": ("", "{},{},{},skin"),
    "no header, first": ("", "a.ply {} {} {}"),
}


def table(form):
    header, row = LABELLED[form]
    return header + lines(row, POINTS)


@pytest.mark.parametrize("form", LABELLED)
def test_a_text_column_changes_nothing(form, tmp_path):
    cloud = read_as(tmp_path / "p.csv", table(form))
    assert np.array_equal(cloud.points, POINTS)
    assert cloud.colours is None
    for name in tmp_path, tmp_path / "p.csv":
        assert [item.path for item in scan3d.list_inputs(name)] == [tmp_path / "p.csv"]


def test_labels_with_decimal_commas_colours_and_a_total(tmp_path):
    rows = lines("St. Anne, 2;{2};{1};{0};10;20;30", POINTS).replace(".", ",")
    cloud = read_as(tmp_path / "p.csv", f"site;z;y;x;r;g;b\n{rows}Total;1;2;3;4;5;6\n")
    assert np.array_equal(cloud.points, POINTS)
    assert (cloud.colours == (10, 20, 30)).all()


@pytest.mark.parametrize("row", [0, 550])
def test_a_note_on_one_row(row, tmp_path):
    rows = lines("{},{},{},", POINTS).splitlines()
    rows[row] += "check this"
    cloud = read_as(tmp_path / "p.csv", "\n".join(["x,y,z,note", *rows]))
    assert np.array_equal(cloud.points, POINTS)


def test_a_title_with_numbers_is_not_a_point(tmp_path):
    cloud = read_as(tmp_path / "p.xyz", "Origin 0 0 0\n" + lines("{} {} {}", POINTS))
    assert np.array_equal(cloud.points, POINTS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z,part\n1,5,2,5,3,5,skin\n", "decimal marks"),
        ("1,5,2,5,3,5,skin\n", "decimal marks"),
        ("part,x,y,z\na,1.5,2,3\nb,1.5,n/a,3\nc,1.5,2,3\n", "line 3"),
        ("part,x,y,z\na,1.5,2,3\nb,1.5,,3\nc,1.5,2,3\n", "line 3"),
        ('x,y,z,part\n1,2,3,a\n1,2,3,"b\n1,2,3,c\n', "line 3"),
        ("x,y,z\n1,n/a,3\n1,n/a,3\n1,2,3\n", "line 2"),
        ("1.5mm,2.5mm,3.5mm,10,20,30\n" * 3, "x, y and z"),
        ("1.5,n/a,3.5\n" + "1.5,2.5,3.5\n" * 3, "line 1"),
        ("x,y,z\n1,2,3\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_fault_is_not_passed_over_as_text(text, message, tmp_path):
    with pytest.raises(ReadError, match=message):
        read_as(tmp_path / "p.csv", text)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("path,name,x,y,z", "a.ply,en_r,{},{},{}"),
        ("subject,name,x,y,z", "Jo,prn,{},{},{}"),
        ("subject,width,height,depth", "Jo,{},{},{}"),
    ],
)
def test_long_tables_of_results_are_not_a_folders_scans(header, row, tmp_path):
    (tmp_path / "results.csv").write_text(f"{header}\n{lines(row, POINTS)}")
    (tmp_path / "a.ply").write_text("ply")
    assert [item.path.name for item in scan3d.list_inputs(tmp_path)] == ["a.ply"]


@pytest.mark.parametrize("kind", [str, Path])
def test_one_name_is_a_list_of_one(kind):
    assert scan3d.list_inputs(kind("one/name.ply")) == scan3d.list_inputs([kind("one/name.ply")])


@pytest.mark.parametrize("label", ["Total", "Grand total:", "Sub-total", "MEDIAN", "n = 600"])
def test_a_summary_row_is_no_point(label, tmp_path):
    rows = lines("skin,{},{},{}", POINTS)
    cloud = read_as(tmp_path / "p.csv", f"part,x,y,z\n{rows}{label},1,2,3\n")
    assert np.array_equal(cloud.points, POINTS)
