"""Examples for the detector: patches of simulated heads, and of objects that are no face.

Lengths are in mm, and a sitting's angles in degrees.
"""

import numpy as np
from random_draws import DEPTH_SCALE, random_child, random_occluder, wave_phases

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import rotation_matrix, transformed
from scan3d.model.expressions import EXPRESSIONS
from scan3d.scan.detector import FACE_CENTRE, PLACE_UNIT
from scan3d.scan.patches import POINT_SPACING, cut_patches
from scan3d.simulation.occluders import ellipsoid
from scan3d.simulation.scans import Sitting, simulate
from scan3d.simulation.sensors import Sensor
from scan3d.surface.sampling import voxels

FIRST_PERSON = 1_000_000  # clear of the people in tests and sample scans
OBJECT_EVERY = 8  # one scan in this many is of an object
FACE_RADII = (95, 105, 80)  # of the ellipsoid about FACE_CENTRE in which a patch is on the face
OFF_FACE_KEPT = 0.3  # the share kept of other patches, which teach only the confidence
ROTATION_SPREAD = 3.0  # radians about each axis, so that a head may lie any way up

# Few pixels are enough, since patches are cut from points POINT_SPACING apart.
CAMERA = Camera.centred(130, 150, 300, DEPTH_SCALE)
WIDEST_YAW = 105  # a little past a profile

# The chance of each kind of scan.
ANY_YAW_CHANCE = 0.7  # the others are nearly frontal
WALL_CHANCE = 0.3
OCCLUDER_CHANCE = 0.45
CHILD_CHANCE = 0.12
ALL_ROUND_CHANCE = 0.15  # a whole head, as from several views
CROP_CHANCE = 0.25  # cut to a ball about the face, as scanners' software does

# Real heads stray from the model's, and real sensors bend them.
STRETCH_SPREAD = 0.045  # of the scale along each axis
SIZE = (1.02, 0.04)  # the mean and spread of the overall scale
BEND_AMPLITUDE = 2.0
BEND_FREQUENCY = 0.03  # radians per mm: about one wave across a face

# Objects.
OBJECT_RADII = (40, 140)  # from well under a head's to well over
OBJECT_NORMS = (2, 2, 4, 20)  # the unit ball of the 2-norm is a sphere, of the 20-norm a box
POINTS_PER_TRIANGLE = 40  # fills the ball's large triangles
LUMP_WIDTHS = (50, 20, 9)  # about those of a cheek, a nose and a lip
LUMP_STEEPNESS = 0.12  # the largest spread of a wave's amplitude, as a share of its width
LUMP_WAVES = 6  # of each width


def examples(number: int) -> tuple[Array, Array]:
    """The features (p, d) and targets (p, 13) of the patches of scan `number`.

    A target is whether the patch is on a face, then its place and its axes in the face frame.
    """
    rng = np.random.default_rng(number)
    is_head = number % OBJECT_EVERY > 0
    if is_head:
        points = distorted(random_head(number, rng), rng)
        rotation = rotation_matrix(rng.normal(0, ROTATION_SPREAD, 3))  # face frame to scan
    else:
        points = random_object(rng)
        rotation = np.eye(3)
    spaced_points, _ = voxels(points @ rotation.T, POINT_SPACING)
    patches = cut_patches(spaced_points)

    places = patches.centres @ rotation - FACE_CENTRE
    axes = (patches.frames @ rotation).reshape(-1, 9)
    on_face = is_head & (np.linalg.norm(places / FACE_RADII, axis=1) < 1)
    targets = np.c_[on_face, places / PLACE_UNIT, axes]
    kept = on_face | (rng.random(len(on_face)) < OFF_FACE_KEPT)
    return patches.features[kept].astype(np.float16), targets[kept].astype(np.float32)


def random_head(number: int, rng: np.random.Generator) -> Array:
    """Points (n, 3) of a head in the face frame, as a scanner or its software might leave them."""
    truth = simulate(FIRST_PERSON + number, random_sitting(rng))
    if rng.random() < ALL_ROUND_CHANCE:
        triangle_centres = truth.head.points[truth.head.triangles].mean(1)
        points = np.vstack([truth.head.points, triangle_centres])
    else:
        points = truth.scan.points.reshape(-1, 3)
    measured = np.isfinite(points[:, 0])
    points = transformed(np.linalg.inv(truth.pose), points[measured])
    if rng.random() < CROP_CHANCE:
        crop_radius = rng.uniform(65, 120)
        points = points[np.linalg.norm(points - FACE_CENTRE, axis=1) < crop_radius]
    return points


def random_sitting(rng: np.random.Generator) -> Sitting:
    """Any pose, expression and occluder, before a sensor from nearly perfect to poor."""
    sensor = Sensor(
        CAMERA,
        distance=rng.uniform(650, 900),
        noise=rng.uniform(0.1, 1.5) ** 2,  # squared, so that low noise is the more common
        blur=rng.choice([0, 0.5, 0.9]),
        spikes=rng.choice([0, 0.002]),
        sees_wall=rng.random() < WALL_CHANCE,
    )
    any_yaw = rng.random() < ANY_YAW_CHANCE
    return Sitting(
        yaw=rng.uniform(-WIDEST_YAW, WIDEST_YAW) if any_yaw else rng.normal(0, 15),
        pitch=rng.normal(0, 16),
        roll=rng.normal(0, 8),
        expression=rng.choice(list(EXPRESSIONS)),
        strength=rng.uniform(0, 1.1),
        occluder=random_occluder(OCCLUDER_CHANCE, rng),
        sensor=sensor,
        child=random_child(CHILD_CHANCE, youngest=1.3, rng=rng),
    )


def distorted(points: Array, rng: np.random.Generator) -> Array:
    """Points (n, 3) stretched along the axes, and bent by one long wave along each."""
    stretch = np.diag(rng.normal(1, STRETCH_SPREAD, 3)) * rng.normal(*SIZE)
    waves = np.sin(wave_phases(points, BEND_FREQUENCY, 3, rng))
    return points @ stretch + BEND_AMPLITUDE * waves


def random_object(rng: np.random.Generator) -> Array:
    """Points (n, 3) on part of a lumpy ball or box: folds and corners that are no face."""
    radii = rng.uniform(*OBJECT_RADII, 3)
    vertices, triangles = ellipsoid((0, 0, 0), (1, 1, 1))
    barycentric = rng.dirichlet(np.ones(3), (len(triangles), POINTS_PER_TRIANGLE))
    points = (barycentric @ vertices[triangles]).reshape(-1, 3)
    points /= np.linalg.norm(points, ord=rng.choice(OBJECT_NORMS), axis=1, keepdims=True)

    # A plane cuts off up to half, since a scanner sees one side.
    cut_normal = rng.normal(size=3)
    cut_offset = rng.uniform(-1, 0)
    points = points[points @ cut_normal > cut_offset] * radii

    for width in LUMP_WIDTHS:
        waves = np.sin(wave_phases(points, 1 / width, LUMP_WAVES, rng))
        amplitude = width * rng.uniform(0, LUMP_STEEPNESS)
        points += waves @ rng.normal(0, amplitude, (LUMP_WAVES, 3))
    return points
