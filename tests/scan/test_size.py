"""A face is measured at its true size, or not at all."""

from dataclasses import replace

import made
import numpy as np
import pytest

import scan3d
from scan3d import Cloud, Mesh, NoFaceError, RangeImage
from scan3d.clean.filters import gaussian
from scan3d.surface import front
from scan3d.surface.topology import keep_vertices


def eyes(face):
    return face.distance("ex_r", "ex_l").value


@pytest.mark.parametrize("factor", [0.0023, 0.054, 0.3, 0.62, 1.4, 2.1, 47])
def test_an_unknown_scale_is_refused_and_can_be_stated(factor):
    mesh = made.scaled(made.head(1)[0], factor)
    with pytest.raises(NoFaceError, match=r"size.*--scale"):
        scan3d.process(mesh)
    face = scan3d.process(mesh, scale=1 / factor)
    original = scan3d.process(made.head(1)[0])
    assert eyes(face) == pytest.approx(eyes(original), abs=0.05)
    unscaled = {name: point / factor for name, point in face.landmarks.items()}
    assert made.landmark_error(unscaled, original.landmarks) < 0.05
    assert original.unit_guessed and not face.unit_guessed


def test_rounding_in_a_rescaled_file_changes_no_measurement():
    mesh = made.head(1)[0]
    on_round_places = Mesh((mesh.points * 4).round() / 4, mesh.triangles)
    original = scan3d.process(on_round_places)
    rescaled = Mesh((on_round_places.points * 0.0123).astype(np.float32), mesh.triangles)
    face = scan3d.process(rescaled, scale=1 / 0.0123)
    for name, point in original.landmarks.items():
        assert face.landmarks[name] / 0.0123 == pytest.approx(point, abs=0.05)


def test_no_face_is_too_large_even_in_a_stated_unit():
    with pytest.raises(NoFaceError, match=r"size.*1[23]\d.*--scale"):
        scan3d.process(made.scaled(made.head(1)[0], 1.35), units="mm")


@pytest.mark.parametrize("person", range(10, 16))
def test_children_pass_at_their_true_size(person):
    mesh, landmarks = made.head(person, child=1.0)
    true = np.linalg.norm(landmarks["ex_l"] - landmarks["ex_r"])
    assert eyes(scan3d.process(mesh)) == pytest.approx(true, abs=3.5)


def test_an_infant_passes_once_its_unit_is_stated():
    infant = made.scaled(made.head(10, child=1.0)[0], 0.8)
    with pytest.raises(NoFaceError, match="infant"):
        scan3d.process(infant)
    assert 58 < eyes(scan3d.process(infant, units="mm")) < 73


def test_a_wrong_focal_length_names_the_camera():
    scan = made.truth(0).scan
    camera = replace(scan.camera, fx=scan.camera.fx / 1.35, fy=scan.camera.fy / 1.35)
    with pytest.raises(NoFaceError, match="camera file"):
        scan3d.process(RangeImage.from_depth(scan.depth, camera))


@pytest.mark.parametrize("factor", [1, 3.4])
@pytest.mark.parametrize("cut", [-45, -75])
@pytest.mark.parametrize("person", [0, 1])
def test_a_head_with_its_face_cut_off_is_refused(person, cut, factor):
    mesh = made.head(person)[0]
    with pytest.raises(NoFaceError):
        scan3d.process(made.scaled(keep_vertices(mesh, mesh.points[:, 2] < cut), factor))


@pytest.mark.parametrize("person", [0, 1])
def test_a_smooth_coarse_head_as_from_mri_has_no_measured_mouth(person):
    skin = made.head(person)[0]
    view = front.heights(skin.points, skin.triangles)
    blurred = gaussian(view, width=8)
    x, y = front.places()
    nose = np.exp(-((x / 22) ** 4) - ((y - 15) / 28) ** 4)
    grid = np.dstack([x, y, blurred + nose * (gaussian(view, width=1.5) - blurred)])[::6, ::6]
    grid[np.isnan(grid[..., 2])] = np.nan
    face = scan3d.process(scan3d.triangulate(RangeImage(grid)), units="mm")
    assert {"ch_r", "ch_l", "ls", "li"} <= face.estimated and "al_l" not in face.estimated


def smoothed_over(person, names, radii):
    """The front of a head, with a quadric in place of one feature."""
    landmarks = made.head(person)[1]
    mesh = scan3d.process(made.mesh(person)).mesh
    centre = np.mean([landmarks[name] - landmarks["prn"] for name in names], axis=0)
    x, y, z = mesh.points.T
    reach = np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1])
    terms = np.c_[np.ones(len(x)), x, y, x * x, y * y, x * y]
    ring = (reach > 0.8) & (reach < 1.2) & (np.hypot(x, y) > 22)
    smooth = terms @ np.linalg.lstsq(terms[ring], z[ring])[0]
    share = np.clip(4 * (1 - reach), 0, 1)
    return Mesh(np.c_[x, y, z + share * (smooth - z)], mesh.triangles)


@pytest.mark.parametrize("person", [0, 2])
@pytest.mark.parametrize(
    ("centre", "radii", "lost", "kept"),
    [
        (("ls", "li"), (46, 24), {"ch_r", "ch_l", "ls", "li"}, {"en_r", "en_l", "prn"}),
        (("pu_l",), (28, 18), {"en_l", "ex_l"}, {"en_r", "ex_r", "ch_r", "ch_l"}),
    ],
    ids=["mouth", "eye"],
)
def test_a_feature_that_is_not_there_is_estimated(person, centre, radii, lost, kept):
    face = scan3d.process(smoothed_over(person, centre, radii))
    assert lost <= face.estimated and not kept & face.estimated
    assert not lost & scan3d.process(Cloud(made.mesh(person).points)).estimated
