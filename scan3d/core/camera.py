"""The geometry of a camera."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from scan3d.core.arrays import Array

FAR_AWAY = 1e5  # mm; stands in for an orthographic camera's place
NEWTON_STEPS = 12  # a ray that has not settled by then has no solution
NUDGE = 1e-6  # of the focal length, for a finite difference
SETTLED = 1e-5  # of the focal length: a hundredth of a pixel, or less


@dataclass(frozen=True)
class Camera:
    """A pinhole camera with x right, y down and z away. Its lengths are pixels.

    >>> camera = scan3d.Camera(640, 480, fx=500, fy=500, cx=320, cy=240)
    >>> camera.project(np.array([100.0, 0, 1000])).tolist()
    [370.0, 240.0]
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    depth_scale: float = 1000.0  # stored units in a metre
    mirrored: bool = False  # the image is flipped left to right, as Kinect drivers deliver it
    orthographic: bool = False  # rays are parallel, and fx and fy are pixels a millimetre
    distortion: tuple[float, ...] = ()  # OpenCV's k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4

    @classmethod
    def centred(cls, width: int, height: int, focal: float, depth_scale: float = 1000) -> "Camera":
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, depth_scale)

    @property
    def viewpoint(self) -> Array:
        return np.array([0, 0, -FAR_AWAY if self.orthographic else 0.0])

    def window(self, rows: slice, columns: slice) -> "Camera":
        """The camera of a rectangle that is cut from this one's image."""
        kept_rows = range(self.height)[rows]
        kept_columns = range(self.width)[columns]
        return replace(
            self,
            width=len(kept_columns),
            height=len(kept_rows),
            cx=self.cx - kept_columns.start,
            cy=self.cy - kept_rows.start,
        )

    def resized(self, width: int, height: int) -> "Camera":
        """The camera of this one's image, stretched to another size."""
        across = width / self.width
        down = height / self.height
        return replace(
            self,
            width=width,
            height=height,
            fx=self.fx * across,
            fy=self.fy * down,
            cx=(self.cx + 0.5) * across - 0.5,
            cy=(self.cy + 0.5) * down - 0.5,
        )

    def back_project(self, depth: Array) -> Array:
        """Points (height, width, 3) from depth (height, width) in mm. NaN stays NaN."""
        across, down = _undistorted_rays(self) if any(self.distortion) else _plain_rays(self)
        reach = depth * 0 + 1 if self.orthographic else depth
        points = np.empty((*depth.shape, 3))
        np.multiply(reach, -across if self.mirrored else across, out=points[..., 0])
        np.multiply(reach, down, out=points[..., 1])
        points[..., 2] = depth + 0 * across if any(self.distortion) else depth
        return points

    def project(self, points: Array) -> Array:
        """Pixels (..., 2), column first, of points (..., 3)."""
        reach = 1 if self.orthographic else points[..., 2:]
        rays = points[..., :2] / reach * (-1 if self.mirrored else 1, 1)
        if any(self.distortion):
            rays = np.stack(_distorted(rays[..., 0], rays[..., 1], self.distortion), -1)
        return rays * (self.fx, self.fy) + (self.cx, self.cy)


def _plain_rays(camera: Camera) -> tuple[Array, Array]:
    across = (np.arange(camera.width) - camera.cx) / camera.fx
    down = (np.arange(camera.height)[:, None] - camera.cy) / camera.fy
    return across, down


def _distorted(x: Array, y: Array, coefficients: tuple[float, ...]) -> tuple[Array, Array]:
    """Where a lens sends the ray (x, y, 1): the rational Brown-Conrady model, with thin prisms."""
    k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4 = (*coefficients, *[0.0] * 12)[:12]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    across = x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2)
    down = y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)
    return across, down


@lru_cache(maxsize=4)
def _undistorted_rays(camera: Camera) -> tuple[Array, Array]:
    """Each pixel's ray, by Newton's method; NaN in corners that the lens's model does not reach.

    OpenCV's own fixed-point iteration does not converge at the edge of a wide lens.
    """
    seen_x, seen_y = np.broadcast_arrays(*_plain_rays(camera))
    x = seen_x.copy()
    y = seen_y.copy()
    with np.errstate(all="ignore"):
        for _ in range(NEWTON_STEPS):
            here = np.array(_distorted(x, y, camera.distortion))
            miss_x = seen_x - here[0]
            miss_y = seen_y - here[1]
            settled = np.hypot(miss_x, miss_y) < SETTLED
            if settled.all():
                break
            # The Jacobian is [[a, b], [c, d]], by forward differences.
            a, c = (np.array(_distorted(x + NUDGE, y, camera.distortion)) - here) / NUDGE
            b, d = (np.array(_distorted(x, y + NUDGE, camera.distortion)) - here) / NUDGE
            determinant = a * d - b * c
            x += (d * miss_x - b * miss_y) / determinant
            y += (a * miss_y - c * miss_x) / determinant
        settled &= x * seen_x + y * seen_y >= 0
    return np.where(settled, x, np.nan), np.where(settled, y, np.nan)
