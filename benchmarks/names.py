"""Who gets which name through the command line, from single probes or from visits.

python benchmarks/names.py SET [--only turned,free] [--no-image] [--visit 5] [--light lamp]
"""

import argparse
import csv
import json
import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
from common import command, print_row, rows_of

Row = dict[str, str]

LIGHTS = ("lamp", "grey")
LAMP_RANGE = (0.25, 1.5)  # factors on the picture's two sides
LAMP_TINT = (0.55, 0.85, 1.2)  # of blue, green and red: a tungsten bulb's


def relit(path: str, light: str, out: Path) -> str:
    pixels = cv2.imread(path).astype(float)
    if light == "grey":
        pixels = pixels[..., 2]  # red, as the nearest to infrared
    else:
        across = np.tanh(np.linspace(-3, 3, pixels.shape[1]))
        pixels *= np.interp(across, (-1, 1), LAMP_RANGE)[:, None] * LAMP_TINT
    cv2.imwrite(str(out), pixels.clip(0, 255).astype(np.uint8))
    return str(out)


def listed(folder: Path, name: str, *, images: bool) -> list[Row]:
    rows = rows_of(folder / name)
    for row in rows:
        row["path"] = str(folder / row["path"])
        row["image"] = str(folder / row["image"]) if images and row.get("image") else ""
    return rows


def dealt(probes: list[Row], size: int, intruders: int) -> list[list[Row]]:
    """Each person's probes in visits of `size`, whose last frames are another person's."""
    rng = np.random.default_rng(0)
    by_person = defaultdict(list)
    for index in rng.permutation(len(probes)):
        by_person[probes[index]["subject"]].append(probes[index])
    visits = []
    for subject, own in by_person.items():
        for first in range(0, max(len(own) - size, 0) + 1, size):
            other = by_person[rng.choice([name for name in by_person if name != subject])]
            visits.append(own[first : first + size - intruders] + other[:intruders])
    return visits


def answers(words: list[object], rows: list[Row], columns: list[str], manifest: Path) -> list[dict]:
    with manifest.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return [json.loads(line) for line in command(*words, manifest, "--json")[1].splitlines()]


def outcome(answer: dict, subject: str) -> tuple[bool, ...]:
    first = answer["candidates"][0]["subject"] if "candidates" in answer else None
    named = answer.get("decision")
    return first == subject, named == subject, named not in (None, subject), first is None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path, help="a folder with gallery.csv and probes.csv")
    parser.add_argument("--only", help="conditions, with commas between")
    parser.add_argument("--no-image", action="store_true", help="give shape alone")
    parser.add_argument("--visit", type=int, default=1, help="frames in a visit")
    parser.add_argument("--intruders", type=int, default=0, help="of those, another person's")
    parser.add_argument("--light", choices=LIGHTS, help="change that of the probes' pictures")
    parser.add_argument("--embedding")
    options = parser.parse_args()

    folder = options.set.resolve()
    known = listed(folder, "gallery.csv", images=not options.no_image)
    probes = listed(folder, "probes.csv", images=not options.no_image)
    if options.only:
        probes = [row for row in probes if row["condition"] in options.only.split(",")]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for number, row in enumerate(probes):
            if options.light and row["image"]:
                row["image"] = relit(row["image"], options.light, scratch / f"{number}.png")
        visits = dealt(probes, options.visit, options.intruders)
        frames = [row | {"visit": f"v{n}"} for n, visit in enumerate(visits) for row in visit]
        gallery = scratch / "gallery"
        network = ["--embedding", options.embedding] if options.embedding else []
        manifest = scratch / "inputs.csv"
        answers(["enroll", gallery], known, ["path", "image", "subject"], manifest)
        found = answers(
            ["identify", gallery, *network], frames, ["path", "image", "visit"], manifest
        )

    outcomes = [outcome(answer, visit[0]["subject"]) for answer, visit in zip(found, visits)]
    print_row(["Answers", "rank-1", "right name", "wrong name", "refused"], header=True)
    print_row([len(outcomes), *(f"{100 * share:.1f}" for share in np.mean(outcomes, 0))])


if __name__ == "__main__":
    main()
