"""Block descriptors of any 2D array: a photo, a texture or depth. Each gives (rows, columns, k)."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.gabor import gabor_bank

GABOR_SCALES, GABOR_ANGLES = 5, 8
UNIFORM = [code for code in range(256) if (code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2]


def pooled(maps: Array, block: int) -> Array:
    """The mean of maps (height, width, k) over each block and half of each of its neighbours."""
    rows, columns = (
        np.clip(
            1 - np.abs(np.arange(n) - np.arange(block / 2 - 0.5, n, block)[:, None]) / block, 0, 1
        )
        for n in maps.shape[:2]
    )
    rows, columns = (
        (share / share.sum(1, keepdims=True)).astype(np.float32) for share in (rows, columns)
    )
    return columns @ (rows @ maps.reshape(len(maps), -1)).reshape(len(rows), *maps.shape[1:])


def lbp(image: Array, block: int, *, radius: float = 2.0, fuzz: float = 0.0) -> Array:
    """Histograms of the 58 uniform local binary patterns and the rest.

    With `fuzz`, a neighbour within that much of the centre is brighter only by a degree, so that
    one pixel adds to several bins.
    """
    image = image.astype(np.float32)
    rows, columns = np.indices(image.shape, np.float32)
    angles = np.arange(8) * np.pi / 4
    shifts = (radius * np.c_[np.cos(angles), np.sin(angles)]).round(4).tolist()
    around = np.array(
        [
            cv2.remap(image, columns + x, rows + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for x, y in shifts
        ]
    )
    brighter = (
        np.clip(0.5 + (around - image) / (2 * fuzz), 0, 1)
        if fuzz
        else (around >= image).astype(np.float32)
    )
    degrees = np.array([1 - brighter, brighter])
    shares = np.array(
        [degrees[[code >> bit & 1 for bit in range(8)], range(8)].prod(0) for code in UNIFORM]
    )
    return pooled(np.dstack([*shares, (1 - shares.sum(0)).clip(0)]), block)


def gabor(image: Array, block: int) -> Array:
    """Magnitudes of Gabor jets, 5 scales by 8 orientations."""
    from scipy.fft import fft2, ifft2

    padded = np.pad(image - image.mean(), 16, mode="reflect").astype(np.float32)
    wavelengths = tuple(4 * 2 ** (scale / 2) for scale in range(GABOR_SCALES))
    bank = gabor_bank(padded.shape, wavelengths, GABOR_ANGLES)
    responses = np.abs(ifft2(fft2(padded) * bank))[:, 16:-16, 16:-16]
    return pooled(np.ascontiguousarray(responses.transpose(1, 2, 0)), block)
