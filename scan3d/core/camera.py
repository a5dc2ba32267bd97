"""The geometry of a camera."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array

FAR_AWAY = 1e5  # mm; stands in for an orthographic camera's place


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with x right, y down and z away. Its lengths are pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float = 1000.0  # stored units in a metre
    mirrored: bool = False  # the image is flipped left to right, as Kinect drivers deliver it
    orthographic: bool = False  # rays are parallel, and fx and fy are pixels a millimetre

    @classmethod
    def centred(cls, width: int, height: int, focal: float, depth_scale: float = 1000) -> "Camera":
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, depth_scale)

    @property
    def viewpoint(self) -> Array:
        return np.array([0, 0, -FAR_AWAY if self.orthographic else 0.0])

    def back_project(self, depth: Array) -> Array:
        """Points (height, width, 3) from depth (height, width) in mm. NaN stays NaN."""
        points = np.empty((*depth.shape, 3))
        across = (np.arange(self.width) - self.cx) / self._signed_fx
        down = (np.arange(self.height)[:, None] - self.cy) / self.fy
        reach = depth * 0 + 1 if self.orthographic else depth
        np.multiply(reach, across, out=points[..., 0])
        np.multiply(reach, down, out=points[..., 1])
        points[..., 2] = depth
        return points

    def project(self, points: Array) -> Array:
        """Pixels (..., 2), column first, of points (..., 3)."""
        reach = 1 if self.orthographic else points[..., 2:]
        return points[..., :2] / reach * (self._signed_fx, self.fy) + (self.cx, self.cy)

    @property
    def _signed_fx(self) -> float:
        return -self.fx if self.mirrored else self.fx
