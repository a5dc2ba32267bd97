"""A scan as it comes from a file: a range image, a cloud or a mesh."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self, TypeVar

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import dot, transformed, unit

NOT_METRIC = "scan3d: not metric"  # written into a mesh file whose shape is a guess or an edit
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "in": 25.4, "m": 1000.0}
SCALES = (1e-9, 1e9)  # mm in one unit: the least and the most


def unit_name(scale: float) -> str:
    """The name of a unit of `scale` mm: "cm", or "2.5 mm"."""
    names = {millimetres: name for name, millimetres in MILLIMETRES.items()}
    return names.get(scale, f"{scale:.9g} mm")


def unit_scale(name: str) -> float:
    """The mm in a unit that `unit_name` named."""
    return MILLIMETRES.get(name) or float(name.removesuffix(" mm"))


@dataclass(frozen=True, eq=False)
class Scan:
    """What the three kinds of scan share. Positions are on the input's own axes and units.

    >>> scan = scan3d.read(scan3d.sample_scans() / "enrol/s0000.png")
    >>> isinstance(scan, scan3d.Scan), scan.unit
    (True, 'mm')
    """

    points: Array = field(repr=False)
    colours: Array | None = field(default=None, repr=False, kw_only=True)  # uint8 RGB, one a point
    name: str = field(default="scan", kw_only=True)
    unit: str | None = field(default=None, kw_only=True)  # a key of MILLIMETRES; None if unknown
    scale: float | None = field(default=None, repr=False, kw_only=True)  # mm, in place of a unit
    viewpoint: Array | None = field(default=None, repr=False, kw_only=True)  # the sensor's place
    digest: str = field(default="", repr=False, kw_only=True)  # SHA-256 of the source file
    landmarks: dict[str, Array] | None = field(default=None, repr=False, kw_only=True)  # if given
    notes: tuple[str, ...] = field(default=(), repr=False, kw_only=True)  # such as a lost texture
    metric: bool = field(default=True, repr=False, kw_only=True)  # False if guessed or edited

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", np.ascontiguousarray(self.points, dtype=float))
        dimensions = 3 if isinstance(self, RangeImage) else 2
        if self.points.ndim != dimensions or self.points.shape[-1] != 3:
            raise Scan3dError(f"{self.name}: points of shape {self.points.shape} are not x, y, z")
        if self.unit is not None and self.unit not in MILLIMETRES:
            raise Scan3dError(f"unknown unit {self.unit!r}: use one of {', '.join(MILLIMETRES)}")
        if self.scale is not None and not (
            isinstance(self.scale, Real) and SCALES[0] <= self.scale <= SCALES[1]
        ):
            raise Scan3dError(f"the scale must be a positive number of mm, not {self.scale!r}")

    @property
    def millimetres(self) -> float | None:
        """In one of its units, if that is known."""
        return self.scale or MILLIMETRES.get(self.unit or "")

    def moved(self, matrix: Array) -> Self:
        """The scan after a 4x4 transform."""
        marks = self.landmarks and {k: transformed(matrix, p) for k, p in self.landmarks.items()}
        viewpoint = None if self.viewpoint is None else transformed(matrix, self.viewpoint)
        return replace(
            self, points=transformed(matrix, self.points), viewpoint=viewpoint, landmarks=marks
        )

    def provenance(self) -> dict[str, Any]:
        """The fields that pass unchanged to another kind of scan made from this one."""
        names = {f.name for f in fields(Scan)} - {"points", "colours"}
        return {name: getattr(self, name) for name in names}


AnyScan = TypeVar("AnyScan", bound=Scan)


@dataclass(frozen=True, eq=False)
class Cloud(Scan):
    """Loose `points` (n, 3).

    >>> scan3d.Cloud(np.zeros((5, 3)), unit="m").millimetres
    1000.0
    """


@dataclass(frozen=True, eq=False)
class Texture:
    """A picture, and where each triangle's corners lie on it."""

    image: Array = field(repr=False)  # (height, width, 3) uint8
    uv: Array = field(repr=False)  # (m, 3, 2) from 0 to 1, with v upwards

    def at(self, uv: Array) -> Array:
        """The colours (..., 3) at places (..., 2) on the picture."""
        height, width = self.image.shape[:2]
        rows = ((1 - uv[..., 1]) * height).astype(int).clip(0, height - 1)
        return self.image[rows, (uv[..., 0] * width).astype(int).clip(0, width - 1)]


@dataclass(frozen=True, eq=False)
class Mesh(Scan):
    """`points` (n, 3) joined by `triangles` (m, 3).

    >>> shift = np.eye(4)
    >>> shift[2, 3] = 10
    >>> scan3d.Mesh(np.eye(3), [[0, 1, 2]]).moved(shift).points[:, 2].tolist()
    [10.0, 10.0, 11.0]
    """

    triangles: Array = field(repr=False)
    texture: Texture | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        triangles = np.asarray(self.triangles).reshape(-1, 3)
        if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(self.points):
            raise Scan3dError(
                f"{self.name}: a triangle uses a vertex that does not exist; export the mesh again"
            )
        object.__setattr__(self, "triangles", np.ascontiguousarray(triangles, dtype=np.int32))

    @property
    def vertices(self) -> Array:
        return self.points


@dataclass(frozen=True, eq=False)
class ColourImage:
    """The picture that came with a depth image, at its own resolution."""

    pixels: Array = field(repr=False)  # (height, width, 3) uint8 RGB
    camera: Camera
    from_depth: Array = field(repr=False)  # 4x4, from the depth camera's axes to this one's, in mm


@dataclass(frozen=True, eq=False)
class RangeImage(Scan):
    """`points` (height, width, 3) on a sensor's grid, NaN where nothing was measured.

    >>> camera = scan3d.Camera.centred(width=4, height=3, focal=500)
    >>> wall = scan3d.RangeImage.from_depth(np.full((3, 4), 1000.0), camera)
    >>> wall.points[0, 0].tolist()
    [-3.0, -2.0, 1000.0]
    """

    camera: Camera | None = field(default=None, kw_only=True)
    # What `colours` were resampled from, unless they are that very picture.
    colour_image: ColourImage | None = field(default=None, repr=False, kw_only=True)

    @classmethod
    def from_depth(cls, depth: Array, camera: Camera, **details: Any) -> "RangeImage":
        """From depth (height, width) in millimetres, NaN where it is missing."""
        points = camera.back_project(depth)
        return cls(points, camera=camera, unit="mm", viewpoint=camera.viewpoint, **details)

    def moved(self, matrix: Array) -> Self:
        return replace(super().moved(matrix), camera=None, colour_image=None)

    @property
    def depth(self) -> Array:
        """Distance (height, width) along the line of sight: z, or the grid's mean normal."""
        if self.camera is not None:
            return self.points[..., 2].astype(np.float32)
        return (self.points @ self._sight).astype(np.float32)

    @property
    def spacing(self) -> float:
        """The usual distance between neighbouring samples."""
        step = 1 + len(self.points) // 48
        steps = np.diff(self.points[::step], axis=1), np.diff(self.points[:, ::step], axis=0)
        squares = [dot(d, d)[np.isfinite(d[..., 0])] for d in steps]
        return max((float(np.quantile(s, 0.3)) ** 0.5 for s in squares if s.size), default=0.0)

    def with_depth(self, depth: Array) -> Self:
        """The image with each sample moved along its line of sight to this depth."""
        if self.camera is not None:
            return replace(self, points=self.camera.back_project(depth))
        return replace(self, points=self.points + (depth - self.depth)[..., None] * self._sight)

    def window(self, rows: slice, columns: slice) -> Self:
        """A rectangle of the grid, whose camera sees it as before."""
        points = self.points[rows, columns]
        camera = self.camera and self.camera.window(rows, columns)
        colours = None if self.colours is None else self.colours[rows, columns]
        return replace(self, points=points, colours=colours, camera=camera)

    @cached_property
    def _sight(self) -> Array:
        across, down = (np.nan_to_num(np.diff(self.points, axis=axis)) for axis in (1, 0))
        return unit(unit(np.cross(across[1:], down[:, 1:])).sum((0, 1)))
