"""Photos of made-up people, with known truth."""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.photo import Photo
from scan3d.core.pose import unit
from scan3d.core.scan import Mesh
from scan3d.model.head_file import default_model
from scan3d.simulation.randomness import Stream, sitting_generator
from scan3d.simulation.scans import Sitting, stage
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise_perspective

# A pair is the range that each photo's value is drawn from.
DISTANCE = (550, 1300)  # mm to the nose
FRAME = 330  # mm across the picture at any distance: the head, with room to turn
FRAME_DEPTH = 60  # mm behind the nose, where that width is taken
LAMP_OFFSET = (0, -0.3)  # to the right and down, for each unit towards the camera: a little above
LAMP_SPREAD = 0.35  # the standard deviation of that offset
AMBIENT = (0.15, 0.5)  # the share of the light that comes from all around
GAMMA = 0.6  # the power from light to pixel values
BACKGROUND_LEVELS = (30, 240)  # of each channel
LENS_BLUR = 0.6  # pixels
PIXEL_NOISE = 1.5  # grey levels


@dataclass(frozen=True, eq=False)
class SimulatedPhoto:
    photo: Photo
    head: Mesh  # on the camera's axes
    camera: Camera
    landmarks: dict[str, Array]  # pixels


def simulate_photo(
    person: int = 0, sitting: Sitting | None = None, *, seed: int = 0, size: int = 360
) -> SimulatedPhoto:
    """Photograph made-up person number `person` under one lamp. Each `seed` is another day.

    >>> scan3d.simulate_photo(7, size=200).photo.pixels.shape
    (200, 200, 3)
    """
    rng = sitting_generator(Stream.PHOTO, person, seed)
    distance = rng.uniform(*DISTANCE)
    focal_length = size * (distance + FRAME_DEPTH) / FRAME
    camera = Camera.centred(size, size, focal_length)
    head, _ = stage(person, sitting or Sitting(), distance, rng)

    ideal = _lit_picture(head, camera, rng)
    pixels = cv2.GaussianBlur(ideal, (0, 0), LENS_BLUR) + rng.normal(0, PIXEL_NOISE, ideal.shape)
    photo = Photo(pixels.clip(0, 255).astype(np.uint8), f"person {person}")
    landmarks = default_model().landmarks(camera.project(head.points))
    return SimulatedPhoto(photo, head, camera, landmarks)


def _lit_picture(head: Mesh, camera: Camera, rng: np.random.Generator) -> Array:
    """The head (h, w, 3) with Lambertian shading and no cast shadows, before a plain background."""
    assert head.colours is not None
    raster = rasterise_perspective(head.points, head.triangles, camera)
    image = raster.interpolate(np.c_[vertex_normals(head.points, head.triangles), head.colours])
    normals = unit(image[..., :3])
    albedo = image[..., 3:]

    to_lamp = unit(np.r_[rng.normal(LAMP_OFFSET, LAMP_SPREAD), -1])
    ambient = rng.uniform(*AMBIENT)
    light = ambient + (1 - ambient) * (normals @ to_lamp).clip(0)
    background = rng.uniform(*BACKGROUND_LEVELS, size=3)
    return np.where(raster.seen[..., None], albedo * light[..., None] ** GAMMA, background)
