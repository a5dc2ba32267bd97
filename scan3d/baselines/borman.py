"""BoRMaN (Valstar, Martinez, Binefa and Pantic 2010): boosted regression and a Markov network.

Unlike the paper, the two regressors give a step's x and y, as an angle has no mean near the
point itself, and the network is solved by robust reweighting.
"""

from functools import cache
from itertools import combinations

import cv2
import numpy as np

from scan3d.core.arrays import Array, gaussian_kernel

# Lengths are in pixels.
PATCH = 32
CELLS = 16  # along a patch's side, of which Haar features are built
HAAR_KINDS = ([[1, -1]], [[1], [-1]], [[1, -2, 1]], [[1], [-2], [1]], [[1, -1], [-1, 1]])
POOL = 1500  # Haar features to choose from
CHOSEN = 64
BOOSTING_RATE = 0.5
PATCHES = 1600  # for each point, over all of the faces
SCATTER = 3.5  # of those patches about the point
LEAST_CONTRAST = 4.0  # grey levels
PENALTY = 4.0  # the regressors' C
TUBE = 0.7  # and their ε
KERNEL_WIDTH = np.sqrt(1.5 * CHOSEN)  # in standardised features

STARTS = 3.0 * np.stack(np.meshgrid([-1, 0, 1], [-1, 0, 1]), -1).reshape(-1, 2)
ROUNDS = 3
VOTE_ERROR = 1.5
NEIGHBOURS = 10  # the nearest points, among which the pairs are sought
PAIRS = 6  # for each point: those that predict it best
LEAST_VARIANCE = 1.0
SWEEPS = 4
STRAY = 3.0  # standard deviations from where the others put a point, at which its vote fades


class Borman:
    name = "borman"

    def fit(self, pictures: Array, points: Array) -> None:
        rng = np.random.default_rng(0)
        self.mean_ = points.mean(0)
        coarse = [_coarse(picture) for picture in pictures]
        regressors = [_regressors(coarse, own, rng) for own in points.swapaxes(0, 1)]
        self.filters_, self.centres_, self.supports_, self.duals_, self.intercepts_ = zip(
            *regressors
        )
        self.pairs_, self.ratios_, self.precisions_ = _markov_network(points @ (1, 1j))

    def place(self, picture: Array) -> Array:
        coarse = _coarse(picture)
        points = self.mean_
        for _ in range(ROUNDS):
            votes = [self._vote(coarse, number, point) for number, point in enumerate(points)]
            points = self._constellation(np.array(votes) @ (1, 1j))
        return points

    def _vote(self, coarse: Array, number: int, point: Array) -> Array:
        """Where patches around a point's place so far say that it lies."""
        starts = point + STARTS
        features = _patches(coarse, starts) @ self.filters_[number] - self.centres_[number]
        kernel = gaussian_kernel(features, self.supports_[number], KERNEL_WIDTH)
        return np.mean(starts + kernel @ self.duals_[number] + self.intercepts_[number], 0)

    def _constellation(self, votes: Array) -> Array:
        """Points (k, 2) between their votes and where the others put them; stray votes lose."""
        first, second = votes[self.pairs_.T].swapaxes(1, 2)
        predicted = first + self.ratios_ * (second - first)
        precisions = self.precisions_.mean(1)
        trust = np.ones(len(votes))
        for _ in range(SWEEPS):
            expected = np.average(predicted, 1, self.precisions_ * trust[self.pairs_].prod(2))
            surprises = np.abs(votes - expected) ** 2 / (1 / precisions + VOTE_ERROR**2)
            trust = 1 / (1 + surprises / STRAY**2) ** 2
        weights = trust / VOTE_ERROR**2
        points = (weights * votes + precisions * expected) / (weights + precisions)
        return np.c_[points.real, points.imag]


def _regressors(coarse: list[Array], points: Array, rng: np.random.Generator) -> tuple[Array, ...]:
    """For one point (faces, 2): its filters, their means, and the two regressors' arrays."""
    from sklearn.svm import SVR

    faces = np.arange(PATCHES) * len(points) // PATCHES
    steps = rng.normal(0, SCATTER, (PATCHES, 2))
    starts = points[faces] - steps
    patches = np.vstack(
        [_patches(coarse[face], starts[faces == face]) for face in np.unique(faces)]
    )

    pool = _haar_pool() / (patches @ _haar_pool()).std(0).clip(1e-3)
    centres = (patches @ pool).mean(0)
    chosen = _boosted(patches @ pool - centres, steps)
    features = patches @ pool[:, chosen] - centres[chosen]

    kernel = gaussian_kernel(features, features, KERNEL_WIDTH)
    duals = np.zeros((PATCHES, 2), np.float32)
    intercepts = np.zeros(2)
    for axis in range(2):
        machine = SVR(kernel="precomputed", C=PENALTY, epsilon=TUBE).fit(kernel, steps[:, axis])
        duals[machine.support_, axis] = machine.dual_coef_[0]
        intercepts[axis] = machine.intercept_[0]
    used = duals.any(1)
    return pool[:, chosen], centres[chosen], features[used], duals[used], intercepts


def _boosted(features: Array, targets: Array) -> list[int]:
    """The columns of standardised features that L2 boosting takes up first."""
    correlations = features.T @ targets / len(features)  # with what is still unexplained
    chosen: list[int] = []
    for _ in range(CHOSEN):
        gains = (correlations**2).sum(1)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        overlaps = features.T @ features[:, chosen[-1]] / len(features)
        correlations -= BOOSTING_RATE * np.outer(overlaps, correlations[chosen[-1]])
    return chosen


def _markov_network(points: Array) -> tuple[Array, Array, Array]:
    """For each of the complex points (faces, k): pairs of others, their ratios and precisions.

    The ratio (point - first) / (second - first) is an angle and a ratio of lengths, which no turn
    or zoom of the face changes.
    """
    mean = points.mean(0)
    rows = []
    for number, own in enumerate(points.T):
        nearest = [other for other in np.argsort(np.abs(mean - mean[number])) if other != number]
        pairs = np.array([*combinations(nearest[:NEIGHBOURS], 2)])
        first, second = points[:, pairs].transpose(2, 0, 1)
        to_own = own[:, None] - first
        to_second = second - first
        ratios = np.vecdot(to_second.T, to_own.T) / (np.abs(to_second) ** 2).sum(0).clip(1e-9)
        variances = (np.abs(to_own - ratios * to_second) ** 2).mean(0) / 2 + LEAST_VARIANCE
        best = np.argsort(variances)[:PAIRS]
        rows.append((pairs[best], ratios[best], 1 / variances[best]))
    pairs, ratios, precisions = map(np.array, zip(*rows))
    return pairs, ratios, precisions


def _coarse(picture: Array) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), PATCH / CELLS / 2)


def _patches(coarse: Array, centres: Array) -> Array:
    """Rows (n, cells²) around the centres, each with mean 0 and about the same contrast."""
    steps = (np.arange(CELLS) - (CELLS - 1) / 2) * PATCH / CELLS
    places = centres[:, None] + np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    places = places.astype(np.float32)
    rows = cv2.remap(coarse, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    rows -= rows.mean(1, keepdims=True)
    return rows / (rows.std(1, keepdims=True) + LEAST_CONTRAST)


@cache
def _haar_pool() -> Array:
    """Filters (cells², pool) of random kinds, sizes and places."""
    rng = np.random.default_rng(0)
    filters = np.zeros((POOL, CELLS, CELLS), np.float32)
    for number, haar in enumerate(filters):
        kind = np.array(HAAR_KINDS[number % len(HAAR_KINDS)])
        boxes = np.kron(kind, np.ones(rng.integers(1, CELLS // np.array(kind.shape) + 1)))
        top, left = rng.integers(0, CELLS - np.array(boxes.shape) + 1)
        haar[top : top + boxes.shape[0], left : left + boxes.shape[1]] = boxes
    return filters.reshape(POOL, -1).T
