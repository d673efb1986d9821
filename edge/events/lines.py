"""Who crosses a line, and which way."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.events.geometry import feet, jitter
from edge.events.records import Direction, Event
from edge.events.zones import HIDDEN_S
from edge.records import People
from edge.settings.site import Line

SETTLE_S = 0.3  # on the other side, before it counts


@dataclass(slots=True)
class _Walker:
    time: float
    along: float  # 0 at the line's start, 1 at its end
    across: float  # pixels to its left
    on_left: bool | None = None  # the side that they have settled on
    since: float = 0  # on the present side
    through: bool = False  # they came to the present side through the line, not around it


class LineWatch:
    def __init__(self, name: str, line: Line, episodes: Iterator[int]) -> None:
        self.line = line
        self._name = name
        self._episodes = episodes
        self._walkers: dict[int, _Walker] = {}
        self._crossings: dict[Direction, int] = {"in": 0, "out": 0}

    def step(self, time: float, people: People) -> list[Event]:
        seen = ~(people.occluded | people.lifeless)
        boxes = people.boxes[seen]
        start, end = np.array([self.line.start, self.line.end]) * people.size
        (dx, dy), length = end - start, np.hypot(*(end - start))
        places = (feet(boxes, people.size) - start) @ [[dx / length**2, dy / length], [dy / length**2, -dx / length]]

        events = []
        rows = zip(people.ids[seen].tolist(), places.tolist(), jitter(boxes).tolist(), strict=True)
        for person, (along, across), margin in rows:
            walker = self._walkers.setdefault(person, _Walker(time, along, across, since=time))
            on_left = across > 0
            if on_left != (walker.across > 0):
                crossed_at = along + (walker.along - along) * across / (across - walker.across)
                walker.since, walker.through = time, 0 <= crossed_at <= 1
            walker.time, walker.along, walker.across = time, along, across
            if on_left != walker.on_left and abs(across) > margin:
                if walker.on_left is None:
                    walker.on_left = on_left
                elif time - walker.since >= SETTLE_S:
                    walker.on_left = on_left
                    if walker.through:
                        events.append(self._crossing(person, walker.since, "in" if on_left else "out"))
        self._walkers = {person: walker for person, walker in self._walkers.items() if time - walker.time <= HIDDEN_S}
        return events

    def count(self) -> dict[Direction, int]:
        return dict(self._crossings)

    def _crossing(self, person: int, time: float, direction: Direction) -> Event:
        self._crossings[direction] += 1
        return Event("line.crossed", next(self._episodes), (person,), time, 0, line=self._name, direction=direction)
