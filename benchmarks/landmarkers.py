"""The trained landmarkers' error on people left out, and their times, through the command line.

python benchmarks/landmarkers.py POINTS.csv [--folds 3]     # one photo a person, with pu_r and pu_l
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from common import command, print_row

from scan3d.io.marked_photos import read_marked_photos
from scan3d.io.tables import write_table


def errors_of(truth, found):
    """For each point, in % of the distance between the pupils."""
    pupils = np.linalg.norm(truth["pu_r"] - truth["pu_l"])
    return [100 * np.linalg.norm(found[name] - truth[name]) / pupils for name in truth]


def fold(landmarker, photos, left_out, folder):
    """The errors of each photo that is left out, the seconds to train, and those a photo."""
    kept = {path: points for path, points in photos.items() if path not in left_out}
    rows = [(path, name, *point) for path, points in kept.items() for name, point in points.items()]
    write_table(folder / "points.csv", ["path", "name", "x", "y"], rows)
    file = folder / "trained.npz"
    training, _ = command("train", folder / "points.csv", "--landmarker", landmarker, "--out", file)
    words = "--landmarker", file, "--json", "--workers", 0
    start_up, _ = command("landmarks", left_out[0], *words)
    seconds, printed = command("landmarks", *left_out, *words)
    lines = map(json.loads, printed.splitlines())
    errors = [errors_of(photos[path], line["landmarks"]) for path, line in zip(left_out, lines)]
    return errors, training, (seconds - start_up) / (len(left_out) - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("points", type=Path)
    parser.add_argument("--folds", type=int, default=3)
    args = parser.parse_args()
    photos = read_marked_photos(args.points.resolve())
    folds = [[*photos][number :: args.folds] for number in range(args.folds)]
    print_row(["landmarker", "median point", "median photo", "training", "a photo"], header=True)
    for landmarker in "aam", "borman", "ebgm":
        with tempfile.TemporaryDirectory() as scratch:
            results = [fold(landmarker, photos, left_out, Path(scratch)) for left_out in folds]
        errors, training, seconds = zip(*results)
        errors = np.vstack(errors)
        cells = [f"{np.median(errors):.1f}", f"{np.median(errors.mean(1)):.1f}"]
        print_row([landmarker, *cells, f"{np.mean(training):.0f} s", f"{np.mean(seconds):.2f} s"])


if __name__ == "__main__":
    main()
