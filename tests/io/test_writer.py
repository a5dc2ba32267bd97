import os
import re
from pathlib import Path

import made
import pytest

import scan3d
from scan3d import Scan3dError
from scan3d.io.reads import note_reads, tracking_reads
from scan3d.io.writer import remove_results, write_files, write_results

POSIX = pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and modes")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_if_one_file_fails_none_is_changed(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(Scan3dError, match="cannot be written"):
        write_files({tmp_path / "a": b"new", tmp_path / "b": b"new", tmp_path / "a" / "c": b"new"})
    assert contents(tmp_path) == {"a": b"old"}


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_files({tmp_path / "a": b"new"})
    assert contents(tmp_path) == {"a": b"old"}


@POSIX
@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_under_another_name(link, tmp_path):
    (tmp_path / "input").write_bytes(b"old")
    link(tmp_path / "other", tmp_path / "input")
    with tracking_reads(), pytest.raises(Scan3dError, match="it is an input"):
        note_reads([tmp_path / "input"])
        write_files({tmp_path / "other": b"new"})


@POSIX
def test_a_replaced_file_keeps_its_rights_and_a_link_its_target(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / "a").chmod(0o640)
    (tmp_path / "link").symlink_to("a")
    write_files({tmp_path / "link": b"new"})
    assert (tmp_path / "a").read_bytes() == b"new" and (tmp_path / "link").is_symlink()
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o640


def test_python_writers_never_replace_a_gallery(gallery_path):
    for suffix, write, thing in (
        (".ply", scan3d.write, made.sphere()),
        (".csv", scan3d.write_landmarks, {"prn": (0, 0, 0)}),
    ):
        disguised = gallery_path.with_suffix(suffix)
        disguised.write_bytes(gallery_path.read_bytes())
        with pytest.raises(Scan3dError, match="gallery"):
            write(disguised, thing)
        assert disguised.read_bytes() == gallery_path.read_bytes()


def test_in_a_folder_only_our_unchanged_files_are_replaced_or_removed(tmp_path):
    write_results(tmp_path, {"ours": b"1", "edited": b"1"})
    (tmp_path / "edited").write_bytes(b"by hand")
    (tmp_path / "theirs").write_bytes(b"by hand")
    write_results(tmp_path, {"ours": b"2"})
    for name in "edited", "theirs":
        with pytest.raises(Scan3dError, match="not scan3d's own"):
            write_results(tmp_path, {"ours": b"3", name: b"3"})
    assert (tmp_path / "ours").read_bytes() == b"2"
    remove_results(tmp_path, ["ours", "edited", "theirs"])
    assert contents(tmp_path).keys() == {".scan3d-files", "edited", "theirs"}


def test_nothing_but_the_writer_writes_files():
    # A docstring's example is not the product's code.
    writes = re.compile(r"(?m)^(?! *>>>).*(\.write_(bytes|text)\(|open\([^)]*\"[wxa]b?\")")
    package = Path(scan3d.__file__).parent
    writers = {
        path.name for path in package.rglob("*.py") if writes.search(path.read_text("utf-8"))
    }
    assert writers == {"writer.py"}
