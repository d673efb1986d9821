"""Raises and clears the alerts that the settings ask for."""

import datetime
import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from itertools import filterfalse
from typing import Literal

from groupwatch.events.records import Alert, Interruption, Sighting
from groupwatch.labels import PUBLISHED_ACTIVITIES, SCATTERING
from groupwatch.settings.site import Rule

GRACE_S = 5.0  # for this long a rule's conditions may fail without ending it

BECAUSE: dict[Interruption, str] = {
    "camera_lost": "the camera was lost",
    "stopped": "groupwatch stopped",
    "crashed": "groupwatch restarted after a crash or a power cut",
    "settings_changed": "its rule was changed",
}


Sightings = Mapping[Hashable, Sighting]  # under keys that last from one step to the next


@dataclass(slots=True)
class _Episode:
    number: int
    since: float
    seen: float
    sighting: Sighting  # the one that raised it


class Alarm:
    """One rule. It is raised once while anything meets it, however many groups do."""

    def __init__(self, name: str, rule: Rule, episodes: Iterator[int]) -> None:
        self.rule = rule
        self._name = name
        self._episodes = episodes
        self._grace_s = 0 if rule.activity == "camera_down" else GRACE_S
        self._since: dict[Hashable, float] = {}  # for what meets the rule or did within the grace, the oldest first
        self._lapsed: dict[Hashable, float] = {}  # of those that do not meet it now, when they last did
        self._met: list[Hashable] = []
        self._time = 0.0
        self._raised: _Episode | None = None
        self._quiet_until = -math.inf

    @property
    def raised(self) -> bool:
        return self._raised is not None

    def step(self, time: float, since: float, sightings: Sightings, clock: datetime.time | None) -> list[Alert]:
        """`sightings` are of the rule's activity in its zone. New ones began at `since`. No `clock` is any hour."""
        if not (sightings or self._since):
            return []
        self._follow(time, since, self._matching(sightings) if self._is_on_at(clock) else [])
        least = self.rule.min_duration_s
        lasting = (key for key, began in self._since.items() if key not in self._lapsed and time - began >= least)

        if self._raised is None:
            if time < self._quiet_until or not (keys := list(lasting)):
                return []
            key = max(keys, key=lambda key: len(sightings[key].members))
            self._raised = _Episode(next(self._episodes), self._since[key], time, sightings[key])
            return [self._alert(self._raised, None)]
        if any(True for _ in lasting):
            self._raised.seen = time
        elif lately := [seen for key, seen in self._lapsed.items() if seen - self._since[key] >= least]:
            self._raised.seen = max(lately)
        else:
            self._quiet_until = time + self.rule.cooldown_s
            return self.clear()
        return []

    def clear(self, reason: Interruption | None = None) -> list[Alert]:
        raised, self._raised = self._raised, None
        if reason:
            self._since, self._lapsed, self._met = {}, {}, []
        return [self._alert(raised, reason)] if raised else []

    def _matching(self, sightings: Sightings) -> list[Hashable]:
        if self.rule.activity == "camera_down":
            return list(sightings)
        size, confidence = self.rule.min_size, self.rule.min_confidence
        return [key for key, seen in sightings.items() if len(seen.members) >= size and seen.confidence >= confidence]

    def _follow(self, time: float, since: float, met: list[Hashable]) -> None:
        """Works on the changes only, because a rule without a zone may be met in every zone at once."""
        if met != self._met:
            now, before = set(met), set(self._met)
            self._lapsed.update(dict.fromkeys(before - now, self._time))
            for key in filterfalse(before.__contains__, met):
                self._since.setdefault(key, since)
                self._lapsed.pop(key, None)
        self._met, self._time = met, time
        for key in [key for key, seen in self._lapsed.items() if time - seen > self._grace_s]:
            del self._since[key], self._lapsed[key]

    def _is_on_at(self, clock: datetime.time | None) -> bool:
        if self.rule.hours is None or clock is None:
            return True
        start, end = self.rule.hours
        return start <= clock < end if start < end else not end <= clock < start

    def _alert(self, episode: _Episode, reason: Interruption | None) -> Alert:
        seen, duration = episode.sighting, episode.seen - episode.since
        message = interruption_sentence(self._name, reason) if reason else _sentence(seen, duration, self.raised)
        state: Literal["raised", "cleared"] = "raised" if self.raised else "cleared"
        return Alert(
            self._name, state, episode.number, seen.activity, len(seen.members), duration, seen.zones, message, reason
        )


def interruption_sentence(rule: str, reason: Interruption) -> str:
    return f"The alert {rule} was cleared because {BECAUSE[reason]}"


def _sentence(seen: Sighting, seconds: float, raised: bool) -> str:
    span = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    if seen.activity == "camera_down":
        return f"The camera has sent no picture for {span}" if raised else f"The camera is back after {span}"
    row = PUBLISHED_ACTIVITIES.get(seen.activity)
    doing = row.phrase if row and row.phrase else seen.activity.replace("_", " ")
    where = f" at {' and '.join(seen.zones)}" if seen.zones else ""
    if not raised:
        return f"Over after {span}: people {doing}{where}"
    if seen.activity == SCATTERING.name:  # an onset, whose length says little
        return f"A crowd of about {len(seen.members)} people has suddenly started to run{where}"
    who = "1 person has" if len(seen.members) == 1 else f"{len(seen.members)} people have"
    return f"{who} been {doing}{where} for {span}"
