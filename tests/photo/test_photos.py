from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import cv2
import made
import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d import NoFaceError, Photo
from scan3d.core.pose import head_rotation
from scan3d.model.head import above_neck
from scan3d.photo.detector import is_profile
from scan3d.photo.light import fit_light, harmonics
from scan3d.photo.outline_fit import OutlineFit
from scan3d.photo.pipeline import align_found
from scan3d.photo.render import draw


@pytest.mark.parametrize(
    "sitting",
    [{}, {"yaw": 35}, {"roll": 35}, {"expression": "happiness"}, {"yaw": 88}, {"yaw": -88}],
    ids=str,
)
def test_landmarks_and_pose_are_found(sitting):
    face = made.portrait(2, **sitting)
    assert made.landmark_error(face.landmarks, made.shot(2, **sitting).landmarks) < 9
    assert face.quality.yaw == pytest.approx(sitting.get("yaw", 0), abs=15) and not face.metric


@pytest.mark.parametrize(
    "form", ["grey", "sideways", "upside down", "small in a large frame", "exif"]
)
def test_a_photo_in_another_form_gives_the_same_nose(form, tmp_path):
    pixels, (x, y) = made.shot(0).photo.pixels, made.portrait(0).landmarks["prn"]
    last, exif = len(pixels) - 1, Image.Exif()
    exif[0x0112] = 6
    image, wanted = {
        "grey": (cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (x, y)),
        "sideways": (np.rot90(pixels), (y, last - x)),
        "upside down": (pixels[::-1, ::-1], (last - x, last - y)),
        "small in a large frame": (
            np.pad(pixels, ((1500, 500), (2200, 900), (0, 0)), mode="edge"),
            (x + 2200, y + 1500),
        ),
        "exif": (np.rot90(pixels), (x, y)),
    }[form]
    Image.fromarray(image).save(
        tmp_path / "a.jpg", quality=95, exif=exif if form == "exif" else b""
    )
    assert scan3d.process(tmp_path / "a.jpg").landmarks["prn"] == pytest.approx(wanted, abs=4)


def test_the_largest_of_several_faces_is_used_and_that_is_said():
    small = np.pad(
        cv2.resize(made.shot(1).photo.pixels, (260, 260)), ((50, 50), (0, 0), (0, 0)), mode="edge"
    )
    photo = Photo(np.hstack([small, made.shot(0).photo.pixels]))
    face = scan3d.process(photo)
    assert face.landmarks["prn"][0] > 260 and "2 faces" in face.aligned.notes[0]
    assert len(scan3d.faces_in(photo)) == 2


def test_a_face_that_stands_in_for_a_larger_one_is_not_called_the_largest(monkeypatch):
    refusals = [NoFaceError("unusable")]

    def refuse_the_first(*arguments):
        if refusals:
            raise refusals.pop()
        return align_found(*arguments)

    monkeypatch.setattr("scan3d.photo.pipeline.align_found", refuse_the_first)
    photo = Photo(np.hstack([made.shot(person).photo.pixels for person in (0, 1)]))
    assert "the largest usable one was used" in scan3d.process(photo).aligned.notes[0]


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.zeros((200, 200, 3)), "no face"),
        (np.random.default_rng(0).random((300, 200, 3)) * 255, "no face"),
        (np.zeros((1, 1, 3)), "no face"),
        (
            cv2.resize(made.shot(0).photo.pixels, (48, 48), interpolation=cv2.INTER_AREA),
            "pixels high",
        ),
    ],
    ids=["black", "noise", "a pixel", "tiny"],
)
def test_a_photo_with_no_usable_face_is_refused(pixels, message):
    with pytest.raises(NoFaceError, match=message):
        scan3d.process(Photo(pixels.astype(np.uint8)))


def test_given_landmarks_rescue_a_photo_that_the_networks_cannot_read():
    true = made.shot(0, yaw=20).landmarks
    given = {name: true[name] for name in ("ex_r", "ex_l", "prn", "ch_r", "ch_l", "pg")}
    face = scan3d.process(Photo(np.full((360, 360, 3), 90, np.uint8), landmarks=given))
    assert made.landmark_error(face.landmarks, true) < 4


def test_light_is_recovered_despite_dark_spots():
    rng = np.random.default_rng(0)
    normals, light = made.sphere(1, 3).points, rng.normal(0, 0.3, 9)
    brightness = harmonics(normals) @ light - 1.0 * (rng.random(len(normals)) < 0.1)
    assert fit_light(normals, brightness, np.ones(len(normals))) == pytest.approx(light, abs=0.02)


@pytest.mark.parametrize("widening", [0.9, 1.1])
def test_an_outline_tells_a_head_from_one_with_a_narrower_or_a_wider_jaw(widening):
    model, face = made.portrait(2).models.head, made.portrait(2).aligned
    view, coefficients = face.portrait.view.of(face.fit.pose), face.fit.coefficients
    seen = draw(
        model.vertices(coefficients),
        model.triangles[above_neck(model.mean[model.triangles]).all(1)],
        view,
    ).seen
    portrait = replace(face.portrait, pixels=np.dstack([seen * np.uint8(200)] * 3))
    own = coefficients[len(model.expression) :]
    x, y, _ = model.mean.T
    offsets = np.outer((widening - 1) * x * (np.abs(x) > 40) * (y < 10), (1, 0, 0))
    other = own.copy()
    other[:60] += np.linalg.lstsq(model.identity[:60].reshape(60, -1).T, offsets.ravel())[0]
    outline = OutlineFit(model, portrait, view, coefficients)
    right, wrong = outline.along_outline(np.array([own, other]), np.zeros((2, 7)))
    assert right > wrong + 10


@cache
def reconstruction():
    return scan3d.reconstruct(made.portrait(0), shading=False)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".glb", ".gltf", ".stl", ".xyz"])
def test_a_reconstruction_never_passes_for_a_scan(suffix, tmp_path):
    scan3d.write(tmp_path / f"a{suffix}", reconstruction())
    with pytest.raises(scan3d.Scan3dError, match="not a scan"):
        scan3d.process(tmp_path / f"a{suffix}")
    with pytest.raises(NoFaceError):
        scan3d.fuse([tmp_path / f"a{suffix}"] * 2)


def test_photos_of_one_person_are_joined_and_those_of_two_are_refused():
    assert scan3d.reconstruct(made.portrait(0), made.portrait(0, 1, yaw=12)).texture is not None
    with pytest.raises(scan3d.Scan3dError, match="one person"):
        scan3d.reconstruct(made.portrait(0), made.portrait(1))


def test_the_classifier_learns_a_users_labels():
    examples = [
        (made.portrait(person, expression=name), name)
        for person in range(3)
        for name in ("neutral", "open-mouth")
    ]
    classifier = scan3d.ExpressionClassifier(*zip(*examples))
    assert [
        classifier.classify(made.portrait(3, expression=name)) for name in ("neutral", "open-mouth")
    ] == ["neutral", "open-mouth"]


def film(path, scenes, frames=12):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 12, (720, 360))
    for people in scenes:
        for frame in range(frames):
            writer.write(
                np.roll(
                    np.hstack([made.shot(person, 1).photo.pixels for person in people]),
                    frame,
                    axis=1,
                )[..., ::-1]
            )
    writer.release()
    return path


def test_each_track_of_a_video_gets_its_own_answer_even_across_a_cut(gallery, tmp_path):
    seen = gallery.identify_video(film(tmp_path / "a.mp4", [(3, 9), (1, 9)]))
    assert [(a.start, a.result.decision) for a in seen] == [(0, "di"), (0, None), (1, "bo")]


@pytest.mark.parametrize("kept", [0, 0.5])
def test_a_broken_video_is_refused(gallery, tmp_path, kept):
    path = film(tmp_path / "a.avi", [(0, 1)], 40)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(scan3d.ReadError, match=r"a\.avi: the video is broken"):
        gallery.identify_video(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "needs a face network"), ("lost.onnx", "no such network"), (".", "does not hold")],
)
def test_an_embedding_that_is_not_there_is_an_error(name, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(scan3d.Scan3dError, match=message):
        scan3d.compare(made.portrait(0), made.face(0), method="embedding", embedding=name)


def test_dlibs_network_ranks_a_photo_against_textured_scans(gallery_path):
    from importlib.util import find_spec

    if not (find_spec("dlib") and (weights := find_spec("face_recognition_models"))):
        pytest.skip("dlib and its weights are not installed")
    with scan3d.Gallery(gallery_path, embedding=weights.submodule_search_locations[0]) as gallery:
        assert (
            gallery.identify(made.portrait(1, 1, yaw=12), method="embedding").candidates[0].subject
            == "bo"
        )


@pytest.mark.parametrize("yaw", [40, -88])
def test_a_turned_photo_is_not_taken_for_another_person(yaw, tmp_path):
    front, turned = made.portrait(2), made.portrait(2, 1, yaw=yaw)
    assert not scan3d.reconstruct(front, turned, shading=False).metric
    with scan3d.Gallery(tmp_path / "g") as gallery:
        assert gallery.enroll("cy", front).new and gallery.enroll("cy", turned).new


@pytest.mark.parametrize("roll", [0, 40, 180])
@pytest.mark.parametrize(("yaw", "pitch"), [(0, 0), (0, 60), (0, -60), (35, 45), (85, 0), (-85, 9)])
def test_only_a_head_that_is_turned_aside_is_taken_for_a_profile(yaw, pitch, roll):
    eyes_nose_mouth = [(-32, 35, -35), (32, 35, -35), (0, 0, 0), (0, -35, -15)]
    ears = [(-75, 15, -120), (75, 15, -120)]
    points = np.array(eyes_nose_mouth + ears) @ head_rotation(yaw, pitch, roll).T
    assert is_profile(SimpleNamespace(points=points[:, :2])) == (abs(yaw) > 70)
