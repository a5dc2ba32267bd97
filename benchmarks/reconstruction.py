"""How true `reconstruct` is, through the command line.

python benchmarks/reconstruction.py against SCAN VIDEO|PHOTO...    a real scan of the same head
python benchmarks/reconstruction.py simulated [PEOPLE]             videos of made-up people
python benchmarks/reconstruction.py profiles SET                   a studio's photos

SET needs the conditions three-quarter and profile, with a plain background. A person's first
profile should have the expression of their enrolled photo.
"""

import argparse
import json
import resource
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from common import command, print_row
from scipy.spatial import KDTree

import scan3d
from scan3d.core.pose import dot, rotation_matrix, scaling, transformed
from scan3d.model.head_file import default_model
from scan3d.model.mask import face_mask
from scan3d.photo.outline import outline_colours
from scan3d.surface import cylinder
from scan3d.surface.closest import Surface
from scan3d.surface.raster import rasterise

EYE_CORNERS_APART = 90  # mm
NEAR_NOSE = 60  # mm
ROUNDS = 25
FILM_YAWS = np.linspace(-50, 50, 30)
PROBE_YAWS = (0, 30, -45, 60, -85)
FROM_BACKDROP = 14  # weighted Lab units
PROFILE_PIXELS = 4  # a millimetre


def reconstructed(*inputs: object) -> tuple[float, scan3d.Mesh]:
    """The command's seconds, and its mesh with the outer eye corners 90 mm apart."""
    with tempfile.TemporaryDirectory() as scratch:
        seconds, _ = command("reconstruct", *inputs, "--out", f"{scratch}/face.ply")
        mesh = scan3d.read(f"{scratch}/face.ply")
    model = default_model()
    corners = model.mean[model.landmark_numbers(["ex_r", "ex_l"])]
    right, left = mesh.points[KDTree(face_mask(model).mean).query(corners)[1]]
    return seconds, mesh.moved(scaling(EYE_CORNERS_APART / np.linalg.norm(left - right)))


def mean_gap(mesh: scan3d.Mesh, cloud: np.ndarray) -> float:
    """From a cloud in the face frame, near its nose tip, to the mesh, after a similarity ICP."""
    surface = Surface(mesh)
    points = cloud[np.linalg.norm(cloud, axis=1) < NEAR_NOSE]
    for _ in range(ROUNDS):
        found = surface.closest(points)
        centre = points.mean(0)
        arms = points - centre
        jacobian = np.c_[np.cross(arms, found.normals), found.normals, dot(arms, found.normals)]
        step = np.linalg.lstsq(jacobian, dot(found.points - points, found.normals))[0]
        points = np.exp(step[6]) * arms @ rotation_matrix(step[:3]).T + centre + step[3:6]
    return float(np.abs(surface.closest(points).distances).mean())


def against(options: argparse.Namespace) -> None:
    seconds, mesh = reconstructed(*options.inputs)
    memory = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    cloud = transformed(scan3d.process(options.scan).transform, scan3d.read(options.scan).points)
    print(f"{mean_gap(mesh, cloud):.2f} mm, in {seconds:.0f} s and {memory:.1f} GB")


def simulated(options: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(2) as pool:
        folder = Path(scratch)
        people = range(options.people)
        errors = [*pool.map(lambda person: _filmed(person, folder), people)]
        print_row(["mm from the true head", "One photo", "Video"], header=True)
        print_row([f"{options.people} people", *(f"{e:.2f}" for e in np.mean(errors, 0))])

        probes = {(p, yaw): folder / f"probe{p}_{yaw}.png" for p in people for yaw in PROBE_YAWS}
        for (person, yaw), path in probes.items():
            cv2.imwrite(str(path), _frame(person, yaw, seed=1))
        print_row(["Rank-1 / right / wrong name, by yaw", *PROBE_YAWS], header=True)
        for suffix in ".png", ".avi":
            gallery = folder / f"{suffix}.gallery"
            command("enroll", gallery, *(folder / f"{person}{suffix}" for person in people))
            lines = command("identify", gallery, *probes.values(), "--json")[1].splitlines()
            outcomes = [_outcome(json.loads(x), str(p)) for x, (p, _) in zip(lines, probes)]
            rates = 100 * np.reshape(outcomes, (len(people), -1, 3)).mean(0)
            print_row([suffix, *(" / ".join(f"{rate:.0f}" for rate in row) for row in rates)])


def _outcome(line: dict, subject: str) -> tuple[bool, bool, bool]:
    first = line["candidates"][0]["subject"] if line["status"] == "ok" else None
    decision = line.get("decision")
    return first == subject, decision == subject, decision not in (None, subject)


def _frame(person: int, yaw: float, seed: int = 0) -> np.ndarray:
    shot = scan3d.simulate_photo(person, scan3d.Sitting(yaw=yaw), seed=seed, size=480)
    return shot.photo.pixels[..., ::-1]


def _filmed(person: int, folder: Path) -> list[float]:
    """The errors from one frontal photo and from a video, both of which stay in the folder."""
    photo = folder / f"{person}.png"
    video = folder / f"{person}.avi"
    cv2.imwrite(str(photo), _frame(person, 0))
    writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"MJPG"), 15, (480, 480))
    for yaw in FILM_YAWS:
        writer.write(_frame(person, yaw))
    writer.release()

    head = scan3d.simulate_photo(person, size=480).head
    outermost = cylinder.wrap(scan3d.process(head).grid()).reshape(-1, 3)
    return [mean_gap(reconstructed(path)[1], outermost) for path in (photo, video)]


def profiles(options: argparse.Namespace) -> None:
    photos = defaultdict(lambda: defaultdict(list))
    for item in scan3d.list_inputs([options.set / "gallery.csv", options.set / "probes.csv"]):
        photos[item.subject][item.condition].append(item.path)

    def gaps(own: dict[str, list[Path]]) -> list[float]:
        outline = _photo_outline(own["profile"][0])
        choices = own[""], own[""] + own["three-quarter"]
        return [_curve_gap(_mesh_outline(reconstructed(*paths)[1]), outline) for paths in choices]

    with ThreadPoolExecutor(2) as pool:
        one, three = np.transpose([*pool.map(gaps, photos.values())])
    print(f"mm from the profile: one photo {one.mean():.2f}, three {three.mean():.2f}")
    print(f"three are nearer for {(three < one).sum()} of {len(one)} people")


def _photo_outline(path: Path) -> np.ndarray:
    """From the brow to the chin, as complex numbers: forwards, and up. Roughly in mm."""
    face = scan3d.process(path)
    marks = face.landmarks
    side = int(np.sign(face.quality.yaw))
    colours = outline_colours(scan3d.read(path).pixels)
    scale = np.linalg.norm(marks["g"] - marks["pg"]) / np.linalg.norm(
        face.aligned.points["g"] - face.aligned.points["pg"]
    )
    inwards = marks["prn"][0] + side * (20 * scale - np.arange(65 * scale))
    columns = inwards.astype(int).clip(0, colours.shape[1] - 1)
    points = []
    for row in range(int(marks["g"][1]), int(marks["pg"][1])):
        line = colours[row, columns]
        distances = np.linalg.norm(line - np.median(line[:8], 0), axis=1)
        first = (distances > FROM_BACKDROP).argmax()
        if first:
            around = slice(first - 1, first + 1)
            column = np.interp(FROM_BACKDROP, distances[around], columns[around])
            points.append(side * column - 1j * row)
    return np.array(points) / scale


def _mesh_outline(mesh: scan3d.Mesh) -> np.ndarray:
    side = 220 * PROFILE_PIXELS
    pixels = mesh.points[:, [2, 1]] * (PROFILE_PIXELS, -PROFILE_PIXELS) + side / 2
    seen = rasterise(pixels, mesh.points[:, 0], mesh.triangles, (side, side)).seen
    rows = np.flatnonzero(seen.any(1))
    curve = (-seen[rows, ::-1].argmax(1) - 1j * rows) / PROFILE_PIXELS
    return np.interp(np.arange(0, len(curve) - 1, 0.2), np.arange(len(curve)), curve)


def _curve_gap(curve: np.ndarray, points: np.ndarray) -> float:
    """The mean distance of points from a curve, after a similarity ICP from the nose tips."""
    tree = KDTree(np.c_[curve.real, curve.imag])
    tangents = np.gradient(np.convolve(curve, np.ones(31), "same"))
    across = np.conj(1j * tangents / np.abs(tangents).clip(1e-9))
    points = points - points[points.real.argmax()] + curve[curve.real.argmax()]
    for _ in range(ROUNDS):
        _, nearest = tree.query(np.c_[points.real, points.imag])
        arms = points - points.mean()
        motions = np.c_[arms, 1j * arms, np.ones(len(arms)), np.full(len(arms), 1j)]
        jacobian = (motions * across[nearest, None]).real
        step = np.linalg.lstsq(jacobian, ((curve[nearest] - points) * across[nearest]).real)[0]
        points = points + motions @ step
    return float(tree.query(np.c_[points.real, points.imag])[0].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    trials = parser.add_subparsers(required=True)
    real, made_up, studio = (trials.add_parser(f.__name__) for f in (against, simulated, profiles))
    real.add_argument("scan", type=Path)
    real.add_argument("inputs", nargs="+")
    real.set_defaults(trial=against)
    made_up.add_argument("people", type=int, nargs="?", default=10)
    made_up.set_defaults(trial=simulated)
    studio.add_argument("set", type=Path)
    studio.set_defaults(trial=profiles)
    options = parser.parse_args()
    options.trial(options)


if __name__ == "__main__":
    main()
