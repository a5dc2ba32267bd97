"""Scans of made-up people, with known truth."""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import FACING_CAMERA, dot, head_rotation, rigid_transform, transformed, unit
from scan3d.core.scan import Mesh, RangeImage
from scan3d.model.head_file import default_model
from scan3d.simulation.occluders import OCCLUDERS, join
from scan3d.simulation.people import head_colours, head_shape, with_beard
from scan3d.simulation.randomness import Stream, sitting_generator
from scan3d.simulation.sensors import SENSORS, Sensor, measure
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise_perspective
from scan3d.surface.topology import subdivided, with_midpoints

Choice = TypeVar("Choice")

# The neck, in mm in the model's frame.
NECK_PIVOT = np.array([0.0, -45, -115])  # the head turns about this point
NECK_BASE = -95  # the height below which nothing turns
NECK_LENGTH = 55  # over which the turn is taken up
JAW_SLOPE = 0.7  # ahead of the pivot the base falls at this slope, so that the chin turns in full

OFF_CENTRE = 8  # mm by which a sitter misses the camera's axis, as a standard deviation
OCCLUDER_LEVELS = (60, 200)  # the range of each channel of an occluder's colour
DARK_LEVEL = 70  # a colour with no channel above this, such as hair's, returns less light
# Shares of the light in a scan's colours: from all around, and from a lamp at the sensor.
AMBIENT = 0.6
HEADLAMP = 0.4


@dataclass(frozen=True)
class Sitting:
    """How a person sits for one scan. Angles are degrees, as in `head_rotation`.

    >>> sitting = scan3d.Sitting(yaw=40, expression="surprise", sensor="phone")
    >>> scan3d.process(scan3d.simulate(0, sitting).scan).quality.yaw > 30
    True
    """

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    expression: str = "neutral"
    strength: float = 1.0
    occluder: str | None = None
    sensor: str | Sensor = "laser"
    noise: float | None = None  # mm, in place of the sensor's own
    child: float = 0.0  # 0 for an adult, 1 for a child of about ten
    beard: float = 0.0  # its thickness at the chin, in mm


@dataclass(frozen=True, eq=False)
class Simulation:
    """A simulated scan and the truth about it, in the scan's axes."""

    scan: RangeImage
    head: Mesh
    landmarks: dict[str, Array]
    pose: Array  # 4x4, from the model's frame to the scan's


def simulate(person: int = 0, sitting: Sitting | None = None, *, seed: int = 0) -> Simulation:
    """Scan made-up person number `person`. Each `seed` is another day.

    >>> truth = scan3d.simulate(7)
    >>> found = scan3d.process(truth.scan).landmarks["prn"]
    >>> bool(np.linalg.norm(found - truth.landmarks["prn"]) < 3)  # mm
    True
    """
    sitting = sitting or Sitting()
    sensor = _sensor_of(sitting)
    rng = sitting_generator(Stream.SCAN, person, seed)
    scene, pose = stage(person, sitting, sensor.distance, rng)
    assert scene.colours is not None

    normals = vertex_normals(scene.points, scene.triangles)
    incidence = np.abs(dot(normals, unit(scene.points)))
    darkness = (1 - scene.colours.max(1) / DARK_LEVEL).clip(0)
    lit = scene.colours * (AMBIENT + HEADLAMP * incidence[:, None])

    raster = rasterise_perspective(scene.points, scene.triangles, sensor.camera)
    image = raster.interpolate(np.c_[incidence, darkness, lit])
    depth = measure(raster.depth, sensor, rng, incidence=image[..., 0], darkness=image[..., 1])
    colours = image[..., 2:].astype(np.uint8)
    scan = RangeImage.from_depth(depth, sensor.camera, colours=colours, name=f"person {person}")
    return Simulation(scan, scene, default_model().landmarks(scene.points), pose)


def stage(
    person: int, sitting: Sitting, distance: float, rng: np.random.Generator
) -> tuple[Mesh, Array]:
    """The person `distance` mm before a camera at the origin, and the pose of their head.

    The pose (4x4) takes the model's frame to the camera's. The model's own vertices come first.
    """
    model = default_model()
    head = head_shape(
        model,
        person,
        rng,
        expression=sitting.expression,
        strength=sitting.strength,
        child=sitting.child,
    )
    colours = head_colours(model, person)
    if sitting.beard:
        head, colours = with_beard(model, head, colours, sitting.beard, rng)
    vertices, triangles, edges = subdivided(head, model.triangles)
    colours = with_midpoints(colours, edges)
    skinning = with_midpoints(_skinning_weights(model.mean), edges)

    if sitting.occluder:
        occluder = _choose(OCCLUDERS, sitting.occluder)(vertices[: len(head)], rng)
        colour = rng.uniform(*OCCLUDER_LEVELS, size=3)
        added = len(occluder[0])
        vertices, triangles = join([(vertices, triangles), occluder])
        colours = np.vstack([colours, np.tile(colour, (added, 1))])
        skinning = np.r_[skinning, np.ones(added)]

    rotation = head_rotation(sitting.yaw, sitting.pitch, sitting.roll)
    turn = rigid_transform(rotation, NECK_PIVOT - rotation @ NECK_PIVOT)
    vertices += skinning[:, None] * (transformed(turn, vertices) - vertices)

    x, y = rng.normal(0, OFF_CENTRE, 2)
    to_camera = rigid_transform(FACING_CAMERA, np.array([x, y, distance]))
    points = transformed(to_camera, vertices)
    scene = Mesh(points, triangles, colours=colours.astype(np.uint8), unit="mm")
    return scene, to_camera @ turn


def _skinning_weights(vertices: Array) -> Array:
    """For linear blend skinning: how far (n,) each vertex turns with the head. Shoulders do not."""
    _, y, z = vertices.T
    ahead = (z - float(NECK_PIVOT[2])).clip(0)
    above_base = y + JAW_SLOPE * ahead - NECK_BASE
    return np.clip(above_base / NECK_LENGTH, 0, 1)


def _sensor_of(sitting: Sitting) -> Sensor:
    sensor = _choose(SENSORS, sitting.sensor) if isinstance(sitting.sensor, str) else sitting.sensor
    if sitting.noise is None:
        return sensor
    return replace(sensor, noise=sitting.noise)


def _choose(table: dict[str, Choice], name: str) -> Choice:
    if name not in table:
        raise Scan3dError(f"cannot simulate {name!r}: use one of {', '.join(table)}")
    return table[name]
