"""Every released format opens whole. Each file holds ada's scan and bo's photo."""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import made
import pytest

from scan3d import Gallery, GalleryError
from scan3d.gallery import schema

FORMATS = range(1, schema.FORMAT + 1)

# Dies when SQLite has run so many instructions. With no room for pages, it has written to the file.
DYING = """
import os, sqlite3, sys
from pathlib import Path
from scan3d.gallery.database import Database

connect = sqlite3.connect

def watched(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")
    arm = lambda: connection.set_progress_handler(tick, 1)
    connection.set_trace_callback(lambda statement: statement == "BEGIN IMMEDIATE" and arm())
    return connection

def tick():
    global left
    left -= 1
    if left < 0:
        os._exit(9)

sqlite3.connect = watched
for path, left in zip(sys.argv[1::2], map(int, sys.argv[2::2])):
    child = os.fork()
    if not child:
        Database(Path(path), create=False)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"""


def copy_of(version, target):
    return Path(shutil.copy(Path(__file__).with_name(f"format-{version}.gallery"), target))


def check_whole(gallery):
    assert [entry[:3] for entry in gallery.entries()] == [(1, "ada", "scan"), (2, "bo", "photo")]
    found = gallery.identify(made.face(0, 1))
    assert found.decision == "ada"
    assert gallery.identify(made.portrait(1, 1, yaw=12)).candidates[0].subject == "bo"
    return found.candidates[0].score


def layout(path):
    return made.sql(path, "SELECT type, name, tbl_name FROM sqlite_master ORDER BY name")


@pytest.fixture
def _read_only(monkeypatch):
    """A file's mode would not stop an administrator."""
    connect = sqlite3.connect

    def read_only(path, *arguments, **options):
        return connect(f"{Path(path).as_uri()}?mode=ro", *arguments, uri=True, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)


@pytest.mark.parametrize("version", FORMATS)
def test_each_format_opens_whole_and_becomes_todays(version, tmp_path):
    path = copy_of(version, tmp_path / "old")
    assert made.sql(path, "PRAGMA user_version") == [(version,)]
    with Gallery(path) as gallery:
        check_whole(gallery)
    Gallery(tmp_path / "new").close()
    assert layout(path) == layout(tmp_path / "new")
    assert made.sql(path, "PRAGMA user_version") == [(schema.FORMAT,)]


def test_migration_keeps_the_fit_to_the_whole_scan(tmp_path):
    path = copy_of(1, tmp_path)
    before = made.sql(path, "SELECT face, data FROM descriptors WHERE key LIKE 'head/%'")
    with Gallery(path) as gallery:
        check_whole(gallery)
    assert made.sql(path, "SELECT face, data FROM fits") == before


@pytest.mark.usefixtures("_read_only")
@pytest.mark.parametrize("version", FORMATS)
def test_a_read_only_gallery_is_searched_and_left_untouched(version, tmp_path):
    path = copy_of(version, tmp_path)
    before = path.read_bytes()
    with Gallery(path) as gallery:
        check_whole(gallery)
        assert gallery.identify(made.face(0, 1), method="normal-map").candidates[0].subject == "ada"
        assert gallery.verify("ada", made.face(0, 1))
        assert len(gallery.faces("bo")) == 1
        for change in (
            lambda: gallery.enroll("cy", made.face(2)),
            lambda: gallery.remove("ada"),
            gallery.reprocess,
        ):
            with pytest.raises(GalleryError, match="readonly"):
                change()
    assert path.read_bytes() == before


def test_a_reader_notices_that_another_program_has_migrated_the_file(tmp_path, monkeypatch):
    path = copy_of(1, tmp_path)
    monkeypatch.setattr("scan3d.gallery.database.PATIENCE", 0)
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        reader = Gallery(path)
    with reader:
        check_whole(reader)
        Gallery(path).close()
        with pytest.raises(GalleryError, match="open it again"):
            reader.identify(made.face(0, 1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_migration_that_is_killed_at_any_moment_loses_nothing(tmp_path):
    moments = range(0, 1000, 25)
    paths = [copy_of(1, tmp_path / f"{moment}.gallery") for moment in moments]
    words = [str(word) for pair in zip(paths, moments) for word in pair]
    statuses = subprocess.check_output([sys.executable, "-c", DYING, *words], text=True).split()
    assert statuses.count("9") >= 20
    assert statuses[-1] == "0"
    assert [*tmp_path.glob("*-journal")]
    scores = set()
    for path in paths:
        with Gallery(path) as gallery:
            scores.add(gallery.identify(made.face(0, 1)).candidates[0].score)
        assert made.sql(path, "PRAGMA integrity_check") == [("ok",)]
        assert layout(path) == layout(paths[-1])
    assert len(scores) == 1


@pytest.mark.parametrize("reprocessed", [False, True])
@pytest.mark.parametrize(("subject", "face"), [("ada", 1), ("bo", 2)])
def test_removal_after_migration_leaves_no_trace(tmp_path, subject, face, reprocessed):
    path = copy_of(1, tmp_path)
    traces = made.traces(path, face)
    with Gallery(path) as gallery:
        if reprocessed:
            gallery.reprocess()
        traces += made.traces(path, face)
        gallery.remove(subject)
    assert len(traces) >= 10
    assert not any(trace in path.read_bytes() for trace in traces)
    assert [*tmp_path.iterdir()] == [path]


def test_a_grid_stands_in_for_the_capture_and_does_not_wear_out(tmp_path):
    with Gallery(copy_of(1, tmp_path)) as gallery:
        before = check_whole(gallery)
        assert gallery.faces("ada")[0].made_from is None
        scores = []
        for _ in range(2):
            assert [(done.stand_in, done.error) for done in gallery.reprocess()] == [
                (True, None)
            ] * 2
            scores.append(check_whole(gallery))
        assert scores[0] == scores[1] == pytest.approx(before, rel=0.1)
        assert gallery.faces("ada")[0].capture is None


def test_enrolling_a_file_again_gives_its_face_a_capture(cli):
    cli("enroll", "g", made.put("a.png"))
    made.sql("g", "DELETE FROM captures")
    made.sql("g", "UPDATE records SET details = json_remove(details, '$.made_from')")
    for _ in range(2):
        assert not cli("gallery", "list", "g", "--json").lines[0]["faces"][0]["capture"]
        cli("gallery", "reprocess", "g", "--workers", 0)
    assert cli("enroll", "g", "a.png", "--json").lines[0]["replaced"]
    assert cli("gallery", "list", "g", "--json").lines[0]["faces"][0]["capture"]
