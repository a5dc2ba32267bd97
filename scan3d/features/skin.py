"""A scan's own surface at the head model's samples, so that all scans correspond."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import transformed, unit
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters
from scan3d.features.normals import smoothed_normals
from scan3d.model.gauss_newton import sample_surface
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear

FURTHEST = 3.0  # mm from the fitted head; what lies further off is hair, or the wrong fold of skin
# Cells, by the scan's noise in mm. Shading shows a normal's noise more than an angle does.
EXTRA_BLUR = {0.2: 0.4, 0.7: 1.5}


def skin_samples(face: BaseFace) -> Array:
    """Points and normals (s, 6) in the model's frame; NaN where nothing was measured."""
    pose, coefficients = head_parameters(face)
    samples, directions = sample_surface(face.models.head, coefficients)
    heights = cylinder.height_above(face.aligned.measured_radius, transformed(pose, samples))
    heights = np.where(np.abs(heights) < FURTHEST, heights, np.nan)
    points = samples - directions * heights[:, None]
    pixels = cylinder.unwrap(transformed(pose, points))[0]
    blur = float(np.interp(face.aligned.quality.noise, [*EXTRA_BLUR], [*EXTRA_BLUR.values()]))
    normals = bilinear(smoothed_normals(face, extra_blur=blur), pixels)
    return np.c_[points, unit(normals) @ pose[:3, :3]].astype(np.float32)
