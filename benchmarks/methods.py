"""Every method's rank-1 and equal error on a set, for its scans and its photos, in one run.

python benchmarks/methods.py SET [--probes N] [--embedding DLIB_FOLDER]

With --embedding, that method alone is run, as `auto` would take the network in too.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from common import command, print_row

import scan3d
from scan3d.io.tables import write_table
from scan3d.registry import METHODS


def write_probes(folder, most, path):
    """The probes of enrolled people, up to so many a condition, as "scans" and "photos"."""
    people = {item.subject for item in scan3d.list_inputs(folder / "gallery.csv")}
    counts = Counter()
    rows = []
    for item in scan3d.list_inputs(folder / "probes.csv"):
        counts[item.condition] += 1
        if item.subject in people and counts[item.condition] <= most:
            kind = "photos" if isinstance(item.read(), scan3d.Photo) else "scans"
            rows.append([item.path, item.image or "", item.subject, kind])
    write_table(path, ["path", "image", "subject", "condition"], rows)


def cell(line):
    if "equal error" not in line:
        return "–"
    return f"{100 * line['rank-1']:.1f} / {100 * line['equal error']:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", type=Path)
    parser.add_argument("--probes", type=int, default=1000, help="at most, in each condition")
    parser.add_argument("--embedding")
    args = parser.parse_args()
    methods = [name for name in METHODS if (name == "embedding") == bool(args.embedding)]
    options = ["--method", ",".join(methods), "--json"]
    options += ["--embedding", args.embedding] if args.embedding else []
    with tempfile.TemporaryDirectory() as scratch:
        probes = Path(scratch) / "probes.csv"
        write_probes(args.set.resolve(), args.probes, probes)
        words = "evaluate", args.set / "gallery.csv", probes, "--out", scratch
        lines = map(json.loads, command(*words, *options)[1].splitlines())
    found = {(line["method"], line["condition"]): line for line in lines}
    print_row(["method", "scans", "photos"], header=True)
    for method in methods:
        print_row([method, *(cell(found.get((method, kind), {})) for kind in ("scans", "photos"))])


if __name__ == "__main__":
    main()
