import made
import numpy as np
import pytest
from scipy.spatial import KDTree

import scan3d
from scan3d import Camera, Cloud, Mesh, RangeImage
from scan3d.core.pose import dot, unit
from scan3d.surface import cylinder
from scan3d.surface.curvature import REGIONS
from scan3d.surface.raster import rasterise_perspective
from scan3d.surface.topology import edges, weld
from scan3d.surface.tree import build_tree, nearest


def area(mesh):
    a, b, c = mesh.points[mesh.triangles].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2


@pytest.mark.parametrize("seed", range(4))
def test_tree_finds_what_scipy_finds(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(3000, 3)).round(seed)
    queries = rng.normal(size=(200, 3))
    tree = build_tree(points)
    distances = np.linalg.norm(tree.points[nearest(tree, queries, 5)] - queries[:, None], axis=2)
    assert distances == pytest.approx(KDTree(points).query(queries, 5)[0])


@pytest.mark.parametrize("form", ["mesh", "inside out", "cloud"])
def test_normals_of_a_sphere_are_its_radii(form):
    ball = made.sphere()
    scan = {
        "mesh": ball,
        "inside out": Mesh(ball.points, ball.triangles[:, ::-1]),
        "cloud": ball.points,
    }[form]
    assert dot(scan3d.normals(scan), unit(ball.points)).min() > 0.999


def test_a_photographed_sphere_has_exact_depth_and_normals_that_face_the_camera():
    ball = made.sphere(detail=5)
    camera = Camera.centred(80, 80, 300)
    depth = rasterise_perspective(ball.points + (0, 0, 500), ball.triangles, camera).depth
    scan = RangeImage.from_depth(depth, camera)
    radii = scan.points - (0, 0, 500)
    assert np.nanmax(np.abs(np.linalg.norm(radii, axis=2) - 50)) < 0.03
    assert np.nanmedian(dot(scan3d.normals(scan), unit(radii))) > 0.9999


def test_no_triangle_crosses_a_depth_edge():
    depth = np.full((20, 20), 500.0)
    depth[:, 10:] = 560
    mesh = scan3d.triangulate(RangeImage.from_depth(depth, Camera.centred(20, 20, 500)))
    assert len(mesh.triangles) == 2 * 19 * 18
    assert (scan3d.normals(mesh)[:, 2] < -0.99).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_random_cloud_on_a_sphere_is_meshed_closed_and_outwards(seed):
    points = 50 * unit(np.random.default_rng(seed).normal(size=(8000, 3)))
    mesh = scan3d.triangulate(Cloud(points))
    assert area(mesh) == pytest.approx(4 * np.pi * 50**2, rel=0.02)
    a, b, c = mesh.points[mesh.triangles].transpose(1, 0, 2)
    assert (dot(np.cross(b - a, c - a), a) > 0).mean() > 0.999
    assert np.bincount(edges(mesh.triangles)[1].ravel()).max() == 2


def test_a_regular_grid_with_doubled_points_is_meshed_without_gap_or_overlap():
    plane = made.sheet(lambda x, y: 0.3 * x, half=20)
    mesh = scan3d.triangulate(np.vstack([plane.points, plane.points[::7]]))
    assert area(mesh) == pytest.approx(area(plane), rel=0.01)


@pytest.mark.parametrize("method", ["ball-pivoting", "poisson"])
def test_open3d_meshes_cover_the_cloud_and_no_more(method):
    pytest.importorskip("open3d", exc_type=ImportError)
    surface = made.sheet(made.bumps)
    mesh = scan3d.triangulate(surface.points, method=method)
    assert area(mesh) == pytest.approx(area(surface), rel=0.2)


@pytest.mark.parametrize(
    ("surface", "largest", "least", "region"),
    [
        (made.sphere(40, 5), 1 / 40, 1 / 40, "peak"),
        (made.sheet(lambda x, y: np.sqrt(900 - x**2), 20, 0.5), 1 / 30, 0, "ridge"),
        (made.sheet(lambda x, y: y**2 / 100 - x**2 / 60, 20, 0.5), 1 / 30, -1 / 50, "saddle ridge"),
    ],
    ids=["sphere", "cylinder", "saddle"],
)
def test_curvature_is_within_3_percent(surface, largest, least, region):
    if region == "peak":
        top = np.linalg.norm(surface.points - (0, 0, 45), axis=1).argmin()
    else:
        top = np.linalg.norm(surface.points[:, :2], axis=1).argmin()
    shape_index = np.arctan2(largest + least, largest - least) * 2 / np.pi
    curvature = scan3d.curvature(surface)
    assert curvature.maximum[top] == pytest.approx(largest, rel=0.03)
    assert curvature.minimum[top] == pytest.approx(least, rel=0.03, abs=5e-4)
    assert curvature.shape_index[top] == pytest.approx(shape_index, abs=0.03)
    assert REGIONS[curvature.regions()[top]] == region


def test_crest_lines_run_along_a_ridge():
    surface = made.sheet(lambda x, y: 10 * np.exp(-(((x - 0.3) / 8) ** 2)), 30)
    ridges, valleys = scan3d.crest_lines(surface, scan3d.curvature(surface, scale=3))
    inner = ridges[np.abs(ridges[:, 0, 1]) < 20]
    assert np.abs(inner[..., 0] - 0.3).max() < 1 and np.ptp(inner[..., 1]) > 35
    assert np.abs(valleys[..., 0]).min() > 6


def test_geodesics_on_a_sphere_are_arcs():
    ball = made.sphere(90, 5)
    arcs = 90 * np.arccos(dot(unit(ball.points), unit(ball.points[0])).clip(-1, 1))
    assert np.abs(scan3d.geodesic_distances(ball, 0) - arcs)[arcs < 150].mean() < 1.0


def test_geodesics_survive_fins_and_stray_vertices_and_never_reach_another_piece():
    plane = made.sheet(lambda x, y: 0, 20)
    count = len(plane.points)
    points = np.vstack([plane.points, [[0, 0, 5], [99, 0, 0], [99, 1, 0], [99, 0, 1], [7, 7, 7]]])
    fin = [*plane.triangles[50, :2], count]
    island = count + np.arange(1, 4)
    mesh = Mesh(points, np.vstack([plane.triangles, fin, island]))
    found = scan3d.geodesic_distances(mesh, (0.3, 0.2, 0))
    assert np.isinf(found[count + 1 :]).all()
    assert np.abs(found[:count] - np.linalg.norm(plane.points - (0.3, 0.2, 0), axis=1)).mean() < 0.7


def test_welding_restores_loose_triangles():
    ball = made.sphere(detail=2)
    loose = Mesh(ball.points[ball.triangles].reshape(-1, 3), np.arange(ball.triangles.size))
    assert len(weld(loose).points) == len(ball.points)


def test_height_above_the_grid_is_along_the_normal():
    cone = 80 + 0.5 * cylinder.HEIGHTS[:, None] + 0 * cylinder.ANGLES
    height = cylinder.height_above(cone, np.array([[0, 0, cylinder.AXIS + 82]]))
    assert height == pytest.approx(2 / np.hypot(1, 0.5), rel=1e-3)


@pytest.mark.parametrize("mapping", ["planar", "cylindrical", "spherical", "box"])
@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_baked_textures_show_the_vertex_colours_in_another_reader(mapping, suffix, tmp_path):
    import trimesh

    surface = made.sheet(lambda x, y: np.sqrt(3600 - x**2 - y**2), 25, 2)
    colours = (128 + 4 * surface.points * (1, 1, 0)).astype(np.uint8)
    coloured = Mesh(surface.points, surface.triangles, colours=colours)
    path = tmp_path / f"a{suffix}"
    scan3d.write(path, scan3d.map_texture(coloured, mapping=mapping, size=512))
    other = trimesh.load_mesh(path)
    wanted = 128 + 4 * other.vertices * (1, 1, 0)
    assert np.median(np.abs(other.visual.to_color().vertex_colors[:, :3] - wanted)) < 3


@pytest.mark.parametrize("library", ["trimesh", "open3d", "pyvista"])
@pytest.mark.parametrize("is_mesh", [True, False])
def test_scans_pass_through_other_libraries(library, is_mesh):
    pytest.importorskip(library, exc_type=ImportError)
    ball = made.sphere(detail=2)
    colours = np.random.default_rng(0).integers(0, 256, ball.points.shape, np.uint8)
    if is_mesh:
        scan = Mesh(ball.points, ball.triangles, colours=colours)
    else:
        scan = Cloud(ball.points, colours=colours)
    back = scan3d.as_scan(getattr(scan3d, f"to_{library}")(scan))
    assert type(back) is type(scan)
    assert np.array_equal(back.points, scan.points) and np.array_equal(back.colours, colours)


@pytest.mark.parametrize(
    "thing", [object(), np.zeros((4, 2)), (np.zeros((3, 3)), [[0, 1, 9]]), {"a": 1}]
)
def test_what_is_not_a_scan_is_refused(thing):
    with pytest.raises(scan3d.Scan3dError):
        scan3d.triangulate(thing)
