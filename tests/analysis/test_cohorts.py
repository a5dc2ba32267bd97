"""The statistics, on faces that are made from the template and so need no registration."""

from functools import cache

import made
import numpy as np
import pytest
from scipy import stats

from scan3d import Scan3dError
from scan3d.analysis import permutation
from scan3d.analysis.design import design_of
from scan3d.analysis.permutation import permutation_test
from scan3d.analysis.shapes import Shapes, outliers, shape_modes, standard_scores, superimpose
from scan3d.core.pose import transformed
from scan3d.model.head_file import default_model
from scan3d.model.template import face_template, template_offsets
from scan3d.surface.normals import vertex_normals

COUNT = 24
POINTS = face_template().points
NORMALS = vertex_normals(POINTS, face_template().triangles)
FROM_CHEEK = np.linalg.norm(POINTS - (45, -12, -37), axis=1)
BUMP = np.exp(-(FROM_CHEEK**2) / 200)[:, None] * NORMALS
HALVES = np.arange(COUNT) % 2
ALL = np.ones((COUNT, len(POINTS)), bool)


@cache
def people():
    model = default_model()
    codes = np.random.default_rng(0).normal(size=(COUNT, len(model.modes)))
    codes[:, : len(model.expression)] = 0
    return np.array([POINTS + template_offsets(model, code) for code in codes])


def design(by, subjects=None, **adjust):
    table = {name: [*map(str, cells)] for name, cells in {"by": by, **adjust}.items()}
    return design_of(table, "by", [*adjust], [*map(str, subjects or [""] * len(by))])


def outcome(faces, by, measured=ALL, **details):
    return permutation_test(superimpose(faces, measured), design(by, **details), 199)


def test_pose_and_size_are_taken_out_and_size_is_kept():
    factors = np.array([0.6, 1, 1.1, 1.3])
    faces = np.array(
        [transformed(made.random_motion(k), f * POINTS) for k, f in enumerate(factors)]
    )
    measured = ALL[:4].copy()
    measured[0, POINTS[:, 0] > 0] = False
    shapes = superimpose(faces, measured)
    assert np.abs(shapes.offsets).max() < 1e-3
    assert shapes.sizes / shapes.sizes[1] == pytest.approx(factors)
    assert np.ptp(shapes.mean, axis=0) == pytest.approx(factors.mean() * np.ptp(POINTS, axis=0))


def test_what_lies_in_a_gap_changes_nothing_even_if_one_group_has_the_gaps():
    measured = ALL & ~((FROM_CHEEK < 25) & (HALVES & (np.arange(COUNT) > 9))[:, None].astype(bool))
    spoilt = people() + 30 * ~measured[..., None]
    clean, dirty = (superimpose(faces, measured) for faces in (people(), spoilt))
    assert np.array_equal(clean.offsets, dirty.offsets) and np.array_equal(clean.face, dirty.face)
    assert permutation_test(dirty, design(HALVES), 199).p > 0.05


def test_a_planted_bump_is_found_in_its_place_and_at_its_height():
    found = outcome(people() + 5 * HALVES[:, None, None] * BUMP, HALVES)
    plain = outcome(people(), HALVES)
    assert found.p <= 0.01 and plain.p > 0.05
    assert (found.corrected < 0.05).sum() > 10 and FROM_CHEEK[found.corrected < 0.05].max() < 20
    assert (found.effects - plain.effects)[0, FROM_CHEEK.argmin()] == pytest.approx(5, abs=0.6)


def test_a_trend_is_found_and_adjusting_for_it_clears_a_confounded_group():
    age = 20 + 10 * HALVES + np.random.default_rng(1).uniform(0, 14, COUNT)
    faces = people() + 0.5 * (age - 30)[:, None, None] * BUMP
    trend = outcome(faces, age)
    assert trend.p <= 0.01 and trend.effects[0, FROM_CHEEK.argmin()] == pytest.approx(0.5, abs=0.15)
    assert outcome(faces, HALVES).p < 0.05 < outcome(faces, HALVES, age=age).p


def test_a_persons_scans_count_once_and_are_their_own_control():
    rng = np.random.default_rng(0)
    subjects = [*range(6)] * 4
    faces = people()[subjects] + rng.normal(0, 0.1, people().shape)
    groups = [subject % 2 for subject in subjects]
    assert outcome(faces, groups).p < 0.05 < outcome(faces, groups, subjects=subjects).p
    later = np.arange(COUNT) >= 12
    treated = faces + 0.3 * later[:, None, None] * BUMP
    assert outcome(treated, later, subjects=subjects).p < 0.05 < outcome(treated, later).p
    assert outcome(faces, later, subjects=subjects).p > 0.05


def test_sums_of_squares_are_those_of_least_squares_on_the_measured_rows():
    rng = np.random.default_rng(0)
    measured = rng.random((COUNT, 5)) > 0.25
    values = rng.normal(size=(COUNT, 5, 2)) * measured[..., None]
    plan = design(np.array(["a", "b", "c"] * 8), age=rng.random(COUNT), sex=HALVES)
    rows = permutation._rows(values, measured, plan)
    effect, error = next(permutation._sums_of_squares(rows, plan, 9))
    for vertex, seen in enumerate(measured.T):
        reduced = np.c_[np.ones(COUNT), plan.nuisance][seen]
        full = np.c_[reduced, plan.tested[seen]]
        left, unexplained = (np.linalg.lstsq(x, values[seen, vertex])[1] for x in (reduced, full))
        assert error[0, :, vertex] == pytest.approx(unexplained, rel=1e-3)
        assert effect[0, :, vertex] == pytest.approx(left - unexplained, rel=1e-3, abs=1e-4)
        assert rows.freedom[vertex] == seen.sum() - full.shape[1]


def test_p_is_uniform_with_a_strong_covariate_and_agrees_with_a_t_test():
    rng = np.random.default_rng(0)

    def size_p(sizes, plan, permutations):
        return permutation._size_test(Shapes(None, None, None, sizes), plan, permutations)[1]

    age = HALVES + rng.normal(size=COUNT)
    plan = design(HALVES, age=age)
    nulls = [size_p(5 * age + rng.normal(size=COUNT), plan, 99) for _ in range(300)]
    assert stats.kstest(nulls, "uniform").pvalue > 0.01
    sizes = 0.7 * HALVES + rng.normal(size=COUNT)
    expected = stats.ttest_ind(sizes[::2], sizes[1::2]).pvalue
    assert size_p(sizes, design(HALVES), 4999) == pytest.approx(expected, abs=0.02)


def test_modes_are_those_of_an_svd_and_survive_gaps():
    shapes = superimpose(people(), ALL)
    modes = shape_modes(shapes)
    rows = (shapes.offsets * np.sqrt(face_template().areas)[:, None]).reshape(COUNT, -1)
    u, singular, _ = np.linalg.svd(rows, full_matrices=False)
    assert modes.shares[:5] == pytest.approx((singular**2 / (singular**2).sum())[:5], rel=1e-3)
    assert np.abs(modes.scores[:, :3]) == pytest.approx(np.abs(u[:, :3]) * 23**0.5, abs=0.01)
    rebuilt = np.tensordot(modes.scores, modes.vectors, 1)
    assert np.abs(rebuilt - shapes.offsets).mean() < 0.2 * np.abs(shapes.offsets).mean()

    centres = POINTS[np.random.default_rng(0).integers(len(POINTS), size=COUNT)]
    holed = shape_modes(
        superimpose(people(), np.linalg.norm(POINTS - centres[:, None], axis=2) > 25)
    )
    assert abs(np.corrcoef(holed.scores[:, 0], modes.scores[:, 0])[0, 1]) > 0.97


def test_the_symmetric_and_asymmetric_parts_add_up_and_part_a_one_sided_bump():
    mirrored = face_template().mirrored(BUMP)
    shapes = superimpose(people() + 4 * HALVES[:, None, None] * (BUMP - mirrored), ALL)
    symmetric, asymmetric = shapes.part("symmetric"), shapes.part("asymmetric")
    assert symmetric.offsets + asymmetric.offsets == pytest.approx(shapes.offsets, abs=1e-4)
    p = [permutation_test(part, design(HALVES), 199).p for part in (symmetric, asymmetric)]
    assert p[1] < 0.05 < p[0]


def test_a_face_with_a_swelling_is_an_outlier_and_is_many_deviations_out():
    faces = people().copy()
    faces[5] += 25 * BUMP
    assert np.flatnonzero(outliers(superimpose(faces, ALL))).tolist() == [5]
    others = superimpose(people()[6:], ALL[6:])
    _, plain = standard_scores(others, 2 * people()[5], ALL[0])
    _, swollen = standard_scores(others, faces[5], POINTS[:, 1] > -50)
    assert 0.5 < plain.std() < 1.6
    assert FROM_CHEEK[np.nanargmax(swollen)] < 8 and np.nanmax(swollen) > 6
    assert np.isnan(swollen[POINTS[:, 1] <= -50]).all()


@pytest.mark.parametrize(
    ("by", "details", "cause"),
    [
        ("aaaaaaaa", {}, "is constant"),
        (["1", "1.0"] * 4, {}, "is constant"),
        ("aaaabbbb", {"site": "xxxxxxxx"}, '"site" is constant'),
        ("aaaaaabb", {}, "the group 'b' has 2: too small"),
        ("aaaabbbb", {"subjects": "pqrstttu"}, "the group 'b' has 2: too small"),
        ("aaaabbbb", {"subjects": "pqrspxyz"}, "varies within a subject"),
        ("aaaabbbb", {"site": "xxxxyyyy"}, "follows from site"),
        ("aaabbb", {"age": range(6), "mass": [3, 1, 4, 1, 5, 9]}, "too small"),
        (["12", "4o", "33", "25", "61", "18"], {}, "holds numbers, but also '4o'"),
        (["", "NA", "n/a", "?"], {}, "no face has a value"),
    ],
)
def test_a_test_that_cannot_be_made_says_why(by, details, cause):
    with pytest.raises(Scan3dError, match=cause):
        design(by, **details)


def test_columns_are_read_as_people_write_them():
    groups = design(["Male", "female", "male", "NA", "FEMALE", "", "Female", "MALE"])
    assert groups.groups == ("Male", "female") and groups.members.tolist() == [0, 1, 0, 1, 1, 0]
    assert design(["1,5", "2", "3,25", "−4", "5", "6"]).tested[:4, 0].tolist() == [1.5, 2, 3.25, -4]
    assert design([0, 1] * 3).groups == ("0", "1")
