"""Tells when a group has formed, changed or ended, once that has lasted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from groupwatch.events.records import Event, EventType, Interruption, Sighting

FORMED_S = 2.0
CHANGED_S = 2.0
ENDED_S = 4.0


@dataclass(slots=True)
class _Life:
    since: float
    seen: float
    latest: Sighting
    steady_since: float  # with the latest members
    episode: int | None = None  # None until formed
    told: tuple[int, ...] = ()  # the members that subscribers know of


class GroupWatch:
    def __init__(self, episodes: Iterator[int]) -> None:
        self._episodes = episodes
        self._lives: dict[int | None, _Life] = {}

    def count(self) -> int:
        return sum(life.episode is not None for life in self._lives.values())

    def step(self, time: float, groups: Sequence[Sighting]) -> list[Event]:
        events = []
        for group in groups:
            life = self._lives.get(group.group) or self._lives.setdefault(group.group, _Life(time, time, group, time))
            if group.members != life.latest.members:
                life.steady_since = time
            life.seen, life.latest = time, group
            if life.episode is None:
                if time - life.since >= FORMED_S:
                    life.episode, life.told = next(self._episodes), group.members
                    events.append(_event("group.formed", life))
            elif group.members != life.told and time - life.steady_since >= CHANGED_S:
                life.told = group.members
                events.append(_event("group.changed", life))
        for key, life in list(self._lives.items()):
            if time - life.seen > (0 if life.episode is None else ENDED_S):
                del self._lives[key]
                if life.episode is not None:
                    events.append(_event("group.ended", life))
        return events

    def interrupt(self, reason: Interruption) -> list[Event]:
        lives, self._lives = self._lives, {}
        return [_event("group.ended", life, reason) for life in lives.values() if life.episode is not None]


def _event(kind: EventType, life: _Life, reason: Interruption | None = None) -> Event:
    assert life.episode is not None
    group = life.latest
    return Event(
        kind,
        life.episode,
        life.told,
        life.since,
        life.seen - life.since,
        group.group,
        group.activity or None,
        group.confidence,
        group.zones,
        interrupted=reason,
    )
