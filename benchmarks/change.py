"""Are bumps of a known height and volume recovered? Run on real meshes of faces.

python benchmarks/change.py MESH...

Each mesh is the earlier scan. The later one is meshed anew, given a simulated bump, and moved.
"""

import argparse
import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from common import command, print_row
from scipy.spatial.transform import Rotation

import scan3d
from scan3d.core.pose import dot, transformed, unit
from scan3d.surface.closest import Surface
from scan3d.surface.normals import triangle_area_vectors, vertex_normals
from scan3d.surface.topology import keep_vertices, split_edges, weld, with_midpoints

# On the template.
PLACES = {"cheek": (45, -12, -37), "forehead": (0, 56, -15), "chin": (0, -64, -18)}
HEIGHTS = (2, 5, 10, 20)  # mm
RADIUS = 22.0  # mm, of a bump's foot
HEAD = 170.0  # mm about the nose tip
FINEST = 40_000  # vertices, up to which the later mesh is divided
JITTER = 0.15  # mm by which its vertices slide
ON_SKIN = 2.5  # mm from the registered template; a mesh may have a mouth's inside too


def remeshed(mesh, rng):
    """The same surface, through other vertices."""
    points, triangles = mesh.points, mesh.triangles
    while len(points) < FINEST / 4:
        triangles, ends = split_edges(triangles, len(points))
        points = with_midpoints(points, ends)
    slid = points + rng.normal(0, JITTER, points.shape)
    return scan3d.Mesh(Surface(mesh).closest(slid).points, triangles)


def with_bump(mesh, skin, centre, height):
    """The mesh with a raised cosine about its vertex nearest to `centre`, and its volume."""
    centre = mesh.points[np.linalg.norm(mesh.points - centre, axis=1).argmin()]
    distances = np.linalg.norm(mesh.points - centre, axis=1)
    on_skin = np.abs(skin.closest(mesh.points).distances) < ON_SKIN
    normals = vertex_normals(skin.mesh.points, skin.mesh.triangles)
    direction = unit(normals[np.linalg.norm(skin.mesh.points - centre, axis=1) < RADIUS / 2].sum(0))
    rises = on_skin * height * np.cos(np.pi / 2 * (distances / RADIUS).clip(0, 1)) ** 2
    # Every vertex moves the same way, so each triangle sweeps a prism on its own shadow.
    shadows = dot(triangle_area_vectors(mesh.points, mesh.triangles), direction)
    volume = abs(rises[mesh.triangles].mean(1) @ shadows)
    return scan3d.Mesh(mesh.points + rises[:, None] * direction, mesh.triangles), volume


def change_to(earlier, later, folder, rng):
    moved = Rotation.random(random_state=rng).apply(later.points) + rng.normal(0, 100, 3)
    scan3d.write(folder / "later.ply", scan3d.Mesh(moved, later.triangles))
    return json.loads(command("compare", earlier, folder / "later.ply", "--json")[1])["change"]


def trials(path, folder, rng):
    """The RMS with no change, and each bump's error in height (mm) and in volume (%)."""
    face = scan3d.register(path)
    frame = face.face.transform
    whole = weld(scan3d.read(path)).moved(frame)
    mesh = remeshed(keep_vertices(whole, np.linalg.norm(whole.points, axis=1) < HEAD), rng)
    skin = Surface(face.mesh.moved(frame))
    errors = []
    for place, height in product(PLACES.values(), HEIGHTS):
        centre = scan3d.register(face, points={"bump": on_template(place)}).landmarks["bump"]
        bumped, volume = with_bump(mesh, skin, transformed(frame, centre), height)
        found = change_to(path, bumped, folder, rng)
        errors.append((found["peak"] - height, 100 * (found["volume"] / volume - 1)))
    return change_to(path, mesh, folder, rng)["rms"], np.array(errors)


def on_template(place):
    return Surface(scan3d.template()).closest(np.array([place])).points[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("meshes", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print_row(["mesh", "RMS of no change", "bumps", "worst height", "worst volume"], header=True)
    with tempfile.TemporaryDirectory() as scratch:
        for path in args.meshes:
            rms, errors = trials(path, Path(scratch), rng)
            height, volume = np.abs(errors).max(0)
            print_row(
                [path.name, f"{rms:.3f} mm", len(errors), f"{height:.2f} mm", f"{volume:.1f}%"]
            )


if __name__ == "__main__":
    main()
