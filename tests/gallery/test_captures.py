"""A capture is the head as the sensor gave it, and nothing else."""

import sqlite3
from dataclasses import replace
from functools import cache

import cv2
import made
import numpy as np
import pytest
from scipy.spatial import KDTree

import scan3d
from scan3d import Camera, Cloud, Mesh, RangeImage
from scan3d.api.face import packed_capture
from scan3d.core.scan import ColourImage
from scan3d.gallery.captures import CAPTURE_BYTES, unpack_capture
from scan3d.simulation.sensors import SENSORS
from scan3d.surface.topology import split_edges, with_midpoints

MARKER = (255, 0, 255)  # the colour of all that must not be kept


def is_marked(pixels):
    return (np.abs(pixels.astype(int) - MARKER).max(-1) < 40).mean()


def kept(source, tmp_path, **settings):
    """The face that a gallery holds of a source, after a round through the file."""
    with scan3d.Gallery(tmp_path / "g", **settings) as gallery:
        gallery.enroll("ada", source)
        return gallery.faces("ada")[0]


def finite(scan):
    points = scan.points.reshape(-1, 3)
    return points[np.isfinite(points[:, 0])]


@cache
def room():
    """One person, with a bystander's profile cheek to cheek, before a wall."""
    camera = Camera.centred(400, 280, 500)
    sensor = replace(SENSORS["phone"], camera=camera, distance=600)
    scan = scan3d.simulate(0, scan3d.Sitting(sensor=sensor, noise=0.1)).scan
    other = scan3d.simulate(1, scan3d.Sitting(sensor=sensor, noise=0.1, yaw=80)).scan
    beside = np.roll(other.points[..., 2], 170, axis=1)
    beside[:, :170] = np.nan
    is_own = np.isfinite(scan.points[..., 2]) & np.isnan(beside)
    depth = np.where(is_own, scan.points[..., 2], np.nan_to_num(beside, nan=1400))
    # A chequered room, as one flat colour may be left in its place.
    chequered = (np.indices(depth.shape).sum(0) // 8 % 3 == 0)[..., None]
    colours = np.where(is_own[..., None], scan.colours, np.where(chequered, MARKER, 90))
    return RangeImage.from_depth(depth, camera, colours=colours.astype(np.uint8))


def with_own_picture(scan):
    pixels = cv2.resize(scan.colours, None, fx=3, fy=3, interpolation=cv2.INTER_NEAREST)
    image = ColourImage(pixels, scan.camera.resized(*pixels.shape[1::-1]), np.eye(4))
    return replace(scan, colour_image=image)


def as_mesh(scan):
    mesh = scan3d.triangulate(scan)
    return Mesh(mesh.points / 1000, mesh.triangles, colours=mesh.colours)


KINDS = {
    "depth": lambda scan: scan,
    "depth with its own picture": with_own_picture,
    "grid with no camera": lambda scan: scan.moved(made.random_motion(1)),
    "mesh": as_mesh,
    "textured mesh": lambda scan: scan3d.map_texture(as_mesh(scan), mapping="planar"),
    "cloud": lambda scan: Cloud(as_mesh(scan).points * 100, colours=as_mesh(scan).colours),
}


@pytest.mark.parametrize("kind", KINDS)
def test_the_head_is_kept_uncleaned_and_alone(kind, tmp_path):
    scan = KINDS[kind](room())
    face = kept(scan, tmp_path)
    capture = face.capture
    assert type(capture) is type(scan)

    to_mm = np.linalg.norm(face.transform[:3, 0])
    original = finite(scan)
    on_face = np.linalg.norm(original - face.landmarks["prn"], axis=1) * to_mm < 100
    assert KDTree(finite(capture)).query(original[on_face])[0].max() * to_mm < 0.01
    assert KDTree(original).query(finite(capture))[0].max() * to_mm < 0.01

    x, _, z = capture.moved(face.transform).points.reshape(-1, 3).T
    assert np.nanmax(np.abs(x)) < 116
    assert np.nanmin(z) > -250
    pictures = {
        "colours": lambda scan: scan.colours,
        "colour_image": lambda scan: scan.colour_image.pixels,
        "texture": lambda scan: scan.texture.image,
    }
    for name, picture in pictures.items():
        if getattr(scan, name, None) is not None:
            assert is_marked(picture(scan)) > 0.2
            assert is_marked(picture(capture)) < 0.04


@pytest.mark.parametrize("kind", KINDS)
def test_the_face_is_made_again_from_its_capture(kind, tmp_path):
    before = kept(KINDS[kind](room()), tmp_path)
    with scan3d.Gallery(tmp_path / "g") as gallery:
        (done,) = gallery.reprocess()
        (after,) = gallery.faces("ada")
    assert (done.error, done.stand_in) == (None, False)
    to_mm = np.linalg.norm(before.transform[:3, 0])
    assert made.landmark_error(after.aligned.landmarks, before.aligned.landmarks) * to_mm < 0.5
    assert made.landmark_error(after.landmarks, before.landmarks) * to_mm < 1
    assert (after.unit, after.unit_guessed) == (before.unit, before.unit_guessed)
    assert np.median(np.abs(after.aligned.texture.astype(int) - before.aligned.texture)) <= 1


def test_a_depth_image_keeps_its_very_samples_and_camera(tmp_path):
    camera = replace(made.truth(0).scan.camera, distortion=(0.1, 0.02, 0, 0))
    scan3d.write(tmp_path / "a.png", replace(made.truth(0).scan, camera=camera))
    scan = scan3d.read(tmp_path / "a.png")
    capture = kept(scan, tmp_path).capture
    left = round(camera.cx - capture.camera.cx)
    top = round(camera.cy - capture.camera.cy)
    height, width = capture.depth.shape
    window = scan.window(slice(top, top + height), slice(left, left + width))
    measured = np.isfinite(capture.depth)
    assert capture.camera == window.camera
    assert np.array_equal(capture.depth[measured], window.depth[measured])
    assert np.array_equal(capture.colours[measured], window.colours[measured])


def test_a_larger_registered_picture_is_kept_at_its_own_resolution(tmp_path):
    scan3d.write(tmp_path / "a.png", room())
    pixels = with_own_picture(room()).colour_image.pixels
    cv2.imwrite(str(tmp_path / "a_colour.png"), pixels[..., ::-1])
    face = kept(tmp_path / "a.png", tmp_path)
    image = face.capture.colour_image
    column, row = image.camera.project(face.landmarks["prn"]).round().astype(int)
    across, down = (3 * room().camera.project(face.landmarks["prn"]) + 1).round().astype(int)
    around_nose = pixels[down - 50 : down + 50, across - 50 : across + 50]
    assert np.array_equal(image.pixels[row - 50 : row + 50, column - 50 : column + 50], around_nose)


def test_given_landmarks_are_kept(tmp_path):
    truth = made.truth(0)
    capture = kept(replace(truth.scan, landmarks=truth.landmarks), tmp_path).capture
    assert made.landmark_error(capture.landmarks, truth.landmarks) == 0


@pytest.mark.parametrize("turns", [0, 1])
def test_a_photo_keeps_its_own_pixels_and_no_bystander(turns, tmp_path):
    other = made.shot(1).photo.pixels[:, 85:].copy()
    other[120:240, 60:130] = MARKER
    pixels = np.rot90(np.hstack([made.shot(0).photo.pixels[:, :275], other]), turns).copy()
    face = min(scan3d.faces_in(pixels), key=lambda face: face.landmarks["prn"] @ (1, -1))
    stored = kept(face, tmp_path)
    assert is_marked(stored.capture.pixels) == is_marked(stored.aligned.portrait.pixels) == 0
    x, y = face.landmarks["prn"].astype(int)
    nose = pixels[y - 40 : y + 40, x - 40 : x + 40]
    assert cv2.matchTemplate(stored.capture.pixels, nose, cv2.TM_SQDIFF_NORMED).min() < 1e-6
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.reprocess()
        (again,) = gallery.faces("ada")
    assert made.landmark_error(again.landmarks, face.landmarks) < 1.5
    assert again.quality.roll == pytest.approx(face.quality.roll, abs=2)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 30, shape, np.uint8)


def fine_mesh():
    mesh = made.mesh(0)
    points, triangles, colours = mesh.points, mesh.triangles, mesh.colours
    for _ in range(2):
        triangles, ends = split_edges(triangles, len(points))
        points = with_midpoints(points, ends)
        colours = with_midpoints(colours, ends)
    order = np.random.default_rng(0).permutation(len(triangles))  # so that it packs badly
    return Mesh(points, triangles[order], colours=colours.astype(np.uint8))


def large_texture():
    mesh = scan3d.map_texture(made.mesh(0), mapping="planar", size=512)
    image = cv2.resize(mesh.texture.image, (4000, 4000)).clip(0, 220) + noise(4000, 4000, 3)
    return replace(mesh, texture=replace(mesh.texture, image=image))


def large_photo():
    pixels = cv2.resize(made.shot(0).photo.pixels, (3600, 3600))
    return scan3d.Photo(pixels.clip(0, 220) + noise(3600, 3600, 3))


@pytest.mark.parametrize("large", [fine_mesh, large_texture, large_photo])
def test_a_large_input_is_kept_as_finely_as_fits(large, tmp_path):
    face = scan3d.process(large())
    assert CAPTURE_BYTES / 3 < len(packed_capture(face)) <= CAPTURE_BYTES
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("ada", face)
        assert gallery.reprocess()[0].error is None
        (again,) = gallery.faces("ada")
    assert (tmp_path / "g").stat().st_size < 3e6
    width = np.linalg.norm(face.landmarks["ex_r"] - face.landmarks["ex_l"])
    assert made.landmark_error(again.landmarks, face.landmarks) < 0.015 * width


def test_a_depth_image_too_large_is_thinned_with_its_camera(monkeypatch):
    monkeypatch.setattr("scan3d.gallery.captures.CAPTURE_BYTES", 60_000)
    scan = made.truth(0).scan
    capture = unpack_capture(packed_capture(scan3d.process(scan))).source
    assert capture.camera.fx < scan.camera.fx
    assert KDTree(finite(scan)).query(finite(capture))[0].max() < 0.01


def test_a_plain_scan_takes_under_300_kb(tmp_path):
    with scan3d.Gallery(tmp_path / "g") as gallery:
        for person in range(2):
            gallery.enroll(str(person), replace(made.truth(person).scan, colours=None))
        gallery.identify(made.portrait(0))
    assert (tmp_path / "g").stat().st_size < 2 * 300_000


def test_a_search_reads_no_capture(gallery_path, monkeypatch):
    tables = set()
    statements = []
    connect = sqlite3.connect

    def watched(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_authorizer(lambda _, table, *__: tables.add(table) or sqlite3.SQLITE_OK)
        connection.set_trace_callback(statements.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", watched)
    with scan3d.Gallery(gallery_path) as gallery:
        gallery.identify(made.face(0, 1), method="lbp")
        gallery.identify(made.portrait(0))
        gallery.verify("ada", made.face(0, 1))
        gallery.duplicates()
    assert "records" in tables
    assert "captures" not in tables
    checks = {statement for statement in statements if "quick_check" in statement}
    assert checks
    assert not any(word in check for check in checks for word in ("captures", "(1)"))


def test_a_capture_goes_along_to_another_gallery(gallery, tmp_path):
    (face,) = gallery.faces("ada")
    moved = kept(face, tmp_path)
    assert np.array_equal(moved.capture.points, face.capture.points, equal_nan=True)
    assert np.array_equal(moved.code(), face.code())
