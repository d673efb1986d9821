"""Opens whatever SOURCE names."""

from functools import partial
from typing import Literal

from edge.camera import ffmpeg, gstreamer
from edge.camera.address import parse
from edge.camera.feeds import Camera, Source, VideoFile
from edge.jetson import on_jetson
from edge.settings.video import Video

__all__ = ["Source", "open_source"]


def open_source(source: str, pace: Literal["live", "all"], settings: Video) -> Source:
    """A file that cannot be read is an error. A camera that cannot be reached is a `problem`, and is tried for ever."""
    address = parse(source)
    if address.kind == "file":
        return VideoFile(ffmpeg.Recording(address, settings.file_fps), live=pace == "live")
    prefers_gstreamer = settings.decoder == "gstreamer" or (settings.decoder == "auto" and on_jetson())
    if address.kind in ("csi", "pipeline") or (address.kind == "rtsp" and prefers_gstreamer):
        gstreamer.require_support()
        pipeline = gstreamer.pipeline(address, settings, hardware=on_jetson())
        return Camera(address, partial(gstreamer.pictures, pipeline))
    return Camera(address, partial(ffmpeg.pictures, address, settings))
