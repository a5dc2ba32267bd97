"""Elastic bunch graph matching (Wiskott, Fellous, Krüger and von der Malsburg 1997).

Unlike the paper, the detector places the graph, each node's jets are compared at every pixel nearby
in place of estimating a disparity, and every two nodes share an edge.
"""

import numpy as np

from scan3d.baselines.classic import (
    EncodingMatcher,
    as_pictures,
    lattice,
    numbered_people,
    some_of,
)
from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.features.blocks import gabor_responses

BUNCH = 120  # faces at most
EXPERTS = 8  # the best-fitting jets of a bunch, whose similarities are averaged
REACH = 12  # pixels that a node may move from its mean place
SWEEPS = 4
ELASTICITY = 0.03  # the similarity that is lost if a node's edges are one standard deviation off
LEAST_SPREAD = 1.0  # pixels, of an edge
SOFTNESS = 0.01  # of similarity; pixels that fit nearly as well share in a node's place

# The matcher.
NODES = lattice(count=10, margin=6).round()
NODE_REACH = 2
MATCHER_BUNCH = 40


class BunchGraph:
    name = "ebgm"

    def __init__(self, reach: int = REACH) -> None:
        self.reach = reach

    def fit(self, pictures: Array, points: Array) -> None:
        used = some_of(pictures, BUNCH)
        jets = [_jets_at(gabor_responses(pictures[face]), points[face]) for face in used]
        self.bunches_ = _with_phases(np.stack(jets, 1))
        self.mean_ = points.mean(0)
        offsets = points - self.mean_
        variances = (offsets[:, :, None] - offsets[:, None]).var(0) + LEAST_SPREAD**2
        stiffness = (1 - np.eye(len(self.mean_)))[..., None] / variances
        self.stiffness_ = stiffness / (len(self.mean_) - 1)

    def place(self, picture: Array) -> Array:
        return self.placed_on(gabor_responses(picture))

    def placed_on(self, responses: Array) -> Array:
        """Node by node, it maximises the jet's similarity, with phase, less the edges' strain:

        similarity - ELASTICITY · mean over edges of |edge - mean edge|² / variance
        """
        steps = np.arange(-self.reach, self.reach + 1)
        shifts = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        candidates = self.mean_.round()[:, None] + shifts
        similarities = _with_phases(_jets_at(responses, candidates)) @ self.bunches_.mT
        fits = np.sort(similarities)[..., -EXPERTS:].mean(2)

        moves = candidates - self.mean_[:, None]
        offsets = moves[:, fits.sum(0).argmax()].copy()  # first the whole graph moves
        for _ in range(SWEEPS):
            for node, stiffness in enumerate(self.stiffness_):
                at_rest = (stiffness * offsets).sum(0) / stiffness.sum(0)
                strain = (moves[node] - at_rest) ** 2 @ stiffness.sum(0)
                merits = fits[node] - ELASTICITY * strain
                weights = np.exp((merits - merits.max()) / SOFTNESS)
                offsets[node] = weights @ moves[node] / weights.sum()
        return self.mean_ + offsets


class EbgmMatcher(EncodingMatcher):
    """The mean similarity of the jets' magnitudes, on a graph whose bunches are the gallery's."""

    name = "ebgm"

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        pictures = as_pictures(templates)[some_of(templates, MATCHER_BUNCH)]
        self.graph_ = BunchGraph(NODE_REACH)
        self.graph_.fit(pictures, np.tile(NODES, (len(pictures), 1, 1)))
        self.centre_ = np.mean([self._magnitudes(picture) for picture in pictures], 0)

    def encode(self, templates: Array) -> Array:
        jets = np.array([self._magnitudes(picture) for picture in as_pictures(templates)])
        return unit(jets - self.centre_).reshape(len(jets), -1) / np.float32(len(NODES) ** 0.5)

    def _magnitudes(self, picture: Array) -> Array:
        responses = gabor_responses(picture)
        return unit(np.sqrt(np.abs(_jets_at(responses, self.graph_.placed_on(responses)))))


def _jets_at(responses: Array, places: Array) -> Array:
    """Complex jets (..., filters) at the pixels nearest to places (..., 2)."""
    pixels = places.round().astype(int).clip(0, responses.shape[1] - 1)
    return np.moveaxis(responses[:, pixels[..., 1], pixels[..., 0]], 0, -1)


def _with_phases(jets: Array) -> Array:
    """Real vectors whose dot product is Σ a a' cos(φ - φ') / √(Σ a² Σ a'²)."""
    return unit(np.concatenate([jets.real, jets.imag], -1))
