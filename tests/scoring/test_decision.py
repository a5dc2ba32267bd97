"""The decision is a function of scores alone, so these need no face."""

import numpy as np
import pytest

from scan3d.core.face import Quality
from scan3d.scoring.calibration import MARGINS, Basis, Strangers
from scan3d.scoring.decision import People, Policy, decide, threshold
from scan3d.scoring.evidence import Evidence, _fused

GOOD = Quality(0.9, 0.2, 0.5, 0, 0, 0)


def decided(subjects, *sightings, bases=None, far=0.01, calibrated=True):
    bases = np.array(bases or [Basis.SHAPES] * len(subjects))
    evidence = [Evidence(np.array(scores, float), bases, calibrated) for scores in sightings]
    people = People.of(subjects, np.arange(len(subjects)) + 1)
    return decide(evidence, GOOD, people, Policy(far))


@pytest.mark.parametrize("people", [1, 10, 1000])
@pytest.mark.parametrize("far", [0.01, 0.1])
def test_the_false_name_rate_does_not_grow_with_the_gallery(people, far):
    best = np.random.default_rng(0).normal(size=(5000, people)).max(1)
    needed = threshold(far, people, Basis.SHAPES) - MARGINS[Basis.SHAPES]
    assert (best >= needed).mean() == pytest.approx(far, rel=0.4)


def test_a_gallery_of_look_alikes_raises_the_threshold():
    cohort = np.random.default_rng(0).normal(size=100)
    usual = threshold(0.01, 100, Basis.SHAPES, cohort)
    assert threshold(0.01, 100, Basis.SHAPES, cohort + 6) > usual + 1


@pytest.mark.parametrize(
    ("scores", "named", "face", "needed"),
    [([4, 5], True, 1, 3.09), ([2, 5], False, 2, 5.55), ([2, 6], True, 2, 5.55)],
)
def test_each_score_is_set_against_its_own_basis(scores, named, face, needed):
    found = decided("aa", scores, bases=[Basis.COLOURS, Basis.PHOTO_AND_SHAPE], far=0.001)
    assert bool(found) == named
    assert found.candidates[0].face == face
    assert found.threshold == pytest.approx(needed, abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_each_person_stands_by_their_best_face(seed):
    rng = np.random.default_rng(seed)
    subjects = rng.choice([*"abcde"], 12).tolist()
    scores = np.where(rng.random(12) < 0.3, np.nan, rng.normal(2, 4, 12).round(3))
    found = decided(subjects, scores)
    for candidate in found.candidates:
        own = np.where(np.array(subjects) == candidate.subject, scores, np.nan)
        if np.isnan(own).all():
            assert (candidate.score, candidate.face) == (-100, None)
        else:
            assert (candidate.score, candidate.face) == (np.nanmax(own), np.nanargmax(own) + 1)
    listed = [candidate.score for candidate in found.candidates]
    assert listed == sorted(listed, reverse=True)
    assert found.decision is None or listed[0] >= found.threshold


def test_sightings_are_averaged_and_a_lacking_one_is_no_evidence():
    found = decided("ab", [10, 1], [np.nan, 3])
    assert [candidate.score for candidate in found.candidates] == [5, 2]


@pytest.mark.parametrize("size", [1e-9, 1, 1e9])
@pytest.mark.parametrize("offset", [-10, 0, 10])
def test_raw_scores_of_any_size_keep_their_order_and_name_nobody(size, offset):
    scores = (np.array([1, np.nan, 3, 2]) + offset) * size
    found = decided("abcd", scores, calibrated=False)
    assert [candidate.subject for candidate in found.candidates] == [*"cdab"]
    assert found.candidates[0].score == scores[2]
    assert (found.decision, found.threshold) == (None, None)
    assert "no calibration" in found.reason


def test_fused_strangers_spread_as_one_matchers_do():
    rng = np.random.default_rng(0)
    scores = np.sqrt(0.3) * rng.normal(size=40_000) + np.sqrt(0.7) * rng.normal(size=(3, 40_000))
    scores[0, :20_000] = np.nan
    fused = _fused([*zip((1.0, 0.35, 1.2), scores)], 40_000)
    assert [half.std() for half in np.split(fused, 2)] == pytest.approx([1, 1], abs=0.02)


def test_a_calibration_recovers_a_normal_distribution():
    scores = np.random.default_rng(0).normal(-7, 3, 100_000)
    assert Strangers.measured(scores) == pytest.approx((-7, 3), abs=0.06)
