"""Scans of made-up people, with known truth."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import FACING_CAMERA, dot, head_rotation, rigid_transform, transformed, unit
from scan3d.core.scan import Mesh, RangeImage
from scan3d.model.expressions import expression_weights
from scan3d.model.head import HeadModel, default_model
from scan3d.simulation.occluders import OCCLUDERS, join
from scan3d.simulation.sensors import SENSORS, Sensor, measure
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import photograph
from scan3d.surface.topology import subdivided, with_midpoints

Choice = TypeVar("Choice")

DAY_TO_DAY = 0.15  # how far a person's shape drifts between sittings, in standard deviations
NECK = np.array([0.0, -45, -115])  # the head turns about this point


@dataclass(frozen=True)
class Sitting:
    """How a person sits for one scan. Angles are degrees, as in `head_rotation`."""

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    expression: str = "neutral"
    strength: float = 1.0
    occluder: str | None = None
    sensor: str | Sensor = "laser"
    noise: float | None = None  # mm, in place of the sensor's own
    child: float = 0.0  # 0 for an adult, 1 for a child of about ten


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated scan and the truth about it, in the scan's axes."""

    scan: RangeImage
    head: Mesh
    landmarks: dict[str, Array]
    pose: Array  # 4x4, from the model's frame to the scan's


def simulate(person: int = 0, sitting: Sitting | None = None, *, seed: int = 0) -> Simulation:
    """Scan made-up person number `person`. Each `seed` is another day."""
    sitting = sitting or Sitting()
    sensor = _choose(SENSORS, sitting.sensor) if isinstance(sitting.sensor, str) else sitting.sensor
    if sitting.noise is not None:
        sensor = replace(sensor, noise=sitting.noise)
    rng = day_of(1, person, seed)
    scene, pose = stage(person, sitting, sensor.distance, rng)
    raster = photograph(scene.points, scene.triangles, sensor.camera)
    facing = np.abs(dot(vertex_normals(scene.points, scene.triangles), unit(scene.points)))
    assert scene.colours is not None
    darkness = (1 - scene.colours.max(1) / 70).clip(0)
    shown = raster.interpolate(
        np.c_[facing, darkness, scene.colours * (0.6 + 0.4 * facing[:, None])]
    )
    depth = measure(raster.depth, shown[..., 0], shown[..., 1], sensor, rng)
    colours = shown[..., 2:].astype(np.uint8)
    scan = RangeImage.from_depth(depth, sensor.camera, colours=colours, name=f"person {person}")
    return Simulation(scan, scene, default_model().landmarks(scene.points), pose)


def day_of(stream: int, person: int, seed: int) -> np.random.Generator:
    """The chances of one person's sitting."""
    if not all(isinstance(n, int | np.integer) and n >= 0 for n in (person, seed)):
        raise Scan3dError("a made-up person and a seed are whole numbers from 0")
    return np.random.default_rng([stream, person, seed])


def stage(
    person: int, sitting: Sitting, distance: float, rng: np.random.Generator
) -> tuple[Mesh, Array]:
    """The person before a camera at the origin, and the motion that put their head there."""
    model = default_model()
    vertices, colours = _todays_head(model, person, sitting, rng), paint(model, person)
    # The shoulders stay put, and the neck takes up the turn.
    follows = np.clip((model.mean[:, 1] + 0.7 * (model.mean[:, 2] + 115).clip(0) + 95) / 55, 0, 1)
    vertices, triangles, ends = subdivided(vertices, model.triangles)
    colours = with_midpoints(colours, ends)
    follows = with_midpoints(follows, ends)
    if sitting.occluder:
        cover = _choose(OCCLUDERS, sitting.occluder)(vertices[: len(model.mean)], rng)
        vertices, triangles = join([(vertices, triangles), cover])
        colours = np.vstack([colours, np.tile(rng.uniform(60, 200, 3), (len(cover[0]), 1))])
        follows = np.r_[follows, np.ones(len(cover[0]))]
    rotation = head_rotation(sitting.yaw, sitting.pitch, sitting.roll)
    turning = rigid_transform(rotation, NECK - rotation @ NECK)
    vertices += follows[:, None] * (transformed(turning, vertices) - vertices)
    placing = rigid_transform(FACING_CAMERA, np.array([*rng.normal(0, 8, 2), distance]))
    scene = Mesh(
        transformed(placing, vertices), triangles, colours=colours.astype(np.uint8), unit="mm"
    )
    return scene, placing @ turning


def paint(model: HeadModel, person: int) -> Array:
    """The person's colours (n, 3), from 0 to 255."""
    rng = np.random.default_rng([2, person])
    skin = np.array([235, 190, 165]) * rng.uniform(0.4, 1) ** np.array([0.85, 1, 1.1])
    skin = skin * (1 + 0.035 * _ripples(model.mean, 14, rng))[:, None]
    hair = np.array([50, 38, 30]) * rng.uniform(0.4, 1.3)
    layers = {
        "lips": skin * (0.9, 0.65, 0.68),
        "whites": np.array([220, 215, 210]),
        "irises": rng.uniform(25, 60, 3),
        "brows": hair,
        "scalp": hair,
    }
    for name, colour in layers.items():
        skin = skin + model.region(name)[:, None] * (colour - skin)
    return skin.clip(0, 255)


def _todays_head(
    model: HeadModel, person: int, sitting: Sitting, rng: np.random.Generator
) -> Array:
    born = np.random.default_rng([0, person])
    identity = born.normal(size=len(model.identity)) + rng.normal(
        0, DAY_TO_DAY, len(model.identity)
    )
    expression = expression_weights(model, sitting.expression, sitting.strength)
    quirk = np.where(model.is_action, 0.15 * expression + 0.015, 0.5 * expression.max() + 0.03)
    expression += quirk * rng.normal(size=len(expression))
    vertices = model.vertices(np.r_[expression, identity]) + sitting.child * model.direction(
        "child"
    )
    hair = model.region("scalp") * rng.uniform(2, 22) * (1 + 0.25 * _ripples(model.mean, 9, rng))
    # No linear model holds all of a real face, so neither does this one hold all of a made-up one.
    detail = 0.15 * _ripples(model.mean, 3, born) + 0.15 * _ripples(model.mean, 12, rng)
    return vertices + vertex_normals(model.mean, model.triangles) * (hair + detail)[:, None]


def _ripples(points: Array, width: float, rng: np.random.Generator) -> Array:
    """A random field (n,) of unit variance that is smooth over `width` mm."""
    count = 32
    phases = points @ rng.normal(0, 1 / width, (3, count)) + rng.uniform(0, 2 * np.pi, count)
    return np.cos(phases.astype(np.float32)).sum(1) * np.sqrt(2 / count)


def _choose(table: dict[str, Choice], name: str) -> Choice:
    if name not in table:
        raise Scan3dError(f"cannot simulate {name!r}: use one of {', '.join(table)}")
    return table[name]
