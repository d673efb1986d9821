"""Files, streams and USB cameras through FFmpeg.

PyAV keeps FFmpeg's own log silent. Its errors quote the URL, so only their cause is ever passed on.
"""

import itertools
import logging
import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from edge.camera.address import Address
from edge.camera.conversion import Converter
from edge.camera.link import OPEN_S, SILENCE_S, USUAL_SIZE, CameraError
from edge.errors import GroupwatchError
from edge.records import Picture, Size
from edge.settings.video import Video

STATE_THEIR_LENGTH = {"mp4", "avi", "matroska"}  # for other formats FFmpeg guesses it
MOST_LAG_S = 2.0
WAITED_S = 0.01

log = logging.getLogger(__name__)

Timed = tuple[float, Picture]  # seconds from the first picture


class Recording:
    """A video file whose first picture is known to be readable."""

    def __init__(self, address: Address, true_fps: float | None = None) -> None:
        self._name, self._reached_s = address.name, 0.0
        self._true_fps = true_fps
        with self._errors():
            self._container = av.open(f"file:{Path(address.target).absolute()}", metadata_errors="ignore")
            if (stream := _video_of(self._container)) is None:
                raise self._error("it holds no video that FFmpeg knows")
            stream.thread_type = "AUTO"
            pictures = _decode(stream, self._packets(stream), self._name)
            first = list(itertools.islice(pictures, 1))
        if not first:
            raise self._error("none of its pictures can be decoded")
        self._pictures: Iterator[Timed] = itertools.chain(iter(first), pictures)  # a spent iterator lets go of its list
        self.picture_bytes = first[0][1].nbytes
        self.fps, self.frames = true_fps or _rate(stream), stream.frames or None

    def pictures(self, paced: bool) -> Iterator[Timed]:
        pictures = self._pictures
        if fps := self._true_fps:
            pictures = ((count / fps, picture) for count, (_, picture) in enumerate(pictures))
        with self._container, self._errors():
            states_its_length = STATE_THEIR_LENGTH & set(self._container.format.name.split(","))
            length_s = (self._container.duration or 0) / av.time_base
            yield from _paced(pictures) if paced else pictures
        if states_its_length and self._reached_s < 0.98 * length_s - 0.5:
            raise self._error(f"it breaks off after {self._reached_s:.1f} s")

    def _packets(self, stream: av.VideoStream) -> Iterator[Any]:
        """Sound counts toward the length too, since it may outlast the pictures."""
        for packet in self._container.demux():
            end = (packet.pts or packet.dts or 0) + (packet.duration or 0)
            self._reached_s = max(self._reached_s, float(end * (packet.time_base or 0)))
            if packet.stream.index == stream.index:
                yield packet

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            damaged = isinstance(error, av.InvalidDataError | av.EOFError)
            raise self._error("it is damaged, or not a video" if damaged else str(error.strerror)) from None

    def _error(self, cause: str) -> GroupwatchError:
        return GroupwatchError(f"cannot read the video {self._name}: {cause}")


def pictures(address: Address, settings: Video) -> Generator[Picture, None, None]:
    """One connection to a camera."""
    try:
        with _open_usb(address, settings) if address.kind == "usb" else _open_stream(address) as container:
            if (stream := _video_of(container)) is None:
                raise CameraError("the stream holds no video that FFmpeg knows")
            if stream.height > 1080:  # more threads keep up, but each adds a frame of delay
                stream.thread_type = "AUTO"
            size = None if address.kind == "usb" else settings.size
            if container.duration or container.format.name == "hls":  # these arrive faster than they happened
                decoded = _paced(_decode(stream, container.demux(stream), address.name, size))
            else:
                decoded = _decode(stream, _on_time(container.demux(stream)), address.name, size)
            yield from (picture for _, picture in decoded)
    except av.FFmpegError as error:
        unanswered = isinstance(error, av.ExitError | av.InvalidDataError)  # a time-out comes as either
        raise CameraError("no answer, or none that is video" if unanswered else error.strerror) from None


def _open_stream(address: Address) -> InputContainer:
    options = {
        "rtsp_transport": "tcp",
        "allowed_media_types": "video",
        "analyzeduration": "500000",
        "fpsprobesize": "0",
    }
    return av.open(address.target, container_options=options, timeout=(OPEN_S, SILENCE_S), metadata_errors="ignore")


def _open_usb(address: Address, settings: Video) -> InputContainer:
    options = {"video_size": "{}x{}".format(*settings.size or USUAL_SIZE), "framerate": str(settings.fps)}
    try:  # USB 2 is too slow for raw pictures of this size
        return av.open(address.target, format="v4l2", container_options=options | {"input_format": "mjpeg"})
    except av.FFmpegError:
        return av.open(address.target, format="v4l2", container_options=options)


def _decode(stream: av.VideoStream, packets: Iterator[Any], name: str, size: Size | None = None) -> Iterator[Timed]:
    converter = Converter(size)
    step = 1 / _rate(stream)
    moment, last_stamp = -step, None
    for packet in packets:
        try:
            frames = packet.decode()
        except av.FFmpegError:
            log.warning("%s: a damaged picture was skipped", name)
            continue
        for frame in frames:
            stamp = None if frame.pts is None else frame.time
            moment += step if stamp is None or last_stamp is None or stamp <= last_stamp else stamp - last_stamp
            last_stamp = stamp
            yield round(moment, 6), converter.picture(frame)


def _paced(decoded: Iterator[Timed]) -> Iterator[Timed]:
    start = time.monotonic()
    for moment, picture in decoded:
        time.sleep(max(0, start + moment - time.monotonic()))
        yield moment, picture


def _on_time(packets: Iterator[Any]) -> Iterator[Any]:
    """Gives up a connection on which pictures pile up, since a new one starts at the present."""
    least_delay, asked = math.inf, time.monotonic()
    for packet in packets:
        now = time.monotonic()
        if now - asked >= SILENCE_S:  # at its time-out FFmpeg hands over the picture that it was holding back
            raise CameraError("no answer")
        if packet.dts is not None:
            delay = now - float(packet.dts * packet.time_base)
            # Having to wait proves that nothing has piled up, whatever a cheap camera's time stamps say.
            least_delay = delay if now - asked > WAITED_S else min(least_delay, delay)
            if delay - least_delay > MOST_LAG_S:
                raise CameraError("this machine decodes the stream too slowly: choose a smaller one")
        yield packet
        asked = time.monotonic()


def _video_of(container: InputContainer) -> av.VideoStream | None:
    known = [stream for stream in container.streams.video if stream.codec_context is not None]
    return known[0] if known and container.format.name != "tty" else None  # FFmpeg can play a text file


def _rate(stream: av.VideoStream) -> float:
    return float(stream.average_rate or stream.guessed_rate or 25)
