"""Filters for depth images (height, width) in which NaN marks a missing sample, and stays."""

from typing import Any

import cv2
import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError
from scan3d.surface.sampling import strided

MAD_TO_SIGMA = 1.4826  # standard deviations of Gaussian noise in its median absolute deviation
MIDMEAN_TO_SIGMA = 1.442  # and in the mean of the middle half of its absolute values
MAX_WIDTH = 50  # pixels; the time taken grows with the width
WINDOW_RADIUS = 2  # standard deviations, which hold 95% of a Gaussian
NOISE_ROWS = 64  # of an image, enough for a steady median
FOURTH_DIFFERENCE_GAIN = 70**0.5  # on white noise: the length of the taps (1, -4, 6, -4, 1)


def median(depth: Array, *, passes: int = 1) -> Array:
    """The median of the measured samples in each 3x3 square; of an even number, the upper one."""
    for _ in range(passes):
        depth = _median(_padded(depth, 1), np.float32(0))
    return depth


def near_median(depth: Array, limit: float) -> Array:
    """Only the samples within `limit` of their median; the others become NaN."""
    limit = max(limit, 1e-30)  # 0 would ask for the medians themselves
    return _median(_padded(depth, 1), np.float32(limit))


def gaussian(depth: Array, *, width: float = 1.0) -> Array:
    """Gaussian smoothing; `width` is the standard deviation in pixels."""
    return edge_preserving(depth, width=width, step=np.inf)


def edge_preserving(depth: Array, *, width: float = 1.0, step: float = 5.0) -> Array:
    """Bilateral smoothing over `width` pixels, which never mixes samples `step` apart in depth.

    Each sample becomes the weighted mean of its window (Tomasi and Manduchi 1998). A neighbour d
    pixels away, whose depth differs by h, has a Gaussian weight times Tukey's biweight:

        exp(-(d / width)^2 / 2) max(1 - (h / step)^2, 0)^2
    """
    if not (0 < width <= MAX_WIDTH and step > 0):
        raise Scan3dError(
            f"smoothing needs a width from 0 to {MAX_WIDTH} pixels and a step above 0"
        )
    radius = int(np.ceil(WINDOW_RADIUS * width))
    offsets = np.arange(-radius, radius + 1)
    taps = np.exp(-0.5 * (offsets / width) ** 2).astype(np.float32)
    return _bilateral(_padded(depth, radius), taps, np.float32(1 / step))


def depth_noise(depth: Array) -> float:
    """The standard deviation of the samples' noise.

    Fourth differences along the rows cancel a smooth surface, and the mean of their middle half
    ignores its edges. A median would jump from one of a coarse sensor's depth steps to the next.
    """
    differences = np.abs(np.diff(strided(depth, NOISE_ROWS), 4, axis=1))
    differences = differences[np.isfinite(differences)]
    if not differences.size:
        return 0.0
    quarter = len(differences) // 4
    middle_half = np.sort(differences)[quarter : len(differences) - quarter]
    return MIDMEAN_TO_SIGMA * float(middle_half.mean()) / FOURTH_DIFFERENCE_GAIN


def _padded(depth: Array, margin: int) -> Array:
    """The image as float32, with `margin` pixels of NaN on each side."""
    if np.ndim(depth) != 2:
        raise Scan3dError(f"an array of shape {np.shape(depth)} is not a depth image")
    image = np.asarray(depth, np.float32)
    return cv2.copyMakeBorder(
        image, margin, margin, margin, margin, cv2.BORDER_CONSTANT, value=np.nan
    )


@kernel
def _median(padded: Array, limit: np.float32) -> Array:
    """3x3 medians or, with a `limit` above 0, the samples that lie so near their medians.

    With each row of three sorted, the median of the nine is the median of the greatest low, the
    middle middle and the least high. That needs no branch, so the loop is vectorised.
    """

    def filled(value: float, stand_in: float) -> tuple[float, float]:
        # Missing samples count as +inf and -inf in turn, which leaves the middle in place.
        return (stand_in, -stand_in) if np.isnan(value) else (value, stand_in)

    def in_order(a: float, b: float, c: float) -> tuple[float, float, float]:
        low = min(min(a, b), c)
        middle = max(min(a, b), min(max(a, b), c))
        high = max(max(a, b), c)
        return low, middle, high

    def sorted_row(row: Array, x: int, stand_in: Any) -> tuple[tuple[float, float, float], float]:
        a, stand_in = filled(row[x], stand_in)
        b, stand_in = filled(row[x + 1], stand_in)
        c, stand_in = filled(row[x + 2], stand_in)
        return in_order(a, b, c), stand_in

    result = np.empty((padded.shape[0] - 2, padded.shape[1] - 2), np.float32)
    for y in range(len(result)):
        above = padded[y]
        row = padded[y + 1]
        below = padded[y + 2]
        out = result[y]
        for x in range(len(out)):
            a, stand_in = sorted_row(above, x, np.float32(np.inf))
            b, stand_in = sorted_row(row, x, stand_in)
            c, stand_in = sorted_row(below, x, stand_in)
            greatest_low = max(max(a[0], b[0]), c[0])
            least_high = min(min(a[2], b[2]), c[2])
            middle_middle = in_order(a[1], b[1], c[1])[1]
            middle = in_order(greatest_low, middle_middle, least_high)[1]
            centre = row[x + 1]
            if_near = centre if abs(centre - middle) <= limit else np.float32(np.nan)
            wants_median = (limit == 0) & (not np.isnan(centre))
            out[x] = middle if wants_median else if_near
    return result


@kernel
def _bilateral(padded: Array, taps: Array, inverse_step: np.float32) -> Array:
    """Down the columns, then along the rows: nearly the full window's result, in few taps."""
    zero = np.float32(0)  # a plain 0 or 1 would widen the arithmetic to float64
    one = np.float32(1)
    radius = len(taps) // 2
    height = padded.shape[0] - 2 * radius
    width = padded.shape[1] - 2 * radius
    result = np.empty((height, width), np.float32)
    between = np.full(padded.shape[1], np.nan, np.float32)  # a padded row, after the first pass
    weighted_sums = np.empty(width, np.float32)
    total_weights = np.empty(width, np.float32)
    for y in range(height):
        for vertical in True, False:
            centre = padded[y + radius, radius:] if vertical else between[radius:]
            out = between[radius:] if vertical else result[y]
            weighted_sums[:] = 0
            total_weights[:] = 1  # the centre's own tap
            for k in range(len(taps)):
                if k == radius:
                    continue
                neighbour = padded[y + k, radius:] if vertical else between[k:]
                tap = taps[k]
                for x in range(width):
                    difference = neighbour[x] - centre[x]
                    ratio = difference * inverse_step
                    similarity = one - ratio * ratio
                    counts = similarity > 0  # false of NaN too
                    weight = tap * similarity * similarity if counts else zero
                    difference = difference if counts else zero
                    weighted_sums[x] += weight * difference
                    total_weights[x] += weight
            for x in range(width):
                out[x] = centre[x] + weighted_sums[x] / total_weights[x]
    return result
