"""Photos of made-up people, with known truth."""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.photo import Photo
from scan3d.core.pose import unit
from scan3d.core.scan import Mesh
from scan3d.model.head import default_model
from scan3d.simulation.scans import Sitting, day_of, stage
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import photograph


@dataclass(frozen=True, eq=False)
class SimulatedPhoto:
    photo: Photo
    head: Mesh  # on the camera's axes
    camera: Camera
    landmarks: dict[str, Array]  # pixels


def simulate_photo(
    person: int = 0, sitting: Sitting | None = None, *, seed: int = 0, size: int = 360
) -> SimulatedPhoto:
    """Photograph made-up person number `person` under one lamp. Each `seed` is another day."""
    rng = day_of(3, person, seed)
    distance = rng.uniform(550, 1300)
    camera = Camera.centred(size, size, size * (distance + 60) / 330)
    head = stage(person, sitting or Sitting(), distance, rng)[0]
    raster = photograph(head.points, head.triangles, camera)
    assert head.colours is not None
    shown = raster.interpolate(np.c_[vertex_normals(head.points, head.triangles), head.colours])
    lamp, ambient = unit(np.r_[rng.normal((0, -0.3), 0.35), -1]), rng.uniform(0.15, 0.5)
    light = ambient + (1 - ambient) * (unit(shown[..., :3]) @ lamp).clip(0)
    pixels = np.where(
        raster.seen[..., None], shown[..., 3:] * light[..., None] ** 0.6, rng.uniform(30, 240, 3)
    )
    pixels = cv2.GaussianBlur(pixels, (0, 0), 0.6) + rng.normal(0, 1.5, pixels.shape)
    photo = Photo(pixels.clip(0, 255).astype(np.uint8), f"person {person}")
    return SimulatedPhoto(
        photo, head, camera, default_model().landmarks(camera.project(head.points))
    )
