"""The scene from above, in metres, with the camera looking up the page."""

import math

import numpy as np
from numpy.typing import NDArray

from groupwatch.preview import style
from groupwatch.preview.canvas import Canvas, direction, plain, rounded
from groupwatch.preview.view import View
from groupwatch.records import Flags, Floats, Ints, Picture, Size

STEP = np.dtype([("time", float), ("person", np.int64), ("position", float, 2), ("speed", float)])
STEP_S, TRAIL_S, MEMORY_S = 0.25, 2.5, 8.0
GLIDE_S = 0.5
MAX_STRETCH = 1.2  # of a step over its speed, which is a mean over the last second
MIN_SPAN_M = 8.0
FARTHEST_M = 100.0  # beyond this a position is a guess, and must not squeeze the rest
MARGIN_M = 2.0
GROUP_MARGIN_M = 0.45
GRID_STEPS_M = (1, 2, 5, 10, 20, 50)
GRID, SIGHT = style.colour("#2b333d"), style.colour("#1e2631")


class GroundMap:
    """Remembers where people were, for their trails and for a window that stays calm."""

    def __init__(self) -> None:
        self._time = -math.inf
        self._window = np.array([[-MIN_SPAN_M / 2, 0], [MIN_SPAN_M / 2, MIN_SPAN_M]])  # low and high corner
        self._past = np.empty(0, STEP)

    def draw(self, view: View, size: Size, scale: float) -> Picture:
        placed = np.isfinite(view.people.position[:, 0])
        self._follow(view.time, view.people.ids[placed], view.people.position[placed], view.people.speed[placed])
        sheet = _Sheet(plain(size, style.GROUND), scale, self._window)
        _draw_sight(sheet, view.field_of_view)
        _draw_grid(sheet)
        sheet.marker(sheet.at(np.zeros(2)), None, 3, style.FAINT)  # the camera
        _draw_crowd(sheet, view, placed, self._past[self._past["time"] > view.time - TRAIL_S])
        return sheet.pixels

    def _follow(self, time: float, ids: Ints, positions: Floats, speeds: Floats) -> None:
        """Glides toward the window that holds everyone of the last few seconds."""
        elapsed, self._time = time - self._time, time
        self._past = self._past[self._past["time"] > time - MEMORY_S]
        if not len(self._past) or time - self._past["time"][-1] >= STEP_S:
            steps = np.empty(len(ids), STEP)
            steps["time"], steps["person"], steps["position"], steps["speed"] = time, ids, positions, speeds
            self._past = np.concatenate([self._past, steps])
        near = self._past["position"][np.hypot(*self._past["position"].T) < FARTHEST_M]
        if len(near):
            wanted = np.array([near.min(axis=0) - MARGIN_M, near.max(axis=0) + MARGIN_M])
            self._window = wanted + (self._window - wanted) * math.exp(-elapsed / GLIDE_S)


class _Sheet(Canvas):
    """A canvas that shows at least the window, with a metre the same length both ways."""

    def __init__(self, pixels: Picture, scale: float, window: Floats) -> None:
        super().__init__(pixels, scale)
        self.metre = float((self.size / np.maximum(window[1] - window[0], MIN_SPAN_M)).min())  # in pixels
        self.low, self.high = window.mean(axis=0) + np.outer([-0.5, 0.5], self.size / self.metre)

    def at(self, positions: Floats) -> Floats:
        return np.asarray((positions - (self.low[0], self.high[1])) * (self.metre, -self.metre))


def walked(steps: NDArray[np.void], time: float, position: Floats) -> Floats:
    """One person's trail, back from where they are. Steps are cut to their speed, so that a refit leaves none."""
    moves = np.diff(steps["position"], axis=0, append=[position])
    allowed = MAX_STRETCH * steps["speed"] * np.diff(steps["time"], append=time)
    moves *= np.fmin(allowed / (np.hypot(*moves.T) + 1e-9), 1)[:, None]
    return np.vstack([position, position - np.cumsum(moves[::-1], axis=0)])


def _draw_sight(sheet: _Sheet, field_of_view: float) -> None:
    """The wedge of ground that the camera looks at."""
    far = max(sheet.high[1], 0)
    aside = far * math.tan(math.radians(field_of_view) / 2)
    sheet.fill(sheet.at(np.array([[0, 0], [-aside, far], [aside, far]])), SIGHT)


def _draw_grid(sheet: _Sheet) -> None:
    step = next((step for step in GRID_STEPS_M if step * sheet.metre >= 48 * sheet.scale), GRID_STEPS_M[-1])
    inset, (width, height) = 20 * sheet.scale, sheet.size
    first, last = np.ceil(sheet.low / step).astype(int) * step, sheet.high.astype(int)
    columns = {right: sheet.at(np.array([right, 0]))[0] for right in range(first[0], last[0] + 1, step)}
    rows = {ahead: sheet.at(np.array([0, ahead]))[1] for ahead in range(first[1], last[1] + 1, step)}
    for x in columns.values():
        sheet.path(np.array([[x, 0], [x, height]]), GRID, 0.5)
    for y in rows.values():
        sheet.path(np.array([[0, y], [width, y]]), GRID, 0.5)
    for right, x in columns.items():
        if inset < x < width - inset:
            sheet.text(f"{right} m", np.array([x, height - inset / 2]), 10, style.FAINT)
    for ahead, y in rows.items():
        if inset / 2 < y < height - 1.5 * inset:
            sheet.text(f"{ahead} m", np.array([inset, y]), 10, style.FAINT)


def _draw_crowd(sheet: _Sheet, view: View, placed: Flags, trails: NDArray[np.void]) -> None:
    people, colours = view.people, style.person_colours(view.people, view.activity_result)
    spots, margin = sheet.at(people.position), max(GROUP_MARGIN_M * sheet.metre, 11 * sheet.scale)
    outlines = [
        (group, rounded(members, margin))
        for group in view.activity_result.groups
        if len(members := spots[placed & np.isin(people.ids, group.members)])
    ]
    for group, outline in outlines:
        sheet.fill(outline, style.group_colour(group), 0.2)
    for row in np.flatnonzero(placed):
        trail = walked(trails[trails["person"] == people.ids[row]], view.time, people.position[row])
        sheet.path(sheet.at(trail), style.blend(colours[row], style.GROUND), 1.5)
    for row in np.flatnonzero(placed):
        # Facing is as it looks in the picture, where 90 is along the line of sight.
        degrees = people.facing[row] - math.degrees(math.atan2(*people.position[row]))
        sheet.marker(spots[row], direction(degrees) if np.isfinite(degrees) else None, 4.5, colours[row])
        if people.occluded[row]:
            sheet.disc(spots[row], 3, style.GROUND)
    for group, outline in outlines:
        foot = np.array([outline[:, 0].mean(), outline[:, 1].min() - 3 * sheet.scale])
        sheet.label(style.caption(group), foot, 11, style.group_colour(group))
