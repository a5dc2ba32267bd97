"""3D weighted walkthroughs: how one set of points lies relative to another."""

import numpy as np

from scan3d.core.arrays import Array

INDEXES = ("wH", "wV", "wD", "wXY", "wXZ", "wYZ")


def walkthroughs(points: Array, shares: Array, *, size: float = 2.0) -> Array:
    """The six indexes (k, k, 6) from each of k sets to each other, NaN for an empty set.

    `shares` (k, n) is the area with which each of `points` (n, 3) is in each set. Points in one
    bin of `size` tie, and a tie counts half. No pair is ever visited: the mean of a sign, or of a
    product of two, follows from histograms and their running sums.
    """
    bins = np.floor(points / size).astype(int)
    bins -= bins.min(0)
    totals = shares.sum(1, keepdims=True)
    sets, members = np.nonzero(shares)
    weights = shares[sets, members] / totals[sets, 0]
    means = []
    for axes in [0], [1], [2], [0, 1], [0, 2], [1, 2]:
        shape = (len(shares), *(bins[:, axes].max(0) + 1))
        cells = np.ravel_multi_index((sets, *bins[members][:, axes].T), shape)
        signed = counts = np.bincount(cells, weights, np.prod(shape)).reshape(shape)
        for axis in range(1, len(shape)):  # the share beyond each bin, less the share before it
            signed = signed.sum(axis, keepdims=True) - 2 * signed.cumsum(axis) + signed
        means.append(counts.reshape(len(shares), -1) @ signed.reshape(len(shares), -1).T)
    return np.where((totals * totals.T > 0)[..., None], (1 + np.dstack(means)) / 2, np.nan)
