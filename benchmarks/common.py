"""What the benchmarks share."""

import csv
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

SCAN3D = [sys.executable, "-m", "scan3d"]


def labelled_set(given: Path | None, scratch: Path, people: int, probes: int) -> Path:
    """The folder with gallery.csv and probes.csv: the one given, or a simulated one."""
    if given is None:
        given = scratch / "set"
        command("simulate", "--out", given, "--people", people, "--probes", probes, "--no-colour")
    return given.resolve()


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def command(*words: object, program: Sequence[str] = SCAN3D) -> tuple[float, str]:
    """The seconds that a whole command takes, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run([*program, *map(str, words)], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    return time.perf_counter() - start, done.stdout


def timed(work: Callable[[], object], repeats: int = 5) -> tuple[float, object]:
    """The least seconds of several runs after a first, and the result."""
    times, result = [], work() if repeats > 1 else None
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_row(cells: Iterable[object], *, header: bool = False) -> None:
    cells = [*map(str, cells)]
    print(f"| {' | '.join(cells)} |" + ("\n" + "|---" * len(cells) + "|") * header, flush=True)
