"""3D weighted walkthroughs (3DWW): how one set of points lies relative to another."""

import numpy as np

from scan3d.core.arrays import Array

INDEXES = {"wH": [0], "wV": [1], "wD": [2], "wXY": [0, 1], "wXZ": [0, 2], "wYZ": [1, 2]}  # axes


def walkthroughs(points: Array, shares: Array, *, size: float = 2.0) -> Array:
    """The six indexes (k, k, 6) from each of k sets to each other, NaN for an empty set.

    For a in one set and b in the other, an index is (1 + the mean of s) / 2, where s is the sign
    of b - a along one axis, or the product of the signs along two. No pair is ever visited: the
    mean follows from histograms and their running sums.

    `shares` (k, n) is the area with which each of `points` (n, 3) is in each set. Points in one
    bin of `size` tie, and a tie counts half.

    >>> points = np.array([[0.0, 0, 0], [10, 0, 0]])
    >>> scan3d.walkthroughs(points, np.eye(2))[0, 1, :3].tolist()  # right of it, and level with it
    [1.0, 0.5, 0.5]
    """
    bins = np.floor(points / size).astype(int)
    bins -= bins.min(0)
    totals = shares.sum(1, keepdims=True)
    sets, members = np.nonzero(shares)
    weights = shares[sets, members] / totals[sets, 0]
    mean_signs = []
    for axes in INDEXES.values():
        shape = (len(shares), *(bins[:, axes].max(0) + 1))
        cells = np.ravel_multi_index((sets, *bins[members][:, axes].T), shape)
        histograms = np.bincount(cells, weights, np.prod(shape)).reshape(shape)
        signed = _beyond_less_before(histograms)
        mean_signs.append(histograms.reshape(len(shares), -1) @ signed.reshape(len(shares), -1).T)
    neither_empty = totals * totals.T > 0
    return np.where(neither_empty[..., None], (1 + np.dstack(mean_signs)) / 2, np.nan)


def _beyond_less_before(histograms: Array) -> Array:
    """Along each axis but the first: the share beyond each bin, less the share before it."""
    signed = histograms
    for axis in range(1, histograms.ndim):
        signed = signed.sum(axis, keepdims=True) - 2 * signed.cumsum(axis) + signed
    return signed
