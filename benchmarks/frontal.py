"""Who dlib's network takes frontalised photos for, and a sheet of each condition to look at.

python benchmarks/frontal.py SET DLIB_FOLDER --out DIR [--only three-quarter,profile]

The enrolled photos are frontalised too. dlib finds and crops each face by itself.
"""

import argparse
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path

import dlib
import numpy as np
from common import command, print_row
from PIL import Image

import scan3d

ACROSS = 13  # pictures in a sheet's row
FACE = (88, 100, 312, 324)  # left, top, right and bottom, if dlib finds none


@cache
def networks(folder: Path) -> tuple:
    return (
        dlib.get_frontal_face_detector(),
        dlib.shape_predictor(str(folder / "shape_predictor_5_face_landmarks.dat")),
        dlib.face_recognition_model_v1(str(folder / "dlib_face_recognition_resnet_model_v1.dat")),
    )


def embedded(photo: Path, folder: Path, out: Path) -> np.ndarray:
    picture = out / f"{photo.stem}.png"
    command("frontalize", photo, "--out", picture)
    detector, landmarker, network = networks(folder)
    pixels = np.array(Image.open(picture))
    box = max(detector(pixels), key=dlib.rectangle.area, default=dlib.rectangle(*FACE))
    return np.array(network.compute_face_descriptor(pixels, landmarker(pixels, box)))


def sheet(pictures: list[Path], out: Path) -> None:
    width, height = 120, 150
    whole = Image.new("RGB", (ACROSS * width, -(-len(pictures) // ACROSS) * height))
    for number, path in enumerate(pictures):
        head = Image.open(path).resize((width, height), box=(60, 10, 340, 360))
        whole.paste(head, (number % ACROSS * width, number // ACROSS * height))
    whole.save(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", default="three-quarter,profile")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    groups = defaultdict(list)
    for item in scan3d.list_inputs([options.set / "gallery.csv", options.set / "probes.csv"]):
        groups[item.condition or "enrolled"].append(item)
    job = partial(embedded, folder=options.weights, out=options.out)
    codes = {}
    with ProcessPoolExecutor() as pool:
        for name in "enrolled", *options.only.split(","):
            codes[name] = np.array([*pool.map(job, [item.path for item in groups[name]])])
            pictures = [options.out / f"{item.path.stem}.png" for item in groups[name]]
            sheet(pictures, options.out / f"sheet_{name}.png")

    enrolled = codes.pop("enrolled")
    print_row(["Probes", "Rank-1"], header=True)
    for name, probes in codes.items():
        firsts = np.linalg.norm(probes[:, None] - enrolled, axis=2).argmin(1)
        right = [groups["enrolled"][i].subject == p.subject for i, p in zip(firsts, groups[name])]
        print_row([name, f"{100 * np.mean(right):.1f}"])


if __name__ == "__main__":
    main()
