"""Several frames give one answer, and an answer with no name says how sure it is."""

import json
from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d.scoring.search import fitness_as_reference


def frames(person, yaws=(-20, 0, 25)):
    return [made.face(person, 3, yaw=yaw, sensor="consumer") for yaw in yaws]


def test_a_visit_gets_one_answer_whatever_its_order(gallery):
    found = gallery.identify(frames(1))
    assert found.decision == "bo"
    assert gallery.identify(frames(1)[::-1]) == found
    assert gallery.verify("bo", frames(1)) and not gallery.verify("ada", frames(1))


def test_scans_and_photos_may_share_a_visit(gallery):
    assert gallery.identify((made.face(1, 3), made.portrait(1, 3))).decision == "bo"


@pytest.mark.parametrize("person", [1, 7])
def test_a_frame_given_many_times_says_no_more_than_once(gallery, person):
    (face,) = frames(person, [0])
    once, often = (gallery.identify([face] * count).candidates[0] for count in (1, 9))
    assert often.score == pytest.approx(once.score, abs=1e-3)


@pytest.mark.parametrize("people", [(0, 1), (0, 0, 7), (7, 8), (7, 7, 1)], ids=str)
def test_a_visit_of_two_people_is_refused(gallery, people):
    visit = [made.face(person, seed) for seed, person in enumerate(people, start=1)]
    with pytest.raises(scan3d.TwoPeopleError, match=f"person {people[-1]}"):
        gallery.identify(visit)


def test_a_second_enrolled_person_is_noticed_even_in_noisy_frames(gallery):
    noisy = [made.face(person, 3, sensor="consumer", noise=1.8) for person in (0, 1)]
    assert [gallery.identify(frame).decision for frame in noisy] == ["ada", "bo"]
    with pytest.raises(scan3d.TwoPeopleError):
        gallery.identify([noisy[0]] * 4 + noisy[1:])


def test_advice_on_two_unnamed_faces_reads_whole():
    faces = [made.face(1, seed, sensor="consumer", noise=2.0) for seed in (2, 3)]
    assert scan3d.compare(*faces, far=1e-9).advice.startswith("the other face is ")


@pytest.mark.parametrize("expression", ["happiness", "surprise"])
def test_the_face_at_rest_plays_the_enrolled_one(expression):
    faces = [made.face(1), made.face(1, 3, expression=expression)]
    assert max(faces, key=fitness_as_reference) is faces[0]


def test_a_yes_comes_with_no_advice(gallery):
    probe = made.face(1, 3)
    answers = scan3d.compare(probe, made.face(1)), gallery.verify("bo", probe)
    assert [(answer.verdict, answer.advice) for answer in answers] == [("yes", None)] * 2


def test_a_frame_with_no_face_is_left_out_unless_all_are(gallery):
    blank = np.zeros((200, 200, 3), np.uint8)
    assert gallery.identify([blank, made.face(1, 3)]).decision == "bo"
    with pytest.raises(scan3d.NoFaceError):
        gallery.identify([blank, blank])


@pytest.mark.parametrize("count", [0, 201])
def test_too_few_or_too_many_frames_are_refused(gallery, count):
    with pytest.raises(scan3d.Scan3dError, match="1 to 200 frames"):
        gallery.identify(["never read.ply"] * count)


def test_a_list_of_points_or_a_pair_of_arrays_is_one_scan(gallery):
    mesh = made.mesh(1, 3)
    for source in mesh.points.tolist(), (mesh.points, mesh.triangles):
        assert gallery.identify(source).candidates[0].subject == "bo"


def test_visits_on_the_command_line(gallery, tmp_path):
    for name, person, yaw in ("a", 1, 0), ("b", 0, 0), ("c", 1, 25), ("d", 2, 0):
        made.put(tmp_path / f"{name}.png", person, 3, yaw=yaw, sensor="consumer")
    (tmp_path / "m.csv").write_text("path,visit\na.png,007\nb.png,\nc.png,007\nb.png,x\nd.png,x\n")
    done = made.run("identify", gallery.path, tmp_path / "m.csv", "--json", "--workers", 0)
    visit, single, mixed = made.json_lines(done.stdout)
    assert (visit["visit"], visit["paths"], visit["decision"]) == ("007", ["a.png", "c.png"], "bo")
    assert "path" not in visit
    assert (single["path"], single["decision"]) == ("b.png", "ada")
    assert (mixed["status"], done.returncode) == ("failed", 3)
    assert "two people" in mixed["error"]

    words = "verify", gallery.path, "bo", "a.png", "c.png", "--together", "--json", "--workers", 0
    line = json.loads(made.run(*words, cwd=tmp_path).stdout)
    assert line["same"] and line["paths"] == ["a.png", "c.png"]


def test_a_plain_stranger_is_nobody(gallery):
    found = gallery.identify(made.face(7))
    assert (found.verdict, found.advice) == ("nobody", None)


def test_a_near_miss_is_not_sure_and_says_how_near_why_and_what_to_do(gallery):
    noisy = made.face(1, 3, yaw=40, sensor="consumer", noise=2.0)
    probe = replace(noisy.aligned, texture=None, picture=None)
    found = gallery.identify(probe, far=1e-9)
    assert (found.decision, found.verdict) == (None, "not sure")
    for words in "bo is", "short of the threshold", "turned", "no picture", "face the camera":
        assert words in found.as_dict()["advice"]
    assert "Nobody" not in found._repr_html_()


def test_a_score_is_final_or_marked(gallery, monkeypatch):
    probe = made.face(1, 3)
    monkeypatch.setattr("scan3d.scoring.cohort.COHORT", 2)
    monkeypatch.setattr("scan3d.scoring.evidence.SHORT_LIST", 4)
    monkeypatch.setattr("scan3d.scoring.evidence.WITHIN_REACH", np.inf)
    with scan3d.Gallery(gallery.path) as opened:
        final = {each.subject: each.score for each in opened.identify(probe).candidates}
        monkeypatch.setattr("scan3d.scoring.evidence.SHORT_LIST", 1)
        found = opened.identify(probe)
        assert opened.verify("bo", probe).score == pytest.approx(final["bo"], abs=1e-3)
    assert [each.first_pass for each in found.candidates].count(True) == 1
    for each in found.candidates:
        assert each.first_pass or each.score == pytest.approx(final[each.subject], abs=1e-3)
