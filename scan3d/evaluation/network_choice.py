"""Which of the networks behind a user's name to use, and how to feed it."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from scan3d.core.errors import Scan3dError, about
from scan3d.evaluation.network_trial import NetworkTrial
from scan3d.model.embedders import Embedder, read_embedders
from scan3d.model.network_files import NetworkFile, network_files

# dlib's published weights need no trial: their strangers' scores on real faces are known.
PUBLISHED_DLIB = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
LEAST_SEPARATION = 2.0  # standard deviations; networks that see only colour reach about 1
CLEARLY_BETTER = 1.25  # times the separation, for a rarer scaling to be chosen over a commoner one


class Tried(NamedTuple):
    separation: float
    embedder: Embedder
    trial: NetworkTrial


def load_embedder(name: str) -> Embedder:
    """The network that the name stands for now. Each content is loaded and tried only once."""
    with about(name):
        return _recogniser(network_files(name))


@lru_cache(maxsize=4)
def _recogniser(files: tuple[NetworkFile, ...]) -> Embedder:
    """Of these networks, the one that tells people apart best, with its strangers' scores."""
    if files[0].is_dlib and files[0].digest == PUBLISHED_DLIB:
        return read_embedders(files[0])[0]
    results = []
    refusals = []
    for file in files:
        try:
            results.append(_best_scaling(file))
        except Scan3dError as refusal:
            refusals.append(f"{file.path.name}: {refusal}" if len(files) > 1 else str(refusal))
    if not results:
        raise Scan3dError(f"{'; '.join(refusals)}; give a network that recognises faces")
    best = max(results, key=lambda tried: tried.separation)
    return replace(best.embedder, tried_strangers=best.trial.strangers())


def _best_scaling(file: NetworkFile) -> Tried:
    """The network, fed in the way that tells people apart best, or an error if no way does."""
    results = []
    failures = []
    for embedder in read_embedders(file):
        try:
            trial = NetworkTrial(embedder.embed_picture)
        except Scan3dError as failure:  # a wrong scaling can overflow
            failures.append(failure)
            continue
        results.append(Tried(trial.separation(), embedder, trial))
    if not results:
        raise failures[0]
    best = results[0]
    for tried in results[1:]:
        if tried.separation > CLEARLY_BETTER * best.separation:
            best = tried
    if best.separation < LEAST_SEPARATION:
        raise Scan3dError(
            "the network does not tell drawn faces of different people apart (one person scores "
            f"{best.separation:.1f} standard deviations above strangers, "
            f"and {LEAST_SEPARATION:.0f} are needed)"
        )
    return best
