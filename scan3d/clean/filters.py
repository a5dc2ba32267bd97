"""Filters for depth images (height, width) in which NaN marks a missing sample, and stays."""

from typing import Any

import cv2
import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError

MAD_TO_SIGMA = 1.4826  # for Gaussian noise


def median(depth: Array, *, passes: int = 1) -> Array:
    """The median of the measured samples in each 3x3 square; of an even number, the upper one."""
    for _ in range(passes):
        depth = _median(_padded(depth, 1), np.float32(0))
    return depth


def near_median(depth: Array, limit: float) -> Array:
    """Only the samples within `limit` of their median."""
    return _median(_padded(depth, 1), np.float32(max(limit, 1e-30)))


def gaussian(depth: Array, *, width: float = 1.0) -> Array:
    """Gaussian smoothing; `width` is the standard deviation in pixels."""
    return edge_preserving(depth, width=width, step=np.inf)


def edge_preserving(depth: Array, *, width: float = 1.0, step: float = 5.0) -> Array:
    """Bilateral smoothing over `width` pixels, which never mixes samples `step` apart in depth."""
    if not (0 < width <= 50 and step > 0):
        raise Scan3dError("smoothing needs a width from 0 to 50 pixels and a step above 0")
    reach = int(np.ceil(2 * width))
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2).astype(np.float32)
    return _bilateral(_padded(depth, reach), bell, np.float32(1 / step))


def depth_noise(depth: Array) -> float:
    """The standard deviation of a sample about a parabola through its neighbours."""
    rows = depth[:: 1 + len(depth) // 64]
    rough = np.abs(np.diff(rows, 4, axis=1))
    rough = rough[np.isfinite(rough)]
    return MAD_TO_SIGMA * float(np.median(rough)) / 70**0.5 if rough.size else 0.0


def _padded(depth: Array, margin: int) -> Array:
    if np.ndim(depth) != 2:
        raise Scan3dError(f"an array of shape {np.shape(depth)} is not a depth image")
    return cv2.copyMakeBorder(
        np.asarray(depth, np.float32), *[margin] * 4, cv2.BORDER_CONSTANT, value=np.nan
    )


@kernel
def _median(padded: Array, limit: np.float32) -> Array:
    """Medians or, with a `limit`, the samples that near theirs. No branch, so it is vectorised."""

    def filled(value: float, stand_in: float) -> tuple[float, float]:
        # Missing samples count as too high and too low in turn, which leaves the middle in place.
        return (value, stand_in) if value == value else (stand_in, -stand_in)

    def in_order(a: float, b: float, c: float) -> tuple[float, float, float]:
        return min(min(a, b), c), max(min(a, b), min(max(a, b), c)), max(max(a, b), c)

    def three(row: Array, x: int, stand_in: Any) -> tuple[tuple[float, float, float], float]:
        a, stand_in = filled(row[x], stand_in)
        b, stand_in = filled(row[x + 1], stand_in)
        c, stand_in = filled(row[x + 2], stand_in)
        return in_order(a, b, c), stand_in

    result = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    for y in range(len(result)):
        above, own, below, out = padded[y], padded[y + 1], padded[y + 2], result[y]
        for x in range(len(out)):
            a, stand_in = three(above, x, np.float32(np.inf))
            b, stand_in = three(own, x, stand_in)
            c, stand_in = three(below, x, stand_in)
            low, high = max(max(a[0], b[0]), c[0]), min(min(a[2], b[2]), c[2])
            middle = in_order(low, in_order(a[1], b[1], c[1])[1], high)[1]
            centre = own[x + 1]
            kept = centre if abs(centre - middle) <= limit else np.float32(np.nan)
            out[x] = middle if (limit == 0) & (centre == centre) else kept
    return result


@kernel
def _bilateral(padded: Array, bell: Array, inverse_step: np.float32) -> Array:
    """Down the columns, then along the rows: nearly the full window's result, in few taps."""
    reach, zero, one = len(bell) // 2, np.float32(0), np.float32(1)
    height, width = padded.shape[0] - 2 * reach, padded.shape[1] - 2 * reach
    result, line = (
        np.empty((height, width), np.float32),
        np.full(padded.shape[1], np.nan, np.float32),
    )
    sums, totals = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        for down in True, False:
            centre, out = (
                (padded[y + reach, reach:], line[reach:]) if down else (line[reach:], result[y])
            )
            sums[:], totals[:] = 0, 1
            for k in range(len(bell)):
                source, near = padded[y + k, reach:] if down else line[k:], bell[k]
                for x in range(width if k != reach else 0):
                    gap = source[x] - centre[x]
                    alike = one - (gap * inverse_step) * (gap * inverse_step)
                    weight, gap = (
                        near * alike * alike if alike > 0 else zero,
                        gap if alike > 0 else zero,
                    )
                    sums[x] += weight * gap
                    totals[x] += weight
            for x in range(width):
                out[x] = centre[x] + sums[x] / totals[x]
    return result
