import cv2
import made
import numpy as np
import pytest
from skimage.transform import integral_image, integrate

import scan3d
from scan3d import NoFaceError, Scan3dError
from scan3d.baselines import rowley, viola_jones, windows

DETECTORS = ("skin", "rowley", "viola-jones")


def shot(person):
    return scan3d.simulate_photo(person, size=200)


@pytest.fixture
def no_mediapipe_detector(monkeypatch):
    def detect(*_):
        raise AssertionError("MediaPipe's detector was run")

    monkeypatch.setattr("scan3d.photo.detector.detect", detect)


@pytest.mark.parametrize("detector", DETECTORS)
def test_each_detector_alone_finds_a_face_and_none_in_a_blank(detector, no_mediapipe_detector):
    truth = shot(2)
    face = scan3d.process(truth.photo, detector=detector)
    assert np.linalg.norm(face.landmarks["prn"] - truth.landmarks["prn"]) < 5
    assert face.made_from.settings == {"detector": detector}
    for shape in (120, 90, 3), (1, 400, 3):
        with pytest.raises(NoFaceError, match=f"by the {detector} detector"):
            scan3d.process(scan3d.Photo(np.full(shape, 90, np.uint8)), detector=detector)


def test_the_command_line_takes_a_detector_for_photos_and_video(cli, gallery_path):
    grey = cv2.cvtColor(shot(2).photo.pixels, cv2.COLOR_RGB2GRAY)
    cv2.imwrite("grey.png", grey)
    video = cv2.VideoWriter("grey.avi", cv2.VideoWriter_fourcc(*"MJPG"), 4, (200, 200))
    for _ in range(3):
        video.write(np.dstack([grey] * 3))
    video.release()
    for detector, status in ("viola-jones", "ok"), ("skin", "failed"):
        done = cli(
            "identify", gallery_path, "grey.png", "grey.avi", "--detector", detector, "--json"
        )
        assert [line["status"] for line in done.lines] == [status] * 2


def test_a_false_alarm_is_never_taken_for_a_face():
    class Corner:
        name = "corner"

        def detect(self, pixels):
            return [(30, 30, 50)]

    assert scan3d.detect(made.portrait(0).capture, detector=Corner()).tolist() == [[30, 30, 50]]
    with pytest.raises(NoFaceError, match="corner"):
        scan3d.process(scan3d.simulate_photo(0).photo, detector=Corner())


@pytest.mark.parametrize("boxes", [[(1, 2)], [(1, 2, -3)], [(1, 2, np.nan)], "faces"])
def test_a_detector_that_breaks_the_protocol_is_named(boxes):
    own = type("Own", (), {"name": "own", "detect": lambda *_: boxes})()
    with pytest.raises(Scan3dError, match=r"own\.detect"):
        scan3d.detect(shot(0).photo, detector=own)


def test_the_cascade_gives_what_summing_its_rectangles_does():
    grey = cv2.cvtColor(shot(2).photo.pixels, cv2.COLOR_RGB2GRAY)
    grey = cv2.resize(grey, (40, 40), interpolation=cv2.INTER_AREA)
    rectangles, weights, stumps, ends, thresholds = viola_jones._cascade()
    x, y, width, height = rectangles.reshape(-1, 4).T
    passed = viola_jones.passing(grey)
    assert passed.any()
    for top, left in [*np.argwhere(passed)[:2], *np.argwhere(~passed)[::150]]:
        window = grey[top : top + 20, left : left + 20].astype(float)
        last = np.c_[y + height - 1, x + width - 1].clip(0)
        sums = integrate(integral_image(window), np.c_[y, x], last).reshape(-1, 3)
        features = (weights * sums).sum(1) / (18**2 * window[1:-1, 1:-1].std() + 1e-9)
        votes = np.where(features < stumps[:, 0], stumps[:, 1], stumps[:, 2])
        assert passed[top, left] == (np.add.reduceat(votes, [0, *ends[:-1]]) >= thresholds).all()


def test_rowleys_window_ignores_a_plane_and_contrast():
    window = np.random.default_rng(0).normal(0, 20, (20, 20))
    plane = 100 + 2 * np.arange(20) - 3 * np.arange(20)[:, None]
    features, has_contrast = rowley.normalised(np.array([window, 3 * window + plane, plane]))
    assert has_contrast.tolist() == [True, True, False]
    assert features[0] == pytest.approx(features[1], abs=0.1)
    assert np.quantile(features[0], [0.25, 0.75]) == pytest.approx([-0.5, 0.5], abs=0.05)


def test_hits_merge_into_faces_and_a_small_crowd_hides_no_large_one():
    rng = np.random.default_rng(0)
    large = rng.normal((100, 100, 80), 2, (8, 3))
    small = rng.normal((110, 100, 20), 0.5, (12, 3))
    stray = [(300, 300, 50)]
    found = windows.merged(np.vstack([large, small, stray]), 3)
    assert found == pytest.approx(np.array([small.mean(0), large.mean(0)]))
