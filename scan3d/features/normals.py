"""A face's normals on the cylinder grid."""

import numpy as np

from scan3d.clean.filters import gaussian
from scan3d.core.arrays import Array, read_only
from scan3d.features.base import BaseFace, Feature
from scan3d.surface import cylinder
from scan3d.surface.normals import grid_normals

# Differences magnify noise, so the grid is first smoothed, and a noisier one more. In cells:
BLUR_WITHOUT_NOISE = 0.6
BLUR_PER_MM_OF_NOISE = 1.5
BLUR_RANGE = (0.8, 3.0)


@Feature
def normal_map(face: BaseFace) -> Array:
    """Unit normals (height, width, 3), NaN where there is no surface."""
    return read_only(smoothed_normals(face, extra_blur=0.0))


def smoothed_normals(face: BaseFace, *, extra_blur: float) -> Array:
    """The normal map, smoothed over so many more cells."""
    blur = BLUR_WITHOUT_NOISE + BLUR_PER_MM_OF_NOISE * face.aligned.quality.noise
    width = extra_blur + float(np.clip(blur, *BLUR_RANGE))
    return grid_normals(cylinder.wrap(gaussian(face.aligned.radius, width=width)))
