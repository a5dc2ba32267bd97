"""A face in the face frame: origin at the nose tip, x to the subject's left, y up, z out; in mm."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh

RADIUS_STEP = 1 / 128  # mm; 16 bits of it reach past any head
MOST_STEPS = 2**16 - 1
NOISE_COST = 0.2  # a millimetre of noise is about as bad as missing this share of the face


@dataclass(frozen=True)
class Quality:
    coverage: float  # share of the face that was measured
    noise: float  # mm
    residual: float  # mm between the scan and the head fitted to it; pixels for a photo
    yaw: float  # degrees, towards the sensor or, where that is unknown, on the input's axes
    pitch: float
    roll: float

    @property
    def merit(self) -> float:
        """One number to sort faces by: higher is better."""
        return self.coverage - NOISE_COST * self.noise


@dataclass(frozen=True)
class Recipe:
    """All that a face was made from. Two faces of one recipe are the same."""

    source: str  # the content key of the whole input; empty if that is no longer known
    version: str  # of scan3d
    settings: dict[str, Any]  # those that shape a face
    models: dict[str, str]  # the content key of each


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
    """What either pipeline makes of its input."""

    radius: Array  # on the cylinder grid, NaN where there is no surface
    measured: Array  # on the grid; the other cells were filled or, for a photo, not seen
    texture: Array | None  # on the grid, uint8 RGB
    points: dict[str, Array]  # the fitted head's landmarks, or the given ones, in the face frame
    estimated: frozenset[str]  # landmarks that were not seen
    transform: Array  # 4x4, from the input's axes and units to the face frame
    quality: Quality
    name: str = "face"
    digest: str = ""  # SHA-256 of the source file
    recipe: Recipe | None = None  # not worked out for a face that is only searched for
    unit: str = "mm"  # the input's
    unit_guessed: bool = False  # from the face's size, as nothing stated it
    viewpoint: Array | None = None
    portrait: Portrait | None = None  # the photo that the shape was guessed from
    picture: Portrait | None = None  # what a range camera saw of it, in colour or infrared
    notes: tuple[str, ...] = ()
    given: frozenset[str] = frozenset()  # the landmarks that a user gave
    surface: Mesh | None = None  # at the scan's own resolution; a gallery does not keep it
    fit: HeadFit | None = None  # of which a gallery keeps only the pose and coefficients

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
        portrait = self.portrait
        if portrait is not None:
            return {name: portrait.in_photo(pixel) for name, pixel in portrait.landmarks.items()}
        to_input = np.linalg.inv(self.transform)
        return {name: transformed(to_input, point) for name, point in self.points.items()}


def quantised(radius: Array) -> Array:
    """Radii rounded as a gallery stores them, so that a fresh face scores as a stored one does."""
    steps = np.round(radius / RADIUS_STEP).clip(1, MOST_STEPS)
    return (steps * RADIUS_STEP).astype(np.float32)
