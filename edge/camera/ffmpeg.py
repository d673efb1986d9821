"""Files, streams and USB cameras through FFmpeg.

PyAV keeps FFmpeg's own log silent. Its errors quote the URL, so only their cause is ever passed on.
"""

import itertools
import logging
import math
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from edge.camera.address import Address
from edge.camera.link import OPEN_S, SILENCE_S, USUAL_SIZE, CameraError
from edge.errors import GroupwatchError
from edge.records import Picture, Size
from edge.settings.video import Video

MOST_LAG_S = 2.0
CLOCK_DRIFT = 0.001  # the most by which a camera's clock runs slow

log = logging.getLogger(__name__)

Timed = tuple[float, Picture]  # seconds from the first picture


class Recording:
    """A video file whose first picture is known to be readable."""

    def __init__(self, address: Address) -> None:
        self._name = address.name
        try:
            self._container = av.open(f"file:{Path(address.target).absolute()}")
            if not self._container.streams.video or self._container.format.name == "tty":  # FFmpeg can play text
                raise self._error("it holds no video")
            self._stream = self._container.streams.video[0]
            self._stream.thread_type = "AUTO"
            self._pictures = _decode(self._container, self._name)
            self._first = next(self._pictures, None)
        except av.InvalidDataError:
            raise self._error("it is damaged, or not a video") from None
        except av.FFmpegError as error:
            raise self._error(_cause(error)) from None
        if self._first is None:
            raise self._error("none of its pictures can be decoded")
        self.fps, self.frames = _rate(self._stream), self._stream.frames or None

    def pictures(self, paced: bool) -> Iterator[Timed]:
        assert self._first is not None
        pictures, last = itertools.chain([self._first], self._pictures), 0.0
        with self._container:
            promised = float((self._stream.duration or 0) * (self._stream.time_base or 0))
            try:
                for last, picture in _paced(pictures) if paced else pictures:
                    yield last, picture
            except av.FFmpegError as error:
                raise self._error(f"{_cause(error)} after {last:.1f} s") from None
        if last + 1 / self.fps < 0.95 * promised - 0.5:
            raise self._error(f"it breaks off after {last:.1f} of {promised:.1f} s")

    def _error(self, cause: str) -> GroupwatchError:
        return GroupwatchError(f"cannot read the video {self._name}: {cause}")


def pictures(address: Address, settings: Video) -> Generator[Picture, None, None]:
    """One connection to a camera."""
    try:
        with _open_usb(address, settings) if address.kind == "usb" else _open_stream(address) as container:
            if not container.streams.video:
                raise CameraError("the stream holds no video")
            if container.streams.video[0].height > 1080:  # more threads keep up, but each adds a frame of delay
                container.streams.video[0].thread_type = "AUTO"
            decoded = _decode(container, address.name, None if address.kind == "usb" else settings.size)
            if container.duration or container.format.name == "hls":  # these arrive faster than they happened
                decoded = _paced(decoded)
            elif address.kind == "rtsp":
                decoded = _on_time(decoded)
            yield from (picture for _, picture in decoded)
    except av.FFmpegError as error:
        raise CameraError(_cause(error)) from None


def _open_stream(address: Address) -> InputContainer:
    options = {
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "analyzeduration": "500000",
        "fpsprobesize": "0",
    }
    return av.open(address.target, container_options=options, timeout=(OPEN_S, SILENCE_S))


def _open_usb(address: Address, settings: Video) -> InputContainer:
    options = {"video_size": "{}x{}".format(*settings.size or USUAL_SIZE), "framerate": str(settings.fps)}
    try:  # USB 2 is too slow for raw pictures of this size
        return av.open(address.target, format="v4l2", container_options=options | {"input_format": "mjpeg"})
    except av.FFmpegError:
        return av.open(address.target, format="v4l2", container_options=options)


def _decode(container: InputContainer, name: str, size: Size | None = None) -> Iterator[Timed]:
    stream, converter = container.streams.video[0], VideoReformatter()
    width, height = size or (None, None)
    step = 1 / _rate(stream)
    moment, last_stamp = -step, None
    for packet in container.demux(stream):
        try:
            frames = packet.decode()
        except av.FFmpegError:
            log.warning("%s: a damaged picture was skipped", name)
            continue
        for frame in frames:
            stamp = None if frame.pts is None else frame.time
            moment += step if stamp is None or last_stamp is None or stamp <= last_stamp else stamp - last_stamp
            last_stamp = stamp
            picture = converter.reformat(frame, width, height, "bgr24").to_ndarray()
            yield round(moment, 6), cast(Picture, np.ascontiguousarray(np.rot90(picture, round(frame.rotation / 90))))


def _paced(decoded: Iterator[Timed]) -> Iterator[Timed]:
    start = time.monotonic()
    for moment, picture in decoded:
        time.sleep(max(0, start + moment - time.monotonic()))
        yield moment, picture


def _on_time(decoded: Iterator[Timed]) -> Iterator[Timed]:
    """Gives up a connection on which pictures pile up, since a new one starts at the present."""
    least_delay = math.inf
    for moment, picture in decoded:
        delay = time.monotonic() - moment * (1 + CLOCK_DRIFT)
        least_delay = min(least_delay, delay)
        if delay - least_delay > MOST_LAG_S:
            raise CameraError("pictures come late: the link or the decoder is too slow for this stream")
        yield moment, picture


def _rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)


def _cause(error: av.FFmpegError) -> str:
    return "no answer" if isinstance(error, av.ExitError) else str(error.strerror)
