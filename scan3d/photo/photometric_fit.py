"""Fit one photo's camera and light to many surfaces, and see what each leaves unexplained."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.photo import Portrait, View
from scan3d.photo.camera_fit import VIEW_PARAMETERS, pixel_jacobian
from scan3d.photo.light import harmonics, log_brightness

LIGHT = 12  # the harmonics, and a near lamp's fall-off along x, y and z
LAST = VIEW_PARAMETERS + LIGHT  # the column of the residual
BLURS = (2.2, 1.5, 1.0, 0.8, 0.8)  # mm, round by round
FIRMNESS = np.r_[1, 1, 1, 1e-3, 1e-3, 5, 0.3, np.full(LIGHT, 1e-4)]  # holds the view near its start
CHUNK = 8  # surfaces at once, so that their rows stay in the processor's cache
LEAST_OVERLAP = 0.4


class Grain(NamedTuple):
    """How finely shades are compared."""

    outlier: float  # log brightness, past which a sample is a mole, a shadow or another face
    shared: float  # how much of the skin's own colour two neighbouring samples are taken to share
    relative: float  # 1 judges the misfit against the photo's own contrast there; 0, as it is
    falloff: float  # how freely brightness may drift across the face
    sharpness: float  # a power on the misfit, which makes strangers' spread alike at every grain


# At these pixels a millimetre. A coarse photo has lost the creases, and keeps only the broad
# shades.
GRAINS = {0.5: Grain(0.12, 0.5, 0.0, 0.01, 0.3), 1.0: Grain(0.04, 0.5, 1.0, 0.0, 1.0)}


def photometric_fit(
    portrait: Portrait, view: View, surfaces: Array, trust: Array, before: Array, start: Array
) -> tuple[Array, Array]:
    """The misfit (f,) of each surface, and the change of `view` (f, 7) that gives it, from `start`.

    `surfaces` (f, n, 6) are points and normals in correspondence, NaN where unmeasured; the last
    has no gap. `before` (n,) is an earlier neighbour of each sample.
    """
    sharpness = view.scale * np.hypot(*portrait.placing[0, :2])
    grain = Grain(
        *(float(np.interp(sharpness, [*GRAINS], values)) for values in zip(*GRAINS.values()))
    )
    slopes = (
        (pixel_jacobian(view, surfaces[-1, :, :3]) * view.scale)
        .astype(np.float32)
        .reshape(-1, VIEW_PARAMETERS)
    )
    images = [
        log_brightness(portrait, blur) / np.array((1, view.scale, view.scale), np.float32)
        for blur in BLURS
    ]
    misfits, changes, trust = np.empty(len(surfaces)), start.copy(), trust.astype(np.float32)
    for first in range(0, len(surfaces), CHUNK):
        chunk = np.s_[first : first + CHUNK]
        points, normals = surfaces[chunk, :, :3], surfaces[chunk, :, 3:]
        places, terms = (
            view.project(points).astype(np.float32),
            harmonics(normals, points * grain.falloff),
        )
        light = np.zeros((len(points), LIGHT), np.float32)
        for number, image in enumerate(images):
            pixels = places + (changes[chunk].astype(np.float32) @ slopes.T).reshape(places.shape)
            table, sums = _table(
                image,
                pixels,
                terms,
                slopes,
                light,
                before,
                trust,
                grain.outlier if number else 10.0,
                grain.shared,
            )
            if number < len(images) - 1:
                system = (table.mT @ table).astype(float)
                pull = -system[:, :LAST, LAST]
                pull[:, :VIEW_PARAMETERS] -= FIRMNESS[:VIEW_PARAMETERS] * (
                    changes[chunk] - start[chunk]
                )
                step = np.linalg.solve(
                    system[:, :LAST, :LAST] + np.diag(FIRMNESS), pull[..., None]
                )[..., 0]
                changes[chunk] += step[:, :VIEW_PARAMETERS]
                light += step[:, VIEW_PARAMETERS:]
        misfit, contrast, overlap = sums.T + 1e-6
        misfit /= contrast**grain.relative * overlap ** (1 - grain.relative)
        misfits[chunk] = np.where(
            overlap > LEAST_OVERLAP * trust.sum(), misfit**grain.sharpness, np.nan
        )
    return misfits, changes


@kernel
def _table(
    image: Array,
    pixels: Array,
    terms: Array,
    slopes: Array,
    light: Array,
    before: Array,
    trust: Array,
    outlier: float,
    shared: float,
) -> tuple[Array, Array]:
    """Weighted rows of slopes and residual; and the sums of misfit, contrast and trust."""
    faces, count, _ = pixels.shape
    table, plain = (
        np.zeros((faces, count, LAST + 1), np.float32),
        np.empty((count, LAST + 2), np.float32),
    )
    sums, tied = np.zeros((faces, 3)), np.float32(shared)
    for f in range(faces):
        for i in range(count):
            u, v, j = pixels[f, i, 0], pixels[f, i, 1], before[i]
            if not (0 <= u < image.shape[1] - 1 and 0 <= v < image.shape[0] - 1):
                plain[i, LAST] = np.nan
                continue
            left, top = int(u), int(v)
            u, v = u - np.float32(left), v - np.float32(top)
            for k in range(3):  # brightness, then its two slopes
                upper = image[top, left, k] + u * (image[top, left + 1, k] - image[top, left, k])
                lower = image[top + 1, left, k] + u * (
                    image[top + 1, left + 1, k] - image[top + 1, left, k]
                )
                plain[i, LAST - k] = upper + v * (lower - upper)
            level, across, down = plain[i, LAST], plain[i, LAST - 1], plain[i, LAST - 2]
            plain[i, LAST + 1] = level
            for k in range(VIEW_PARAMETERS):
                plain[i, k] = across * slopes[2 * i, k] + down * slopes[2 * i + 1, k]
            for k in range(LIGHT):
                plain[i, VIEW_PARAMETERS + k] = -terms[f, i, k]
                level -= terms[f, i, k] * light[f, k]
            plain[i, LAST] = level
            square = ((level - tied * plain[j, LAST]) / outlier) ** 2
            if j < i and square == square:
                contrast = ((plain[i, LAST + 1] - plain[j, LAST + 1]) / outlier) ** 2
                sums[f, 0] += trust[i] * square / (1 + square)
                sums[f, 1] += trust[i] * contrast / (1 + contrast)
                sums[f, 2] += trust[i]
                weight = np.float32(np.sqrt(trust[i]) / (1 + square))
                for k in range(LAST + 1):
                    table[f, i, k] = weight * (plain[i, k] - tied * plain[j, k])
    return table, sums
