"""Cleaning keeps skin however unusual, and only the outer surface."""

from dataclasses import replace

import made
import numpy as np
import pytest
from scipy.spatial import KDTree

import scan3d
from scan3d import Cloud, Mesh, RangeImage
from scan3d.core.pose import dot, transformed, unit
from scan3d.surface.topology import without_unused_vertices

PLACES = {  # beside which landmark, and which way it bulges
    "cheek": ("ex_l", (0, -35, 0), (0.6, 0, 0.8)),
    "jaw": ("ch_r", (-28, -8, -25), (-0.8, -0.2, 0.5)),
    "chin": ("pg", (0, 0, 0), (0, -0.3, 0.95)),
    "brow": ("bi_r", (-12, 8, 0), (-0.2, 0, 1)),
    "nose": ("prn", (0, 5, 0), (0, 0, 1)),
}


def swollen(person, place, height, radius):
    """A head with a smooth bulge, and how far each vertex moved."""
    mesh, landmarks = made.head(person)
    name, offset, direction = PLACES[place]
    centre = mesh.points[np.linalg.norm(mesh.points - landmarks[name] - offset, axis=1).argmin()]
    reach = np.linalg.norm(mesh.points - centre, axis=1) / radius
    rise = height * np.cos(np.pi / 2 * reach.clip(0, 1)) ** 2
    return Mesh(mesh.points + rise[:, None] * unit(np.array(direction)), mesh.triangles), rise


def missing(face, points):
    return KDTree(face.mesh.points).query(transformed(face.transform, points))[0] > 0.5


@pytest.mark.parametrize(("height", "radius"), [(15, 40), (25, 25)])
@pytest.mark.parametrize("place", PLACES)
def test_a_swelling_survives_whole(place, height, radius):
    mesh, rise = swollen(len(place), place, height, radius)
    assert not missing(scan3d.process(mesh), mesh.points[rise > 1.5]).any()


def test_a_swelling_in_a_depth_image_survives():
    truth = made.truth(1)
    cheek = truth.landmarks["ac_l"] + (22, -5, 8)
    reach = np.linalg.norm(truth.scan.points - cheek, axis=2) / 28
    rise = 20 * np.cos(np.pi / 2 * reach.clip(0, 1)) ** 2
    scan = RangeImage.from_depth(truth.scan.depth - rise, truth.scan.camera)
    top = scan.points[(rise > 10) & np.isfinite(scan.depth)]
    assert missing(scan3d.process(scan), top).mean() < 0.05


def test_a_swelling_shows_at_its_height_and_as_asymmetry():
    before = scan3d.process(made.head(2)[0])
    after = scan3d.process(swollen(2, "cheek", 15, 30)[0])
    assert np.nanmax(scan3d.compare(after, before).distance_map()) == pytest.approx(15, abs=2)
    asymmetry = [face.measurements()["asymmetry"].value for face in (before, after)]
    assert asymmetry[1] > asymmetry[0] + 0.2


def test_a_cleft_survives():
    mesh, landmarks = made.head(3)
    x, y, z = (mesh.points - landmarks["ls"]).T
    depth = 16 * np.exp(-(((x - 7) / 4) ** 2) - (y / 12) ** 2) * (z > -12)
    cleft = Mesh(mesh.points - depth[:, None] * (0, 0, 1), mesh.triangles)
    assert not missing(scan3d.process(cleft), cleft.points[depth > 3]).any()


def without_steep_triangles(mesh, degrees):
    a, b, c = mesh.points[mesh.triangles.T]
    facing = np.abs(dot(unit(np.cross(b - a, c - a)), unit(a))) > np.cos(np.radians(degrees))
    return replace(mesh, triangles=mesh.triangles[facing])


@pytest.mark.parametrize("degrees", [40, 50])
def test_a_mesh_without_its_steep_triangles_gives_the_face_of_its_points(degrees):
    gappy = without_steep_triangles(made.mesh(4), degrees)
    face = scan3d.process(gappy)
    from_points = scan3d.process(Cloud(gappy.points))
    # The fit's own landmarks, as the final ones also go by the mesh's colours.
    assert made.landmark_error(face.aligned.landmarks, from_points.aligned.landmarks) < 0.7
    assert face.quality.coverage == pytest.approx(from_points.quality.coverage, abs=0.03)
    assert face.aligned.texture is not None


@pytest.mark.parametrize("degrees", [45, 60, 70])
def test_the_nose_stays_when_the_steep_vertices_are_gone_too(degrees):
    gappy = without_steep_triangles(made.mesh(4), degrees)
    gappy = without_unused_vertices(gappy)
    tip = made.truth(4, sensor="phone", noise=0.1).landmarks["prn"]
    nose = gappy.points[np.linalg.norm(gappy.points - tip, axis=1) < 8]
    assert missing(scan3d.process(gappy), nose).mean() < 0.1


def test_triangles_that_were_cut_away_on_purpose_stay_away():
    mesh = made.head(4)[0]
    behind = mesh.points[:, 2] < -50
    with pytest.raises(scan3d.NoFaceError):
        scan3d.process(Mesh(mesh.points, mesh.triangles[behind[mesh.triangles].all(1)]))


def test_unjoined_triangles_are_not_taken_for_gaps():
    mesh = made.mesh(4)
    soup = Mesh(mesh.points[mesh.triangles.ravel()], np.arange(mesh.triangles.size))
    result = scan3d.process(soup).mesh
    assert len(result.points) == 3 * len(result.triangles)


@pytest.mark.parametrize("shrinks", [[0.96], [0.95, 0.9, 0.8], [0.7]], ids=str)
def test_of_nested_surfaces_the_outer_one_is_used(shrinks):
    skin = made.head(5)[0]
    centre = np.array([0, 10, -90])
    inner = [centre + shrink * (skin.points - centre) for shrink in shrinks]
    triangles = [skin.triangles + i * len(skin.points) for i in range(1 + len(inner))]
    face = scan3d.process(Mesh(np.vstack([skin.points, *inner]), np.vstack(triangles)))
    assert made.landmark_error(face.landmarks, scan3d.process(skin).landmarks) < 1
    assert (~missing(face, np.vstack(inner))).mean() < 0.06  # some show in its hollows
