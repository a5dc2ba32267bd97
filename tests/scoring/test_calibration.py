"""Whatever is fused, pooled or normalised, a stranger passes no more often than is asked."""

import json

import numpy as np
import pytest
from scipy import stats

from scan3d.evaluation.adjusting import Row, adjustment_for, margin, more_people
from scan3d.scoring.calibration import TABLE, Curve, Standardised, Strangers
from scan3d.scoring.cohort import PRIOR_DEGREES, normalised, student_deviates
from scan3d.scoring.conditions import RANGES
from scan3d.scoring.fusion import CORRELATION, fused_frames, fused_matchers, pooled_faces

ONE_IN_50 = stats.norm.isf(0.02)


def standard(scores, offset=1.0, separation=4.0):
    ones = np.where(np.isnan(scores), np.nan, 1)
    return Standardised(np.asarray(scores), offset * ones, ones, separation * ones)


@pytest.mark.parametrize("others", [0, 1, 4, 40])
@pytest.mark.parametrize("offset", [0.3, 2.0])
def test_strangers_pass_at_the_rate_asked_in_a_gallery_of_any_size(others, offset):
    rng = np.random.default_rng(others)
    is_other = np.arange(others + 1) > 0
    deviates = []
    for _ in range(8000):
        spread = np.sqrt(PRIOR_DEGREES / rng.chisquare(PRIOR_DEGREES))
        scores = spread * (rng.normal(0, offset) + rng.normal(size=others + 1))
        deviates.append(normalised(standard(scores, offset), 0 * is_other, is_other)[0])
    assert np.mean(np.array(deviates) > ONE_IN_50) == pytest.approx(0.02, abs=0.005)


def test_with_no_cohort_a_deviate_has_the_chance_of_students_t():
    values = np.array([-3.0, 0, 1, 3, 6, 12])
    found = student_deviates(standard(values, offset=0), np.empty(0), 0)
    assert found == pytest.approx(stats.norm.isf(stats.t.sf(values, PRIOR_DEGREES)), abs=0.02)


def test_what_the_whole_gallery_shares_with_a_probe_is_no_evidence():
    scores = np.random.default_rng(0).normal(size=30)
    is_other = np.arange(30) > 0
    usual, shared = (normalised(standard(scores + by), 0 * is_other, is_other) for by in (0, 3))
    assert shared == pytest.approx(usual, abs=0.4)


def test_fused_strangers_spread_as_one_matchers_do():
    rng = np.random.default_rng(0)
    shared = np.sqrt(CORRELATION) * rng.normal(size=40_000)
    scores = shared + np.sqrt(1 - CORRELATION) * rng.normal(size=(3, 40_000))
    scores[0, :20_000] = np.nan
    fused = fused_matchers([standard(row, separation=d) for row, d in zip(scores, (5, 1, 3))])
    assert [half.std() for half in np.split(fused.scores, 2)] == pytest.approx([1, 1], abs=0.02)


@pytest.mark.parametrize("count", [2, 5, 50])
@pytest.mark.parametrize("correlation", [0, 0.5, 0.9, 1])
def test_more_frames_or_more_faces_make_a_false_name_no_likelier(count, correlation):
    rng = np.random.default_rng(0)
    shared = np.sqrt(correlation) * rng.normal(size=20_000)
    scores = shared + np.sqrt(1 - correlation) * rng.normal(size=(count, 20_000))
    of_visit = fused_frames([standard(row) for row in scores]).scores
    of_person = pooled_faces(scores.ravel(), np.tile(np.arange(20_000), count), 20_000)
    assert max(np.mean(of_visit > ONE_IN_50), np.mean(of_person > ONE_IN_50)) < 0.024


def test_a_frame_that_lacks_a_score_does_not_leave_it_to_the_others():
    frames = [standard(np.array([10.0, 0, 0])), standard(np.array([np.nan, 0, 0]))]
    as_a_stranger = [frames[0], standard(np.zeros(3))]
    assert fused_frames(frames).scores == pytest.approx(fused_frames(as_a_stranger).scores)
    assert fused_frames(frames).scores[0] < 10


def test_every_shipped_curve_is_sane_over_all_that_it_is_asked():
    rng = np.random.default_rng(0)
    conditions = {name: rng.choice(ends, 500) for name, ends in RANGES.items()}
    for fields in json.loads(TABLE.read_bytes()).values():
        found = Curve(**fields).standardised(np.zeros(500), conditions)
        assert np.isfinite(found).all()
        assert (np.array(found[1:]) > 0).all()


def test_a_calibration_recovers_a_normal_distribution():
    scores = np.random.default_rng(0).normal(-7, 3, 100_000)
    assert Strangers.measured(scores) == pytest.approx((-7, 3), abs=0.06)


def lab(people, mean, spread):
    rng = np.random.default_rng(0)
    rows = [Row(rng.normal(mean, spread, people // 2), 4, 4, 1.0) for _ in range(3 * people)]
    return adjustment_for(rows, people, has_curve=True)


def test_a_lab_loosens_a_curve_only_as_far_as_its_people_support():
    few, many = lab(12, -1, 0.6), lab(200, -1, 0.6)
    assert -1 < many.shift < few.shift < 0
    assert 0.6 < many.scale < few.scale < 1
    assert lab(4, 0, 1) is None


def test_even_a_few_people_can_make_a_curve_stricter():
    assert lab(4, 3, 1).shift > 3


def test_the_people_asked_for_bring_the_margin_down():
    assert margin(20 + more_people(20)) <= 0.1 < margin(19 + more_people(20))
