"""What the event stages tell. Times are the core's: seconds from the start of the source."""

from dataclasses import dataclass
from typing import Literal

import msgspec

EventType = Literal[
    "activity.started",
    "activity.ended",
    "group.formed",
    "group.changed",
    "group.ended",
    "zone.entered",
    "zone.left",
    "line.crossed",
]
Direction = Literal["in", "out"]
Interruption = Literal["camera_lost", "stopped", "crashed", "settings_changed"]

# The type that ends each type of event that leaves an episode open.
ENDS: dict[EventType, EventType] = {
    "activity.started": "activity.ended",
    "group.formed": "group.ended",
    "group.changed": "group.ended",
    "zone.entered": "zone.left",
}


class Event(
    msgspec.Struct, frozen=True
):  # quicker to make than a frozen dataclass, and there may be thousands a second
    type: EventType
    episode: int
    members: tuple[int, ...]
    since: float
    duration_s: float
    group: int | None = None
    activity: str | None = None
    confidence: float | None = None
    zones: tuple[str, ...] = ()
    line: str | None = None
    direction: Direction | None = None
    interrupted: Interruption | None = None  # why it ended, unless by itself


@dataclass(frozen=True, slots=True)
class Alert:
    rule: str
    state: Literal["raised", "cleared"]
    episode: int
    activity: str
    size: int
    duration_s: float
    zones: tuple[str, ...]
    message: str
    interrupted: Interruption | None = None


@dataclass(frozen=True, slots=True)
class Sighting:
    """Some people seen doing something, at one moment."""

    activity: str  # empty for a group that no word fits
    members: tuple[int, ...]
    confidence: float
    group: int | None = None  # None where several groups do it
    zones: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ZoneCount:
    people: int
    longest_dwell_s: float | None  # among those who are there


@dataclass(frozen=True, slots=True)
class QueueCount:
    group: int | None
    length: int
    wait_s: float | None  # the median of the last few who left the queue
    longest_wait_s: float  # among those who are in it
    zones: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Counts:
    """The present state, for a display."""

    people: int
    groups: int
    activity: str | None
    zones: dict[str, ZoneCount]
    lines: dict[str, dict[Direction, int]]  # since the start
    queues: list[QueueCount]
    rules: dict[str, bool]  # whether each is raised
