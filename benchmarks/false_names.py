"""How often strangers get a name, with 1, 5 and half of a set's people enrolled.

python benchmarks/false_names.py SET [--only turned,free] [--no-image] [--spoil blur,mask]
"""

import argparse
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from common import print_row

import scan3d
from scan3d.api import jobs
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.matchers.method import default_method
from scan3d.matchers.references import FaceList
from scan3d.scoring.decision import Policy, threshold
from scan3d.scoring.search import Searcher
from scan3d.simulation.spoiling import SPOILINGS

RATES = (0.01, 0.1)
MOST_PEOPLE = 120
GALLERIES = {"1": 12, "5": 6, "half": 2}  # that each probe is tried against, by their size


def face_of(item: scan3d.Input, spoiling: str) -> scan3d.Face:
    face = jobs.faces(item, scan3d.Settings())[0]
    if spoiling:
        face = scan3d.process(SPOILINGS[spoiling](item.read().pixels, face.landmarks))
    return face


def faces_of(items: list[scan3d.Input], spoiling: str) -> FaceList:
    results = zip(items, run_batch(partial(face_of, spoiling=spoiling), items, workers=None))
    found = [(face, item.subject) for item, face in results if isinstance(face, scan3d.Face)]
    return FaceList(*zip(*found))


def false_names(known: FaceList, probes: FaceList) -> list[str]:
    """For each size of gallery, the share named at each rate. The people are drawn at random."""
    rng = np.random.default_rng(0)
    people = sorted({*known.subjects})
    sizes = {name: len(people) // 2 if name == "half" else int(name) for name in GALLERIES}
    best = {name: [] for name in GALLERIES}
    searcher = Searcher(default_method())
    for probe, subject in zip(probes, probes.subjects):
        others = [person for person in people if person != subject]
        for name, count in GALLERIES.items():
            for _ in range(count):
                enrolled = np.isin(known.subjects, rng.choice(others, sizes[name], replace=False))
                gallery = known.where(enrolled)
                with one_thread(), suppress(scan3d.NotComparableError):
                    answer = searcher.identify([probe], gallery, Policy(RATES[0], top=1))
                    best[name].append(answer.candidates[0].score)
        probe.features.clear()
    return [
        f"{100 * np.mean(np.array(best[name]) >= threshold(rate, sizes[name])):.1f}"
        for rate in RATES
        for name in GALLERIES
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with gallery.csv and probes.csv")
    parser.add_argument("--only", help="conditions, with commas between")
    parser.add_argument("--probes", type=int, default=200, help="at most so many")
    parser.add_argument("--no-image", action="store_true", help="give shape alone")
    parser.add_argument(
        "--spoil", default="", help=f"every photo, by any of {', '.join(SPOILINGS)}"
    )
    options = parser.parse_args()

    known, asked = (
        scan3d.list_inputs(options.set / name) for name in ("gallery.csv", "probes.csv")
    )
    people = sorted({item.subject for item in known})[:MOST_PEOPLE]
    known = [item for item in known if item.subject in people]
    asked = [
        item for item in asked if item.condition in (options.only or item.condition).split(",")
    ]
    asked = [asked[i] for i in np.random.default_rng(0).permutation(len(asked))[: options.probes]]
    if options.no_image:
        known, asked = ([replace(item, image=None) for item in items] for items in (known, asked))

    columns = [f"{name} at {rate:.0%}" for rate in RATES for name in GALLERIES]
    print_row(["Spoilt by", *columns], header=True)
    for spoiling in options.spoil.split(","):
        rates = false_names(faces_of(known, spoiling), faces_of(asked, spoiling))
        print_row([spoiling or "nothing", *rates])


if __name__ == "__main__":
    main()
