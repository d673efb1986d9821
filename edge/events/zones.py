"""Who is in a zone, and for how long."""

from collections.abc import Iterator
from dataclasses import dataclass

from edge.events.geometry import Polygon, feet, jitter
from edge.events.records import Event, EventType, Interruption, ZoneCount
from edge.records import People
from edge.settings.site import Zone

SETTLE_S = 0.5  # on the other side of the outline, before it counts
HIDDEN_S = 6.0  # someone who is hidden for longer has left
COUNTED_S = 2.5  # for this long someone who is hidden still counts as there


@dataclass(slots=True)
class _Visit:
    since: float
    inside: float  # when last seen inside
    episode: int | None = None  # None until settled
    outside: float | None = None  # since when clearly outside


class ZoneWatch:
    """Someone enters by standing inside the outline, and leaves by standing clear of it."""

    def __init__(self, name: str, zone: Zone, episodes: Iterator[int]) -> None:
        self.zone = zone
        self.occupants: set[int] = set()
        self._name = name
        self._polygon = Polygon(zone.polygon)
        self._episodes = episodes
        self._visits: dict[int, _Visit] = {}

    def step(self, time: float, people: People) -> list[Event]:
        points = feet(people.boxes, people.size)
        inside = self._polygon.holds(points, people.size) & ~people.lifeless
        near = inside | (self._polygon.distance(points, people.size) < 2 * jitter(people.boxes)) & ~people.lifeless
        is_near = dict(zip(people.ids.tolist(), near.tolist(), strict=True))
        within = set(people.ids[inside & ~people.occluded].tolist())
        for person in sorted(within - self._visits.keys()):
            self._visits[person] = _Visit(time, time)

        events = []
        for person, visit in list(self._visits.items()):
            if is_near.get(person):
                visit.inside, visit.outside = time, None
            elif person in is_near and visit.outside is None:
                visit.outside = time
            if visit.episode is None:
                if person not in within:
                    del self._visits[person]
                elif time - visit.since >= SETTLE_S:
                    visit.episode = next(self._episodes)
                    events.append(self._event("zone.entered", person, visit))
            elif time - visit.inside > HIDDEN_S or (visit.outside is not None and time - visit.outside >= SETTLE_S):
                events.append(self._event("zone.left", person, self._visits.pop(person)))
        visits = self._visits.items()
        self.occupants = {p for p, visit in visits if visit.episode is not None and time - visit.inside <= COUNTED_S}
        return events

    def interrupt(self, reason: Interruption) -> list[Event]:
        visits, self._visits, self.occupants = self._visits, {}, set()
        return [self._event("zone.left", p, visit, reason) for p, visit in visits.items() if visit.episode is not None]

    def count(self) -> ZoneCount:
        dwells = [round(self._visits[person].inside - self._visits[person].since) for person in self.occupants]
        return ZoneCount(len(dwells), max(dwells, default=None))

    def _event(self, kind: EventType, person: int, visit: _Visit, reason: Interruption | None = None) -> Event:
        assert visit.episode is not None
        dwell = visit.inside - visit.since
        return Event(kind, visit.episode, (person,), visit.since, dwell, zones=(self._name,), interrupted=reason)
