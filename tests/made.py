"""Surfaces with known answers, and simulated people. Each is made once."""

import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np
import trimesh

import scan3d
from scan3d import Mesh, Sitting
from scan3d.core.pose import rigid_transform, rotation_matrix, scaling, transformed, unit
from scan3d.surface.topology import keep_vertices, split_edges, with_midpoints
from scan3d.surface.triangulate import grid_triangles

COMMAND = [sys.executable, "-m", "scan3d"]


def sphere(radius=50.0, detail=4):
    ball = trimesh.creation.icosphere(detail, radius)
    return Mesh(ball.vertices, ball.faces)


def sheet(height, half=40.0, step=1.0):
    """The surface z = height(x, y), facing +z."""
    x, y = np.meshgrid(np.arange(-half, half + step, step), np.arange(half, -half - step, -step))
    points = np.dstack([x, y, height(x, y) + 0 * x])
    return Mesh(points.reshape(-1, 3), grid_triangles(points))


def bumps(x, y):
    return 6 * np.sin(x / 9) * np.cos(y / 13) + x * y / 150


def random_motion(seed, degrees=180.0, shift=100.0):
    rng = np.random.default_rng(seed)
    axis = rng.normal(size=3)
    return rigid_transform(
        rotation_matrix(np.radians(degrees) * rng.uniform(0.5, 1) * axis / np.linalg.norm(axis)),
        rng.uniform(-shift, shift, 3),
    )


@cache
def truth(person=0, seed=0, **sitting):
    return scan3d.simulate(person, Sitting(**sitting), seed=seed)


@cache
def face(person=0, seed=0, **sitting):
    return scan3d.process(truth(person, seed, **sitting).scan)


@cache
def mesh(person=0, seed=0, **sitting):
    """A light mesh of a scan, with no hint of its unit or its sensor."""
    full = scan3d.triangulate(
        scan3d.remove_spikes(truth(person, seed, sensor="phone", noise=0.1, **sitting).scan)
    )
    return Mesh(full.points, full.triangles, colours=full.colours)


@cache
def head(person=0, **sitting):
    """A whole head in mm, upright with its nose near the origin, and its landmarks."""
    made = truth(person, **sitting)
    back = np.linalg.inv(made.pose)
    landmarks = {name: transformed(back, point) for name, point in made.landmarks.items()}
    return Mesh(transformed(back, made.head.points), made.head.triangles), landmarks


def scaled(scan, factor):
    return scan.moved(scaling(factor))


def put(path, person=0, seed=1, **sitting):
    scan3d.write(path, truth(person, seed, **sitting).scan)
    return path


@cache
def shot(person=0, seed=0, **sitting):
    return scan3d.simulate_photo(person, Sitting(**sitting), seed=seed)


@cache
def portrait(person=0, seed=0, **sitting):
    return scan3d.process(shot(person, seed, **sitting).photo)


def landmark_error(
    found, true, names=("prn", "sn", "en_r", "en_l", "ex_r", "ex_l", "ch_r", "ch_l")
):
    return np.mean([np.linalg.norm(np.subtract(found[name], true[name])) for name in names])


def run(*words, **options):
    """The command in a process of its own."""
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, check=False, **options
    )


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as file, file:
        return file.execute(statement).fetchall()


def traces(path, face):
    """A telling piece of each blob that a gallery holds of a face, as it lies in the file."""
    content = Path(path).read_bytes()
    blobs = []
    for (table,) in sql(path, "SELECT name FROM sqlite_master WHERE sql LIKE '%BLOB%'"):
        for row in sql(path, f"SELECT * FROM {table} WHERE face = {face}"):
            blobs += [cell for cell in row if isinstance(cell, bytes)]
    pieces = [blob[len(blob) // 2 :][start : start + 40] for blob in blobs for start in (0, 40)]
    return [piece for piece in pieces if len({*piece}) > 20 and piece in content]


@cache
def fine_head(person=0):
    """`head`'s face, meshed anew four times as finely."""
    whole = head(person)[0]
    near = keep_vertices(whole, np.linalg.norm(whole.points, axis=1) < 140)
    triangles, ends = split_edges(near.triangles, len(near.points))
    return Mesh(with_midpoints(near.points, ends), triangles)


def with_bump(mesh, centre, direction, height, radius=20.0):
    """The mesh with a raised cosine at its vertex nearest to `centre`, and the bump's volume."""
    centre = mesh.points[np.linalg.norm(mesh.points - centre, axis=1).argmin()]
    distances = np.linalg.norm(mesh.points - centre, axis=1)
    rises = height * np.cos(np.pi / 2 * (distances / radius).clip(0, 1)) ** 2
    bumped = Mesh(mesh.points + rises[:, None] * unit(np.array(direction, float)), mesh.triangles)
    before, after = (trimesh.Trimesh(m.points, m.triangles, process=False) for m in (mesh, bumped))
    return bumped, after.volume - before.volume
