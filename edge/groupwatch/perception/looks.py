"""A look is one run of the detector, at a part of the picture whose empty rows and columns are squeezed together.

People keep their shape and boxes stay boxes, yet the input may be a third of the size. Nothing is cut out, so someone
large is found wherever they are.
"""

from dataclasses import dataclass

import numpy as np

from groupwatch.perception.geometry import resize
from groupwatch.records import Flags, Floats, Ints, Picture, Size

SQUEEZE = np.array([0.2, 0.1])  # what is left of the columns and of the rows outside the focus, at least
OVERLAP = np.array([0.4, 0.7])  # heights by which a tile reaches into the next, so that nobody is cut in both
SMALL = 25  # the percentile of the people's heights that sets the scale
SEAM = 0.05  # heights: both tiles report someone this near their border, so that one of them surely does


@dataclass(frozen=True, slots=True)
class Focus:
    regions: Floats | None  # (N, 4) boxes that must be seen sharply; None for a survey of everything
    people: Floats  # (M, 4) where people are expected
    person_height: float | None  # pixels, of the camera's smaller walkers; None until some have been seen
    crowding: float = 0.0  # from 0, while a few people keep apart, to 1
    searching: bool = False  # someone new, of any size, may be there


SURVEY = Focus(None, np.empty((0, 4)), None, searching=True)


@dataclass(frozen=True, slots=True)
class Tile:
    window: Ints  # (2, 2) the corners of what is looked at
    own: Floats  # (2, 2) the corners within which a box's centre must lie to be this tile's to report
    sharp: tuple[Flags, Flags]  # the window's columns and rows that are in focus
    people: Floats

    @classmethod
    def of(cls, window: Floats, own: Floats, focus: Focus) -> "Tile":
        corners = np.rint(window).astype(np.int64)
        size = corners[1] - corners[0]
        sharp = np.full(size[0], focus.regions is None), np.full(size[1], focus.regions is None)
        if focus.regions is not None:
            low = (focus.regions[:, :2] - corners[0]).clip(0, size).astype(int)
            high = np.ceil(focus.regions[:, :2] + focus.regions[:, 2:] - corners[0]).clip(0, size).astype(int)
            for left, top, right, bottom in np.hstack([low, high])[(high > low).all(1)].tolist():
                sharp[0][left:right] = sharp[1][top:bottom] = True
        return cls(corners, own, sharp, focus.people[_inside(focus.people, own) & _inside(focus.people, window)])

    @classmethod
    def whole(cls, size: Size, focus: Focus) -> "Tile":
        return cls.of(np.array([(0, 0), size], float), np.array([(-np.inf,) * 2, (np.inf,) * 2]), focus)

    @property
    def size(self) -> Ints:
        return np.asarray(self.window[1] - self.window[0])

    @property
    def squeezed_size(self) -> Floats:
        sharp = np.array([np.count_nonzero(axis) for axis in self.sharp])
        return np.asarray(sharp + SQUEEZE * (self.size - sharp))

    def relative_height(self, focus: Focus) -> float:
        """How much taller than in the whole picture the smaller people are in this tile."""
        if not len(self.people):
            return 1.0
        return float(np.percentile(self.people[:, 3], SMALL) / np.percentile(focus.people[:, 3], SMALL))

    def owns(self, boxes: Floats) -> Flags:
        return _inside(boxes, self.own)

    def halves(self, focus: Focus) -> list["Tile"]:
        """With as many people in each, split across the way in which they are spread most. It needs two people."""
        centres, height = self.people[:, :2] + self.people[:, 2:] / 2, np.median(self.people[:, 3])
        axis = int(np.argmax(centres.std(0) / OVERLAP))
        border, halves = np.median(centres[:, axis]), []
        starts, ends = self.people[:, axis], self.people[:, axis] + self.people[:, 2 + axis]
        for side, outward, edges in (1, 1, ends), (0, -1, starts):
            astride = edges[(starts < border) & (border < ends)]  # someone near may be far larger than the rest
            reach = max(OVERLAP[axis] * height, (1 + SEAM) * np.abs(astride - border).max(initial=1))
            window, own = self.window.astype(float), self.own.copy()
            window[side, axis] = np.clip(border + outward * reach, *self.window[:, axis])
            own[side, axis] = border + outward * SEAM * height
            halves.append(Tile.of(window, own, focus))
        return halves


@dataclass(frozen=True, slots=True)
class Look:
    picture: Picture
    columns: Floats  # where in the camera's picture each of its columns begins, and the last one ends
    rows: Floats

    @classmethod
    def at(cls, picture: Picture, tile: Tile, room: Size, scale: float, *, fill: bool) -> "Look":
        """What is in focus is seen at `scale` where `room` allows, and the rest as large as then fits.

        With `fill`, a side that would leave room is stretched.
        """
        scale = min(max(scale, min(room / tile.size)), min(room / tile.squeezed_size))
        scaled = np.maximum(np.rint(scale * tile.size), np.multiply(room, fill)).clip(1).astype(int).tolist()
        (left, top), (right, bottom) = tile.window.tolist()
        window = resize(picture[top:bottom, left:right], tuple(scaled))
        columns, rows = (_kept(*axis) for axis in zip(tile.sharp, scaled, room, strict=True))
        edges = (
            start + length / count * np.append(kept, count)
            for kept, count, start, length in zip((columns, rows), scaled, tile.window[0], tile.size, strict=True)
        )
        return cls(window.take(rows, axis=0).take(columns, axis=1), *edges)

    def to_camera(self, points: Floats) -> Floats:
        """Points beyond the look come to lie on its edge."""
        sides = zip(points.T, (self.columns, self.rows), strict=True)
        return np.column_stack([np.interp(side, np.arange(len(edges)), edges) for side, edges in sides])


def _kept(sharp: Flags, count: int, room: int) -> Ints:
    """Which of `count` rows or columns go into `room`: those in focus, and an even share of the others."""
    if count <= room:
        return np.arange(count)
    sharp = sharp[np.arange(count) * len(sharp) // count]
    in_focus = int(np.count_nonzero(sharp))
    reached = np.cumsum(np.where(sharp, 1, max(room - in_focus, 0) / max(count - in_focus, 1)))
    return np.asarray(np.searchsorted(reached, (np.arange(room) + 0.5) * reached[-1] / room))


def _inside(boxes: Floats, corners: Floats) -> Flags:
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    return np.asarray(((centres >= corners[0]) & (centres < corners[1])).all(1))
