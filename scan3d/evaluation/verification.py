"""Error rates of one-to-one comparisons, by ISO/IEC 19795. A score at the threshold is a match.

FMR and FNMR are of the pairs that have a score. Only `verified` counts the failures too.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.intervals import Rate, people_weights
from scan3d.evaluation.results import Results

LEAST_ERRORS = 3  # above a threshold; fewer scores cannot place it
CURVE_POINTS = 2000  # at most, of each kind of score
RESAMPLED_POINTS = 200
CHUNK = 256  # probes at once


class Curve(NamedTuple):
    """By rising threshold."""

    thresholds: Array
    false_positives: Array  # the share of impostors at or above each
    false_negatives: Array  # the share of genuine scores below it


def error_curve(genuine: Array, impostors: Array, thresholds: Array) -> Curve:
    """Both kinds of score are in rising order."""
    above = len(impostors) - np.searchsorted(impostors, thresholds)
    below = np.searchsorted(genuine, thresholds)
    return Curve(thresholds, above / len(impostors), below / len(genuine))


def supported_curve(genuine: Array, impostors: Array) -> Curve:
    """As far out as enough impostors lie above the threshold."""
    if not len(genuine) or len(impostors) < LEAST_ERRORS:
        return Curve(*np.empty((3, 0)))
    thresholds = _thresholds(genuine, impostors, CURVE_POINTS)
    is_supported = np.isfinite(thresholds) & (thresholds <= impostors[-LEAST_ERRORS])
    return error_curve(genuine, impostors, thresholds[is_supported])


class Comparisons:
    """The pairs of some of the probes."""

    def __init__(self, results: Results, probes: Array) -> None:
        self._results = results
        self._rows = np.flatnonzero(probes)
        genuine = [np.empty(0)]
        impostors = [np.empty(0)]
        for _, scores, mated in self._chunks():
            genuine.append(scores[mated & np.isfinite(scores)])
            impostors.append(scores[~mated & np.isfinite(scores)])
        self.genuine = np.concatenate(genuine)
        self.impostors = np.concatenate(impostors)
        self.genuine.sort()
        self.impostors.sort()

    def crossing(self) -> tuple[float, float]:
        """The threshold at which the ROC, drawn with straight lines, has FMR = FNMR; that rate."""
        steps = np.unique(self.genuine)
        # The curve turns only at a genuine score, and just past one.
        thresholds = np.r_[-np.inf, np.c_[steps, np.nextafter(steps, np.inf)].ravel(), np.inf]
        curve = error_curve(self.genuine, self.impostors, thresholds)
        past = np.argmax(curve.false_negatives >= curve.false_positives)
        return float(thresholds[past]), _equal_error(*curve[1:])

    def equal_error(self) -> Rate:
        if not len(self.genuine) or not len(self.impostors):
            return Rate()
        resamples = [_equal_error(*curves) for curves in zip(*self._resampled)]
        return Rate.resampled(self.crossing()[1], np.array(resamples), self._scored)

    def false_non_matches(self, fmr: float) -> Rate:
        """The FNMR at the lowest threshold whose FMR is no more than this."""
        if not len(self.genuine) or len(self.impostors) * fmr < LEAST_ERRORS:
            return Rate()
        highest_rejected = self.impostors[-1 - int(fmr * len(self.impostors))]
        value = float(np.mean(self.genuine <= highest_rejected))
        return Rate.resampled(value, self._resampled_at(fmr), self._scored)

    def verified(self, fmr: float) -> Rate:
        """The share of all genuine pairs that match there: 1 - GFRR."""
        of_scored = self.false_non_matches(fmr)
        if not of_scored.count:
            return Rate()
        protocol = self._results.protocol
        mates = (protocol.mated[self._rows] & protocol.counted[self._rows]).sum(1)
        tried = np.bincount(protocol.probe_people[self._rows], mates, protocol.people)
        weights = people_weights(protocol.people)
        resamples = (1 - self._resampled_at(fmr)) * (weights @ self._scored) / (weights @ tried)
        value = (1 - of_scored.value) * of_scored.count / tried.sum()
        return Rate.resampled(float(value), resamples, tried)

    def error_shares(self) -> Array:
        """How much (people,) of the equal error each person's probes make."""
        threshold, rate = self.crossing()
        genuine, as_probe, _ = self._histograms(np.array([threshold]))
        shares = genuine[:, 0] / genuine.sum() + as_probe[:, 1] / as_probe.sum()
        return rate * shares / max(shares.sum(), 1e-12)

    @property
    def _scored(self) -> Array:
        """Each person's genuine scores (people,)."""
        return self._by_person[0].sum(1)

    @cached_property
    def _by_person(self) -> Array:
        return self._histograms(_thresholds(self.genuine, self.impostors, RESAMPLED_POINTS))

    @cached_property
    def _resampled(self) -> tuple[Array, Array]:
        """FMR and FNMR (resamples, thresholds).

        An impostor score has two people. Each side is weighted alone, and the two changes multiply.
        """
        weights = people_weights(self._results.protocol.people)
        genuine, as_probe, as_reference = (_above(weights @ each) for each in self._by_person)
        unweighted = _above(self._by_person[1].sum(0, keepdims=True))
        return as_probe * as_reference / unweighted.clip(1e-12), 1 - genuine

    def _resampled_at(self, fmr: float) -> Array:
        curves = zip(*self._resampled)
        return np.array([np.interp(-fmr, -matches, misses) for matches, misses in curves])

    def _histograms(self, thresholds: Array) -> Array:
        """Counts (3, people, bins): genuine scores, and impostors by probe and by reference."""
        protocol = self._results.protocol
        width = len(thresholds) + 1
        counts = np.zeros((3, protocol.people * width))
        for rows, scores, mated in self._chunks():
            bins = np.searchsorted(thresholds, scores, side="right")
            by_probe = protocol.probe_people[rows, None] * width + bins
            by_reference = protocol.reference_people * width + bins
            genuine = np.isfinite(scores) & mated
            impostors = np.isfinite(scores) & ~mated
            cells = by_probe[genuine], by_probe[impostors], by_reference[impostors]
            counts += [np.bincount(each, minlength=counts.shape[1]) for each in cells]
        return counts.reshape(3, protocol.people, width)

    def _chunks(self) -> Iterator[tuple[Array, Array, Array]]:
        for first in range(0, len(self._rows), CHUNK):
            rows = self._rows[first : first + CHUNK]
            yield rows, self._results.scores[rows], self._results.protocol.mated[rows]


def _thresholds(genuine: Array, impostors: Array, count: int) -> Array:
    """Up to so many genuine scores, evenly, and so many impostors, closest at their top."""
    spread = genuine[np.linspace(0, len(genuine) - 1, count).round().astype(int)]
    from_top = np.geomspace(1, len(impostors), min(count, RESAMPLED_POINTS)).round().astype(int)
    return np.unique(np.r_[spread, impostors[-from_top], impostors[-LEAST_ERRORS:]])


def _above(histograms: Array) -> Array:
    """The share of each row (n, bins) from each bin up, and then 0."""
    below = np.pad(histograms.cumsum(1), ((0, 0), (1, 0)))
    return 1 - below / below[:, -1:]


def _equal_error(false_matches: Array, false_non_matches: Array) -> float:
    return float(np.interp(0, false_non_matches - false_matches, false_non_matches))
