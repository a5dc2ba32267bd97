"""Are a cohort's p-values true, is a planted difference found, and what does a large cohort cost?

python benchmarks/cohorts.py SCANS [--splits 200]     # a folder of meshes of different people
python benchmarks/cohorts.py --large MANIFEST --by COLUMN
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from change import on_template, with_bump
from common import SCAN3D, command, print_row

import scan3d
from scan3d.core.pose import transformed
from scan3d.io.tables import write_table
from scan3d.surface.closest import Surface

CHEEK = (45, -12, -37)  # on the template
HEIGHTS = (3, 5)  # mm
LEVEL = 0.05


def false_alarms(scans, splits):
    """The share of random halvings with a p under the level: for the face, the map and size."""
    faces = scan3d.cohort(scans, workers=None)
    rng = np.random.default_rng(0)
    effects = (faces.test(rng.permutation(len(faces)) % 2) for _ in range(splits))
    alarms = [(each.p < LEVEL, bool(each.regions), each.size_p < LEVEL) for each in effects]
    print_row(["faces", "splits", "whole face", "map", "size"], header=True)
    print_row([len(faces), splits, *(f"{share:.1%}" for share in np.mean(alarms, 0))])


def planted(scans, height, folder):
    """Give every second person a bump on the left cheek, and look for it."""
    site = on_template(CHEEK)
    rows = []
    for number, item in enumerate(scan3d.list_inputs(scans)):
        path = item.path.resolve()
        if number % 2:
            face = scan3d.register(path, points={"bump": site})
            frame = face.face.transform
            centre = transformed(frame, face.landmarks["bump"])
            skin = Surface(face.mesh.moved(frame))
            mesh, _ = with_bump(scan3d.read(path).moved(frame), skin, centre, height)
            path = folder / f"{number}.ply"
            scan3d.write(path, mesh)
        rows.append((str(path), "bump" if number % 2 else "none"))
    write_table(folder / "cohort.csv", ["path", "group"], rows)
    words = "cohort", folder / "cohort.csv", "--by", "group", "--out", folder / "out", "--json"
    found = json.loads(command(*words)[1])
    print_row([f"{height} mm", found["p"], found["regions"]])


def large(manifest, by, folder):
    """The whole command's time, and the most memory that it and its workers held at once."""
    start = time.perf_counter()
    words = ["cohort", manifest, "--by", by, "--out", folder, "--json"]
    with (folder / "line.json").open("w") as line:
        run = psutil.Popen([*SCAN3D, *map(str, words)], stdout=line, stderr=subprocess.DEVNULL)
    most = 0
    while run.poll() is None:
        with suppress(psutil.NoSuchProcess):
            most = max(most, sum(each.memory_info().rss for each in [run, *run.children(True)]))
        time.sleep(0.05)
    faces = json.loads((folder / "line.json").read_text())["faces"]
    print_row(["faces", "time", "memory"], header=True)
    print_row([faces, f"{time.perf_counter() - start:.0f} s", f"{most / 1e9:.2f} GB"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scans", type=Path, nargs="?")
    parser.add_argument("--splits", type=int, default=200)
    parser.add_argument("--large", type=Path)
    parser.add_argument("--by")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if args.large:
            large(args.large, args.by, Path(scratch))
        if args.scans:
            false_alarms(args.scans, args.splits)
            print_row(["bump", "p", "mm² where the corrected p is under 0.05"], header=True)
            for height in HEIGHTS:
                planted(args.scans, height, Path(scratch))


if __name__ == "__main__":
    main()
