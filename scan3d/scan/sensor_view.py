"""Where a range camera took its picture from, and the face's portrait cut from that picture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import FAR_AWAY
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import rigid_transform, transformed, unit
from scan3d.core.scan import RangeImage
from scan3d.photo.networks import Pyramid
from scan3d.surface.sampling import strided

CENTRE = np.array([0.0, 5, -45])  # of the portrait, in the face frame: a turned face stays in it
WIDTH = 260.0  # mm across the portrait
SIDES = (160, 320)  # pixels; the least is enough for the networks, and the most for the grid
AFFINE_RADIUS = 100.0  # mm about `CENTRE`
AFFINE_SAMPLES = 2000  # plenty for 8 unknowns


class Sensor(NamedTuple):
    pixels: Array
    place: Array  # on the scan's axes
    project: Callable[[Array], Array]  # from the scan's axes to those pixels


def sensor_portrait(sensor: Sensor, pose: Array) -> Portrait:
    """The picture around the head at `pose`. Its view is of the scan's axes.

    It is what a plain pinhole camera in the sensor's place would see, if it were turned to the face
    and held upright to it. So it is neither mirrored nor distorted.
    """
    centre = transformed(pose, CENTRE)
    towards = unit(sensor.place - centre)
    right = unit(np.cross(pose[:3, 1], towards))
    up = np.cross(towards, right)
    rotation = np.array([right, up, towards])

    sensor_pixels = WIDTH * np.linalg.norm(sensor.project(centre + right) - sensor.project(centre))
    side = int(np.clip(np.nan_to_num(sensor_pixels), *SIDES))
    view = View(
        pose=rigid_transform(rotation, -rotation @ centre),
        scale=side / WIDTH,
        nearness=float(1 / np.linalg.norm(sensor.place - centre)),
        centre=(side - 1) / 2,
    )
    offsets = (np.arange(side) - view.centre) / view.scale
    on_plane = centre + offsets[:, None] * right - offsets[:, None, None] * up
    pixels = Pyramid(sensor.pixels).at(sensor.project(on_plane), sensor_pixels / side)
    return Portrait.of_drawing(pixels, view)


def sensor_of(scan: RangeImage, pose: Array) -> Sensor:
    """For a scan in mm that has colours, and a head at `pose`."""
    assert scan.colours is not None
    if image := scan.colour_image:
        place = transformed(np.linalg.inv(image.from_depth), image.camera.viewpoint)
        return Sensor(
            image.pixels,
            place,
            lambda points: image.camera.project(transformed(image.from_depth, points)),
        )
    if scan.camera and not scan.camera.orthographic:
        return Sensor(scan.colours, scan.camera.viewpoint, scan.camera.project)

    # Across one face, an affine camera is as good as any:  (column, row) = (x, y, z, 1) · affine
    centre = transformed(pose, CENTRE)
    near = np.linalg.norm(scan.points - centre, axis=2) < AFFINE_RADIUS
    rows, columns = strided(np.argwhere(near), AFFINE_SAMPLES).T
    samples = np.c_[scan.points[rows, columns], np.ones(len(rows))]
    affine = np.linalg.lstsq(samples, np.c_[columns, rows])[0]
    sight = unit(np.cross(affine[:3, 0], affine[:3, 1]))
    place = centre + np.copysign(FAR_AWAY, sight @ pose[:3, 2]) * sight
    return Sensor(scan.colours, place, lambda points: points @ affine[:3] + affine[3])
