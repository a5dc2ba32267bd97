"""Time and accuracy beside the peers, in one run.

python benchmarks/speed.py [SET] [--peer "COMMAND"] [--stages-only]

COMMAND is another matcher with scan3d's `enroll` and `identify` and their JSON lines.
"""

import argparse
import json
import os
import shlex
import tempfile
from contextlib import chdir
from pathlib import Path

from common import SCAN3D, command, labelled_set, print_row, rows_of, timed

PROBES = 40


def report(work: str, results: dict[str, tuple[float, str]]) -> None:
    def shown(name: str) -> str:
        seconds, accuracy = results[name]
        return (
            f"{seconds:.1f} s, {accuracy}"
            if seconds >= 1
            else f"{1000 * seconds:.1f} ms, {accuracy}"
        )

    peer = min(
        (name for name in results if name != "scan3d"),
        key=lambda name: results[name][0],
        default=None,
    )
    print_row(
        [
            work,
            shown("scan3d"),
            *(
                [f"{peer}: {shown(peer)}", f"{results[peer][0] / results['scan3d'][0]:.1f}x"]
                if peer
                else ["", ""]
            ),
        ]
    )


def whole_commands(folder: Path, scratch: Path, programs: dict[str, list[str]]) -> None:
    people = {row["subject"] for row in rows_of(folder / "gallery.csv")}
    probes = [
        row
        for row in rows_of(folder / "probes.csv")
        if row["subject"] in people and row["condition"] != "photo"
    ]
    probes = probes[:: max(len(probes) // PROBES, 1)][:PROBES]
    paths, enrolled, identified = [folder / row["path"] for row in probes], {}, {}
    for name, program in programs.items():
        seconds, lines = command(
            "enroll", scratch / name, folder / "gallery.csv", "--json", program=program
        )
        enrolled[name] = (
            seconds,
            f"{sum(json.loads(line)['status'] == 'ok' for line in lines.splitlines())} taken",
        )
        seconds, lines = command("identify", scratch / name, *paths, "--json", program=program)
        rankings = (json.loads(line).get("candidates", []) for line in lines.splitlines())
        firsts = [
            max(own, key=lambda c: c["score"])["subject"] if own else None for own in rankings
        ]
        identified[name] = (
            seconds,
            f"{sum(first == row['subject'] for first, row in zip(firsts, probes))} right",
        )
    report(f"Enrol {len(people)} people, whole command", enrolled)
    report(f"Identify {len(probes)} scans among them, whole command", identified)
    for work, words in (
        ("`--help`", ["--help"]),
        ("One `identify`, from a cold process", ["identify", scratch / "scan3d", paths[0]]),
    ):
        print_row([work, f"{timed(lambda words=words: command(*words), 3)[0]:.2f} s", "", ""])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set", type=Path, nargs="?", help="a folder with gallery.csv and probes.csv"
    )
    parser.add_argument("--peer", type=shlex.split)
    parser.add_argument("--stages-only", action="store_true")
    options = parser.parse_args()
    from stages import races

    print_row(["Work", "scan3d", "Fastest peer", "Ratio"], header=True)
    for work, judge, contenders in races():
        timings = {
            name: timed(run, 1 if "200,000" in work else 7) for name, run in contenders.items()
        }
        report(
            work, {name: (seconds, judge(result)) for name, (seconds, result) in timings.items()}
        )
    if not options.stages_only:
        with tempfile.TemporaryDirectory() as scratch, chdir(Path.cwd()):
            folder = labelled_set(options.set, Path(scratch), 100, 7)
            os.chdir(folder)  # a peer may take a manifest's paths from here
            whole_commands(
                folder,
                Path(scratch),
                {"scan3d": SCAN3D} | ({"peer": options.peer} if options.peer else {}),
            )


if __name__ == "__main__":
    main()
