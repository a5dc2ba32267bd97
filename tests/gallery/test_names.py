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


def test_each_score_is_set_against_its_own_kinds_threshold(tmp_path, monkeypatch):
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("ada", made.portrait(0))
        gallery.enroll("ada", replace(made.truth(0).scan, colours=None), force=True)
        for by_photo, by_shape, same, score in (4, 5, True, 4), (2, 5, False, 5), (2, 6, True, 6):
            scores = np.array([by_photo, by_shape], float)
            monkeypatch.setattr("scan3d.gallery.decision.scores", lambda *_, own=scores: own)
            for answer in (
                gallery.verify("ada", made.portrait(0, 2), far=0.001),
                gallery.identify(made.portrait(0, 2), far=0.001),
            ):
                assert bool(answer) == same
                assert answer.threshold == pytest.approx(3.09 if score == 4 else 5.55, abs=0.01)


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
