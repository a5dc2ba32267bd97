"""Things that hide part of a simulated face. Each is built around a head in the face frame."""

from collections.abc import Callable

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation

Shape = tuple[Array, Array]  # vertices, triangles


def join(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in shapes])
    triangles = [triangles + start for (_, triangles), start in zip(shapes, starts)]
    return np.vstack([vertices for vertices, _ in shapes]), np.vstack(triangles)


def sheet(grid: Array) -> Shape:
    """The surface through a grid (rows, columns, 3)."""
    rows, columns = grid.shape[:2]
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    halves = [corner + (0, columns, 1), corner + (1, columns, columns + 1)]
    return grid.reshape(-1, 3), np.vstack(halves)


def ellipsoid(centre: tuple[float, float, float], radii: tuple[float, float, float]) -> Shape:
    down, around = np.mgrid[0 : np.pi : 14j, 0 : 2 * np.pi : 20j]
    ball = np.dstack([np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)])
    return sheet(ball * radii + centre)


def hand(head: Array, rng: np.random.Generator) -> Shape:
    fingers = [ellipsoid((x, 25 - abs(x) / 3, 0), (9, 48, 8)) for x in (-26, -9, 9, 26)]
    vertices, triangles = join([ellipsoid((0, -35, 0), (40, 52, 13)), *fingers])
    side = rng.choice([-1, 1])
    vertices = vertices @ head_rotation(side * 20, 0, side * rng.uniform(-10, 70)).T
    vertices += (side * rng.uniform(45, 70), rng.uniform(-75, 20), 0)
    gaps = np.linalg.norm(head[::3, None, :2] - vertices[::9, :2], axis=2)
    overlap = (head[::3, None, 2] - vertices[::9, 2])[gaps < 8].max(initial=-40)
    return vertices + (0, 0, overlap + rng.uniform(0, 10)), triangles


def scarf(head: Array, rng: np.random.Generator) -> Shape:
    top = rng.uniform(-55, -20)
    return _drape(head, (top, top - 100), (-2.2, 2.2), (60, 4), rng)


def fringe(head: Array, rng: np.random.Generator) -> Shape:
    middle = rng.uniform(-0.5, 0.5)
    return _drape(head, (115, rng.uniform(35, 60)), (middle - 0.8, middle + 0.8), (3, 25), rng)


def long_hair(head: Array, rng: np.random.Generator) -> Shape:
    parting = rng.uniform(0.75, 1.3, 2)
    return _drape(head, (95, -150), (parting[0], 2 * np.pi - parting[1]), (2, 25), rng)


def glasses(head: Array, rng: np.random.Generator) -> Shape:
    across, around = np.mgrid[0:1:2j, 0 : 2 * np.pi : 30j]
    radius = 1 - across * rng.uniform(0.12, 0.3)
    x, y = 34 + 27 * radius * np.cos(around), 32 + 19 * radius * np.sin(around)
    bridge = head[(np.abs(head[:, 0]) < 12) & (np.abs(head[:, 1] - 38) < 10), 2].max(initial=-18)
    z = bridge + rng.uniform(3, 8) - x**2 / 400
    return join([sheet(np.dstack([side * x, y, z])) for side in (-1, 1)])


def _drape(
    head: Array,
    heights: tuple[float, float],
    angles: tuple[float, float],
    folds: tuple[float, float],
    rng: np.random.Generator,
) -> Shape:
    """Cloth or hair that hangs around the head, clear of it, with folds down and around."""
    axis = -100
    y, angle = np.meshgrid(np.linspace(*heights, 24), np.linspace(*angles, 48), indexing="ij")
    skull = head[head[:, 1] > -95][::4]
    radii = np.hypot(skull[:, 0], skull[:, 2] - axis)
    aside = np.cos(np.arctan2(skull[:, 0], skull[:, 2] - axis) - angle[0, :, None]) - 1
    below = (skull[:, 1] - y[:, :1]) / 100
    slack = np.where(below > 0, 10 * below, 300 * below**2)
    radius = (radii + 400 * aside - slack[:, None]).max(2) + rng.uniform(3, 12)
    radius += 2 * np.sin(folds[0] * y / 200 + folds[1] * angle + rng.uniform(0, 7))
    return sheet(np.dstack([radius * np.sin(angle), y, axis + radius * np.cos(angle)]))


OCCLUDERS: dict[str, Callable[[Array, np.random.Generator], Shape]] = {
    "hand": hand,
    "scarf": scarf,
    "fringe": fringe,
    "long-hair": long_hair,
    "glasses": glasses,
}
