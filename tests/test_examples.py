import re
import shutil
import subprocess
import sys
from pathlib import Path

import made
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import scan3d

ROOT = Path(__file__).parent.parent


def script(name, folder, *words):
    return subprocess.check_output(
        [sys.executable, ROOT / "pipelines" / name, *words], cwd=folder, text=True
    )


def test_align_folder(tmp_path):
    assert (
        script("align_folder.py", tmp_path).count("covered")
        == len([*tmp_path.glob("aligned/*.ply")])
        == 6
    )


def test_enrol_and_identify(tmp_path):
    output = script("enrol_and_identify.py", tmp_path)
    assert "neutral/0000.png: s0000" in output and "stranger/0000.png: nobody" in output


def test_evaluate_database(tmp_path):
    for person in range(2):
        for day in range(2):
            points = np.nan_to_num(made.truth(person, day, sensor="phone").scan.points, nan=-999999)
            header = f"{len(points)} rows\n{points.shape[1]} columns\npixels (flag X Y Z):"
            planes = np.vstack([points[..., 2].ravel() > 0, points.reshape(-1, 3).T])
            np.savetxt(
                tmp_path / f"0000{person}d{day}.abs", planes, "%g", header=header, comments=""
            )
    assert "rank-1 100.0%" in script("evaluate_database.py", tmp_path, ".")


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs_and_draws(path):
    book = NotebookClient(nbformat.read(path, 4), timeout=120).execute()
    assert re.search("image/(png|svg)", nbformat.writes(book))


def test_the_readmes_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scan3d.write("s001.ply", made.truth(0).scan)
    scan3d.write("s001_smiling.obj", made.truth(0, 1, expression="happiness").scan)
    shutil.copy(scan3d.sample_scans() / "photo/0000.jpg", "visitor.jpg")
    names = {}
    exec(
        re.search(
            r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
        )[1],
        names,
    )
    assert names["result"].decision is None and names["result"].candidates[0].subject == "s001"


def test_every_public_name_can_be_imported_and_is_in_the_manual():
    manual = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [
        name for name in scan3d.__all__ if not callable(getattr(scan3d, name)) or name not in manual
    ] == []


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_prints_what_it_shows(cli, tmp_path, capsys, monkeypatch):
    shutil.copytree(scan3d.sample_scans(), tmp_path / "sample_scans")
    number = re.compile(r"-?\d+\.\d+|\d+(?=%| mm³)")
    sessions = blocks("tutorial.md", "console")
    assert len(sessions) == 5
    for session in sessions:
        command, *shown = session.removesuffix("...\n").splitlines()
        printed = cli(*command.split()[2:]).out.splitlines()[: len(shown)]
        assert [number.sub("", line) for line in printed] == [
            number.sub("", line) for line in shown
        ]
        figures = [np.array(number.findall(" ".join(lines)), float) for lines in (printed, shown)]
        assert figures[0] == pytest.approx(figures[1], abs=1, rel=0.02)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    exec(*blocks("tutorial.md", "python"), {})
    assert capsys.readouterr().out.endswith("s0001\n")


def test_the_page_on_shape_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(*blocks("morphometry.md", "python"), {})
    assert abs(float(capsys.readouterr().out)) > 2
    assert (tmp_path / "change.pdf").read_bytes().startswith(b"%PDF")


def test_the_page_on_matchers_runs(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("".join(blocks("matchers.md", "python")), {})
    assert capsys.readouterr().out == "1.0\n"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.stem
)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
