"""A face in the face frame: origin at the nose tip, x to the subject's left, y up, z out; in mm."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh

RADIUS_STEP = 1 / 128  # mm; a fresh face is rounded as a stored one is, so both score alike


@dataclass(frozen=True)
class Quality:
    coverage: float  # share of the face that was measured
    noise: float  # mm
    residual: float  # mm between the scan and the head fitted to it; pixels for a photo
    yaw: float  # degrees, towards the sensor or, where that is unknown, on the input's axes
    pitch: float
    roll: float


@dataclass(frozen=True, eq=False, repr=False)
class HeadFit:
    """The head model, posed and shaped to a surface."""

    model_key: str
    pose: Array  # 4x4, from the model's frame to the surface's
    coefficients: Array  # of the model's modes
    targets: Array  # (s, 3) the surface at each of the model's samples, in the model's frame
    inlier_weights: Array  # (s,) from 0, where the surface is missing or foreign, to 1
    residual: float  # mm

    def moved(self, matrix: Array) -> "HeadFit":
        return replace(self, pose=matrix @ self.pose)


@dataclass(frozen=True, eq=False, repr=False)
class AlignedFace:
    """All that a gallery keeps of a face, and what a fresh one has besides."""

    radius: Array  # on the cylinder grid, NaN where there is no surface
    measured: Array  # on the grid; the other cells were filled or, for a photo, not seen
    texture: Array | None  # on the grid, uint8 RGB
    points: dict[str, Array]  # landmarks in the face frame
    estimated: frozenset[str]  # landmarks that were not seen
    transform: Array  # 4x4, from the input's axes and units to the face frame
    quality: Quality
    name: str = "face"
    digest: str = ""  # SHA-256 of the source file
    recipe: str = ""  # the key of all that the face was made from: input, settings and model
    unit: str = "mm"  # the input's
    unit_guessed: bool = False  # from the face's size, as nothing stated it
    viewpoint: Array | None = None
    portrait: Portrait | None = None  # the photo that the shape was guessed from
    notes: tuple[str, ...] = ()
    surface: Mesh | None = None  # at the scan's own resolution; not kept
    fit: HeadFit | None = None  # not kept: it depends on the model
    memo: dict[str, Any] = field(default_factory=dict, init=False)  # descriptors, made once

    @property
    def metric(self) -> bool:
        """Whether the shape was measured, and not guessed from a photo."""
        return self.portrait is None

    @property
    def measured_radius(self) -> Array:
        return np.where(self.measured, self.radius, np.nan)

    @property
    def landmarks(self) -> dict[str, Array]:
        """Landmarks on the input's own axes and units; in a photo, pixels."""
        if self.portrait is not None:
            return {name: self.portrait.in_photo(p) for name, p in self.portrait.landmarks.items()}
        back = np.linalg.inv(self.transform)
        return {name: transformed(back, point) for name, point in self.points.items()}


def quantised(radius: Array) -> Array:
    return (np.round(radius / RADIUS_STEP).clip(1, 65535) * RADIUS_STEP).astype(np.float32)
