"""A track is one person: all are drawn in one place and light, and only `ada` is enrolled."""

import gc
from functools import cache

import av
import cv2
import numpy as np
import pytest

import scan3d
from scan3d import Photo, Sitting
from scan3d.evaluation import network_trial
from scan3d.model.models import load_models
from scan3d.photo import video
from scan3d.photo.sighting import Sighting, sightings_in
from scan3d.scoring.answers import Candidate, Identification
from scan3d.scoring.tracks import tracks

ADA, BO, CY = 1, 2, 4
RATE = 4  # every frame is looked at


@cache
def picture(person, **sitting):
    studio = network_trial.Studio(Sitting(**sitting), (0, -0.3, -1), skin=(205, 160, 140))
    return network_trial.draw(person, studio)[0].astype(float)


def stay(person, frames=3):
    return [picture(person)] * frames


def fade(first, second, frames):
    shares = np.arange(1, frames + 1) / (frames + 1)
    return [(1 - share) * picture(first) + share * picture(second) for share in shares]


def nobody(frames):
    return [np.full_like(picture(ADA), network_trial.BACKGROUND)] * frames


@pytest.fixture
def film(tmp_path):
    def write(frames):
        with av.open(str(tmp_path / "a.mp4"), "w") as file:
            stream = file.add_stream("libx264", RATE, options={"crf": "16"})
            stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
            for number, frame in enumerate(frames):
                shaken = np.roll(frame, number % 2, axis=1).clip(0, 255).astype(np.uint8)
                file.mux(stream.encode(av.VideoFrame.from_ndarray(shaken, format="rgb24")))
            file.mux(stream.encode())
        return tmp_path / "a.mp4"

    return write


@pytest.fixture(scope="module")
def ada_alone(tmp_path_factory):
    with scan3d.Gallery(tmp_path_factory.mktemp("tracks") / "g", identify_far=1e-4) as gallery:
        gallery.enroll("ada", Photo(picture(ADA).astype(np.uint8)))
        yield gallery


@pytest.fixture
def spans(ada_alone, film):
    """The first frame, the last frame and the name of each track."""

    def identify(frames):
        seen = ada_alone.identify_video(film(frames))
        return [(a.start * RATE, a.end * RATE, a.result.decision) for a in seen]

    return identify


def test_people_in_turn_each_get_a_track(spans):
    frames = stay(BO) + stay(ADA) + stay(CY, 2) + stay(BO, 2)
    assert spans(frames) == [(0, 2, None), (3, 5, "ada"), (6, 7, None), (8, 9, None)]


def test_a_name_does_not_span_a_strangers_glimpse(spans):
    frames = stay(ADA) + stay(BO, 1) + stay(ADA)
    assert spans(frames) == [(0, 2, "ada"), (3, 3, None), (4, 6, "ada")]


def test_a_lost_track_goes_on_only_for_the_same_person(spans):
    frames = stay(ADA, 2) + nobody(2) + stay(ADA, 2) + nobody(2) + stay(BO, 2)
    assert spans(frames) == [(0, 5, "ada"), (8, 9, None)]


@pytest.mark.parametrize("frames", [3, 24])
@pytest.mark.parametrize("people", [(ADA, BO), (CY, ADA)], ids=["out", "in"])
def test_a_cross_fade_ends_a_track_before_its_middle(spans, people, frames):
    first, second = people
    seen = spans(stay(first) + fade(first, second, frames) + stay(second))
    assert [name for _, _, name in seen] == ["ada" if p == ADA else None for p in people]
    middle = 2.5 + frames / 2
    assert seen[0][0] == 0 and seen[0][1] <= middle <= seen[1][0] and seen[1][1] == frames + 5


def test_the_double_image_of_a_cross_fade_is_no_third_person(spans):
    aside = np.roll(picture(BO), (8, 10), axis=(0, 1))
    blends = [(1 - share) * picture(ADA) + share * aside for share in np.linspace(0, 1, 9)]
    seen = spans(stay(ADA, 2) + blends + [aside] * 2)
    assert [name for _, _, name in seen] == ["ada", None]


def test_a_blink_does_not_end_a_tracklet(film, monkeypatch):
    frames = [picture(ADA), picture(ADA, expression="eyes-closed", strength=1.2), picture(ADA)]
    opened, shut = (sightings_in(frame.astype(np.uint8), 0)[0] for frame in frames[:2])
    just_too_unlike = opened.signature.likeness(shut.signature) + video.BLINK_COST / 2
    monkeypatch.setattr(video, "ONE_PERSON", {0: just_too_unlike})
    assert len(list(video.tracklets(film(frames)))) == 1


def test_a_close_up_is_named_and_placed(ada_alone, film):
    (small,) = ada_alone.identify_video(film(stay(ADA, 1)))
    (large,) = ada_alone.identify_video(film([cv2.resize(picture(ADA), None, fx=8, fy=8)]))
    assert large.result.decision == "ada"
    assert np.divide(large.place, 8) == pytest.approx(small.place, abs=3)


def talking(person):
    expressions = "neutral", "open-mouth", "happiness", "eyes-closed", "pout"
    return [picture(person, expression=name) for name in expressions]


def turning(person):
    return [picture(person, yaw=yaw) for yaw in (0, 10, 20, 30, 15, 0, -15)]


def passing_a_lamp(person):
    side = np.linspace(-1, 1, network_trial.SIZE)[:, None]
    return [picture(person) * (1 - 0.4 * t) * (1 + 0.5 * t * side) for t in np.linspace(0, 1, 5)]


def walking(person):
    margins = ((step, 360 - step) for step in range(0, 361, 120))
    return [np.pad(picture(person), ((0, 0), margin, (0, 0)), mode="edge") for margin in margins]


@pytest.mark.parametrize("act", [talking, turning, passing_a_lamp, walking])
@pytest.mark.parametrize(("person", "name"), [(ADA, "ada"), (BO, None)])
def test_one_person_stays_one_track(spans, act, person, name):
    frames = act(person)
    assert spans(frames) == [(0, len(frames) - 1, name)]


@pytest.mark.parametrize("scores", [(9.0, 2.5), (2.5, 9.0)])
def test_a_look_alike_who_passes_narrowly_does_not_share_the_name(film, scores):
    remaining = iter(scores)

    def identify(faces):
        return Identification("ada", 2.3, [Candidate("ada", next(remaining))])

    def align(sighting):
        return scan3d.Face(sighting.aligned("film", load_models().head), load_models())

    found = tracks(film(stay(ADA) + stay(BO)), align, identify)
    names = [track.result.decision for track in found]
    assert names == ["ada" if score == 9 else None for score in scores]


def test_a_long_stay_keeps_only_a_few_frames(film, monkeypatch):
    monkeypatch.setattr(video, "FADE_LOOKS", 2)
    gc.collect()
    for _ in video.tracklets(film(stay(ADA, 16))):
        kept = sum(type(thing) is Sighting for thing in gc.get_objects())
    assert kept <= 1 + video.BEST_FRAMES + 2
