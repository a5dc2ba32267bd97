"""How many frontal faces each detector finds, its false alarms, and both by skin tone.

python benchmarks/detectors.py SET [--only smiling] [--detectors skin,rowley]

It takes SET's enrolled photos, and the probes of those conditions. Each has one face, which is
where the default detector has it. "Found" is through the command line. A false alarm is one of the
detector's own boxes whose middle lies off that face, or whose size is off by a factor of 2.
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
from common import command, print_row

import scan3d

NEAR = 0.1  # of the face's height: the mean distance of its landmarks from the default detector's


def landmarks_by(detector, paths):
    lines = command("landmarks", *paths, "--detector", detector, "--json")[1].splitlines()
    return [json.loads(line).get("landmarks") for line in lines]


def skin_tone(photo, landmarks):
    """The individual typology angle of the cheeks, in degrees: lower is darker."""
    lab = cv2.cvtColor(cv2.blur(photo.pixels, (9, 9)) / np.float32(255), cv2.COLOR_RGB2Lab)
    cheeks = [np.mean([landmarks[f"ex_{s}"], landmarks[f"ch_{s}"]], 0).astype(int) for s in "rl"]
    lightness, _, yellow = np.mean([lab[y, x] for x, y in cheeks], 0)
    return np.degrees(np.arctan2(lightness - 50, yellow))


def trial(detector, photo, face, truth, found):
    """Whether it was found, whether it had a box, the false alarms, and the seconds."""
    start = time.perf_counter()
    boxes = scan3d.detect(photo, detector=detector)
    seconds = time.perf_counter() - start
    on_face = np.linalg.norm(boxes[:, :2] - face[:2], axis=1) < face[2] / 2
    on_face &= np.abs(np.log2(boxes[:, 2] / face[2])) < 1
    gaps = [np.subtract(found[name], truth[name]) for name in truth] if found else [[np.inf]]
    is_found = np.linalg.norm(gaps, axis=1).mean() < NEAR * face[2]
    return is_found, on_face.any(), np.count_nonzero(~on_face), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("set", type=Path)
    parser.add_argument("--only", default="")
    parser.add_argument("--detectors", default="viola-jones,rowley,skin")
    args = parser.parse_args()
    probes = scan3d.list_inputs(args.set / "probes.csv")
    items = scan3d.list_inputs(args.set / "gallery.csv")
    items += [item for item in probes if item.condition in args.only.split(",")]
    paths = [item.path for item in items]
    photos = [item.read() for item in items]
    faces = [scan3d.detect(photo)[0] for photo in photos]
    truths = landmarks_by("mediapipe", paths)
    tones = np.array([*map(skin_tone, photos, truths)])
    thirds = np.array_split(np.argsort(tones), 3)

    by_tone = [f"tone {tones[own].min():.0f}° to {tones[own].max():.0f}°" for own in thirds]
    print_row(["detector", "found", "boxed", "false alarms a photo", "ms", *by_tone], header=True)
    for detector in args.detectors.split(","):
        cases = zip(photos, faces, truths, landmarks_by(detector, paths))
        found, boxed, alarms, seconds = np.transpose([trial(detector, *case) for case in cases])
        cells = [f"{found.mean():.1%}", f"{boxed.mean():.1%}", f"{alarms.mean():.2f}"]
        cells.append(f"{1000 * np.median(seconds):.0f}")
        print_row([detector, *cells, *(f"{found[own].mean():.0%}" for own in thirds)])


if __name__ == "__main__":
    main()
