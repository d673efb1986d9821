"""How pictures are taken from the source."""

from typing import Annotated, Literal

from msgspec import Meta

from edge.settings.section import Section

Pixels = Annotated[int, Meta(ge=32, le=8192)]


class Video(Section, frozen=True):
    decoder: Literal["auto", "ffmpeg", "gstreamer"] = "auto"  # for RTSP; auto is GStreamer on a Jetson, in hardware
    size: tuple[Pixels, Pixels] | None = None  # asked of a USB or CSI camera (1280 by 720); a stream is scaled to it
    fps: Annotated[int, Meta(ge=1, le=120)] = 30  # asked of a USB or CSI camera
    file_fps: Annotated[float, Meta(ge=0.1, le=1000)] | None = None  # for a file that states a wrong rate
