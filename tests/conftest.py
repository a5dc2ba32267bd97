import shutil
import sys
from types import SimpleNamespace

import made
import pytest

import scan3d
from scan3d.cli import main

NAMES = ("ada", "bo", "cy", "di")


@pytest.fixture(scope="session")
def _gallery_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("shared") / "lab.gallery"
    with scan3d.Gallery(path) as gallery:
        for person, name in enumerate(NAMES):
            gallery.enroll(name, made.face(person))
    return path


@pytest.fixture
def gallery_path(_gallery_file, tmp_path):
    """A gallery of people 0 to 3, as ada, bo, cy and di."""
    return shutil.copy(_gallery_file, tmp_path / "lab.gallery")


@pytest.fixture
def gallery(gallery_path):
    with scan3d.Gallery(gallery_path) as opened:
        yield opened


@pytest.fixture
def cli(monkeypatch, capsys, tmp_path):
    """The command, run in this process from a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def run(*words):
        batches = words[0] not in ("gallery", "demo", "template", "--version")
        monkeypatch.setattr(
            sys, "argv", ["scan3d", *map(str, words), *["--workers", "0"] * batches]
        )
        with pytest.raises(SystemExit) as exit_:
            main()
        out, err = capsys.readouterr()
        lines = made.json_lines(out) if "--json" in words else None
        return SimpleNamespace(status=exit_.value.code, out=out, err=err, lines=lines)

    return run
