from dataclasses import replace
from functools import cache

import made
import numpy as np
import pytest

import scan3d
from scan3d import Mesh, Scan3dError
from scan3d.core.pose import dot, scaling, transformed
from scan3d.model.anatomy import REGIONS, in_regions, template_landmarks, vertex_regions
from scan3d.model.head_file import default_model
from scan3d.model.template import face_template
from scan3d.surface.closest import Surface
from scan3d.surface.normals import triangle_normals
from scan3d.surface.topology import edges, keep_vertices

CHEEK = (45, -12, -37)


@cache
def registered(person=0):
    return scan3d.register(made.fine_head(person))


def test_the_template_is_one_symmetric_disc_with_mirrored_regions():
    template = face_template()
    assert template.mirrored(template.points) == pytest.approx(template.points, abs=1e-5)
    as_sets = {frozenset(triangle) for triangle in template.triangles.tolist()}
    assert {frozenset(t) for t in template.twins[template.triangles].tolist()} == as_sets
    ends, numbers = edges(template.triangles)
    assert len(template.points) - len(ends) + len(template.triangles) == 1
    assert np.bincount(numbers.ravel()).max() == 2
    assert np.bincount(vertex_regions()).min() > 100 and vertex_regions().max() == len(REGIONS) - 1
    assert (in_regions(["cheek_l"]) == in_regions(["cheek_r"])[template.twins]).all()
    regions = template.carried(template_landmarks(), np.eye(len(REGIONS))[vertex_regions()])
    found = [REGIONS[regions[name].argmax()] for name in ("prn", "pu_r", "ls", "li", "pg", "g")]
    assert found == ["nose", "eye_r", "upper_lip", "lower_lip", "chin", "forehead"]


def test_vertices_lie_on_the_scan_unfolded_and_at_the_same_place_on_everyone():
    places = []
    for person in range(3):
        face = registered(person)
        head = made.head(person)[0]
        on_head = Surface(head).closest(face.mesh.points)
        assert face.coverage > 0.95 and face.fit < 0.2
        assert np.abs(on_head.distances[face.measured]).max() < 1e-3
        triangles = face.mesh.triangles[face.measured[face.mesh.triangles].all(1)]
        facing = dot(
            triangle_normals(face.mesh.points, triangles), on_head.normals[triangles[:, 0]]
        )
        assert (facing < 0).mean() < 0.001
        # A simulated head is the model's own mesh, divided, so its first vertices are the model's.
        model = default_model()
        coarse = Mesh(head.points[: len(model.mean)], model.triangles)
        places.append(Surface(coarse).closest(face.mesh.points).interpolate(model.mean))
    assert np.linalg.norm(places - np.mean(places, 0), axis=2).mean() < 1.3


def test_pose_unit_and_winding_change_nothing_but_the_axes():
    mesh = made.fine_head(0)
    motion = scaling(0.001) @ made.random_motion(3)
    flipped = np.random.default_rng(0).random(len(mesh.triangles)) < 0.5
    triangles = np.where(flipped[:, None], mesh.triangles[:, ::-1], mesh.triangles)
    face = scan3d.register(Mesh(transformed(motion, mesh.points), triangles))
    back = transformed(np.linalg.inv(motion), face.mesh.points)
    assert face.mesh.unit == "m" and face.coverage > 0.93
    assert np.median(np.linalg.norm(back - registered(0).mesh.points, axis=1)) < 0.3


def test_a_hole_is_not_measured_and_a_point_in_it_is_estimated():
    site = face_template().surface.closest(np.array([CHEEK])).points[0]
    marked = {"cheek": site, "other cheek": site * (-1, 1, 1)}
    centre = scan3d.register(registered(0), points=marked).landmarks["cheek"]
    mesh = made.fine_head(0)
    holed = keep_vertices(mesh, np.linalg.norm(mesh.points - centre, axis=1) > 12)
    face = scan3d.register(holed, points=marked)
    from_centre = np.linalg.norm(face.mesh.points - centre, axis=1)
    assert not face.measured[from_centre < 11].any()
    assert face.measured[(from_centre > 19) & (from_centre < 25)].mean() > 0.95
    assert face.estimated == {"cheek"}


def test_a_whole_mesh_has_no_estimated_landmark():
    assert not any(registered(person).estimated for person in range(3))


def test_given_landmarks_stay_and_guide_the_template():
    mesh, true = made.head(0)
    given = {name: true[name] for name in ("en_r", "en_l", "prn", "ch_r", "ch_l")}
    given["ch_l"] = Surface(mesh).closest((true["ch_l"] + (5, 0, 0))[None]).points[0]
    face = scan3d.register(replace(mesh, landmarks=given))
    assert face.landmarks["ch_l"] == pytest.approx(given["ch_l"])
    carried = scan3d.register(face, points={"corner": template_landmarks()["ch_l"]})
    assert np.linalg.norm(carried.landmarks["corner"] - given["ch_l"]) < 1.5


def test_colour_moves_a_landmark_that_shape_cannot_place():
    mesh = made.mesh(0)
    mouth = made.truth(0, sensor="phone", noise=0.1).landmarks["sto"]
    near = np.exp(-((np.linalg.norm(mesh.points - mouth, axis=1) / 35) ** 4))[:, None]

    def with_lips_painted(lower):
        sources = Surface(mesh).closest(mesh.points - near * (0, lower, 0))
        colours = sources.interpolate(mesh.colours.astype(float)).astype("u1")
        return scan3d.process(replace(mesh, colours=colours)).landmarks

    high, low = with_lips_painted(-4), with_lips_painted(4)
    assert all(3 < low[name][1] - high[name][1] < 8 for name in ("ls", "li"))
    assert low["n"] == pytest.approx(high["n"], abs=0.5)


def test_eyes_that_a_coarse_sensor_cannot_see_keep_the_height_that_the_pipeline_gave_them():
    aligned = made.face(0).aligned
    eyes = [f"{name}_{side}" for name in ("en", "ex", "pu") for side in "rl"]
    lowered = {name: aligned.points[name] - (0, 4, 0) for name in eyes}
    bare = replace(aligned, texture=None, picture=None, estimated=frozenset(eyes))
    faces = [scan3d.process(replace(bare, points=bare.points | each)) for each in ({}, lowered)]
    before, after = (transformed(face.transform, face.landmarks["en_l"]) for face in faces)
    assert 2 < before[1] - after[1] < 4.5


def test_a_stored_face_has_the_landmarks_of_a_fresh_one(gallery):
    (stored,) = gallery.faces("ada")
    fresh = made.face(0).landmarks
    assert made.landmark_error(stored.landmarks, fresh, fresh) < 0.5


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ({"far": (0, 0, 30)}, "far lies 30 mm off"),
        ({"flat": (1, 2)}, "x, y and z"),
        ({}, "by name"),
    ],
)
def test_points_that_are_not_on_the_template_are_refused(points, cause):
    with pytest.raises(Scan3dError, match=cause):
        scan3d.register("never read.ply", points=points)


def test_a_photo_is_refused():
    with pytest.raises(Scan3dError, match="a photo has no measured surface"):
        scan3d.register(made.portrait(0))
