"""How good a scan is: its noise, how much of the face it shows, and from what angle."""

import numpy as np

from scan3d.clean.filters import depth_noise
from scan3d.clean.spikes import surface_noise
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit, Quality
from scan3d.core.pose import head_angles, nearest_rotation, unit
from scan3d.core.scan import RangeImage, Scan
from scan3d.surface.sampling import strided
from scan3d.surface.tree import build_tree, nearest, spacing_of
from scan3d.surface.triangulate import as_cloud

MEASURED_WEIGHT = 0.25  # the inlier weight of a residual as large as the fit's robust scale
SENSOR_UP = (0, -1, 0)  # a camera's y points down
PLANE_POINTS = 7  # a point and the ring around it: too few for curvature to look like noise

# These bound the time that the noise of a large cloud takes to estimate.
NOISE_PROBES = 400  # neighbourhoods that the median is taken over
SLAB_POINTS = 10_000  # a larger cloud is judged by a slab
AXIS_PROBES = 1000  # points that choose the slab's axis
QUANTILE_PROBES = 5000  # points that place its sides


def assess(fit: HeadFit, noise: float, viewpoint: Array | None) -> Quality:
    """The quality of a fit on the scan's own axes. With a viewpoint, angles are to the sensor."""
    rotation = fit.pose[:3, :3]
    if viewpoint is not None:
        towards_sensor = unit(viewpoint - fit.pose[:3, 3])
        right = unit(np.cross(SENSOR_UP, towards_sensor))
        up = np.cross(towards_sensor, right)
        rotation = nearest_rotation(np.array([right, up, towards_sensor])) @ rotation
    yaw, pitch, roll = head_angles(rotation)
    return Quality(coverage(fit), noise, fit.residual, yaw, pitch, roll)


def measured_samples(fit: HeadFit) -> Array:
    """Which of the model's samples (s,) lie on the scan."""
    return fit.inlier_weights > MEASURED_WEIGHT


def coverage(fit: HeadFit) -> float:
    """The share of the face that was measured."""
    return float(measured_samples(fit).mean())


def noise_and_spacing(scan: Scan) -> tuple[float, float]:
    """The noise of one sample, and the usual distance between two, in the scan's unit."""
    if isinstance(scan, RangeImage):
        return depth_noise(scan.depth), scan.spacing
    tree = build_tree(_middle_slab(as_cloud(scan).points))
    probes = strided(tree.points, NOISE_PROBES)
    neighbours = nearest(tree, probes, min(PLANE_POINTS, len(tree.points)))
    noise = float(np.median(surface_noise(tree.points, neighbours)))
    return noise, spacing_of(tree)


def _middle_slab(points: Array) -> Array:
    """A slab across the longest axis. It holds enough neighbourhoods, and spares a full tree."""
    longest_axis = strided(points, AXIS_PROBES).std(0).argmax()
    along = points[:, longest_axis]
    half_share = min(SLAB_POINTS / len(points), 1) ** 0.5 / 2
    low, high = np.quantile(strided(along, QUANTILE_PROBES), (0.5 - half_share, 0.5 + half_share))
    return points[(along >= low) & (along <= high)]
