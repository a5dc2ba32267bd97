"""A photograph as it comes from a file, and a face found in one."""

from dataclasses import dataclass, field, replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import transformed

LEAST_NEARNESS = 1e-5  # 1/mm; an orthographic camera is taken to stand this far away


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright picture: colour, grey or infrared.

    >>> photo = scan3d.read(scan3d.sample_scans() / "photo/0000.jpg")
    >>> isinstance(photo, scan3d.Photo), photo.pixels.shape
    (True, (360, 360, 3))
    """

    pixels: Array = field(repr=False)  # (height, width, 3) uint8 RGB
    name: str = "photo"
    digest: str = field(default="", repr=False)  # SHA-256 of the source file
    landmarks: dict[str, Array] | None = field(default=None, repr=False)  # pixels, if given
    notes: tuple[str, ...] = field(default=(), repr=False)  # such as an option that did not apply


@dataclass(frozen=True, eq=False)
class View:
    """A camera that looks at a face: pixel = centre + (x, -y) · scale / (1 - nearness · z).

    Unlike a focal length, `nearness` stays well conditioned when the camera is far away.
    """

    pose: Array  # 4x4, from the face to axes with x right, y up and z towards the camera
    scale: float  # pixels a millimetre where z is 0
    nearness: float  # 1 / the camera's z in mm
    centre: float  # the pixel, across and down, on the camera's axis

    def project(self, points: Array) -> Array:
        """Pixels (..., 2), column first, of points (..., 3)."""
        x, y, z = self.pose[:3, :3] @ points.reshape(-1, 3).T + self.pose[:3, 3:]
        scales = self.scale / (1 - self.nearness * z)
        pixels = np.stack([self.centre + x * scales, self.centre - y * scales], 1)
        return pixels.reshape(*points.shape[:-1], 2)

    @property
    def viewpoint(self) -> Array:
        distance = 1 / max(self.nearness, LEAST_NEARNESS)
        return transformed(np.linalg.inv(self.pose), np.array([0, 0, distance]))

    def of(self, matrix: Array) -> "View":
        """The same view, of points that `matrix` takes to those seen so far."""
        return replace(self, pose=self.pose @ matrix)


@dataclass(frozen=True, eq=False, repr=False)
class Portrait:
    """A square crop around one face."""

    pixels: Array  # uint8 RGB
    placing: Array  # 2x3, from the crop's pixels to the photo's
    size: tuple[int, int]  # the photo's height and width
    mesh: Array  # (468, 2) MediaPipe's points in the crop; (0, 2) for a profile
    landmarks: dict[str, Array]  # in the crop
    view: View  # of the face frame

    @classmethod
    def of_drawing(cls, pixels: Array, view: View) -> "Portrait":
        """A picture that was drawn through `view`, with no points found in it yet."""
        side = len(pixels)
        return cls(pixels, np.eye(2, 3), (side, side), np.empty((0, 2)), {}, view)

    def in_photo(self, pixels: Array) -> Array:
        return pixels @ self.placing[:, :2].T + self.placing[:, 2]

    def in_crop(self, pixels: Array) -> Array:
        return np.linalg.solve(self.placing[:, :2], (pixels - self.placing[:, 2]).T).T

    def shows(self, pixels: Array) -> Array:
        """Which pixels (..., 2) lie in both the crop and the photo."""
        outer = self.in_photo(pixels)
        inside = (pixels >= 0) & (pixels <= len(self.pixels) - 1)
        inside &= (outer >= 0) & (outer <= np.subtract(self.size[::-1], 1))
        return inside[..., 0] & inside[..., 1]
