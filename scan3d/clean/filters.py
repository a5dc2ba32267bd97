"""Filters for depth images (height, width) in which NaN marks a missing sample, and stays."""

from functools import cache

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.errors import Scan3dError

MAD_TO_SIGMA = 1.4826  # for Gaussian noise


def median(depth: Array, *, size: int = 3) -> Array:
    """The median of the measured samples in a square of `size` pixels."""
    if size % 2 == 0 or not 1 <= size <= 15:
        raise Scan3dError(f"the median's size must be odd and from 1 to 15, not {size}")
    return _median(_padded(depth, size // 2), size, _sorting_network(size * size))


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
    return MAD_TO_SIGMA * float(np.median(rough)) / np.sqrt(70) if rough.size else 0.0


def _padded(depth: Array, margin: int) -> Array:
    if np.ndim(depth) != 2:
        raise Scan3dError(f"an array of shape {np.shape(depth)} is not a depth image")
    padded = np.full(np.add(depth.shape, 2 * margin), np.nan, np.float32)
    padded[margin : margin + depth.shape[0], margin : margin + depth.shape[1]] = depth
    return padded


@cache
def _sorting_network(count: int) -> Array:
    """Batcher's comparisons: fixed in advance, so a whole row of windows is sorted at once."""
    powers = [1 << bit for bit in range(count.bit_length())]
    pairs = [
        (i, i + k)
        for p in powers
        for k in reversed(powers[: powers.index(p) + 1])
        for j in range(k % p, count - k, 2 * k)
        for i in range(j, min(j + k, count - k))
        if i // (2 * p) == (i + k) // (2 * p)
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


@kernel
def _median(padded: Array, size: int, network: Array) -> Array:
    height, width = padded.shape[0] - size + 1, padded.shape[1] - size + 1
    result = np.empty((height, width), np.float32)
    windows, counts = np.empty((size * size, width), np.float32), np.empty(width, np.int32)
    for y in range(height):
        counts[:] = 0
        for k in range(size * size):
            source, window = padded[y + k // size, k % size :], windows[k]
            for x in range(width):
                measured = source[x] == source[x]
                window[x] = source[x] if measured else np.float32(np.inf)
                counts[x] += measured
        for pair in range(len(network)):
            low, high = windows[network[pair, 0]], windows[network[pair, 1]]
            for x in range(width):
                a, b = low[x], high[x]
                low[x], high[x] = a if a < b else b, b if a < b else a
        centre = padded[y + size // 2, size // 2 :]
        for x in range(width):
            middle = windows[max(counts[x] - 1, 0) >> 1, x] + windows[counts[x] >> 1, x]
            result[y, x] = middle / 2 if centre[x] == centre[x] else centre[x]
    return result


@kernel
def _bilateral(padded: Array, bell: Array, inverse_step: float) -> Array:
    size, zero = len(bell), np.float32(0)
    height, width = padded.shape[0] - size + 1, padded.shape[1] - size + 1
    result = np.empty((height, width), np.float32)
    sums, totals = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        centre = padded[y + size // 2, size // 2 :]
        sums[:], totals[:] = 0, 0
        for k in range(size * size):
            source, near = padded[y + k // size, k % size :], bell[k // size] * bell[k % size]
            for x in range(width):
                gap = source[x] - centre[x]
                alike = np.float32(1) - (gap * inverse_step) * (gap * inverse_step)
                weight = near * alike * alike if alike > 0 else zero
                sums[x] += weight * gap if alike > 0 else zero
                totals[x] += weight
        for x in range(width):
            result[y, x] = centre[x] + sums[x] / totals[x]
    return result
