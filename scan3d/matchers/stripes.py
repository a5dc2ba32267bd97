"""The distance between two 3DWW graphs, whitened by how one person's graph varies."""

from functools import cache
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.features.stripes import stripes_of
from scan3d.matchers.protocol import Takes
from scan3d.model.head import DATA

LEAST_PROBE = 0.15  # of the graph; one side of a profile is about this much
LEAST_SHARED = 0.5  # of the probe's graph, which a reference must have too
FLOOR = 1e-4  # keeps the logarithm finite


class GraphQuery(NamedTuple):
    known: Array  # which of a graph's indexes the probe has; all that follows is for those
    graph: Array
    precision: Array  # of the difference between two graphs of one person
    whitening: Array
    stranger_mean: float  # of the squared, whitened difference


class Variation(NamedTuple):
    """Covariances of graphs, measured on simulated faces by training/calibrate.py."""

    within: Array  # (k, indexes) W: one person's vary by Wᵀ W + diag(floor)
    between: Array  # (k, indexes) B: two people's differ by Bᵀ B more
    floor: Array


class StripeGraphs:
    name = "stripes"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return stripes_of(face).graph.ravel().astype(np.float32)

    def query(self, face: BaseFace) -> GraphQuery | None:
        """Linear discriminant analysis, on the indexes that the probe has. None if too few."""
        graph = self.template(face)
        known = np.isfinite(graph)
        if known.mean() < LEAST_PROBE:
            return None
        variation = _variation()
        precision = _inverse_covariance(variation.within[:, known], variation.floor[known])
        between = variation.between[:, known]
        # Along these axes, two people differ by `ratios` times the variance of one.
        ratios, axes = np.linalg.eigh(between @ precision @ between.T)
        whitening = precision @ between.T @ axes / np.sqrt(1 + ratios.clip(0))
        stranger_mean = (ratios**2 / (1 + ratios)).sum()
        return GraphQuery(known, graph[known], precision, whitening, stranger_mean)

    def compare(self, probe: GraphQuery | None, references: Array) -> Array:
        if probe is None:
            return np.full(len(references), np.nan)
        differences = references[:, probe.known] - probe.graph
        shared = np.isfinite(differences).mean(1)
        usable = shared > LEAST_SHARED
        whitened = _imputed(differences[usable], probe.precision) @ probe.whitening
        squares = (whitened**2).sum(1) / probe.stranger_mean
        scores = np.full(len(references), np.nan)
        # Imputed indexes always agree, so a reference gains nothing by lacking some.
        scores[usable] = -np.log(squares / shared[usable] ** 2 + FLOOR)
        return scores


def _inverse_covariance(factors: Array, floor: Array) -> Array:
    """(Wᵀ W + diag(floor))⁻¹, by Woodbury's identity."""
    scaled = factors / floor
    inner = np.eye(len(factors)) + scaled @ factors.T
    return np.diag(1 / floor) - scaled.T @ np.linalg.solve(inner, scaled)


def _imputed(differences: Array, precision: Array) -> Array:
    """Each NaN (m) at its likeliest value, given the others (o): d_m = -Λ_mm⁻¹ Λ_mo d_o."""
    missing = np.isnan(differences)
    filled = np.nan_to_num(differences)
    for row in np.flatnonzero(missing.any(1)):
        rows = precision[missing[row]]
        filled[row, missing[row]] = -np.linalg.solve(rows[:, missing[row]], rows @ filled[row])
    return filled


@cache
def _variation() -> Variation:
    with np.load(DATA / "stripes.npz") as file:
        return Variation(file["within"].astype(float), file["between"].astype(float), file["floor"])
