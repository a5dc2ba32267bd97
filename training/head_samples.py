"""Choose the places on the face at which the head model is fitted to a scan."""

import numpy as np
from bust import PIXELS_PER_MM, Bust
from head_regions import closeness_to_features, on_face
from scipy.spatial.distance import cdist

from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation
from scan3d.surface.raster import rasterise

SAMPLES = 3600
CANDIDATES = 600_000  # over the whole bust, so that the face has many for each sample
VIEWS = [(-45, 0), (0, 0), (45, 0), (0, 15)]  # (yaw, pitch) in degrees; a sample shows in one
IMAGE_SHAPE = (2000, 2000)  # holds the face in any of the views
NOSE_PIXEL = 1000  # the row and the column of the nose tip
DEPTH_TOLERANCE = 0.2  # mm, about a pixel: a point this near the drawn surface is on it


def spread_samples(bust: Bust, rng: np.random.Generator) -> tuple[Array, Array]:
    """The triangles (s,) and barycentric weights (s, 3) of samples of the visible face.

    Any first few are spread evenly, and they lie twice as close on the eyes, nose and mouth.
    """
    areas = bust.visible_areas(VIEWS) * ~bust.is_tooth[bust.triangles[:, 0]]
    triangles = rng.choice(len(areas), CANDIDATES, p=areas / areas.sum())
    weights = rng.dirichlet(np.ones(3), CANDIDATES)
    points = np.einsum("sc,scd->sd", weights, bust.mean[bust.triangles[triangles]])

    usable = np.flatnonzero(on_face(points))
    # A triangle that shows only in part may run on under an eyelid or a lip.
    usable = usable[_unoccluded(bust, points[usable])]
    density = (1 + closeness_to_features(points[usable])) ** 2
    chosen = usable[_farthest_points(points[usable], density)]
    return triangles[chosen], weights[chosen]


def _unoccluded(bust: Bust, points: Array) -> Array:
    """Which points (p, 3) on the bust pass the depth test in at least one view."""
    unoccluded = np.zeros(len(points), bool)
    for yaw, pitch in VIEWS:
        rotation = head_rotation(yaw, pitch, 0)
        vertices = bust.mean @ rotation.T
        raster = rasterise(_pixels(vertices), -vertices[:, 2], bust.triangles, IMAGE_SHAPE)
        turned = points @ rotation.T
        columns, rows = _pixels(turned).round().astype(int).T
        unoccluded |= np.abs(raster.depth[rows, columns] + turned[:, 2]) < DEPTH_TOLERANCE
    return unoccluded


def _pixels(points: Array) -> Array:
    return PIXELS_PER_MM * points[:, :2] + NOSE_PIXEL


def _farthest_points(points: Array, density: Array) -> list[int]:
    """Farthest-point sampling, from the nose tip. Each next sample is

    argmax over p of  density(p) * min over the chosen q of |p - q|^2
    """
    chosen = [points[:, 2].argmax()]
    to_nearest = np.full(len(points), np.inf)
    while len(chosen) < SAMPLES:
        to_latest = cdist(points[chosen[-1:]], points, "sqeuclidean")[0]
        to_nearest = np.minimum(to_nearest, to_latest * density)
        chosen.append(to_nearest.argmax())
    return chosen
