"""A video's frames, upright and at the times that a player shows them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.io.limits import LIMITS, within_limit

# FFmpeg goes by content, not by name. These formats hold their own frames; its playlists and
# scripts name other files and addresses.
CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,m4v,h264,hevc,gif"
USUAL_RATE = 25  # frames a second, where a file gives neither times nor a rate
ROUNDING = 1e-3  # seconds: Matroska keeps whole milliseconds
LENGTH_SLACK = 0.1  # seconds by which sound's padding can lengthen a file
FRAMES_SLACK = 2  # some files do not say how long their last frame lasts, or start a frame late


class Frame(NamedTuple):
    time: float  # seconds from the start
    pixels: Array  # (height, width, 3) uint8 RGB


def read_frames(path: Path, interval: float) -> Iterator[Frame]:
    """The first frame of each `interval` seconds. Damage is an error only once it is reached."""
    import av

    if not path.is_file():
        raise ReadError("no such file; check the path")
    try:
        with path.open("rb") as file, _open(file) as container:
            yield from _sampled(container, interval)
    except av.FFmpegError as error:
        raise _broken(f"it cannot be decoded ({error.strerror})") from error
    except OSError as error:
        raise ReadError(
            f"cannot be read ({error.strerror}); check the file and its rights"
        ) from error


def _open(file: BinaryIO) -> Any:
    import av

    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "none"}
    try:
        # Opening already decodes a frame or two, so the pixel limit must hold here.
        return av.open(file, options=options | _decoder_options())
    except (av.FFmpegError, OSError) as error:
        raise _broken("it is not a whole MP4, MOV, AVI, MKV or WebM file") from error


def _decoder_options() -> dict[str, str]:
    return {"max_pixels": str(LIMITS["pixels"])}


def _sampled(container: Any, interval: float) -> Iterator[Frame]:
    stream = _video_stream(container)
    orientation = None
    due = 0.0
    for time, frame in _timed(container, stream):
        if orientation is None:
            orientation = _orientation(frame)
        if time + ROUNDING >= due:
            due = interval * ((time + ROUNDING) // interval + 1)
            pixels = _square_pixels(frame, stream)
            yield Frame(time, _upright(pixels, orientation))


def _video_stream(container: Any) -> Any:
    """The main video stream, checked and ready to decode. Cover art does not count."""
    from av.stream import Disposition

    videos = container.streams.video
    streams = [each for each in videos if not each.disposition & Disposition.attached_pic]
    if not streams:
        raise ReadError("the file holds no moving picture; give a video")
    stream = max(streams, key=lambda each: bool(each.disposition & Disposition.default))
    decoder = stream.codec_context
    if decoder is None:
        raise ReadError("the video's codec is not known; convert it to H.264")
    if not within_limit(decoder.width * decoder.height, "pixels"):
        # FFmpeg forgets a size that is past `max_pixels`.
        raise ReadError(
            f"the video is broken, or its frames are past the limit of {LIMITS['pixels']:,} "
            "pixels; copy it again, or shrink it"
        )
    decoder.options = _decoder_options()  # the size can change from one frame to the next
    return stream


def _timed(container: Any, stream: Any) -> Iterator[tuple[float, Any]]:
    """Every frame, with its time in seconds from the file's start."""
    import av

    # An AVI holds only times of decoding. The times of showing that FFmpeg guesses from them are
    # out of order if frames are, but those of decoding merely lag by a constant.
    is_avi = container.format.name == "avi"
    origin = None if is_avi else (container.start_time or 0) / av.time_base
    period = 1 / float(stream.guessed_rate or USUAL_RATE)
    time = -period
    for frame in _decoded(container, stream, period):
        ticks = frame.dts if is_avi else frame.pts
        if ticks is None:
            time += period
        else:
            stamp = float(ticks * stream.time_base)
            origin = stamp if origin is None else origin
            time = max(stamp - origin, time, 0.0)
        yield round(time, 6), frame


def _decoded(container: Any, stream: Any, period: float) -> Iterator[Any]:
    """Every frame, or an error if some are damaged or the file ends before it says it does."""
    import av

    # A length that is not the picture's own is that of the longest stream, which may be the sound.
    picture_length = _picture_length(container, stream)
    stated = picture_length or (container.duration or 0) / av.time_base
    reached = 0.0
    count = 0
    packets = container.demux(stream) if picture_length else container.demux()
    for packet in packets:
        reached = max(reached, _end_of(packet))
        if packet.stream.index != stream.index:
            continue
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if count:
                raise
            continue  # a film that was cut between key frames starts with some that lack theirs
        if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
            raise _broken(f"it is damaged or cut short after {count} frames")
        count += len(frames)
        yield from frames
    if not count:
        raise _broken("no frame can be decoded")
    usual_period = max(period, reached / count)
    if reached < stated - LENGTH_SLACK - FRAMES_SLACK * usual_period:
        raise _broken(f"it ends after {reached:.1f} of its {stated:.1f} seconds")


def _picture_length(container: Any, stream: Any) -> float:
    """The seconds that the header gives for the picture alone, or 0."""
    formats = container.format.name.split(",")
    if "avi" in formats:
        # FFmpeg shortens an AVI's duration to fit what is left of the file, but not its count.
        return float(stream.frames * stream.time_base)
    if "mov" in formats:
        return float((stream.duration or 0) * stream.time_base)
    return 0.0


def _end_of(packet: Any) -> float:
    start = packet.dts if packet.pts is None else packet.pts
    if start is None:
        return 0.0
    return float((start + (packet.duration or 0)) * packet.time_base)


def _square_pixels(frame: Any, stream: Any) -> Array:
    """RGB pixels, widened or narrowed if the camera's were not square."""
    width = max(round(frame.width * (stream.sample_aspect_ratio or 1)), 1)
    within_limit(width * frame.height, "pixels")
    return frame.to_ndarray(width=width, height=frame.height, format="rgb24")


def _orientation(frame: Any) -> Array:
    """The 2x2 part of the display matrix: a stored pixel (x, y) is shown at (x, y) @ it."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return np.eye(2)
    return np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].astype(float)


def _upright(pixels: Array, orientation: Array) -> Array:
    """Any of the four turns, mirrored or not."""
    if abs(orientation[0, 1]) > abs(orientation[0, 0]):
        pixels = pixels.transpose(1, 0, 2)
        orientation = orientation[::-1]
    if orientation[0, 0] < 0:
        pixels = pixels[:, ::-1]
    if orientation[1, 1] < 0:
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _broken(cause: str) -> ReadError:
    return ReadError(f"the video is broken: {cause}; save or copy it again")
