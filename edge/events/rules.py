"""Raises and clears the alerts that the settings ask for."""

import datetime
import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from edge.events.records import Alert, Interruption, Sighting
from edge.settings.site import Rule

GRACE_S = 5.0  # for this long a rule's conditions may fail without ending it

DOING = {
    "present": "present",
    "crossing": "crossing each other's paths",
    "dismissal": "dispersing",
    "road_crossing": "crossing the road",
}
BECAUSE: dict[Interruption, str] = {
    "camera_lost": "the camera was lost",
    "stopped": "groupwatch stopped",
    "crashed": "groupwatch restarted after a crash or a power cut",
    "settings_changed": "its rule was changed",
}


@dataclass(slots=True)
class _Match:
    since: float
    seen: float
    sighting: Sighting


class Alarm:
    """One rule. It is raised once while anything meets it, however many groups do."""

    def __init__(self, name: str, rule: Rule, episodes: Iterator[int]) -> None:
        self.rule = rule
        self._name = name
        self._episodes = episodes
        self._grace_s = 0 if rule.activity == "camera_down" else GRACE_S
        self._matches: dict[Hashable, _Match] = {}
        self._raised: tuple[int, _Match] | None = None  # the episode, and all that has met the rule during it
        self._quiet_until = -math.inf

    @property
    def raised(self) -> bool:
        return self._raised is not None

    def step(
        self, time: float, sightings: Mapping[Hashable, tuple[float, Sighting]], clock: datetime.time | None
    ) -> list[Alert]:
        """`sightings` holds what is seen now and since when, under lasting keys. With no `clock`, any hour does."""
        for key, (began, sighting) in sightings.items():
            if self._is_met_by(sighting) and self._is_on_at(clock):
                match = self._matches.setdefault(key, _Match(began, time, sighting))
                match.seen, match.sighting = time, sighting
        self._matches = {key: match for key, match in self._matches.items() if time - match.seen <= self._grace_s}
        ripe = [match for match in self._matches.values() if match.seen - match.since >= self.rule.min_duration_s]

        if self._raised and not ripe:
            self._quiet_until = time + self.rule.cooldown_s
            return self.clear()
        if self._raised:
            self._raised[1].seen = max(match.seen for match in ripe)
        elif time >= self._quiet_until and (present := [match for match in ripe if match.seen == time]):
            match = max(present, key=lambda match: len(match.sighting.members))
            self._raised = next(self._episodes), _Match(match.since, time, match.sighting)
            return [self._alert(*self._raised, None)]
        return []

    def clear(self, reason: Interruption | None = None) -> list[Alert]:
        raised, self._raised = self._raised, None
        if reason:
            self._matches = {}
        return [self._alert(*raised, reason)] if raised else []

    def _is_met_by(self, sighting: Sighting) -> bool:
        rule = self.rule
        return sighting.activity == rule.activity and (
            rule.activity == "camera_down"
            or (
                len(sighting.members) >= rule.min_size
                and sighting.confidence >= rule.min_confidence
                and (rule.zone is None or rule.zone in sighting.zones)
            )
        )

    def _is_on_at(self, clock: datetime.time | None) -> bool:
        if self.rule.hours is None or clock is None:
            return True
        start, end = self.rule.hours
        return start <= clock < end if start < end else not end <= clock < start

    def _alert(self, episode: int, match: _Match, reason: Interruption | None) -> Alert:
        seen, duration = match.sighting, match.seen - match.since
        message = interruption_sentence(self._name, reason) if reason else _sentence(seen, duration, self.raised)
        state: Literal["raised", "cleared"] = "raised" if self.raised else "cleared"
        return Alert(
            self._name, state, episode, seen.activity, len(seen.members), duration, seen.zones, message, reason
        )


def interruption_sentence(rule: str, reason: Interruption) -> str:
    return f"The alert {rule} was cleared because {BECAUSE[reason]}"


def _sentence(seen: Sighting, seconds: float, raised: bool) -> str:
    span = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    if seen.activity == "camera_down":
        return f"The camera has sent no picture for {span}" if raised else f"The camera is back after {span}"
    doing = DOING.get(seen.activity, seen.activity) + (f" at {' and '.join(seen.zones)}" if seen.zones else "")
    if not raised:
        return f"Over after {span}: people {doing}"
    who = "1 person has" if len(seen.members) == 1 else f"{len(seen.members)} people have"
    return f"{who} been {doing} for {span}"
