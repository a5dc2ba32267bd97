"""Whatever a user passes in Python works or raises `Scan3dError`, and keeps its marks."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import made
import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d import NoFaceError, Scan3dError
from scan3d.surface.topology import keep_vertices

ONE_ARGUMENT = [
    *("read", "list_inputs", "read_landmarks", "fill_holes", "as_scan", "Geodesics", "normals"),
    *("triangulate", "map_texture", "process", "fuse", "Gallery", "simulate", "simulate_photo"),
]
CALLS = {
    **{name: lambda thing, _, name=name: getattr(scan3d, name)(thing) for name in ONE_ARGUMENT},
    "settings": lambda thing, _: scan3d.process(made.face(0), thing),
    "write": lambda thing, _: scan3d.write(thing, made.sphere()),
    "write_landmarks": lambda thing, _: scan3d.write_landmarks("l.csv", thing),
    "geodesic_distances": lambda thing, _: scan3d.geodesic_distances(made.sphere(50, 1), thing),
    "procrustes": lambda thing, _: scan3d.procrustes(thing, thing),
    "texture": lambda thing, _: scan3d.map_texture(made.sphere(), thing),
    "evaluate": lambda thing, _: scan3d.evaluate(thing, thing, "out"),
    "all against all": lambda thing, _: scan3d.evaluate(thing, out="out"),
    "detect": lambda thing, _: scan3d.detect(thing),
    "train_landmarker": lambda thing, _: scan3d.train_landmarker(thing, "aam"),
    "landmarker": lambda thing, _: scan3d.train_landmarker([], thing),
    "load_landmarker": lambda thing, _: scan3d.load_landmarker(thing),
    "methods": lambda thing, _: scan3d.evaluate([], [], "out", methods=thing),
    "train": lambda thing, _: scan3d.train(thing, "m.npz"),
    "distance": lambda thing, _: made.face(0).distance(thing, "n"),
    "top": lambda thing, gallery: gallery.identify(made.face(0), top=thing),
    "export": lambda thing, gallery: gallery.export(thing),
    "identify_video": lambda thing, gallery: gallery.identify_video(thing),
}


@cache
def things():
    photo = made.shot(0).photo
    face = made.face(0, sensor="consumer")
    return [None, 3, "prn", {"a": 1}, [], face, [face], photo, photo.pixels / 255, made.sphere()]


@pytest.mark.parametrize("name", CALLS)
def test_no_argument_raises_another_error(name, gallery, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = len(things())
    for thing in things():
        with suppress(Scan3dError):
            CALLS[name](thing, gallery)
            refused -= 1
    assert refused >= 4


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L"])
@pytest.mark.parametrize("as_array", [False, True])
def test_pictures_in_memory_are_photos(mode, as_array):
    picture = Image.fromarray(made.shot(0).photo.pixels).convert(mode)
    face = scan3d.process(np.asarray(picture) if as_array else picture)
    assert made.landmark_error(face.landmarks, made.portrait(0).landmarks) < 2


def test_settings_may_be_a_dict():
    face = scan3d.process(made.truth(0).scan, {"holes": "none"})
    assert (np.isfinite(face.aligned.radius) == face.aligned.measured).all()


def test_geodesics_start_from_a_named_landmark():
    distances = scan3d.geodesic_distances(made.face(0), "prn")
    assert np.linalg.norm(made.face(0).mesh.points[distances.argmin()]) < 1.5


def test_a_stored_faces_mesh_holds_no_filled_surface(tmp_path):
    truth = made.truth(0)
    cheek = truth.landmarks["ac_l"] + (15, 0, 5)
    face = scan3d.process(
        keep_vertices(truth.scan, ~(np.linalg.norm(truth.scan.points - cheek, axis=2) < 9))
    )
    with scan3d.Gallery(tmp_path / "g") as gallery:
        gallery.enroll("ada", face)
        mesh = gallery.faces("ada")[0].mesh.moved(np.linalg.inv(face.transform))
    assert np.linalg.norm(mesh.points - cheek, axis=1).min() > 7


@pytest.mark.parametrize("library", ["trimesh", "open3d", "pyvista"])
@pytest.mark.parametrize("as_cloud", [False, True])
def test_a_guess_stays_a_guess_in_another_library(library, as_cloud):
    pytest.importorskip(library)
    convert = getattr(scan3d, f"to_{library}")
    scan = scan3d.Cloud(made.mesh(0).points) if as_cloud else made.mesh(0)
    assert scan3d.as_scan(convert(scan)).metric
    with pytest.raises(NoFaceError, match="a guess or an edit"):
        scan3d.process(convert(replace(scan, metric=False)))
