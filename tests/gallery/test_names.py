"""Two people never share a name by accident, and each comparison is judged by its own kind."""

from dataclasses import replace

import made
import numpy as np
import pytest
from made import put

import scan3d


@pytest.fixture
def _no_one_is_clearly_another(monkeypatch):
    """As with photos and noisy scans, where only verification can tell two people apart."""
    monkeypatch.setattr("scan3d.gallery.enrolment.clearly_another", lambda *_: False)


def statuses(done):
    return [line["status"] for line in done.lines]


@pytest.mark.usefixtures("_no_one_is_clearly_another")
@pytest.mark.parametrize("source", ["stem", "folder"])
def test_a_name_from_a_path_joins_an_enrolled_one_only_if_the_faces_verify(cli, source):
    def enrol(path, *words):
        return cli("enroll", "g", path, "--subject-from", source, "--json", *words)

    assert statuses(enrol(put("a/scan/scan.png", 0, 0))) == ["ok"]
    refused = enrol(put("b/scan/scan.png", 1, 3))
    assert statuses(refused) == ["failed"] and "--subject" in refused.err
    assert statuses(enrol(put("c/scan/scan.png", 0, 1))) == ["ok"]
    assert statuses(enrol("b/scan/scan.png", "--subject", "scan")) == ["ok"]


@pytest.mark.usefixtures("_no_one_is_clearly_another")
def test_a_folder_that_is_enrolled_already_vouches_for_its_new_files(cli):
    put("ada/2.png", 0, 0)
    cli("enroll", "g", "ada", "--subject-from", "folder")
    put("ada/1.png", 1, 3)
    done = cli("enroll", "g", "ada", "--subject-from", "folder", "--json")
    assert statuses(done) == ["ok", "ok"]


def test_renaming_onto_a_taken_name_checks_the_faces(gallery):
    with pytest.raises(scan3d.GalleryError, match="--force"):
        gallery.rename("bo", "ada")
    assert "bo" in gallery
    gallery.enroll("ada again", made.face(0, 1))
    assert gallery.rename("ada again", "ada") == 1
    assert gallery.rename("bo", "ada", force=True) == 1 and len(gallery.faces("ada")) == 3


def test_a_face_that_cannot_be_compared_ranks_last(tmp_path):
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("bare", replace(made.truth(9).scan, colours=None))
        for person in range(3):
            gallery.enroll(f"photo {person}", made.portrait(person))
        found = gallery.identify(made.portrait(7, yaw=30), method="appearance", top=0)
    assert found.candidates[-1].subject == "bare" and np.isfinite(found.candidates[-1].score)
    assert found.candidates[-2].score < 0  # even below a stranger's usual score


def test_a_search_is_true_only_for_a_name(gallery):
    assert gallery.identify(made.face(0, 1)) and not gallery.identify(made.face(7))


def test_results_say_which_face_matched(gallery):
    number = gallery.enroll("bo", made.face(1, 3, expression="happiness")).face
    for probe, wanted in (made.face(1), 2), (made.face(1, 3, expression="happiness"), number):
        found = gallery.identify(probe)
        assert found.face == found.candidates[0].face == wanted
        assert gallery.verify("bo", probe).face == wanted
        assert {each.subject: each.face for each in found.candidates}["cy"] == 3
    assert gallery.identify(made.face(7)).face is None


def test_one_face_is_moved_with_all_that_is_kept_of_it(gallery):
    number = gallery.enroll("ada", made.face(1, 3), force=True).face
    assert gallery.rename(face=number, name="bo") == 1
    assert [len(gallery.faces(name)) for name in ("ada", "bo")] == [1, 2]
    assert gallery.faces("bo")[1].capture is not None
    assert gallery.identify(made.face(1, 3)).face == number


def test_a_face_joins_another_person_only_if_it_verifies_or_is_forced(gallery):
    gallery.enroll("ada", made.face(1, 3), force=True)  # one of ada's faces is bo's, but not face 1
    with pytest.raises(scan3d.GalleryError, match=r"face 1 is not shown.*--force"):
        gallery.rename(face=1, name="bo")
    assert gallery.rename(face=1, name="bo", force=True) == 1


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["--face", 2, "eve"], 0),
        (["bo", "eve", "--face", 2], 0),
        (["ada", "eve", "--face", 2], 2),
        (["--face", 99, "eve"], 2),
        (["--face", -1, "eve"], 2),
        (["--face", 10**30, "eve"], 2),
        (["eve"], 2),
        (["bo", "eve", "flo"], 2),
    ],
)
def test_rename_on_the_command_line(cli, gallery, gallery_path, words, status):
    done = cli("gallery", "rename", gallery_path, *words)
    assert done.status == status
    assert "Traceback" not in done.err
    assert ("eve" in gallery) == ("bo" not in gallery) == (status == 0)
