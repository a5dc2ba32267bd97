import made
import numpy as np
import potpourri3d
import pytest
import trimesh
from scipy import sparse
from scipy.sparse.linalg import spsolve

import scan3d
from scan3d import Mesh
from scan3d.core.pose import dot, transformed, unit
from scan3d.surface.closest import Surface
from scan3d.surface.membrane import cotangent_laplacian, solve_membrane, vertex_areas
from scan3d.surface.normals import triangle_normals
from scan3d.surface.topology import border_vertices, edges, keep_triangles
from scan3d.surface.winding import wound_outwards


@pytest.mark.parametrize("seed", range(3))
def test_nearest_points_agree_with_brute_force_on_any_triangles(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(90, 3)) * rng.choice([0.01, 1, 30], (90, 1))
    triangles = rng.permuted(np.tile(np.arange(90), (120, 1)), axis=1)[:, :3]
    queries = rng.normal(0, 20, (60, 3))
    every = trimesh.triangles.closest_point(
        np.tile(points[triangles], (60, 1, 1)), queries.repeat(120, 0)
    )
    least = np.linalg.norm(every.reshape(60, 120, 3) - queries[:, None], axis=2).min(1)
    found = Surface(Mesh(points, triangles)).closest(queries)
    assert np.abs(found.distances) == pytest.approx(least, abs=1e-6)
    assert found.interpolate(points) == pytest.approx(found.points)


def test_triangles_with_no_area_are_lines_and_points():
    mesh = Mesh([[0, 0, 0], [2, 0, 0], [4, 0, 0], [9, 9, 9]], [[0, 1, 2], [3, 3, 3]])
    found = Surface(mesh).closest(np.array([[3.0, 1, 0], [9, 9, 10]]))
    assert found.points == pytest.approx(np.array([[3, 0, 0], [9, 9, 9]]))


def test_distance_to_a_sphere_is_signed_and_ends_at_the_reach():
    directions = unit(np.random.default_rng(0).normal(size=(3, 3)))
    found = Surface(made.sphere(50)).closest(directions * [[47], [52], [60]], reach=5)
    assert found.distances == pytest.approx([-3, 2, np.inf], abs=0.1)
    assert found.inside.tolist() == [True, True, False]
    assert dot(found.normals, directions)[:2] == pytest.approx(1, abs=1e-3)


def test_a_surface_that_faces_away_is_passed_over():
    found = Surface(made.sphere(50)).closest(
        np.array([[0, 0, 40.0]]), facing=np.array([[0, 0, -1.0]])
    )
    assert found.points[0, 2] < 4  # at the equator, give or take a triangle


def test_a_query_past_the_border_is_not_inside():
    queries = np.array([[39.5, 0.2, 3], [41, 0.2, 3], [45, 45, 0]])
    found = Surface(made.sheet(lambda x, y: 0)).closest(queries)
    assert found.inside.tolist() == [True, False, False]


def test_border_vertices_are_the_ends_of_edges_with_one_triangle():
    sheet = made.sheet(made.bumps, half=10)
    mesh = keep_triangles(sheet, np.random.default_rng(0).random(len(sheet.triangles)) > 0.1)
    ends, numbers = edges(mesh.triangles)
    expected = np.unique(ends[np.bincount(numbers.ravel()) == 1])
    found = border_vertices(mesh.triangles, len(mesh.points))
    assert np.flatnonzero(found).tolist() == expected.tolist()


@pytest.mark.parametrize("share", [0, 0.03, 0.5, 1])
def test_any_winding_is_turned_outwards_and_a_fin_flips_nothing(share):
    ball = made.sphere(50, 3)
    flipped = np.random.default_rng(0).random(len(ball.triangles)) < share
    triangles = np.where(flipped[:, None], ball.triangles[:, ::-1], ball.triangles)
    fin = [*triangles[0, :2], len(ball.points)]
    mesh = Mesh(np.vstack([ball.points, 1.2 * ball.points[fin[0]]]), np.vstack([fin, triangles]))
    wound = wound_outwards(mesh, np.zeros(3)).triangles[1:]
    assert (dot(triangle_normals(mesh.points, wound), mesh.points[wound[:, 0]]) > 0).mean() > 0.995


def test_the_membrane_agrees_with_a_direct_solve_and_with_potpourri3d():
    mesh = made.sheet(made.bumps, half=6)
    laplacian = cotangent_laplacian(mesh.points, mesh.triangles)
    assert abs(laplacian - potpourri3d.cotan_laplacian(mesh.points, mesh.triangles)).max() < 1e-9
    areas = vertex_areas(mesh.points, mesh.triangles)
    assert areas == pytest.approx(potpourri3d.vertex_areas(mesh.points, mesh.triangles))

    rng = np.random.default_rng(0)
    normals, forces = unit(rng.normal(size=(len(areas), 3))), rng.normal(size=(len(areas), 3))
    weights = rng.uniform(0, 5, len(areas))
    held = sparse.block_diag([w * np.outer(n, n) for w, n in zip(weights, normals)])
    matrix = sparse.kron(laplacian + sparse.diags_array(0.1 * areas), np.eye(3)) + held
    found = solve_membrane(laplacian, 0.1 * areas, normals, weights, forces, 80)
    assert found.ravel() == pytest.approx(spsolve(matrix.tocsc(), forces.ravel()), abs=1e-6)
    assert not solve_membrane(laplacian, 0.1 * areas, normals, weights, 0 * forces, 5).any()


def test_a_weight_in_procrustes_is_a_count_of_copies():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(8, 3))
    target = 2 * transformed(made.random_motion(1), source) + rng.normal(0, 0.3, (8, 3))
    counts = np.array([0, 1, 2, 3, 0, 1, 5, 1])
    copied = scan3d.procrustes(source.repeat(counts, 0), target.repeat(counts, 0), scale=True)
    assert scan3d.procrustes(source, target, scale=True, weights=counts) == pytest.approx(copied)
    with pytest.raises(scan3d.Scan3dError, match="weight"):
        scan3d.procrustes(source, target, weights=0 * counts)
