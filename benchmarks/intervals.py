"""How often the 95% intervals cover the truth, on simulated scores of people who differ.

python benchmarks/intervals.py [--draws 400]
"""

import argparse
from itertools import product

import numpy as np
from common import print_row
from scipy.stats import norm

from scan3d.evaluation.metrics import rates
from scan3d.evaluation.protocol import Protocol
from scan3d.evaluation.results import Results

DESIGNS = ((6, 24), (20, 6), (60, 3))  # people, and probes of each
MEANS = (2, 3)  # of genuine scores; both kinds have a standard deviation of 1
OF_PEOPLE = 0.5  # the share of a genuine score's variance that is its person's
OF_PAIRS = 0.1  # and of an impostor's that is its two people's
GALLERY = 60


def truths(mean):
    steps = np.linspace(-6, 6, 2001)
    rank_1 = np.average(norm.cdf(mean + steps) ** (GALLERY - 1), weights=norm.pdf(steps))
    verified = norm.sf(norm.isf(0.01) - mean)
    return {"rank-1": rank_1, "equal error": norm.sf(mean / 2), "verified at 1%": verified}


def drawn(people, probes, mean, rng):
    whose = np.arange(people).repeat(probes)

    def scores(share, *shape):
        lasting = rng.normal(size=(people, *shape))[whose]
        return np.sqrt(share) * lasting + np.sqrt(1 - share) * rng.normal(size=lasting.shape)

    table = scores(OF_PAIRS, GALLERY)
    table[np.arange(len(whose)), whose] = mean + scores(OF_PEOPLE)
    protocol = Protocol([], [], np.ones(table.shape, bool), whose, np.arange(GALLERY))
    return rates(Results(protocol, table, whose >= 0, np.ones(GALLERY, bool)), whose >= 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--draws", type=int, default=400)
    draws = parser.parse_args().draws
    rng = np.random.default_rng(0)
    print_row(["people", "probes each", "mean", *truths(0)], header=True)
    for (people, probes), mean in product(DESIGNS, MEANS):
        found = [drawn(people, probes, mean, rng) for _ in range(draws)]
        cells = []
        for name, truth in truths(mean).items():
            low, high = np.transpose([each[name].interval for each in found])
            cells.append(f"{np.mean((low <= truth) & (truth <= high)):.1%}")
        print_row([people, probes, mean, *cells])


if __name__ == "__main__":
    main()
