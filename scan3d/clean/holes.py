"""Fill the holes of a depth image. The outer rim is never grown."""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import Scan3dError

METHODS = ("curved", "linear", "gaussian", "closing", "symmetry")
CLOSING_WINDOW = np.ones((5, 5), np.uint8)  # pixels; it bridges cracks, and leaves real holes
LOWEST = -1e30  # stands in for NaN, which OpenCV's morphology cannot skip


class Stencil(NamedTuple):
    """A finite difference: the pixels that it reads, as (down, right), and the factor on each."""

    offsets: tuple[tuple[int, int], ...]
    taps: tuple[float, ...]


def _first_differences(weight: float) -> list[Stencil]:
    return [
        Stencil(((0, 0), (0, 1)), (weight, -weight)),  # z_x
        Stencil(((0, 0), (1, 0)), (weight, -weight)),  # z_y
    ]


TENSION = 1e-3  # too slight to flatten a plate; it holds pixels that no second difference fixes
MEMBRANE = _first_differences(1.0)
THIN_PLATE = [
    *_first_differences(TENSION),
    Stencil(((0, 0), (0, 1), (0, 2)), (1, -2, 1)),  # z_xx
    Stencil(((0, 0), (1, 0), (2, 0)), (1, -2, 1)),  # z_yy
    Stencil(((0, 0), (0, 1), (1, 0), (1, 1)), (2**0.5, -(2**0.5), -(2**0.5), 2**0.5)),  # z_xy
]
STENCIL_REACH = 2  # pixels


class Filled(NamedTuple):
    """A depth image after filling."""

    depth: Array
    filled: Array  # which samples were made up; they are never evidence of identity


def fill_holes(
    depth: Array, *, method: str = "curved", largest: int = 2500, keep_open: Array | None = None
) -> Filled:
    """Fill enclosed holes of up to `largest` pixels, except those that touch `keep_open`.

    "curved" spans a hole with a thin plate, and "linear" with a membrane. "gaussian" blurs its rim
    inwards. "closing" fills only gaps narrower than 5 pixels. "symmetry" mirrors about the middle
    column, and fills all that the other half has.

    >>> slope = np.tile(np.arange(7.0), (7, 1))
    >>> slope[3, 3] = np.nan
    >>> depth, filled = scan3d.fill_holes(slope)
    >>> round(float(depth[3, 3]), 3), int(filled.sum())
    (3.0, 1)
    """
    if method not in METHODS:
        raise Scan3dError(f"unknown filling {method!r}: use one of {', '.join(METHODS)}")
    depth = as_numbers(depth, "a depth image: give an array (height, width)")
    if depth.ndim != 2:
        raise Scan3dError(f"an array of shape {depth.shape} is not a depth image")
    missing = np.isnan(depth)
    if method == "symmetry":
        holes = missing & ~missing[:, ::-1]
        if keep_open is not None:
            holes = holes & ~keep_open
        return Filled(np.where(holes, _mirrored(depth), depth), holes)
    holes = _enclosed(missing, largest, keep_open)
    if not holes.any():
        return Filled(depth, holes)
    if method == "closing":
        patch = cv2.morphologyEx(np.where(missing, LOWEST, depth), cv2.MORPH_CLOSE, CLOSING_WINDOW)
        holes &= patch > LOWEST
    elif method == "gaussian":
        patch = inpaint(depth)
    else:
        patch = _smoothest(depth, holes, THIN_PLATE if method == "curved" else MEMBRANE)
    return Filled(np.where(holes, patch, depth), holes)


def inpaint(image: Array) -> Array:
    """Every NaN replaced by the narrowest Gaussian mean that reaches measured samples.

    This is pull-push interpolation: halve the image until it has no gap, then fill on the way back.
    """
    missing = np.isnan(image)
    if not missing.any() or missing.all():
        return image
    sums = cv2.pyrDown(np.where(missing, 0, image))
    weights = cv2.pyrDown((~missing).astype(image.dtype))
    coarse = inpaint(sums / np.where(weights > 0, weights, np.nan))
    height, width = image.shape[:2]
    return np.where(missing, cv2.pyrUp(coarse, dstsize=(width, height)), image)


def _enclosed(missing: Array, largest: int, keep_open: Array | None) -> Array:
    """The missing pixels in holes that are small, clear of the border, and clear of `keep_open`."""
    # A frame of missing pixels joins all that reaches the border into one component.
    framed = np.pad(missing, 1, constant_values=True).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(framed, connectivity=4)
    outside = labels[0, 0]
    labels = labels[1:-1, 1:-1]
    is_hole = stats[:, cv2.CC_STAT_AREA] <= largest
    is_hole[0] = False  # the measured pixels
    is_hole[outside] = False
    if keep_open is not None:
        is_hole[labels[keep_open]] = False
    return is_hole[labels]


def _mirrored(depth: Array) -> Array:
    """The other half, bent to meet this one: no face is quite symmetric."""
    mirror = depth[:, ::-1]
    asymmetry = np.nan_to_num(inpaint(depth - mirror))
    return mirror + asymmetry


def _smoothest(depth: Array, holes: Array, stencils: list[Stencil]) -> Array:
    """The image with the values in its holes that make the stencils' squared differences least.

        membrane:    minimise sum z_x^2 + z_y^2
        thin plate:  minimise sum z_xx^2 + 2 z_xy^2 + z_yy^2

    The differences are A x + b, with x the holes' values and b the measured pixels' part. So x
    solves the sparse normal equations A' A x = -A' b.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import spsolve

    padded = np.pad(np.where(holes, 0, depth), STENCIL_REACH, constant_values=np.nan)
    values = padded.ravel()
    unknowns = np.flatnonzero(np.pad(holes, STENCIL_REACH))

    entries = []  # of A, for each stencil: values, rows and columns
    measured_part = np.empty(0)  # b
    for stencil in stencils:
        offsets = np.dot(stencil.offsets, (padded.shape[1], 1))
        pixels = _placements(offsets, unknowns, values)
        # Where a pixel is an unknown, its place among them is its column of A.
        columns = np.searchsorted(unknowns, pixels).clip(None, len(unknowns) - 1)
        placement, tap = np.nonzero(unknowns[columns] == pixels)
        rows = len(measured_part) + placement
        entries.append((np.take(stencil.taps, tap), rows, columns[placement, tap]))
        measured_part = np.r_[measured_part, values[pixels] @ stencil.taps]

    taps, rows, columns = map(np.concatenate, zip(*entries))
    matrix = csr_array((taps, (rows, columns)), shape=(len(measured_part), len(unknowns)))
    normal_matrix = (matrix.T @ matrix).tocsc()
    gradient = matrix.T @ measured_part
    filled = depth.copy()
    # This ordering of the unknowns suits a symmetric matrix.
    filled[holes] = spsolve(normal_matrix, -gradient, permc_spec="MMD_AT_PLUS_A")
    return filled


def _placements(offsets: Array, unknowns: Array, values: Array) -> Array:
    """The pixels (k, taps) under a stencil, at each place where it reads an unknown and no NaN.

    Pixels, `offsets` and `unknowns` all index the flattened image `values`.
    """
    is_origin = np.zeros(len(values), bool)
    is_origin[unknowns[:, None] - offsets] = True
    pixels = np.flatnonzero(is_origin)[:, None] + offsets
    return pixels[np.isfinite(values[pixels]).all(1)]
