"""The scene from above, in metres, with the camera looking up the page."""

import math
from collections import deque

import numpy as np

from edge.preview import style
from edge.preview.canvas import Canvas, direction, plain, rounded
from edge.preview.view import View
from edge.records import Floats, Picture, Size

TRAIL_S, TRAIL_STEP_S = 2.5, 0.25
LEAST_SPAN_M = 8.0
FARTHEST_M = 100.0  # beyond this a position is a guess, and must not squeeze the rest
MARGIN_M = 1.5
GROW_S, SHRINK_S = 0.3, 20.0  # how fast the window follows the people; slowly inward, so that it is calm
GROUP_MARGIN_M = 0.45
GRID_STEPS_M = (1, 2, 5, 10, 20, 50)
GRID, SIGHT = style.colour("#2b333d"), style.colour("#1e2631")


class GroundMap:
    """Remembers the views that it has drawn, for the trails and for a steady window."""

    def __init__(self) -> None:
        self._time = -math.inf
        self._window = np.array([[-LEAST_SPAN_M / 2, 0], [LEAST_SPAN_M / 2, LEAST_SPAN_M]])  # low and high corner
        self._past: deque[tuple[float, dict[int, Floats]]] = deque()  # when, and where each person was

    def draw(self, view: View, size: Size, scale: float) -> Picture:
        placed = np.isfinite(view.people.position).all(axis=1)
        self._follow(view.time, view.people.position[placed])
        self._remember(
            view.time, dict(zip(view.people.ids[placed].tolist(), view.people.position[placed], strict=True))
        )
        sheet = _Sheet(plain(size, style.GROUND), scale, self._window)
        _draw_sight(sheet, view.field_of_view)
        _draw_grid(sheet)
        self._draw_crowd(sheet, view, np.flatnonzero(placed).tolist())
        return sheet.pixels

    def _follow(self, time: float, positions: Floats) -> None:
        elapsed, self._time = time - self._time, time
        near = positions[np.hypot(*positions.T) < FARTHEST_M]
        if len(near):
            wanted = np.array([near.min(axis=0) - MARGIN_M, near.max(axis=0) + MARGIN_M])
            outward = (wanted - self._window) * [[-1], [1]] > 0
            self._window += (wanted - self._window) * -np.expm1(-elapsed / np.where(outward, GROW_S, SHRINK_S))

    def _remember(self, time: float, places: dict[int, Floats]) -> None:
        while self._past and self._past[0][0] < time - TRAIL_S:
            self._past.popleft()
        if not self._past or time - self._past[-1][0] >= TRAIL_STEP_S:
            self._past.append((time, places))

    def _draw_crowd(self, sheet: "_Sheet", view: View, rows: list[int]) -> None:
        people, colours = view.people, style.person_colours(view.people, view.understanding)
        spots = sheet.at(people.position)
        outlines = [
            (group, rounded(members, max(GROUP_MARGIN_M * sheet.metre, 11 * sheet.scale)))
            for group in view.understanding.groups
            if len(members := spots[rows][np.isin(people.ids[rows], group.members)])
        ]
        for group, outline in outlines:
            sheet.fill(outline, style.group_colour(group), 0.2)
        for row in rows:
            trail = [places[person] for _, places in self._past if (person := int(people.ids[row])) in places]
            faded = style.blend(colours[row], style.GROUND)
            sheet.path(sheet.at(np.array([*trail, people.position[row]])), faded, 1.5)
        for row in rows:
            # Facing is as it looks in the picture, where 90 is along the line of sight.
            degrees = people.facing[row] - math.degrees(math.atan2(*people.position[row]))
            sheet.marker(spots[row], direction(degrees) if np.isfinite(degrees) else None, 4.5, colours[row])
            if people.occluded[row]:
                sheet.disc(spots[row], 3, style.GROUND)
        for group, outline in outlines:
            foot = np.array([outline[:, 0].mean(), outline[:, 1].min() - 3 * sheet.scale])
            sheet.label(style.caption(group), foot, 11, style.group_colour(group))


class _Sheet(Canvas):
    """A canvas that shows at least the window, with a metre the same length both ways."""

    def __init__(self, pixels: Picture, scale: float, window: Floats) -> None:
        super().__init__(pixels, scale)
        self.metre = float((self.size / np.maximum(window[1] - window[0], LEAST_SPAN_M)).min())  # in pixels
        self.low, self.high = window.mean(axis=0) + np.outer([-0.5, 0.5], self.size / self.metre)

    def at(self, positions: Floats) -> Floats:
        return np.asarray((positions - (self.low[0], self.high[1])) * (self.metre, -self.metre))


def _draw_sight(sheet: _Sheet, field_of_view: float) -> None:
    """The wedge of ground that the camera looks at, and the camera at its tip."""
    far = max(sheet.high[1], 0)
    aside = far * math.tan(math.radians(field_of_view) / 2)
    wedge = sheet.at(np.array([[0, 0], [-aside, far], [aside, far]]))
    sheet.fill(wedge, SIGHT)
    sheet.pointer(wedge[0] - (0, 12 * sheet.scale), direction(270), 12, 14, style.FAINT)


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
