from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.gallery.duplicates import close_pairs


@pytest.mark.parametrize(
    "sitting",
    [
        {},
        {"expression": "happiness"},
        {"expression": "open-mouth"},
        {"yaw": 40},
        {"yaw": -80},
        {"occluder": "hand"},
        {"sensor": "consumer"},
    ],
    ids=str,
)
def test_the_enrolled_are_named_and_strangers_are_not(gallery, sitting):
    assert gallery.identify(made.face(1, 3, **sitting)).decision == "bo"
    assert gallery.identify(made.face(7, **sitting)).decision is None


def test_verify(gallery):
    assert gallery.verify("ada", made.face(0, 1)) and not gallery.verify("bo", made.face(0, 1))
    with pytest.raises(scan3d.GalleryError, match="nobody is enrolled as 'eve'"):
        gallery.verify("eve", made.face(0, 1))


def test_compare_gives_one_score_in_either_order():
    a, b = made.face(0), made.face(0, 1, yaw=15)
    assert scan3d.compare(a, b).score == scan3d.compare(b, a).score


def test_what_cannot_be_compared_is_an_error_in_compare_and_no_evidence_in_identify(gallery):
    with pytest.raises(scan3d.NotComparableError):
        scan3d.compare(made.face(7, yaw=-85), made.face(7, yaw=85))
    with pytest.raises(scan3d.NotComparableError):
        scan3d.compare(made.portrait(0), made.face(0), method="stripes")
    found = gallery.identify(made.portrait(0), method="stripes")
    assert (
        found.reason
        and found.decision is None
        and [c.score for c in found.candidates] == [-100] * 4
    )


def test_a_method_that_needs_more_scans_says_so(gallery):
    with pytest.raises(scan3d.NotComparableError, match="2 or more faces"):
        gallery.identify(made.face(0, 1), method="fisherfaces")


def test_a_poor_scan_keeps_its_candidates_and_gets_a_reason(gallery):
    face = made.face(0, 1).aligned
    found = gallery.identify(replace(face, quality=replace(face.quality, noise=4)))
    assert (
        found.decision is None and "noise" in found.reason and found.candidates[0].subject == "ada"
    )


def test_a_poorer_scan_costs_its_person_little(gallery):
    before = gallery.identify(made.face(0, 1)).candidates[0]
    gallery.enroll("ada", made.face(0, 5, sensor="consumer"))
    assert gallery.identify(made.face(0, 1)).candidates[0].score >= before.score - 0.35


def test_one_face_under_two_names_is_pointed_out_and_names_nobody(gallery):
    assert gallery.duplicates() == []
    assert gallery.enroll("eve", made.face(0, 2)).looks_like == "ada"
    assert [pair[:2] for pair in gallery.duplicates()] == [("ada", "eve")]
    found = gallery.identify(made.face(0, 1))
    assert found.decision is None and "ada" in found.reason and "eve" in found.reason


def test_close_pairs_are_found_across_blocks():
    rng = np.random.default_rng(0)
    codes = rng.normal(size=(5000, 128)).astype(np.float32)
    codes[[4900, 11]] = codes[[7, 10]] + 0.4 * rng.normal(size=(2, 128))
    pairs = close_pairs(codes, np.arange(5000))
    assert set(pairs[:2]) == {(7, 4900), (10, 11)} and len(pairs) < 2000


def test_another_persons_face_is_not_merged_unless_forced(gallery):
    with pytest.raises(scan3d.Scan3dError, match="clearly not"):
        gallery.enroll("ada", made.face(7))
    assert gallery.enroll("ada", made.face(7), force=True).new


def test_scans_and_photos_are_identified_against_a_mixed_gallery(tmp_path):
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("photo", made.portrait(0))
        gallery.enroll("textured", made.face(1))
        gallery.enroll("bare", replace(made.face(2).aligned, texture=None))
        for person, name in enumerate(["photo", "textured", "bare"]):
            for probe in made.face(person, 1, yaw=15), made.portrait(person, 1, yaw=12):
                assert gallery.identify(probe).candidates[0].subject == name


def test_a_look_alike_is_also_pointed_out_past_the_quick_check_of_codes(gallery, monkeypatch):
    monkeypatch.setattr("scan3d.gallery.enrolment.FEW", 3)
    assert gallery.enroll("eve", made.face(7)).looks_like is None
    assert gallery.enroll("flo", made.face(1, 3, yaw=40)).looks_like == "bo"
