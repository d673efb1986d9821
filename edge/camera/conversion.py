"""FFmpeg's decoded frames as upright BGR pictures."""

import gc
from fractions import Fraction
from typing import cast

import av
import numpy as np
from av.filter import Graph

from edge.records import Picture, Size


class Converter:
    """A filter graph uses its buffers again. Allocating each picture afresh would fragment 70 MB of memory at 4K."""

    def __init__(self, size: Size | None) -> None:
        self._size = size
        self._layout: tuple[int, int, str] | None = None

    def picture(self, frame: av.VideoFrame) -> Picture:
        if (layout := (frame.width, frame.height, frame.format.name)) != self._layout:
            self._layout, self._graph = layout, _graph(frame, self._size or layout[:2])
            gc.collect()  # a graph refers to itself, so that of an earlier size or connection still holds its buffers
        self._graph.vpush(frame)
        upright = np.rot90(self._graph.vpull().to_ndarray(), round(frame.rotation / 90))
        return cast(Picture, np.ascontiguousarray(upright))


def _graph(like: av.VideoFrame, size: Size) -> Graph:
    graph = Graph()
    graph.link_nodes(
        graph.add_buffer(width=like.width, height=like.height, format=like.format, time_base=Fraction(1)),
        graph.add("scale", "{}:{}:flags=bilinear:interl=-1".format(*size)),
        graph.add("format", "bgr24"),
        graph.add("buffersink"),
    ).configure()
    return graph
