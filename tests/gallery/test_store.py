import os
from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d import Gallery, GalleryError
from scan3d.gallery.record import pack, unpack
from scan3d.model.models import Models, load_models

AWKWARD = ["007", "Robert'); DROP TABLE faces;--", "=1+1", "../../x", "<b>é</b>", "CON"]


@pytest.mark.parametrize("face", [made.face, made.portrait])
def test_a_record_holds_the_face_exactly(face):
    own = face(0).aligned
    back = unpack(pack(own))
    assert np.array_equal(back.radius, own.radius, equal_nan=True) and np.array_equal(
        back.measured, own.measured
    )
    assert np.array_equal(back.texture, own.texture) and back.quality == own.quality
    assert np.array_equal(back.landmarks["prn"], own.landmarks["prn"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
def test_a_gallery_is_private(tmp_path):
    Gallery(tmp_path / "g").close()
    assert (tmp_path / "g").stat().st_mode & 0o777 == 0o600


def test_a_face_of_someone_else_is_not_removed(gallery):
    with pytest.raises(GalleryError, match="has no face"):
        gallery.remove("ada", face=2)


def test_rename_merges_and_keeps_no_face_twice(gallery):
    gallery.enroll("eve", made.face(0))
    gallery.enroll("eve", made.face(0, 2))
    gallery.rename("eve", "ada")
    assert len(gallery.faces("ada")) == 2 and "eve" not in gallery


def test_a_second_handle_sees_additions_and_removals(gallery, gallery_path):
    assert gallery.identify(made.face(7)).decision is None
    with Gallery(gallery_path) as other:
        other.enroll("eve", made.face(7))
        assert gallery.identify(made.face(7)).decision == "eve"
        other.remove("eve")
        assert gallery.identify(made.face(7)).decision is None


def test_export_enrols_again_to_the_same_results_whatever_the_names(tmp_path):
    with Gallery(tmp_path / "a") as first, Gallery(tmp_path / "b") as second:
        for person, name in enumerate(AWKWARD):
            first.enroll(name, made.face(person) if person < 5 else made.portrait(person))
        manifest = first.export(tmp_path / "out")
        for item in scan3d.list_inputs([manifest]):
            second.enroll(item.subject, item)
        assert second.subjects() == first.subjects() == sorted(AWKWARD)
        before, after = (g.identify(made.face(2, 1, yaw=15)) for g in (first, second))
    assert before.decision == after.decision == "=1+1"
    assert after.candidates[0].score == pytest.approx(before.candidates[0].score, rel=0.15)
    assert ",=1+1" not in manifest.read_text(encoding="utf-8")
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b", "out"}


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "x" * 300, "\udcff", 7])
def test_a_name_that_is_not_plain_text_is_refused(gallery, name):
    with pytest.raises(scan3d.Scan3dError, match="cannot be a subject's name"):
        gallery.enroll(name, made.face(7))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("cut short", "damaged"),
        ("scribbled", "damaged"),
        ("newer", "newer"),
        ("text", "not a scan3d gallery"),
        ("one byte", "not a scan3d gallery"),
        ("other database", "not a scan3d gallery"),
    ],
)
def test_a_bad_gallery_is_refused_and_left_untouched(gallery_path, fault, message):
    data = gallery_path.read_bytes()
    changed = {
        "cut short": data[: len(data) // 2],
        "scribbled": data[:60000] + b"\xff" * 20000 + data[80000:],
        "text": b"path,subject\n" * 99,
        "one byte": b"x",
    }
    gallery_path.write_bytes(changed.get(fault, data))
    if fault not in changed:
        made.sql(
            gallery_path,
            "PRAGMA user_version = 99" if fault == "newer" else "PRAGMA application_id = 0",
        )
    before = gallery_path.read_bytes()
    with pytest.raises(GalleryError, match=message), Gallery(gallery_path) as gallery:
        gallery.enroll("eve", made.face(7))
    assert gallery_path.read_bytes() == before


def test_an_empty_file_reads_as_no_people_and_is_left_untouched(tmp_path):
    (tmp_path / "g").touch()
    with Gallery(tmp_path / "g", create=False) as gallery:
        assert gallery.subjects() == []
    assert (tmp_path / "g").read_bytes() == b""


def test_templates_are_rebuilt_and_stale_ones_purged(gallery_path):
    def search():
        with Gallery(gallery_path) as gallery:
            return [gallery.identify(made.face(0, 1), method=m) for m in ("auto", "normal-map")]

    before = search()
    made.sql(gallery_path, "UPDATE template_sets SET key = 'of an earlier version'")
    made.sql(gallery_path, "UPDATE templates SET data = zeroblob(length(data))")
    assert search() == before
    assert made.sql(gallery_path, "SELECT count(*) FROM templates") == [(4 * 5,)]  # four of auto


def test_another_model_leaves_the_first_ones_fits_alone(gallery_path, tmp_path):
    head = load_models().head
    Models(replace(head, mean=head.mean * np.float32(1.01))).save(tmp_path / "lab.npz")
    answers = []
    for model in "", tmp_path / "lab.npz", "":
        with Gallery(gallery_path, model=model) as gallery:
            answers.append(gallery.identify(made.face(0, 1)))
        assert made.sql(gallery_path, "SELECT count(*) FROM templates") == [(4 * 4,)]
    assert answers[0] == answers[2] != answers[1]
    assert answers[1].decision == "ada"


def test_a_template_of_a_face_that_was_replaced_meanwhile_is_not_kept(gallery, gallery_path):
    class Slow:
        name = "slow"
        version = 1

        def template(self, face):
            made.sql(gallery_path, "UPDATE state SET edits = edits + 1")
            return face.code()

        def compare(self, probe, references):
            return references @ probe

    gallery.identify(made.face(0, 1), method=Slow())
    assert made.sql(gallery_path, "SELECT * FROM template_sets WHERE name LIKE 'slow%'") == []


@pytest.mark.parametrize("how", ["subject", "face", "rename"])
def test_removal_leaves_no_trace(gallery, gallery_path, how):
    face = made.face(7)
    number = gallery.enroll("Zebediah", face).face
    gallery.identify(face, method="normal-map")
    traces = made.traces(gallery_path, number)
    assert len(traces) >= 10
    if how == "rename":
        gallery.rename("Zebediah", "z")
        traces = []
    else:
        gallery.remove(**{how: "Zebediah" if how == "subject" else number})
    assert not any(trace in gallery_path.read_bytes() for trace in [b"Zebediah", *traces])
    assert [*gallery_path.parent.iterdir()] == [gallery_path]
    assert gallery.identify(face).decision == ("z" if how == "rename" else None)
