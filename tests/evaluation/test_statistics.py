"""Rates, intervals, curves and tests, on made-up scores."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.stats import binomtest, norm, permutation_test
from sklearn.metrics import roc_curve

from scan3d.evaluation.curves import curves_of
from scan3d.evaluation.intervals import Rate, wilson
from scan3d.evaluation.metrics import rates
from scan3d.evaluation.paired import paired_test, shares_by_person, swapping_p
from scan3d.evaluation.protocol import Protocol
from scan3d.evaluation.results import NOBODY, Results
from scan3d.evaluation.verification import Comparisons

NAN = np.nan


def results_of(scores, people, *, acquired=None, enrolled=None, named=None):
    """Reference j is of person j. A probe of a higher number is a stranger."""
    scores = np.array(scores, float)
    probes, references = scores.shape
    protocol = Protocol(
        [], [], np.ones(scores.shape, bool), np.array(people), np.arange(references)
    )
    acquired = np.ones(probes, bool) if acquired is None else np.array(acquired, bool)
    enrolled = np.ones(references, bool) if enrolled is None else np.array(enrolled, bool)
    return Results(protocol, scores, acquired, enrolled, named and np.array(named))


def drawn(rng, people, probes, mean, *, references=20):
    """Half of the variance of a genuine score is its person's."""
    whose = np.arange(people).repeat(probes)
    scores = rng.normal(size=(len(whose), max(people, references)))
    own = (rng.normal(size=people)[whose] + rng.normal(size=len(whose))) / np.sqrt(2)
    scores[np.arange(len(whose)), whose] = mean + own
    return results_of(scores, whose)


def all_rates(results):
    return rates(results, np.ones(len(results.scores), bool))


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (7, 20), (50, 50)])
def test_wilsons_interval_is_scipys(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson(hits / count, count, 1.96) == pytest.approx(expected, abs=1e-4)


def test_more_probes_of_the_same_people_do_not_narrow_an_interval_for_ever():
    outcomes = np.array([1, 1, 1, 0, 1, 0, 1, 1, 1, 1], bool)
    few, many = (Rate.of(outcomes.repeat(n), np.arange(10).repeat(n)) for n in (1, 100))
    assert many.count == 1000 and many.interval == pytest.approx(few.interval, abs=0.02)
    assert Rate.of(outcomes, np.zeros(10)).interval == (0, 1)


@pytest.mark.parametrize(("people", "probes"), [(6, 24), (30, 4)])
def test_intervals_cover_the_truth_when_people_differ(people, probes):
    rng = np.random.default_rng(people)
    mean = 2.2
    steps = np.linspace(-5, 5, 1001)
    rivals = max(people, 20) - 1
    rank_1 = np.average(norm.cdf(mean + steps) ** rivals, weights=norm.pdf(steps))
    truths = rank_1, norm.sf(mean / 2)
    covered = []
    for _ in range(200):
        results = drawn(rng, people, probes, mean)
        whose = results.protocol.probe_people
        pairs = Comparisons(results, whose >= 0)
        found = Rate.of(results.scores.argmax(1) == whose, whose), pairs.equal_error()
        covered.append([r.interval[0] <= t <= r.interval[1] for r, t in zip(found, truths)])
    assert np.mean(covered, 0) == pytest.approx([0.945, 0.945], abs=0.045)


@pytest.mark.parametrize(("mean", "decimals"), [*product((0, 2, 5), (1, 9))])
def test_the_roc_and_its_rates_are_scikit_learns(mean, decimals):
    results = drawn(np.random.default_rng(mean), 40, 5, mean)
    results.scores[:] = results.scores.round(decimals)
    labels = results.protocol.mated.ravel()
    fmr, tmr, thresholds = roc_curve(labels, results.scores.ravel(), drop_intermediate=False)
    found = all_rates(results)
    crossing = brentq(lambda x: 1 - x - np.interp(x, fmr, tmr), 0, 1)
    assert found["equal error"].value == pytest.approx(crossing, abs=1e-6)
    assert found["verified at 1%"].value == pytest.approx(tmr[fmr <= 0.01].max())
    assert found["FNMR at 0.1%"].value == pytest.approx(1 - tmr[fmr <= 0.001].max())
    assert (~labels).sum() * 0.001 > 3

    curve = curves_of(results).roc
    same = np.searchsorted(-thresholds, -curve.thresholds)
    assert curve.false_positives == pytest.approx(fmr[same])
    assert curve.false_negatives == pytest.approx(1 - tmr[same])
    assert curve.false_positives.min() * (~labels).sum() >= 3 - 1e-9


def test_the_equal_error_is_0_only_if_no_scores_overlap():
    results = drawn(np.random.default_rng(0), 40, 5, 20)
    assert all_rates(results)["equal error"].value == 0
    results.scores[0, 0] = np.sort(results.scores[~results.protocol.mated])[-2] - 1e-9
    assert all_rates(results)["equal error"].value == pytest.approx(2 / (200 * 39))


def test_failures_are_reported_and_are_misses_but_dilute_nothing():
    scores = [
        [5, 1, NAN],
        [0, 0, NAN],
        [NAN] * 3,
        [1, 2, NAN],
        [NAN, 3, NAN],
        [9, 0, NAN],
        [NAN] * 3,
    ]
    results = results_of(
        scores,
        people=[0, 0, 1, 2, 0, 3, 4],
        acquired=[1, 1, 0, 1, 1, 1, 0],
        enrolled=[1, 1, 0],
        named=[0, 1, NOBODY, NOBODY, NOBODY, 0, NOBODY],
    )
    found = {name: (rate.value, rate.count) for name, rate in all_rates(results).items()}
    assert found["rank-1"] == found["right name"] == found["wrong name"] == (0.2, 5)
    assert found["strangers named"] == (1, 1)
    assert found["failure to enrol"] == (1 / 3, 3)
    assert found["failure to acquire"] == (2 / 7, 7)
    assert found["failure to compare"] == (1 / 3, 3)
    assert found["equal error"][1] == 2 and found["verified at 1%"][1] == 0
    assert curves_of(results).cmc == pytest.approx([0.2, 0.4])


def test_verified_counts_the_failures_that_fnmr_leaves_out():
    results = drawn(np.random.default_rng(0), 40, 5, 20)
    results.scores[:50] = NAN
    found = all_rates(results)
    assert found["FNMR at 1%"].value == 0 and found["verified at 1%"].value == 0.75


def test_the_open_set_curve_is_what_counting_gives():
    results = drawn(np.random.default_rng(0), 30, 4, 2.5)
    results = results_of(results.scores[:, :20], results.protocol.probe_people)
    whose = results.protocol.probe_people
    best = results.scores.max(1)
    is_first = results.scores.argmax(1) == whose
    curves = curves_of(results)
    assert len(curves.open_set.thresholds) > 30
    for threshold, fpir, fnir in zip(*curves.open_set):
        assert fpir == np.mean(best[whose >= 20] >= threshold)
        assert fnir == pytest.approx(1 - np.mean((is_first & (best >= threshold))[whose < 20]))
    assert (curves.histogram.genuine.sum(), curves.histogram.impostors.sum()) == (80, 2320)


@pytest.mark.parametrize("people", [8, 15])
def test_the_paired_p_is_scipys(people):
    differences = np.random.default_rng(0).normal(0.4, 1, people)
    exact = permutation_test([differences], np.sum, permutation_type="samples", n_resamples=np.inf)
    assert swapping_p(differences) == pytest.approx(exact.pvalue, abs=0.01)


def test_the_paired_test_tells_a_better_method_from_an_equal_one():
    rng = np.random.default_rng(0)
    first, better = (drawn(rng, 30, 4, mean) for mean in (1.5, 3))
    found = paired_test(shares_by_person(first), shares_by_person(better))
    for figure, difference in found.items():
        expected = all_rates(better)[figure].value - all_rates(first)[figure].value
        assert difference.value == pytest.approx(expected) and difference.p < 0.001
    equals = [[shares_by_person(drawn(rng, 12, 6, 2)) for _ in "ab"] for _ in range(150)]
    alarms = [[each.p < 0.05 for each in paired_test(*pair).values()] for pair in equals]
    assert np.mean(alarms, 0).max() < 0.1
