"""Nothing that `enroll` has reported is lost. SCAN3D_KILLS sets how many kills are tried."""

import json
import os
import signal
import subprocess
import sys
import time

import made
import numpy as np
import pytest

import scan3d

PEOPLE = 8
POSIX = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and limits")


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scans")
    for person in range(PEOPLE):
        scan3d.write(folder / f"p{person}.png", made.truth(person, sensor="phone").scan)
    return [folder / f"p{person}.png" for person in range(PEOPLE)]


def enrolling(gallery, scans, *words, command=made.COMMAND, **options):
    words = [*command, "enroll", gallery, *scans, "--json", *words]
    return subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def check_kept(path, output):
    reported = {
        json.loads(line).get("subject")
        for line in output.splitlines(keepends=True)
        if line.endswith("\n")
    } - {None}
    with scan3d.Gallery(path) as gallery:
        assert reported <= set(gallery.subjects())
        assert all(len(gallery.faces(subject)) == 1 for subject in gallery.subjects())
    return reported


@pytest.mark.parametrize("seed", range(int(os.environ.get("SCAN3D_KILLS", "3"))))
def test_a_kill_at_any_moment_loses_nothing_and_leaves_no_worker(scans, tmp_path, seed):
    rng, process = np.random.default_rng(seed), enrolling(tmp_path / "g", scans, "--workers", "2")
    output = process.stdout.readline() if seed % 5 != 4 else ""
    time.sleep(rng.uniform(0, 0.3 if output else 2.5))
    process.kill()
    check_kept(
        tmp_path / "g", output + process.stdout.read()
    )  # ends only when the workers have gone


@POSIX
def test_ctrl_c_stops_cleanly_and_a_second_run_skips_what_is_done(scans, tmp_path):
    process = enrolling(
        tmp_path / "g",
        scans * 40,
        "--workers",
        "2",
        start_new_session=True,
        # A background job ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    output = process.stdout.readline()
    os.killpg(process.pid, signal.SIGINT)
    done = check_kept(tmp_path / "g", output + process.stdout.read())
    assert process.wait() == 130 and "Traceback" not in process.stderr.read()
    again = enrolling(tmp_path / "g", scans).communicate()[0]
    assert done <= {line["subject"] for line in made.json_lines(again) if line.get("skipped")}
    assert len(check_kept(tmp_path / "g", again)) == PEOPLE


@POSIX
def test_a_full_disk_loses_nothing(scans, tmp_path):
    limited = (
        "import resource, scan3d.cli; resource.setrlimit(resource.RLIMIT_FSIZE, "
        "(400_000,) * 2); scan3d.cli.main()"
    )
    process = enrolling(
        tmp_path / "g", scans, "--workers", "0", command=[sys.executable, "-c", limited]
    )
    output, messages = process.communicate()
    assert process.returncode == 2 and "free space" in messages
    assert 0 < len(check_kept(tmp_path / "g", output)) < PEOPLE


def test_four_writers_and_a_reader_at_once(scans, tmp_path):
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("first", made.face(9))
        writers = [
            enrolling(tmp_path / "g", scans[2 * i : 2 * i + 3], "--workers", "0") for i in range(4)
        ]
        while any(writer.poll() is None for writer in writers):
            assert gallery.identify(made.face(9, 1)).decision == "first"
            time.sleep(0.05)
    assert [writer.returncode for writer in writers] == [0] * 4
    assert (
        len(check_kept(tmp_path / "g", "".join(writer.stdout.read() for writer in writers)))
        == PEOPLE
    )
