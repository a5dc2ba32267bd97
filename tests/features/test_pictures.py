"""A range camera's own picture, and what spoils a photo."""

from dataclasses import replace
from itertools import combinations

import cv2
import made
import numpy as np
import pytest

import scan3d
from scan3d.core.scan import ColourImage
from scan3d.features.patterns import patterns
from scan3d.simulation.spoiling import SPOILINGS


def spoilt(person, how):
    shot = made.shot(person)
    return scan3d.process(SPOILINGS[how](shot.photo.pixels, shot.landmarks))


def mirrored(scan):
    camera = replace(scan.camera, mirrored=True, cx=scan.camera.width - 1 - scan.camera.cx)
    return scan3d.RangeImage.from_depth(scan.depth[:, ::-1], camera, colours=scan.colours[:, ::-1])


def with_finer_picture(scan):
    camera = scan.camera.resized(3 * scan.camera.width, 3 * scan.camera.height)
    pixels = cv2.resize(scan.colours, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    return replace(scan, colour_image=ColourImage(pixels, camera, np.eye(4)))


def without_camera(scan):
    return scan.moved(made.random_motion(0))


@pytest.mark.parametrize("form", [mirrored, with_finer_picture, without_camera])
def test_the_picture_is_the_same_however_the_sensor_gives_it(form):
    sitting = {"yaw": 25, "roll": 15, "sensor": "phone"}
    usual = made.face(0, **sitting).texture_map()
    face = scan3d.process(form(made.truth(0, **sitting).scan))
    assert len(face.aligned.picture.mesh)
    assert np.nanmedian(np.abs(face.texture_map() - usual)) < 3


def test_a_picture_places_the_eyes_that_coarse_depth_does_not_show():
    truth = made.truth(0, sensor="time-of-flight")
    bare = scan3d.process(replace(truth.scan, colours=None))
    seen = scan3d.process(truth.scan)
    assert "en_l" in bare.estimated and "en_l" not in seen.estimated
    assert made.landmark_error(seen.landmarks, truth.landmarks) < 4


def test_a_gallery_keeps_the_picture_and_the_scan_stays_a_scan(tmp_path):
    face = made.face(0, sensor="consumer")
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("a", face)
        (kept,) = gallery.faces("a")
        assert gallery.entries()[0].kind == "scan"
    assert kept.metric
    assert np.array_equal(kept.aligned.picture.pixels, face.aligned.picture.pixels)


@pytest.mark.parametrize("how", ["dark glasses", "mask", "glare"])
def test_what_covers_a_face_is_found(how):
    assert patterns(made.portrait(0)).covered < 0.05
    assert patterns(spoilt(0, how)).covered > 0.2


def test_blur_is_found():
    assert patterns(spoilt(0, "blur")).sharpness < patterns(made.portrait(0)).sharpness - 0.4


@pytest.mark.parametrize("how", SPOILINGS)
def test_two_people_who_are_spoilt_alike_do_not_match(how):
    faces = [spoilt(person, how) for person in range(4)]
    assert not any(scan3d.compare(*pair, far=0.01).same for pair in combinations(faces, 2))


@pytest.mark.parametrize("change", ["grey", "side lamp", "noise"])
def test_a_scan_whose_shape_earns_a_name_keeps_it_whatever_its_picture(gallery, change):
    truth = made.truth(1, 3)
    colours = truth.scan.colours
    pixels = {name: truth.scan.camera.project(point) for name, point in truth.landmarks.items()}
    changed = {
        "grey": 255 - colours.mean(2, keepdims=True).repeat(3, 2).astype(np.uint8),
        "side lamp": SPOILINGS["one lamp"](colours, pixels),
        "noise": np.random.default_rng(0).integers(256, size=colours.shape, dtype=np.uint8),
    }
    assert gallery.identify(replace(truth.scan, colours=changed[change])).decision == "bo"
