"""Accuracy by method and condition, and of landmarks if the set has landmarks.csv.

python benchmarks/accuracy.py [SET] [--methods auto,stripes] [--only neutral,turned] [--enrol N]
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import labelled_set, print_row, rows_of

import scan3d

FOUND_WITHIN = 10  # mm, or pixels
FIGURES = ("rank-1", "verified at 0.1%", "right name", "wrong name", "strangers named")


def print_landmarks(folder: Path, probes: list[scan3d.Input]) -> None:
    truth, misses = defaultdict(dict), defaultdict(list)
    for row in rows_of(folder / "landmarks.csv"):
        truth[row["path"]][row["name"]] = np.array(
            [float(row[axis]) for axis in "xyz" if row[axis]]
        )
    for item, face in scan3d.process_all(
        [probe for probe in probes if probe.written in truth], workers=None
    ):
        own = {}
        if isinstance(face, scan3d.Face):
            upright = face.transform[:3, :3] if face.metric else np.eye(2)
            own = {
                name: upright @ (face.landmarks[name] - point)
                for name, point in truth[item.written].items()
            }
        misses[item.condition].append(own)
    print_row(["Condition", "found, %", "error", "scatter"], header=True)
    for condition, faces in misses.items():
        errors = np.array(
            [np.linalg.norm([*own.values()], axis=1).mean() if own else np.inf for own in faces]
        )
        found = [own for own, error in zip(faces, errors) if error < FOUND_WITHIN]
        by_name = (
            np.array([own[name] for own in found if name in own]) for name in set().union(*found)
        )
        scatter = np.mean([np.linalg.norm(gaps - gaps.mean(0), axis=1).mean() for gaps in by_name])
        print_row(
            [
                condition,
                f"{100 * len(found) / len(faces):.1f}",
                f"{errors[errors < FOUND_WITHIN].mean():.1f}",
                f"{scatter:.2f}",
            ]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set", type=Path, nargs="?", help="a folder with gallery.csv and probes.csv"
    )
    parser.add_argument("--methods", default="auto")
    parser.add_argument("--only", help="conditions, with commas between")
    parser.add_argument("--probes", type=int, help="at most so many in each condition")
    parser.add_argument(
        "--enrol", type=int, help="enrol only so many people; the rest are strangers"
    )
    parser.add_argument("--no-image", action="store_true", help="enrol shape alone")
    parser.add_argument("--landmarks", action="store_true")
    parser.add_argument("--embedding")
    parser.add_argument("--out", type=Path, help="keep the report here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = labelled_set(options.set, Path(scratch), 50, 20)
        known, probes = (
            scan3d.list_inputs([folder / name]) for name in ("gallery.csv", "probes.csv")
        )
        people = sorted({item.subject for item in known})[: options.enrol]
        known = [
            replace(item, image=None) if options.no_image else item
            for item in known
            if item.subject in people
        ]
        conditions = (
            options.only.split(",")
            if options.only
            else [*dict.fromkeys(probe.condition for probe in probes)]
        )
        probes = [
            probe
            for c in conditions
            for probe in [p for p in probes if p.condition == c][: options.probes]
        ]
        if options.landmarks:
            print_landmarks(folder, probes)
            return
        found = scan3d.evaluate(
            known,
            probes,
            options.out or scratch,
            methods=options.methods.split(","),
            workers=None,
            embedding=options.embedding,
        )
    print_row(["Method", "Condition", *FIGURES], header=True)
    for method in found.results:
        for condition in [*conditions, None]:
            rates = found.rates(method, condition)
            print_row(
                [
                    method,
                    condition or "all",
                    *(f"{100 * rates[f].value:.1f}" if rates[f].count else "" for f in FIGURES),
                ]
            )


if __name__ == "__main__":
    main()
