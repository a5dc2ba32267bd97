"""Values of an image between its pixels."""

import numpy as np

from scan3d.core.arrays import Array, kernel


def bilinear(image: Array, pixels: Array) -> Array:
    """Values (n,) or (n, channels) at pixels (n, 2), column first; NaN outside the image."""
    if image.ndim == 2:
        return bilinear_with_gradient(image, pixels)[0]
    channels = np.moveaxis(image, -1, 0)
    return np.stack([bilinear(channel, pixels) for channel in channels], axis=1)


def bilinear_with_gradient(image: Array, pixels: Array) -> Array:
    """Rows (3, n) for a one-channel image: the value, and its derivatives right and down."""
    image = np.ascontiguousarray(image, dtype=np.float32)
    return _bilinear(image, np.ascontiguousarray(pixels, dtype=float))


@kernel
def _bilinear(image: Array, pixels: Array) -> Array:
    result = np.full((3, len(pixels)), np.nan)
    for i in range(len(pixels)):
        x, y = pixels[i, 0], pixels[i, 1]
        if 0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1:
            column, row = int(x), int(y)
            right = x - column
            down = y - row
            top_left = image[row, column]
            top_right = image[row, column + 1]
            bottom_left = image[row + 1, column]
            bottom_right = image[row + 1, column + 1]
            top_slope = top_right - top_left
            top = top_left + right * top_slope
            bottom_slope = bottom_right - bottom_left
            bottom = bottom_left + right * bottom_slope
            result[0, i] = top + down * (bottom - top)
            result[2, i] = bottom - top
            result[1, i] = (1 - down) * top_slope + down * bottom_slope
    return result
