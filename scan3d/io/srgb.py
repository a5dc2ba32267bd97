"""Colours as scans keep them (sRGB bytes), and as light adds up (linear). IEC 61966-2-1."""

import numpy as np

from scan3d.core.arrays import Array


def srgb_to_linear(colours: Array) -> Array:
    """Linear fractions from sRGB bytes."""
    encoded = colours / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(fractions: Array) -> Array:
    """sRGB bytes from linear fractions."""
    linear = np.fmin(np.fmax(fractions, 0, dtype=np.float32), 1)  # unlike clip, these drop NaN
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (255 * encoded).round().astype(np.uint8)
