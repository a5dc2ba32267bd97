"""Gabor filters, for matching and for following a face through a video."""

from functools import cache

import numpy as np

from scan3d.core.arrays import Array


@cache
def gabor_bank(shape: tuple[int, int], wavelengths: tuple[float, ...], orientations: int) -> Array:
    """Filters (k, height, width) by frequency, each blind to a constant. Lengths are in pixels.

    For the frequency f and a filter's own c (Lades et al. 1993, with sigma = pi):

        exp(-s |f - c|^2) - exp(-s (|f|^2 + |c|^2)),   s = sigma^2 / (2 |c|^2)
    """
    height, width = shape
    waves = np.fft.fftfreq(width) + 1j * np.fft.fftfreq(height)[:, None]
    headings = np.exp(1j * np.pi * np.arange(orientations) / orientations)
    centres = np.outer(1 / np.array(wavelengths), headings).reshape(-1, 1, 1)
    sharpness = np.pi**2 / 2 / np.abs(centres) ** 2
    band = np.exp(-sharpness * np.abs(waves - centres) ** 2)
    constant = np.exp(-sharpness * (np.abs(waves) ** 2 + np.abs(centres) ** 2))
    bank = band - constant
    return np.where(np.abs(bank) > 1e-6, bank, 0).astype(np.float32)  # denormals are slow
