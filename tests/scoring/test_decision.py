"""The decision is a function of scores alone, so these need no face."""

import numpy as np
import pytest

from scan3d.core.face import Quality
from scan3d.scoring.decision import People, Policy, decide, threshold
from scan3d.scoring.evidence import Evidence

GOOD = Quality(0.9, 0.2, 0.5, 0, 0, 0)


def decided(subjects, scores, *, calibrated=True, **fields):
    fields = {name: np.array(values) for name, values in fields.items()}
    evidence = Evidence.raw(np.array(scores, float))._replace(calibrated=calibrated, **fields)
    people = People.of(subjects, np.arange(len(subjects)) + 1)
    return decide(evidence, GOOD, people, Policy(0.01))


@pytest.mark.parametrize("people", [1, 10, 1000])
@pytest.mark.parametrize("far", [0.01, 0.1])
def test_the_false_name_rate_does_not_grow_with_the_gallery(people, far):
    best = np.random.default_rng(0).normal(size=(5000, people)).max(1)
    assert (best >= threshold(far, people)).mean() == pytest.approx(far, rel=0.4)


@pytest.mark.parametrize("seed", range(20))
def test_a_person_scores_between_the_mean_and_the_best_of_their_faces(seed):
    rng = np.random.default_rng(seed)
    subjects = rng.choice([*"abcde"], 12).tolist()
    scores = np.where(rng.random(12) < 0.3, np.nan, rng.normal(2, 4, 12).round(3))
    found = decided(subjects, scores)
    for candidate in found.candidates:
        own = np.where(np.array(subjects) == candidate.subject, scores, np.nan)
        if np.isnan(own).all():
            assert (candidate.score, candidate.face) == (-100, None)
        else:
            assert np.nanmean(own) - 1e-4 <= candidate.score <= np.nanmax(own)
            assert candidate.face == np.nanargmax(own) + 1
    listed = [candidate.score for candidate in found.candidates]
    assert listed == sorted(listed, reverse=True)
    assert found.decision is None or listed[0] >= found.threshold


def test_colour_does_not_take_away_a_name_that_the_shape_earns():
    assert decided("ab", [1, 0], by_shape=[4, 0]).decision == "a"
    assert decided("ab", [1, 0], by_shape=[0, 2]).candidates[0].subject == "a"


def test_a_first_pass_score_is_marked_and_names_nobody():
    found = decided("ab", [6, 0], first_pass=[True, False])
    assert found.decision is None
    assert [each.get("first_pass") for each in found.as_dict()["candidates"]] == [True, None]


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
@pytest.mark.parametrize("offset", [-10, 0, 10])
def test_raw_scores_of_any_size_keep_their_order_and_name_nobody(size, offset):
    scores = (np.array([1, np.nan, 3, 2]) + offset) * size
    found = decided("abcd", scores, calibrated=False)
    assert [candidate.subject for candidate in found.candidates] == [*"cdab"]
    assert found.candidates[0].score == scores[2]
    assert (found.decision, found.threshold) == (None, None)
    assert "no calibration" in found.reason
