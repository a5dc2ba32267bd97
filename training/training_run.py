"""The command that both networks share: simulate examples on every core, train, and save.

Worker processes import the script that started them, and have no use for JAX. So this module and
the scripts import it inside the functions that need it, which run once the workers have ended.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from scan3d.core.arrays import Array
from scan3d.model.head import DATA

if TYPE_CHECKING:
    from network import Loss, Metric

SCANS_PER_TASK = 50  # enough work to hide the cost of handing it to a worker

Examples = Callable[[int], tuple[Array, Array]]  # a scan's number -> features, targets


def run_training(
    name: str,
    examples: Examples,
    *,
    scans: int,
    widths: tuple[int, ...],
    epochs: int,
    loss: Loss,
    metrics: dict[str, Metric],
) -> None:
    """Train the network that ships as `name`. The command line may override scans and epochs."""
    options = parse_options(name, scans, epochs)
    features, targets = simulate_examples(examples, options.scans)
    print(f"{len(features)} examples from {options.scans} scans", flush=True)

    import network

    layers = network.train(
        features, targets, widths=widths, epochs=options.epochs, loss=loss, metrics=metrics
    )
    network.save(options.out, layers)


def parse_options(name: str, scans: int, epochs: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=f"Train the {name} network on simulated scans.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
    )
    shipped = DATA / f"{name}.npz"
    parser.add_argument("--out", type=Path, default=shipped, metavar="FILE", help="file to write")
    parser.add_argument("--scans", type=int, default=scans, help="scans to simulate")
    parser.add_argument("--epochs", type=int, default=epochs, help="passes over the examples")
    options = parser.parse_args()
    if min(options.scans, options.epochs) < 1:
        parser.error("--scans and --epochs must be 1 or more")
    if options.out.is_dir() or not options.out.parent.is_dir():
        parser.error("--out must name a file in a folder that exists")
    return options


def simulate_examples(examples: Examples, scans: int) -> tuple[Array, Array]:
    """The features (n, d) and targets (n, t) of scans 0 to `scans` - 1, in that order."""
    # There is a worker for each core, so each gets one BLAS thread.
    with ProcessPoolExecutor(initializer=threadpool_limits, initargs=(1,)) as pool:
        features, targets = zip(*pool.map(examples, range(scans), chunksize=SCANS_PER_TASK))
    return np.concatenate(features), np.concatenate(targets)
