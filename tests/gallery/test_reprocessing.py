import json
import subprocess
from functools import partial
from itertools import islice

import made
import numpy as np
import pytest

import scan3d
from scan3d.batch import run_batch
from scan3d.gallery.reprocessing import reprocess
from scan3d.model.models import load_models


def running(gallery, **changes):
    """A run that goes on only as far as it is read."""
    settings = scan3d.Settings(**changes)
    return reprocess(gallery.store, settings, load_models(), partial(run_batch, workers=0))


def test_new_settings_reach_the_enrolled_and_are_recorded(gallery_path, gallery):
    entries = gallery.entries()
    before = gallery.identify(made.face(1, 3), method="normal-map")
    with scan3d.Gallery(gallery_path, holes="none") as other:
        other.reprocess()
    (face,) = gallery.faces("bo")
    assert (np.isfinite(face.aligned.radius) == face.aligned.measured).all()
    assert face.made_from.settings["holes"] == "none"
    assert face.made_from.models == load_models().keys
    assert gallery.entries() == entries
    assert made.sql(gallery_path, "SELECT * FROM template_sets WHERE name LIKE 'normal%'") == []
    assert gallery.identify(made.face(1, 3), method="normal-map") != before
    assert gallery.identify(made.face(1, 3)).decision == "bo"


def test_an_interrupted_run_goes_on_and_a_finished_one_starts_afresh(gallery):
    assert len([*islice(running(gallery), 2)]) == 2
    assert gallery.identify(made.face(1, 3)).decision == "bo"
    assert [done.skipped for done in gallery.reprocess()] == [True, True, False, False]
    assert not any(done.skipped for done in gallery.reprocess())


def test_a_run_with_other_settings_does_not_go_on_from_an_interrupted_one(gallery):
    next(running(gallery, holes="none"))
    assert not any(done.skipped for done in gallery.reprocess())


def test_changes_by_another_program_meanwhile_are_kept(gallery, gallery_path):
    def meddling(job, jobs):
        for result in run_batch(job, jobs, workers=0):
            with scan3d.Gallery(gallery_path) as other:
                if "ada" in other:
                    other.remove("ada")  # its new face is made, and not yet written
                    other.remove("bo")
                    other.rename("cy", "eve")
            yield result

    outcomes = reprocess(gallery.store, scan3d.Settings(), load_models(), meddling)
    assert [done.skipped for done in outcomes] == [True, True, False, False]
    assert gallery.subjects() == ["di", "eve"]


@pytest.mark.parametrize("damage", ["substr(archive, 1, 9000)", "zeroblob(99)"])
def test_a_face_that_cannot_be_made_stays_as_it_was(cli, gallery, gallery_path, damage):
    made.sql(gallery_path, f"UPDATE captures SET archive = {damage} WHERE face = 2")
    code = gallery.faces("bo")[0].code()
    done = cli("gallery", "reprocess", gallery_path, "--json", "--workers", 0)
    assert done.status == 3
    assert [line["status"] for line in done.lines] == ["ok", "failed", "ok", "ok"]
    assert "capture is damaged" in done.lines[1]["error"]
    assert np.array_equal(gallery.faces("bo")[0].code(), code)


def test_a_file_is_still_skipped_afterwards(cli):
    cli("enroll", "g", made.put("a.png"))
    cli("gallery", "reprocess", "g")
    assert cli("enroll", "g", "a.png", "--json").lines[0]["skipped"]


def test_a_killed_run_loses_nothing(gallery, gallery_path):
    words = [*made.COMMAND, "gallery", "reprocess", gallery_path, "--json", "--workers", "2"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        first = json.loads(process.stdout.readline())
        process.kill()
    assert first["face"] == 1
    for person, name in enumerate(gallery.subjects()):
        assert gallery.identify(made.face(person, 1)).decision == name
    assert [done.error for done in gallery.reprocess()] == [None] * 4
