"""Fill the holes of a depth image. The outer rim is never grown."""

from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import Scan3dError

METHODS = ("curved", "linear", "gaussian", "closing", "symmetry")
CLOSING = np.ones((5, 5), np.uint8)


class Filled(NamedTuple):
    depth: Array
    filled: Array  # which samples were made up; they are never evidence of identity


def fill_holes(
    depth: Array, *, method: str = "curved", largest: int = 2500, keep_open: Array | None = None
) -> Filled:
    """Fill enclosed holes of up to `largest` pixels, except those that touch `keep_open`.

    "closing" fills only gaps narrower than 5 pixels. "symmetry" mirrors about the middle column,
    and fills all that the other half has.
    """
    if method not in METHODS:
        raise Scan3dError(f"unknown filling {method!r}: use one of {', '.join(METHODS)}")
    depth = as_numbers(depth, "a depth image: give an array (height, width)")
    if depth.ndim != 2:
        raise Scan3dError(f"an array of shape {depth.shape} is not a depth image")
    missing = np.isnan(depth)
    if method == "symmetry":
        holes = missing & ~missing[:, ::-1]
        holes = holes if keep_open is None else holes & ~keep_open
        return Filled(np.where(holes, _mirrored(depth), depth), holes)
    holes = _enclosed(missing, largest, keep_open)
    if not holes.any():
        return Filled(depth, holes)
    if method == "closing":
        patch = cv2.morphologyEx(np.where(missing, -1e30, depth), cv2.MORPH_CLOSE, CLOSING)
        holes &= patch > -1e30
    elif method == "gaussian":
        patch = inpaint(depth)
    else:
        patch = _smoothest(depth, holes, order=2 if method == "curved" else 1)
    return Filled(np.where(holes, patch, depth), holes)


def inpaint(image: Array) -> Array:
    """Every NaN replaced by the narrowest Gaussian mean that reaches measured samples."""
    missing = np.isnan(image)
    if not missing.any() or missing.all():
        return image
    sums, shares = (
        cv2.pyrDown(a) for a in (np.where(missing, 0, image), (~missing).astype(image.dtype))
    )
    coarse = inpaint(sums / np.where(shares > 0, shares, np.nan))
    return np.where(missing, cv2.pyrUp(coarse, dstsize=image.shape[1::-1]), image)


def _enclosed(missing: Array, largest: int, keep_open: Array | None) -> Array:
    framed = np.pad(missing, 1, constant_values=True).view(np.uint8)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(framed, connectivity=4)
    wanted = stats[:, cv2.CC_STAT_AREA] <= largest
    wanted[[0, labels[0, 0]]] = False
    if keep_open is not None:
        wanted[labels[1:-1, 1:-1][keep_open]] = False
    return wanted[labels[1:-1, 1:-1]]


def _mirrored(depth: Array) -> Array:
    """The other half, bent to meet this one: no face is quite symmetric."""
    return depth[:, ::-1] + np.nan_to_num(inpaint(depth - depth[:, ::-1]))


def _smoothest(depth: Array, holes: Array, order: int) -> Array:
    """The values in the holes that make differences of this order least: a membrane or a plate."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import spsolve

    width, values = (
        depth.shape[1] + 4,
        np.pad(np.where(holes, 0, depth), 2, constant_values=np.nan).ravel(),
    )
    unknown = np.flatnonzero(np.pad(holes, 2))
    stencils = [([0, step], [1e-3 ** (order - 1) * s for s in (1, -1)]) for step in (1, width)]
    if order == 2:
        stencils += [([0, step, 2 * step], [1, -2, 1]) for step in (1, width)]
        stencils += [([0, 1, width, width + 1], [2**0.5 * s for s in (1, -1, -1, 1)])]
    entries, known = [], np.empty(0)
    for offsets, weights in stencils:
        starts = np.zeros(len(values), bool)
        starts[unknown[:, None] - offsets] = True
        cells = np.flatnonzero(starts)[:, None] + offsets
        cells = cells[np.isfinite(values[cells]).all(1)]
        columns = np.searchsorted(unknown, cells).clip(None, len(unknown) - 1)
        row, tap = np.nonzero(unknown[columns] == cells)
        entries.append((np.take(weights, tap), row + len(known), columns[row, tap]))
        known = np.r_[known, values[cells] @ weights]
    taps, rows, columns = map(np.concatenate, zip(*entries))
    matrix = csr_array((taps, (rows, columns)), shape=(len(known), len(unknown)))
    patch = depth.copy()
    patch[holes] = spsolve((matrix.T @ matrix).tocsc(), -(matrix.T @ known), "MMD_AT_PLUS_A")
    return patch
