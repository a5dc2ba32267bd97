"""Every copy of a face is as private and as durable as the gallery."""

import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import made
import pytest

from scan3d.gallery.database import Database
from scan3d.model.models import load_models

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX modes and file names")


def open_to_others(path):
    return bool(path.stat().st_mode & 0o077)


@pytest.mark.parametrize("exists", [False, True])
def test_an_export_is_private(gallery, tmp_path, exists):
    if exists:
        (tmp_path / "out").mkdir(0o755)
    gallery.export(tmp_path / "out")
    files = [*(tmp_path / "out").iterdir()]
    assert len(files) == 9 and not any(map(open_to_others, [tmp_path / "out", *files]))


@pytest.mark.parametrize("exists", [False, True])
def test_a_trained_model_is_private(tmp_path, exists):
    if exists:
        (tmp_path / "m.npz").write_bytes(b"an earlier one")
    load_models().save(tmp_path / "m.npz")
    assert not open_to_others(tmp_path / "m.npz")


def test_removal_copies_faces_only_beside_the_gallery_and_in_private(
    gallery, gallery_path, monkeypatch
):
    copies = []
    connect = sqlite3.connect

    def watched(path):
        copies.append((path.parent, open_to_others(path), path.stat().st_size > 0))
        with pytest.raises(sqlite3.OperationalError, match="locked"):  # no enrolment can be lost
            connect(gallery_path, timeout=0).execute("BEGIN IMMEDIATE")
        return connect(path)

    monkeypatch.setattr(sqlite3, "connect", watched)
    gallery.remove("bo")
    assert copies == [(gallery_path.parent, False, True)]
    assert [*gallery_path.parent.iterdir()] == [gallery_path]
    connect(gallery_path, timeout=0).execute("BEGIN IMMEDIATE")
    assert gallery.subjects() == ["ada", "cy", "di"]


def test_removal_leaves_the_systems_temporary_folder_alone(gallery_path, tmp_path):
    with sqlite3.connect(gallery_path) as db:  # past SQLite's cache, so that a copy would spill
        db.execute("INSERT INTO fits VALUES (1, 'large', zeroblob(20000000))")
    temporary = tmp_path / "temporary"
    temporary.mkdir()
    os.utime(temporary, ns=(0, 0))
    words = [*made.COMMAND, "gallery", "remove", gallery_path, "bo"]
    subprocess.run(words, env=os.environ | {"SQLITE_TMPDIR": str(temporary)}, check=True)
    assert temporary.stat().st_mtime_ns == 0


def test_a_commit_is_synced_with_its_folder(gallery_path):
    database = Database(gallery_path, create=False)
    assert (database.value("PRAGMA synchronous"), database.value("PRAGMA fullfsync")) == (3, 1)
    database.close()


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS forbids such a name")
def test_names_that_are_not_utf8_do_no_harm(cli):
    scan = made.put(os.fsdecode(b"M\xfcller.png"))
    gallery = os.fsdecode(b"caf\xe9/g")
    cli("enroll", gallery, scan, "--subject", "ada")
    cli("enroll", gallery, made.put("b.png", 1))
    assert cli("gallery", "remove", gallery, "b").status == 0
    assert cli("gallery", "list", gallery, "--json").lines[0]["faces"][0]["source"] == scan
    assert cli("gallery", "list", gallery).status == 0
    assert cli("process", scan, "--out", "out", "--json").status == 0
    assert Path("out/index.html").is_file()
