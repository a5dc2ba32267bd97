"""How true the models are: from photos, from fused views, and in repeated measurements.

python benchmarks/models.py [SET] [--views MANIFEST --reference CLOUD]
"""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from common import labelled_set, print_row, timed

import scan3d
from scan3d.core.pose import dot, transformed
from scan3d.model.head_file import default_model
from scan3d.surface import cylinder
from scan3d.surface.normals import plane_normals
from scan3d.surface.tree import build_tree, nearest

PEOPLE = 40
NEAR_NOSE = 80  # mm


def gaps_between(points: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the reference's points and to its planes, near the nose, after ICP."""
    points, reference = (p[np.linalg.norm(p, axis=1) < NEAR_NOSE] for p in (points, reference))
    points, tree = (
        transformed(scan3d.icp(points, reference).transform, points),
        build_tree(reference),
    )
    gaps = tree.points[nearest(tree, points)[:, 0]] - points
    return np.linalg.norm(gaps, axis=1), np.abs(dot(gaps, plane_normals(tree, points + gaps)))


def reconstructions(folder: Path) -> None:
    scans = {item.subject: item for item in scan3d.list_inputs([folder / "gallery.csv"])}
    photos = [
        item for item in scan3d.list_inputs([folder / "probes.csv"]) if item.condition == "photo"
    ][:PEOPLE]
    model, errors = default_model(), defaultdict(list)
    for photo in photos:
        scan = scan3d.process(scans[photo.subject]).mesh.points
        meshes = {
            name: scan3d.reconstruct(photo, shading=shading, expression="neutral")
            for name, shading in (("fit", False), ("fit and shading", True))
        }
        for name, mesh in (
            {"mean head": scan3d.Mesh(model.mean, model.triangles)} | meshes
        ).items():
            front = cylinder.wrap(-cylinder.draw(mesh.points, mesh.triangles).depth).reshape(-1, 3)
            errors[name].append(gaps_between(front, scan)[1].mean())
    print_row([f"From {len(photos)} photos", "mm from the person's scan"], header=True)
    for name, own in errors.items():
        print_row([name, f"{np.mean(own):.2f}"])
    print(
        f"`reconstruct`: {timed(lambda: scan3d.reconstruct(photos[0]), 2)[0]:.2f} s; "
        f"`frontalize`: {timed(lambda: scan3d.frontalize(photos[0]), 2)[0]:.2f} s"
    )


def repeatability() -> None:
    sittings = [
        [scan3d.process(scan3d.simulate(person, seed=day).scan).measurements() for day in range(4)]
        for person in range(10)
    ]
    spreads = defaultdict(list)
    for name in sittings[0][0]:
        values = np.array([[day[name].value for day in days] for days in sittings])
        spreads[name.split()[0]].append(np.sqrt(values.var(1, ddof=1).mean()))
    print_row(["Measure", "Standard deviation between one person's scans"], header=True)
    for kind, own in spreads.items():
        print_row([kind, f"{min(own):.2f} to {max(own):.2f}"])


def fusion(views: Path, reference: Path) -> None:
    everything, theirs = scan3d.list_inputs([views]), scan3d.process(reference)
    cloud = transformed(theirs.transform, scan3d.read(reference).points)
    for items in everything, [*np.random.default_rng(0).permutation(everything[::2])]:
        seconds, fused = timed(lambda items=items: scan3d.fuse(items), 1)
        apart, across = gaps_between(
            transformed(scan3d.process(fused.mesh).transform, fused.mesh.points), cloud
        )
        print(
            f"{len(fused.poses)} of {len(items)} views in {seconds:.1f} s: "
            f"{(apart < 5).mean():.1%} within 5 mm, median {np.median(across):.2f} mm"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set", type=Path, nargs="?", help="a folder with gallery.csv and probes.csv"
    )
    parser.add_argument("--views", type=Path, help="a manifest of views of one head")
    parser.add_argument("--reference", type=Path, help="another program's model of that head")
    options = parser.parse_args()
    if options.views:
        fusion(options.views, options.reference)
        return
    with tempfile.TemporaryDirectory() as scratch:
        reconstructions(labelled_set(options.set, Path(scratch), PEOPLE, PEOPLE))
    repeatability()


if __name__ == "__main__":
    main()
