"""Where people stand relative to what is drawn on the picture. Everything here is in pixels."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from edge.records import Detections, Flags, Floats, Size
from edge.settings.site import Area, Point

# A box's jitter stays within this share of its height, and within this many pixels for a small box.
JITTER_SHARE = 0.08
JITTER_PIXELS = 6


def feet(boxes: Floats, size: Size) -> Floats:
    """(N, 2), kept just inside the picture so that a zone drawn to its edge holds those who are cut off by it."""
    points = boxes[:, :2] + boxes[:, 2:] * (0.5, 1)
    return np.asarray(np.clip(points, 0.5, (size[0] - 0.5, size[1] - 0.5)))


def jitter(boxes: Floats) -> Floats:
    return np.maximum(JITTER_SHARE * boxes[:, 3], JITTER_PIXELS)


class Polygon:
    def __init__(self, corners: Sequence[Point]) -> None:
        self._corners = np.array(corners)
        self._edges = np.roll(self._corners, -1, axis=0) - self._corners

    def holds(self, points: Floats, size: Size) -> Flags:
        """A ray to the left of a point inside meets an odd number of edges."""
        x, y = (points / size).T[:, :, None]
        below = y < self._corners[:, 1]
        spans = below != np.roll(below, -1, axis=1)
        turn = (x - self._corners[:, 0]) * self._edges[:, 1] - (y - self._corners[:, 1]) * self._edges[:, 0]
        return np.asarray(np.logical_xor.reduce(spans & (turn * self._edges[:, 1] > 0), axis=1))

    def distance(self, points: Floats, size: Size) -> Floats:
        """To the outline."""
        offsets, edges = points[:, None] - self._corners * size, self._edges * size
        along = (offsets * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=1), 1e-9)
        gaps = offsets - along.clip(0, 1)[..., None] * edges
        return np.asarray(np.sqrt((gaps**2).sum(axis=2).min(axis=1)))


class Masks:
    """Drops the detections whose feet are in a part of the picture that is to be ignored."""

    def __init__(self, areas: Iterable[Area]) -> None:
        self._polygons = [Polygon(area.polygon) for area in areas]

    def apply(self, seen: Detections) -> Detections:
        if not self._polygons:
            return seen
        with np.errstate(invalid="ignore", over="ignore"):  # the core drops broken boxes
            points = feet(seen.boxes, seen.size)
        kept = ~np.any([polygon.holds(points, seen.size) for polygon in self._polygons], axis=0)
        return replace(
            seen,
            boxes=seen.boxes[kept],
            scores=seen.scores[kept],
            facing=seen.facing[kept],
            appearance=None if seen.appearance is None else seen.appearance[kept],
            lifeless=None if seen.lifeless is None else seen.lifeless[kept],
        )
