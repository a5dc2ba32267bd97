import made
import numpy as np
import pytest

from scan3d.core.photo import Portrait
from scan3d.core.pose import unit
from scan3d.model.head_file import default_model
from scan3d.model.mask import face_mask
from scan3d.photo.backdrop import extended, head_pixels
from scan3d.photo.contours import Sight
from scan3d.photo.light import harmonics, shading_gradient
from scan3d.photo.render import draw, front_view
from scan3d.reconstruction.blending import Layer, blended, screened_poisson
from scan3d.reconstruction.equations import SHOT_PARAMETERS, Equations
from scan3d.reconstruction.photoconsistency import Rows, _accumulate
from scan3d.surface.topology import border_vertices, edges

MODEL = default_model()


def test_the_shading_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    normals, light = unit(rng.normal(size=(50, 3))), rng.normal(size=9)
    turned = [harmonics(unit(normals + 1e-6 * axis)) - harmonics(normals) for axis in np.eye(3)]
    assert shading_gradient(normals, light) == pytest.approx((turned @ light).T / 1e-6, abs=1e-4)


def test_eliminating_the_albedo_gives_the_schur_complement_of_the_whole_system():
    rng = np.random.default_rng(1)
    shots, patches, vertices = 3, 40, 12
    corners = np.array([rng.choice(vertices, 3, replace=False) for _ in range(patches)])
    weights, prior = rng.random((shots, patches)), rng.random(patches)
    residuals = rng.normal(size=(shots, patches))
    by_shot = rng.normal(size=(shots, patches, SHOT_PARAMETERS))
    by_corners = rng.normal(size=(shots, patches, 3))

    kept = shots * SHOT_PARAMETERS + vertices
    whole = np.zeros((shots, patches, kept + patches))
    for s, p in np.ndindex(shots, patches):
        whole[s, p, s * SHOT_PARAMETERS :][:SHOT_PARAMETERS] = by_shot[s, p]
        whole[s, p, kept - vertices + corners[p]] = by_corners[s, p]
        whole[s, p, kept + p] = -1
    matrix = np.einsum("spi,sp,spj->ij", whole, weights, whole) + np.diag(np.pad(prior, (kept, 0)))
    descent = -np.einsum("spi,sp,sp->i", whole, weights, residuals)
    through = matrix[:kept, kept:] @ np.linalg.inv(matrix[kept:, kept:])

    totals = weights.sum(0) + prior
    centred = residuals - (weights * residuals).sum(0) / totals
    found = Equations(shots, vertices)
    _accumulate(found, corners, Rows(centred, weights, by_shot, by_corners), totals)
    blocks = np.block([[found.shots, found.mixed.T], [found.mixed, found.vertices.toarray()]])
    assert blocks == pytest.approx(matrix[:kept, :kept] - through @ matrix[kept:, :kept], abs=1e-4)
    both = np.r_[found.shot_descent, found.vertex_descent]
    assert both == pytest.approx(descent[:kept] - through @ descent[kept:], abs=1e-4)


def test_the_screened_poisson_solution_is_the_least_squares_one():
    rng = np.random.default_rng(2)
    gradients, mean = rng.normal(size=(2, 5, 7, 1)), rng.normal(size=(5, 7, 1))
    gradients[0, -1] = gradients[1, :, -1] = 0
    cells = np.eye(35).reshape(5, 7, 35)
    rows = [np.diff(cells, axis=0), np.diff(cells, axis=1), cells / 3]
    wanted = [gradients[0, :-1], gradients[1, :, :-1], mean / 3]
    matrix = np.vstack([block.reshape(-1, 35) for block in rows])
    best = np.linalg.lstsq(matrix, np.concatenate([block.ravel() for block in wanted]))[0]
    assert screened_poisson(gradients, mean, 3).ravel() == pytest.approx(best, abs=1e-5)


def test_a_step_in_exposure_leaves_no_seam_and_the_detail_whole():
    detail = np.random.default_rng(3).normal(0, 0.1, (20, 120, 3)).astype(np.float32)
    columns = np.indices((20, 120))[1]
    layers = [Layer(detail, 1.0 * (columns < 62)), Layer(detail + 1, 1.0 * (columns > 58))]
    left_over = blended(layers, reach=15) - detail
    assert np.abs(np.diff(left_over, axis=1)).max() < 0.05
    assert left_over[:, 0].mean() < 0.1 < 0.9 < left_over[:, -1].mean()


def test_a_spheres_contour_is_where_the_cameras_rays_touch_it():
    ball, view = made.sphere(60, 4), front_view(200)
    portrait = Portrait.of_drawing(np.zeros((200, 200, 3), np.uint8), view)
    sight = Sight(portrait, view, ball.points, ball.triangles)
    indices, outwards = sight.contour(unit(ball.points), np.ones(len(ball.points), bool))
    heights = ball.points[indices] @ unit(view.viewpoint)
    assert len(indices) > 60
    assert heights == pytest.approx(60**2 / np.linalg.norm(view.viewpoint), abs=4)
    assert outwards == pytest.approx(
        unit(sight.pixels[indices] - view.project(np.zeros(3))), abs=0.05
    )
    assert sight.shows(np.array([[0, 0, 60.0], [0, 0, -60]])).tolist() == [True, False]


@pytest.mark.parametrize("backdrop", [(20, 20, 30), (230, 230, 230), (40, 160, 60)])
def test_backdrop_under_a_fit_that_spills_is_not_taken_for_the_head(backdrop):
    radii = np.hypot(*(np.indices((260, 260)) - 130))
    shadow = np.linspace(0.85, 1, 260)[:, None, None]
    pixels = np.where(radii[..., None] < 70, (200, 150, 120), shadow * backdrop).astype(np.uint8)
    shown = head_pixels(Portrait.of_drawing(pixels, front_view(260)), radii < 78)
    assert shown[radii < 66].all()
    assert (extended(pixels, shown) == (200, 150, 120)).all()


def test_a_dim_head_is_not_taken_for_its_backdrop():
    radii = np.hypot(*(np.indices((260, 260)) - 130))
    pixels = np.where(radii[..., None] < 70, (24, 20, 18), 28).astype(np.uint8)
    assert head_pixels(Portrait.of_drawing(pixels, front_view(260)), radii < 74)[radii < 66].all()


def test_the_mask_is_one_sheet_with_a_smooth_border():
    mask = face_mask(MODEL)
    ends, numbers = edges(mask.triangles)
    assert len(mask.mean) - len(ends) + len(mask.triangles) == 1  # a disc
    rim = ends[np.bincount(numbers.ravel()) == 1]
    sides = unit(np.diff(mask.mean[rim], axis=1)[:, 0])
    bends = np.zeros_like(mask.mean)  # as long as the angle at each vertex, in radians
    np.add.at(bends, rim, np.stack([sides, -sides], 1))
    on_border = border_vertices(mask.triangles, len(mask.mean))
    assert np.quantile(np.linalg.norm(bends[on_border], axis=1), 0.95) < np.radians(12)


@pytest.mark.parametrize("seed", range(3))
def test_the_mask_follows_any_head_and_nothing_shows_through_it(seed):
    coefficients = np.random.default_rng(seed).normal(size=len(MODEL.modes))
    coefficients[: len(MODEL.expression)] = 0
    mask, view = face_mask(MODEL), front_view(400)
    face = draw(mask.vertices(coefficients), mask.triangles, view)
    head = draw(MODEL.vertices(coefficients), MODEL.triangles, view)
    middle = np.s_[140:300, 150:250]
    assert face.seen[middle].all()
    assert np.nanmedian(np.abs(face.depth - head.depth)[middle]) < 0.3
