"""Reading videos: every frame is a flat grey that says when it should be shown."""

import os
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from scan3d import ReadError
from scan3d.io.limits import LIMITS
from scan3d.io.video import read_frames

TICK = Fraction(1, 100)
STEADY = range(0, 200, 5)  # ticks
UNSTEADY = [*range(0, 50, 2), 130, *range(150, 200, 25)]
CODECS = {".mp4": "libx264", ".mov": "mpeg4", ".mkv": "libx264", ".webm": "libvpx", ".avi": "mjpeg"}


def write(path, ticks=STEADY, *, picture=None, sound=0, codec=None, aspect=None, options=None):
    with av.open(str(path), "w", options=options) as file:
        video = file.add_stream(codec or CODECS[path.suffix], 20)
        video.codec_context.width = 64
        video.codec_context.height = 48
        video.codec_context.time_base = TICK
        if video.codec_context.name == "mjpeg":
            video.codec_context.pix_fmt = "yuvj420p"
        if aspect:
            video.codec_context.sample_aspect_ratio = aspect
        if sound:
            audio = file.add_stream("libopus" if path.suffix == ".webm" else "aac", 48000)
            silence = np.zeros((2, sound * 48000), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, format="fltp", layout="stereo")
            samples.sample_rate = 48000
            samples.pts = 0
            file.mux([*audio.encode(samples), *audio.encode()])
        for tick in ticks:
            pixels = np.full((48, 64, 3), tick % 256, np.uint8) if picture is None else picture()
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = tick
            frame.time_base = TICK
            file.mux(video.encode(frame))
        file.mux(video.encode())
    return path


def noise():
    """Pictures that do not compress, so that a share of the file is that share of the film."""
    rng = np.random.default_rng(0)
    return lambda: rng.integers(0, 256, (48, 64, 3), np.uint8)


def read(path, interval=0.01):
    return list(read_frames(path, interval))


def assert_shows(frames, ticks, first=0):
    assert [frame.time for frame in frames] == pytest.approx(np.subtract(ticks, first) / 100)
    assert [frame.pixels.mean() for frame in frames] == pytest.approx(list(ticks), abs=5)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("ticks", [STEADY, UNSTEADY], ids=["steady", "variable rate"])
def test_frames_come_at_their_timestamps(suffix, ticks, tmp_path):
    assert_shows(read(write(tmp_path / f"a{suffix}", ticks)), ticks)


def test_an_avi_whose_frames_are_stored_out_of_order_keeps_its_times(tmp_path):
    frames = read(write(tmp_path / "a.avi", codec="libx264"))
    assert_shows(frames[:-2], STEADY[:-2])  # the last come out with no time at all


def test_frames_are_sampled_by_time_and_not_by_count(tmp_path):
    frames = read(write(tmp_path / "a.mkv", UNSTEADY), 0.25)
    assert_shows(frames, [0, 26, 130, 150, 175])


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_sound_may_outlast_the_picture(suffix, tmp_path):
    frames = read(write(tmp_path / f"a{suffix}", sound=5))
    assert [frame.time for frame in frames] == pytest.approx(np.divide(STEADY, 100), abs=0.03)


def test_times_count_from_the_start_of_a_film_whose_clock_does_not(tmp_path):
    assert_shows(read(write(tmp_path / "a.mkv", STEADY[20:])), STEADY[20:], first=100)


@pytest.mark.parametrize("last", [200, 150])
def test_an_edit_list_hides_what_was_trimmed(last, tmp_path):
    path = write(tmp_path / "a.mp4")
    data = bytearray(path.read_bytes())
    clock = struct.unpack_from(">i", data, data.rindex(b"mdhd") + 16)[0]
    edit = data.rindex(b"elst") + 12
    start = struct.unpack_from(">i", data, edit + 4)[0]
    struct.pack_into(">ii", data, edit, 10 * (last - 75), start + clock * 75 // 100)
    path.write_bytes(data)
    assert_shows(read(path), range(75, last, 5), first=75)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((1, 0, 0, 1), lambda stored: stored),
        ((0, 1, -1, 0), lambda stored: np.rot90(stored, -1)),
        ((-1, 0, 0, -1), lambda stored: np.rot90(stored, 2)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, 1), np.fliplr),
        ((1, 0, 0, -1), np.flipud),
    ],
    ids=["0", "90", "180", "270", "mirrored", "flipped"],
)
def test_frames_are_turned_as_a_player_turns_them(matrix, shown, tmp_path):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    path = write(tmp_path / "a.mp4", STEADY[:3], picture=lambda: stored)
    data = bytearray(path.read_bytes())
    a, b, c, d = (value << 16 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    for frame in read(path):
        assert np.array_equal(frame.pixels > 128, shown(stored) > 128)


def test_oblong_pixels_are_made_square(tmp_path):
    frames = read(write(tmp_path / "a.mp4", aspect=Fraction(3, 2)))
    assert frames[0].pixels.shape == (48, 96, 3)


@pytest.mark.parametrize("suffix", CODECS)
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.8])
def test_a_film_that_is_cut_short_is_refused(suffix, kept, tmp_path):
    options = {"movflags": "faststart"} if suffix == ".mp4" else None
    path = write(tmp_path / f"a{suffix}", picture=noise(), options=options)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(ReadError, match="the video is broken"):
        read(path)


@pytest.mark.parametrize("suffix", [".mp4", ".mov"])
def test_a_film_with_a_hole_is_refused(suffix, tmp_path):
    path = write(tmp_path / f"a{suffix}", picture=noise())
    data = np.fromfile(path, np.uint8)
    data[len(data) // 3 : len(data) // 2] = 0
    data.tofile(path)
    with pytest.raises(ReadError, match="the video is broken"):
        read(path)


def test_sound_alone_is_refused(tmp_path):
    with pytest.raises(ReadError, match="no moving picture"):
        read(write(tmp_path / "a.mp4", [], sound=1))


@pytest.mark.parametrize("suffix", CODECS)
def test_frames_past_the_pixel_limit_are_never_given(suffix, tmp_path, monkeypatch):
    path = write(tmp_path / f"a{suffix}")
    monkeypatch.setitem(LIMITS, "pixels", 3000)
    with pytest.raises(ReadError, match="past the limit"):
        next(read_frames(path, 1))


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\n{}\n#EXT-X-ENDLIST\n",
    ],
    ids=["concat", "playlist"],
)
@pytest.mark.parametrize("name", ["a.mp4", "a.m3u8"])
def test_a_list_of_other_files_is_not_followed(script, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = write(tmp_path / "other.ts", codec="libx264")
    assert len(read(other)) == len(STEADY)
    (tmp_path / name).write_text(script.format(other))
    with pytest.raises(ReadError, match="not a whole MP4"):
        read(tmp_path / name)


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no colon in a name")
def test_a_name_is_never_taken_for_an_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "b.mkv", UNSTEADY)
    path = write(tmp_path / "a.mkv").rename("concat:b.mkv")
    assert_shows(read(path), STEADY)


@pytest.mark.parametrize("suffix", CODECS)
def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path, suffix):
    path = write(tmp_path / f"film{suffix}")
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", b"\xe9t\xe9 "))
    assert len([*read_frames(path, 0.5)]) == 4
