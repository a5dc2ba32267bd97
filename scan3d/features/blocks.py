"""Block descriptors of any 2D array: a photo, a texture or depth. Each gives (rows, columns, k)."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.gabor import gabor_bank

GABOR_WAVELENGTHS = tuple(4 * 2 ** (scale / 2) for scale in range(5))  # pixels, by half octaves
GABOR_ORIENTATIONS = 8
JET_LENGTH = len(GABOR_WAVELENGTHS) * GABOR_ORIENTATIONS
GABOR_PADDING = 16  # pixels: the longest wave, so that the FFT does not wrap one edge onto another

GRADIENT_BLURS = (1, 2)  # pixels
GRADIENT_DIRECTIONS = 8

LBP_NEIGHBOURS = 8
LBP_RADIUS = 2.0  # pixels


def _transitions(pattern: int) -> int:
    """How often the bits of a byte change, once round."""
    rotated = pattern >> 1 | pattern << 7 & 0xFF
    return (pattern ^ rotated).bit_count()


UNIFORM_PATTERNS = [pattern for pattern in range(256) if _transitions(pattern) <= 2]


def pooled(maps: Array, block: int) -> Array:
    """The mean of maps (height, width, k) over each block and half of each of its neighbours."""
    height, width, _ = maps.shape
    by_rows = _tents(height, block) @ maps.reshape(height, -1)
    return _tents(width, block) @ by_rows.reshape(len(by_rows), width, -1)


def lbp_histograms(image: Array, block: int, *, fuzz: float = 0.0) -> Array:
    """Histograms of the 58 uniform local binary patterns and the rest (Ojala et al. 2002).

    With `fuzz`, a neighbour within that much of the centre is brighter only by a degree, so that
    one pixel adds to several bins.
    """
    image = image.astype(np.float32)
    neighbours = _ring_around(image)
    if fuzz:
        brighter = np.clip(0.5 + (neighbours - image) / (2 * fuzz), 0, 1)
    else:
        brighter = (neighbours >= image).astype(np.float32)
    degree_of_bit = np.array([1 - brighter, brighter])
    places = range(LBP_NEIGHBOURS)
    memberships = []
    for pattern in UNIFORM_PATTERNS:
        bits = [pattern >> place & 1 for place in places]
        memberships.append(degree_of_bit[bits, places].prod(0))
    rest = (1 - np.sum(memberships, axis=0)).clip(0)
    return pooled(np.dstack([*memberships, rest]), block)


def gabor_responses(image: Array) -> Array:
    """Complex responses (filters, height, width), by wavelength and then by orientation."""
    from scipy.fft import fft2, ifft2

    padded = np.pad(image - image.mean(), GABOR_PADDING, mode="reflect").astype(np.float32)
    bank = gabor_bank(padded.shape, GABOR_WAVELENGTHS, GABOR_ORIENTATIONS)
    inside = slice(GABOR_PADDING, -GABOR_PADDING)
    return ifft2(fft2(padded) * bank, overwrite_x=True)[:, inside, inside]


def gabor_jets(image: Array, block: int) -> Array:
    """The magnitudes of those responses."""
    magnitudes = np.abs(gabor_responses(image))
    return pooled(np.ascontiguousarray(magnitudes.transpose(1, 2, 0)), block)


def gradient_histograms(image: Array, block: int) -> Array:
    """How much the image rises in each direction, by blur (as in DAISY, Tola et al. 2010).

    Unlike a jet, this tells a bright edge from a dark one.
    """
    angles = np.arange(GRADIENT_DIRECTIONS) * 2 * np.pi / GRADIENT_DIRECTIONS
    directions = np.array([np.cos(angles), np.sin(angles)], np.float32)
    rises = []
    for blur in GRADIENT_BLURS:
        smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), blur)
        gradients = np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)])
        rises.append(blur * (gradients @ directions).clip(0))
    return pooled(np.dstack(rises), block)


def _tents(length: int, block: int) -> Array:
    """Weights (blocks, length) that fall from each block's centre to its neighbours'."""
    centres = np.arange(block / 2 - 0.5, length, block)
    distances = np.abs(np.arange(length) - centres[:, None])
    weights = np.clip(1 - distances / block, 0, 1)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def _ring_around(image: Array) -> Array:
    """Each pixel's neighbours (8, height, width) on a circle."""
    rows, columns = np.indices(image.shape, np.float32)
    angles = np.arange(LBP_NEIGHBOURS) * 2 * np.pi / LBP_NEIGHBOURS
    shifts = LBP_RADIUS * np.c_[np.cos(angles), np.sin(angles)]
    neighbours = [
        cv2.remap(image, columns + x, rows + y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        for x, y in shifts.round(4).tolist()
    ]
    return np.array(neighbours)
