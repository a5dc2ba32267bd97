import multiprocessing
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import jobs
import numpy as np
import pytest

import scan3d
from scan3d.batch import run_batch


def test_a_bad_input_fails_alone_even_if_it_kills_its_worker():
    results = list(run_batch(jobs.square, range(30), workers=2))
    assert [r for r in results if isinstance(r, int)] == [
        n * n for n in range(30) if n not in (3, 5, 7)
    ]
    assert (
        "3: its worker died" in str(results[3])
        and str(results[5]) == "5: refused"
        and "ZeroDivisionError" in str(results[7])
    )


def test_a_batch_ends_only_its_own_workers():
    own = multiprocessing.get_context("spawn").Process(target=time.sleep, args=(60,))
    for _ in run_batch(jobs.square, [1, 2, 4], workers=2):
        if own.pid is None:
            own.start()
    own.join(0.5)
    survived = own.is_alive()
    own.kill()
    assert survived


def test_leaving_a_batch_while_results_are_on_their_way_does_not_hang():
    script = (
        "import jobs, time, scan3d.batch\n"
        "for _ in scan3d.batch.run_batch(jobs.bulky, range(12), workers=2):\n"
        "    time.sleep(0.02)\n"
        "    break"
    )
    for _ in range(3):
        subprocess.run(
            [sys.executable, "-c", script], cwd=Path(__file__).parent, timeout=30, check=True
        )


def test_windows_gets_no_more_workers_than_it_can_wait_on(monkeypatch):
    asked = []
    monkeypatch.setattr("scan3d.batch.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("scan3d.batch._in_order", lambda start, *_: asked.extend(start.args))
    run_batch(jobs.square, range(1000), workers=128)
    assert asked == [61]


def radii(**options):
    return (
        face.aligned.radius
        for _, face in scan3d.process_all(scan3d.sample_scans() / "probes.csv", **options)
    )


def test_results_do_not_depend_on_the_number_of_workers():
    assert np.array_equal([*radii(workers=0)], [*radii(workers=2)], equal_nan=True)


def test_a_cluster_that_loses_a_worker_gives_the_local_results():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True
    ) as cluster:
        words = [
            sys.executable,
            "-m",
            "dask",
            "worker",
            cluster.scheduler_address,
            "--nthreads",
            "1",
            "--no-nanny",
            "--no-dashboard",
            "--host",
            "127.0.0.1",
        ]
        workers = [subprocess.Popen(words, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=60)
            results = radii(scheduler=cluster.scheduler_address)
            first = next(results)
            workers[0].kill()
            assert np.array_equal([first, *results], [*radii(workers=0)], equal_nan=True)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
