"""Smooth shapes and labels on a picture."""

import unicodedata
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.preview.style import INK, Colour
from edge.records import Floats, Picture, Size

SHIFT = 4  # OpenCV takes points in sixteenths of a pixel
FONT = cv2.FONT_HERSHEY_SIMPLEX
DASH = 5
LABEL_PLACES = (0, -1, 1, -2, 2)  # rows away from the wanted one, tried in turn
LONGEST_LABEL = 32

Rectangle = tuple[float, float, float, float]  # left, top, right, bottom


class Canvas:
    """Points are in pixels. Widths and sizes are in strokes of `scale` pixels, so that they suit the display."""

    def __init__(self, pixels: Picture, scale: float) -> None:
        self.pixels, self.scale = pixels, scale
        self.size = np.array(pixels.shape[1::-1])
        self._labels: list[Rectangle] = []

    def path(self, points: Floats, colour: Colour, width: float, *, closed: bool = False) -> None:
        cv2.polylines(self.pixels, [self._fixed(points)], closed, colour, self._thickness(width), cv2.LINE_AA, SHIFT)

    def dashed_outline(self, corners: Floats, colour: Colour, width: float) -> None:
        corners = self._within_reach(corners)
        dashes = []
        for start, end in pairwise([*corners, corners[0]]):
            count = round(np.hypot(*(end - start)) / (2 * DASH * self.scale)) + 1
            dashes.append(np.linspace(start, end, 2 * count).reshape(-1, 2, 2))
        lines = list(self._fixed(np.concatenate(dashes)))
        cv2.polylines(self.pixels, lines, False, colour, self._thickness(width), cv2.LINE_AA, SHIFT)

    def fill(self, corners: Floats, colour: Colour, opacity: float = 1) -> None:
        low = np.clip(corners.min(axis=0) - 1, 0, self.size).astype(int)
        high = np.clip(corners.max(axis=0) + 2, 0, self.size).astype(int)
        patch = self.pixels[low[1] : high[1], low[0] : high[0]]
        if patch.size:
            painted = cv2.fillPoly(patch.copy(), [self._fixed(corners - low)], colour, cv2.LINE_AA, SHIFT)
            cv2.addWeighted(painted, opacity, patch, 1 - opacity, 0, dst=patch)

    def disc(self, centre: Floats, radius: float, colour: Colour) -> None:
        fixed_radius = round(radius * self.scale * 2**SHIFT)
        cv2.circle(self.pixels, self._fixed(centre).tolist(), fixed_radius, colour, cv2.FILLED, cv2.LINE_AA, SHIFT)

    def pointer(self, base: Floats, direction: Floats, length: float, width: float, colour: Colour) -> None:
        """An arrowhead. `direction` is a unit vector."""
        ahead, aside = length * direction, width / 2 * np.array([-direction[1], direction[0]])
        corners = base + self.scale * np.array([ahead, aside, -aside])
        cv2.fillPoly(self.pixels, [self._fixed(corners)], colour, cv2.LINE_AA, SHIFT)

    def text(self, text: str, centre: Floats, size: float, colour: Colour) -> None:
        width, height = self._measure(text, size)
        origin = self._within_reach(centre + np.array([-width, height]) / 2).round().astype(int).tolist()
        cv2.putText(self.pixels, text, origin, FONT, self._font_scale(size), colour, self._thickness(0.9), cv2.LINE_AA)

    def label(self, text: str, foot: Floats, size: float, colour: Colour, ink: Colour = INK) -> None:
        """A tag that stands on `foot`, moved as needed to stay in the picture and clear of earlier tags."""
        text = _drawable(text)
        width, height = np.array(self._measure(text, size)) + size * self.scale * np.array([1.0, 0.8])
        left = max(min(foot[0] - width / 2, self.size[0] - width), 0)
        tops = np.clip(foot[1] - height + (height + 2) * np.array(LABEL_PLACES), 0, self.size[1] - height).tolist()
        places = [(left, top, left + width, top + height) for top in tops]
        place = next((p for p in places if not any(_overlap(p, other) for other in self._labels)), places[0])
        self._labels.append(place)
        left, top, right, bottom = place
        radius = height / 4
        inner = corners_of(np.array([left + radius, top + radius, width - 2 * radius, height - 2 * radius]))
        cv2.fillPoly(self.pixels, [self._fixed(rounded(inner, radius))], colour, cv2.LINE_AA, SHIFT)
        self.text(text, np.array([left + right, top + bottom]) / 2, size, ink)

    def _measure(self, text: str, size: float) -> tuple[float, float]:
        """The width, and the height of a capital."""
        return cv2.getTextSize(text, FONT, self._font_scale(size), self._thickness(0.9))[0][0], 0.75 * size * self.scale

    def _font_scale(self, size: float) -> float:
        return size * self.scale / 28

    def _thickness(self, width: float) -> int:
        return max(round(width * self.scale), 1)

    def _within_reach(self, points: Floats) -> Floats:
        """A box far outside the picture must not overflow OpenCV's integers."""
        return np.asarray(np.minimum(np.maximum(points, -4 * self.size), 5 * self.size))

    def _fixed(self, points: Floats) -> NDArray[np.int32]:
        return np.asarray(self._within_reach(points) * 2**SHIFT, np.int32)


def plain(size: Size, colour: Colour) -> Picture:
    return np.tile(np.full((size[0], 3), colour, np.uint8), (size[1], 1, 1))


def corners_of(box: Floats) -> Floats:
    """Clockwise from the top left of x, y, width and height."""
    return np.asarray(box[:2] + box[2:] * _UNIT_SQUARE)


def rounded(points: Floats, margin: float) -> Floats:
    """The convex outline that keeps this margin around the points."""
    around = (points[:, None] + margin * _UNIT_CIRCLE).reshape(-1, 2)
    return np.asarray(cv2.convexHull(around.astype(np.float32)), np.float64).reshape(-1, 2)


def direction(degrees: float) -> Floats:
    """The unit vector of an angle that runs from the right, through the top of the picture."""
    return np.array([np.cos(np.radians(degrees)), -np.sin(np.radians(degrees))])


def _overlap(a: Rectangle, b: Rectangle) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _drawable(text: str) -> str:
    if not hasattr(cv2, "FontFace"):  # before OpenCV 5 there are only ASCII letters, so at least drop the accents
        text = "".join(part for part in unicodedata.normalize("NFKD", text) if not unicodedata.combining(part))
    return text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 3]}..."


_UNIT_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
_UNIT_CIRCLE = np.array([direction(degrees) for degrees in range(0, 360, 15)])
