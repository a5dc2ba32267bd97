"""Fit calibration.json: how strangers score by each matcher, from the quality of the pair.

    python training/calibrate.py SET... [--embedding DLIB_FOLDER] [--keep DIR] [--half 0|1]

Each SET is a folder with gallery.csv and probes.csv. docs/decisions.md lists those that were used.
Without --embedding, the curve of dlib's network stays as it is.
With --only NAME,..., so do those of every other matcher.
"""

import argparse
import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import t as student
from score_sets import Table, tables_of, variants_of

import scan3d
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.scoring.calibration import CONSTANT, TABLE, Curve
from scan3d.scoring.cohort import COHORT, PRIOR_DEGREES
from scan3d.scoring.conditions import RANGES

ENOUGH_PEOPLE = 40  # a set of fewer counts for less
RIDGE = 2e-4  # keeps a condition that hardly varies from getting a large factor
SPREAD_STEPS = 25
TAIL_CHANCE = 0.001  # at which the tail is fitted: far out, but still seen in every large set
LEAST_EXCEEDING = 12  # pairs; a smaller set's tail is judged nearer in
LEAST_PAIRS = 100
TAILS_APART = ("fine", "coarse", "unequal noise")  # `shape` works otherwise on such pairs
MARKED = 0.7  # of either condition, from which a pair counts as such
ALONE_CHANCE = 0.01  # at which a gallery of one person is held to its rate, in every set
UNSEEN_SENSORS = 1.15  # on the offset: other sensors lie further off than those that were fitted
# No real fine scans were to be had. Until a gallery shows otherwise, their strangers are taken to
# score this many spreads above simulated ones, and to spread by this factor more.
FINE_SHIFT = 0.6
FINE_SPREAD = 1.25
BORROWED_TAIL = 1.2  # on that of a curve that was fitted to another matcher
FINEST = RANGES["fine"][1]
DIGITS = 3
FUSED = ("shape", "appearance", "shading", "embedding")


class Sample(NamedTuple):
    """One set's scores for one curve."""

    raw: Array  # (probes, faces)
    design: Array  # (probes, faces, 1 + conditions)
    strangers: Array  # which pairs are of two people, and have a score
    genuine: Array
    weight: float

    def standardised(self, mean: Array, log_spread: Array) -> Array:
        return (self.raw - self.design @ mean) / np.exp(self.design @ log_spread)

    def probe_means(self, values: Array) -> Array:
        """Over each probe's strangers."""
        counts = self.strangers.sum(1, keepdims=True).clip(1)
        return np.where(self.strangers, values, 0).sum(1, keepdims=True) / counts


def sample_of(table: Table, names: list[str], half: int | None) -> Sample:
    people = np.unique(table.enrolled)
    people = people if half is None else people[half::2]
    is_used = np.isin(table.probes, people)[:, None] & np.isin(table.enrolled, people)
    if half is None:
        is_used[:] = True
    compared = is_used & np.isfinite(table.raw)
    same = table.probes[:, None] == table.enrolled
    design = np.stack([np.ones(same.shape), *(table.conditions[name] for name in names)], -1)
    weight = np.sqrt(min(len(people) / ENOUGH_PEOPLE, 1))
    return Sample(table.raw, design, compared & ~same, compared & same, weight)


def regression(samples: list[Sample], targets: list[Array], masks: list[Array]) -> Array:
    """Ridge regression on the conditions, in which each set has its own total weight."""
    normal_matrix = RIDGE * sum(s.weight for s in samples) * np.eye(samples[0].design.shape[-1])
    normal_matrix[0, 0] = 0
    gradient = 0
    for sample, target, mask in zip(samples, targets, masks):
        rows = sample.design[mask]
        normal_matrix += sample.weight * rows.T @ rows / max(len(rows), 1)
        gradient += sample.weight * target[mask] @ rows / max(len(rows), 1)
    return np.linalg.solve(normal_matrix, gradient)


def fitted_log_spread(samples: list[Sample], mean: Array) -> Array:
    """Of one probe's scores with strangers, about their own mean."""
    masks = [sample.strangers for sample in samples]
    squares = []
    for sample in samples:
        residuals = sample.raw - sample.design @ mean
        counts = sample.strangers.sum(1, keepdims=True).clip(2)
        squares.append((residuals - sample.probe_means(residuals)) ** 2 * counts / (counts - 1))

    # A gamma model of the squares, by Fisher scoring.
    factors = np.zeros(samples[0].design.shape[-1])
    means = [square[mask].mean() for square, mask in zip(squares, masks) if mask.any()]
    factors[0] = np.log(max(means)) / 2
    for _ in range(SPREAD_STEPS):
        logs = [sample.design @ factors for sample in samples]
        targets = [log + (square / np.exp(2 * log) - 1) / 2 for log, square in zip(logs, squares)]
        factors = regression(samples, targets, masks)
    return factors


def judged_by_cohort(sample: Sample, scores: Array) -> tuple[Array, float]:
    """Each stranger's score as Student's t among the probe's other strangers, and its degrees."""
    count = sample.strangers.sum(1, keepdims=True).clip(2) - 1
    deviations = scores - sample.probe_means(scores)
    squares = sample.probe_means(deviations**2) * (count + 1) - deviations**2 * (count + 1) / count
    used = count.clip(max=COHORT)
    variances = (PRIOR_DEGREES + squares * used / count) / (PRIOR_DEGREES + used)
    values = deviations * np.sqrt((count + 1) / count / variances.clip(1e-6))
    return values[sample.strangers], PRIOR_DEGREES + float(
        np.median(count[sample.strangers.any(1)])
    )


def fitted_tail(samples: list[Sample], scores: list[Array]) -> float:
    """The least that holds each set to its rate, and all of them together further out."""
    together = []
    each = []
    for sample, values in zip(samples, scores):
        values, degrees = judged_by_cohort(sample, values)
        together.append(values / student.isf(TAIL_CHANCE, degrees))
        chance = max(TAIL_CHANCE, LEAST_EXCEEDING / len(values))
        each.append(np.quantile(values, 1 - chance) / student.isf(chance, degrees))
    return float(max(np.quantile(np.concatenate(together), 1 - TAIL_CHANCE), *each))


def tail_line(samples: list[Sample], scores: list[Array], columns: list[int]) -> Array:
    """The tail of the usual pairs, and a factor for each condition whose pairs have their own."""

    def tail_of(masks: list[Array]) -> float:
        used = [number for number, mask in enumerate(masks) if mask.sum() > LEAST_PAIRS]
        parts = [samples[number]._replace(strangers=masks[number]) for number in used]
        return fitted_tail(parts, [scores[number] for number in used])

    factors = np.zeros(samples[0].design.shape[-1])
    factors[0] = tail_of([s.strangers & (s.design[..., columns] < MARKED).all(2) for s in samples])
    for column in columns:
        masks = [s.strangers & (s.design[..., column] >= MARKED) for s in samples]
        values = np.concatenate([s.design[mask, column] for s, mask in zip(samples, masks)])
        factors[column] = (tail_of(masks) - factors[0]) / np.median(values)
    return factors


def fitted_offset(samples: list[Sample], scores: list[Array], tail: Array) -> float:
    """As far as probes' means were seen to spread, or further if a gallery of one needs that."""
    offsets = []
    for sample, values in zip(samples, scores):
        means = sample.probe_means(values)[sample.strangers.any(1)]
        highest = np.quantile((values / (sample.design @ tail))[sample.strangers], 1 - ALONE_CHANCE)
        stretch = highest / student.isf(ALONE_CHANCE, PRIOR_DEGREES)
        offsets.append((np.mean(means**2), max(stretch, 1) ** 2 - 1))
    seen, needed = np.transpose(offsets)
    return UNSEEN_SENSORS * float(np.sqrt(max(seen.mean(), needed.max())))


def fitted_curve(key: str, tables: list[Table], half: int | None) -> Curve:
    names = [name for name in RANGES if any(np.any(t.conditions.get(name, 0)) for t in tables)]
    samples = [sample_of(table, names, half) for table in tables]
    samples = [sample for sample in samples if sample.strangers.sum() > LEAST_PAIRS]
    mean = regression(samples, [s.raw for s in samples], [s.strangers for s in samples])
    log_spread = fitted_log_spread(samples, mean)
    fine = 1 + names.index("fine") if "fine" in names else None  # its column
    if fine and "/shapes" in key:
        log_spread[fine] += np.log(FINE_SPREAD) / FINEST
    scores = [sample.standardised(mean, log_spread) for sample in samples]
    above = [values - sample.probe_means(values) for sample, values in zip(samples, scores)]
    # Only the matchers that `auto` fuses need to know how one person's scores go with quality.
    columns = np.s_[:] if key.startswith(FUSED) else np.s_[:1]
    own = [sample._replace(design=sample.design[..., columns]) for sample in samples]
    separation = regression(own, above, [sample.genuine for sample in samples])
    apart = TAILS_APART if key.startswith("shape") else ()
    tail = tail_line(samples, scores, [1 + names.index(name) for name in apart if name in names])
    offset = fitted_offset(samples, scores, tail)
    if fine:
        mean[fine] += FINE_SHIFT * np.exp(log_spread[0] + log_spread[fine] * FINEST) / FINEST

    def line(factors: Array) -> dict[str, float]:
        terms = zip([CONSTANT, *names], factors)
        return {name: float(f"{factor:.{DIGITS}g}") for name, factor in terms if factor}

    lines = map(line, (mean, log_spread, separation))
    return Curve(*lines, round(offset, 2), line(tail))


def write(curves: dict[str, dict], path: Path) -> None:
    entries = []
    for key in sorted(curves):
        fields = ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in curves[key].items())
        entries.append(f" {json.dumps(key)}: {{\n{fields}\n }}")
    path.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--embedding", help="the folder of dlib's weights")
    parser.add_argument("--keep", type=Path, help="a folder for the scores, to fit again quickly")
    parser.add_argument("--half", type=int, choices=(0, 1), help="fit on every second person")
    parser.add_argument("--only", default="", help="the matchers to fit, with commas between")
    parser.add_argument("--out", type=Path, default=TABLE)
    arguments = parser.parse_args()

    variants = [variant for folder in arguments.sets for variant in variants_of(folder)]
    only = arguments.only.split(",") if arguments.only else []
    job = partial(tables_of, embedding=arguments.embedding, keep=arguments.keep, only=only)
    by_key: dict[str, list[Table]] = {}
    for tables in run_batch(job, variants, workers=None):
        if isinstance(tables, scan3d.Scan3dError):
            raise tables
        for key, table in tables.items():
            by_key.setdefault(key, []).append(table)

    curves = {key: fitted_curve(key, tables, arguments.half) for key, tables in by_key.items()}
    # It needs several faces a person, which few sets have, and is otherwise much as eigenfaces.
    for basis in ("shapes", "pictures") if "eigenfaces/pictures" in curves else ():
        curve = curves[f"eigenfaces/{basis}"]
        own = curves.get(f"fisherfaces/{basis}", curve)
        tail = BORROWED_TAIL * max(curve.tail[CONSTANT], own.tail[CONSTANT])
        curves[f"fisherfaces/{basis}"] = replace(curve, tail={CONSTANT: round(tail, 2)})
    shipped = json.loads(TABLE.read_bytes())
    kept = {key: curve for key, curve in shipped.items() if only or "dlib" in key}
    write(kept | {key: asdict(curve) for key, curve in curves.items()}, arguments.out)


if __name__ == "__main__":
    main()
