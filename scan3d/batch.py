"""Run one job on many inputs, in order, here or on a Dask cluster. A bad input fails alone."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache, partial
from multiprocessing.context import SpawnContext, SpawnProcess
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle

from scan3d.core.arrays import one_thread
from scan3d.core.errors import Scan3dError, require
from scan3d.io.reads import note_reads, tracking_reads

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 6  # inputs in hand for each worker: enough to keep it busy, and a bound on memory
WORTH_A_WORKER = 6  # inputs; starting one takes about as long as these do
WINDOWS_WORKERS = 61  # it cannot wait on more
GARBAGE_THRESHOLD = 100_000  # importing numba makes many objects, and none is garbage
SCHEDULER_WAIT = 10  # seconds
WORKER_WAIT = 60
THREAD_LIMITS = (
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def run_batch(
    job: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Iterator[Result | Scan3dError]:
    """Each item's result, or the error that names it. `job` and the items must be picklable.

    `workers` is a number of processes, by default one a core; 0 stays in this process.
    """
    if workers is not None and not (isinstance(workers, int) and workers >= 0):
        raise Scan3dError(f"workers must be a whole number from 0, or None, not {workers!r}")
    if scheduler:
        return _in_order(partial(_cluster, scheduler), _pickled(job), items)
    if workers is None:
        workers = min(_cores(), 1 + len(items) // WORTH_A_WORKER)
    if workers == 0 or len(items) < 2:
        return (_guarded(job, item) for item in items)
    if sys.platform == "win32":
        workers = min(workers, WINDOWS_WORKERS)
    return _in_order(partial(_processes, workers), _pickled(job), items)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _pickled(job: Callable[[Item], Result]) -> bytes:
    """With the code of any matcher from a notebook or a script, which a worker cannot import."""
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise Scan3dError(
            f"the job cannot be sent to worker processes ({error}); "
            "let its matcher hold only what can be pickled, or use 0 workers"
        ) from error


def _in_order(
    start: Callable[[], AbstractContextManager[tuple[Executor, int]]],
    job: bytes,
    items: Sequence[Any],
) -> Iterator[Any]:
    done = 0
    alone_until = 0  # after a worker dies, inputs go one at a time, to learn which one killed it
    while done < len(items):
        with start() as (executor, workers):
            running: deque[Future] = deque()
            try:
                while done < len(items):
                    ahead = 1 if done < alone_until else AHEAD * workers
                    for item in items[done + len(running) : done + ahead]:
                        running.append(executor.submit(_in_worker, job, item))
                    result, files_read = running.popleft().result()
                    note_reads(files_read)
                    yield result
                    done += 1
            except Exception as error:
                if not _is_death(error):
                    raise
                if done < alone_until:
                    yield Scan3dError(
                        f"{items[done]}: its worker died, perhaps for want of memory; "
                        "check the file"
                    )
                    done += 1
                else:
                    alone_until = done + AHEAD * workers


def _is_death(error: Exception) -> bool:
    # Dask's error is known by its name, so that Dask need not be installed.
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _in_worker(job: bytes, item: Any) -> tuple[Any, list[Path]]:
    """The result, and the files that it took, which the caller's outputs must not replace."""
    with tracking_reads() as reads:
        return _guarded(_unpickled(job), item), [*reads.values()]


@lru_cache(maxsize=1)
def _unpickled(job: bytes) -> Callable[[Any], Any]:
    try:
        return cloudpickle.loads(job)
    except (ImportError, AttributeError) as error:
        raise Scan3dError(
            f"a worker cannot load the job ({error}); install the same packages there"
        ) from error


def _guarded(job: Callable[[Item], Result], item: Item) -> Result | Scan3dError:
    try:
        with one_thread():
            return job(item)
    except Scan3dError as error:
        return type(error)(str(error))  # without the traceback, which holds the whole scan
    except Exception as error:
        return Scan3dError(
            f"{item}: it could not be processed ({type(error).__name__}: {error}); "
            "please report this"
        )


class _Spawner(SpawnContext):
    """Knows the processes that it started, as the caller may start others of its own meanwhile."""

    def __init__(self) -> None:
        self.started: list[SpawnProcess] = []
        self.queues: list[Any] = []

    def Process(self, *arguments: Any, **options: Any) -> SpawnProcess:  # type: ignore[override]
        self.started.append(SpawnProcess(*arguments, **options))
        return self.started[-1]

    def SimpleQueue(self) -> Any:
        self.queues.append(super().SimpleQueue())
        return self.queues[-1]

    def kill_all(self) -> None:
        for process in self.started:
            if process.pid is not None:
                process.kill()
        # While our own end stays open, the pool waits for ever for the rest of a half-sent result.
        for queue in self.queues:
            queue._writer.close()


@contextmanager
def _processes(workers: int) -> Iterator[tuple[Executor, int]]:
    spawner = _Spawner()
    pool = ProcessPoolExecutor(workers, spawner, initializer=_become_worker)
    try:
        yield pool, workers
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        spawner.kill_all()


def _become_worker() -> None:
    def leave_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    gc.set_threshold(GARBAGE_THRESHOLD)
    os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))
    threading.Thread(target=leave_with_parent, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=SCHEDULER_WAIT, set_as_default=False)
        client.wait_for_workers(1, timeout=WORKER_WAIT)
    except (OSError, ValueError) as error:
        raise Scan3dError(
            f"{address}: no Dask scheduler with workers answers ({error}); start them"
        ) from error
    with client:
        yield client.get_executor(pure=False), sum(client.nthreads().values())
