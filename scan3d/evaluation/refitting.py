"""The head model, drawn towards a lab's own people, with its sensor's errors as further modes."""

from dataclasses import replace

import numpy as np

from scan3d.baselines.subspaces import class_means
from scan3d.core.arrays import Array
from scan3d.model.head import LEARNT, HeadModel

# How many people, or repeated scans, the starting model counts as against the lab's own. A mean is
# learnt from a few, but a covariance of hundreds of modes is not.
PRIOR_FOR_MEAN = 3
PRIOR_FOR_COVARIANCE = 150
PRIOR_FOR_NUISANCES = 10
NUISANCE_MODES = 16  # ways in which one person's scans differ; matching then allows for them


def refitted(model: HeadModel, codes: Array, people: Array) -> HeadModel:
    """The model drawn towards these identity coefficients (n, i), with their nuisances as modes.

    For the mean m of each of k people, and the priors' counts a and b:

        centre = Σ m / (k + a)        covariance = (b I + Σ (m - centre)(m - centre)ᵀ) / (k + b)
    """
    _, people = np.unique(people, return_inverse=True)
    means = class_means(codes, people)
    centre = means.sum(0) / (len(means) + PRIOR_FOR_MEAN)
    scatter = (means - centre).T @ (means - centre)
    covariance = PRIOR_FOR_COVARIANCE * np.eye(len(centre)) + scatter
    covariance /= PRIOR_FOR_COVARIANCE + len(means)

    repeats = len(codes) - len(means)
    _, sizes, axes = np.linalg.svd(codes - means[people], full_matrices=False)
    nuisances = (axes * sizes[:, None])[: min(NUISANCE_MODES, repeats)]
    nuisances = nuisances / np.sqrt(repeats + PRIOR_FOR_NUISANCES)
    names = [f"{LEARNT} {len(model.expression) + number}" for number in range(len(nuisances))]

    def shapes(coefficients: Array) -> Array:
        """At the precision of the model's file."""
        return np.tensordot(coefficients, model.identity, 1).astype(np.float16).astype(np.float32)

    return replace(
        model,
        mean=model.mean + shapes(centre),
        identity=shapes(np.linalg.cholesky(covariance).T),  # triangular, so modes keep their order
        expression=np.concatenate([model.expression, shapes(nuisances)]),
        expression_names=np.r_[model.expression_names, names],
    )
