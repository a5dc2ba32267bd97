"""Do swellings survive cleaning, and are wrong scales refused? Run on real meshes of faces.

python benchmarks/robustness.py MESH...
"""

import argparse
import csv
import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from common import command
from scipy.spatial import KDTree

import scan3d
from scan3d.core.pose import transformed, unit
from scan3d.surface.topology import weld

PLACES = {  # the landmarks that each lies between
    "cheek": ("ex_l", "ch_l"),
    "chin": ("pg",),
    "brow": ("bi_r", "bo_r"),
}
HEIGHTS = (10, 25)  # mm
RADII = (20, 30, 45)  # mm
SWOLLEN = 1.0  # mm that a vertex must have moved to count
KEPT_WITHIN = 0.3  # mm
FACTORS = np.geomspace(0.001, 100, 30)
EYES = "distance ex_r-ex_l"


def lines_of(*words):
    return [json.loads(line) for line in command(*words, "--json")[1].splitlines()]


def swellings(face, mesh, folder):
    """How many swellings are whole in `mesh.ply`, and how many of their vertices are lost."""
    normals = scan3d.normals(mesh)
    swollen = {}
    for place, height, radius in product(PLACES, HEIGHTS, RADII):
        near = np.mean([face.aligned.points[name] for name in PLACES[place]], axis=0)
        front = np.linalg.norm(mesh.points[:, :2] - near[:2], axis=1) < 6
        centre = mesh.points[front][mesh.points[front, 2].argmax()]
        distance = np.linalg.norm(mesh.points - centre, axis=1)
        rise = height * np.cos(np.pi / 2 * (distance / radius).clip(0, 1)) ** 2
        points = mesh.points + rise[:, None] * unit(normals[distance < 10].sum(0))
        path = folder / f"{place}-{height}-{radius}.ply"
        scan3d.write(path, scan3d.Mesh(points, mesh.triangles))
        swollen[str(path)] = points[rise > SWOLLEN]
    lost = []
    for line in lines_of("process", *swollen, "--out", folder / "out"):
        points = swollen[line["path"]]
        if line["status"] != "ok":
            lost.append(len(points))
            continue
        kept = KDTree(scan3d.read(Path(line["out"]) / "mesh.ply").points)
        gaps = kept.query(transformed(np.array(line["transform"]), points))[0]
        lost.append(int((gaps > KEPT_WITHIN).sum()))
    total = sum(map(len, swollen.values()))
    return f"{lost.count(0)} of {len(lost)} swellings whole; {sum(lost)} of {total} vertices lost"


def scales(path, millimetres, folder):
    """What becomes of the file's own mesh at each factor, without and with its scale stated."""
    mesh = scan3d.read(path)
    bare = folder / "bare.ply"  # as colour would move some landmarks
    scan3d.write(bare, scan3d.Mesh(mesh.points, mesh.triangles))
    original = lines_of("measure", bare)[0]["measurements"]
    paths = [folder / f"scaled-{number}.ply" for number in range(len(FACTORS))]
    for scaled, factor in zip(paths, FACTORS):
        scan3d.write(scaled, scan3d.Mesh(mesh.points * factor, mesh.triangles))
    lines = lines_of("measure", *paths)
    eyes = sorted(round(line["measurements"][EYES]) for line in lines if line["status"] == "ok")
    named = sum("--scale" in line.get("error", "") for line in lines)
    with (folder / "scales.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "scale"), *zip(paths, millimetres / FACTORS)])
    stated = [line["measurements"] for line in lines_of("measure", file.name)]
    worst = max(abs(found[name] - original[name]) for found in stated for name in original)
    return (
        f"{named} of {len(lines)} scales refused, naming --scale; {len(eyes)} read, with the outer "
        f"eye corners {eyes} mm apart; with the scale stated, values differ by at most {worst:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("meshes", type=Path, nargs="+")
    for path in parser.parse_args().meshes:
        face = scan3d.process(path)
        upright = weld(scan3d.read(path).moved(face.transform))
        millimetres = np.cbrt(np.linalg.det(face.transform))
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{path.name}: {swellings(face, upright, Path(scratch))}", flush=True)
            print(f"{path.name}: {scales(path, millimetres, Path(scratch))}", flush=True)


if __name__ == "__main__":
    main()
