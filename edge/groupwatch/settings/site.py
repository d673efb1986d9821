"""What is drawn on the picture, and the rules that raise alerts."""

import datetime
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta

from groupwatch.labels import PUBLISHED_ACTIVITIES
from groupwatch.settings.section import Section

Share = Annotated[float, Meta(ge=0, le=1)]
Point = tuple[Share, Share]  # of the picture's width and height, from the top left
Seconds = Annotated[float, Meta(ge=0, le=7 * 86400)]

if TYPE_CHECKING:
    Watched = str
else:
    # "present" is people, whatever they do, and "running" is those with that action, together or not.
    Watched = Literal[(*PUBLISHED_ACTIVITIES, "present", "running", "camera_down")]


class Area(Section, frozen=True):
    polygon: Annotated[tuple[Point, ...], Meta(min_length=3, max_length=200)]

    def __post_init__(self) -> None:
        edges = list(zip(self.polygon, (*self.polygon[1:], self.polygon[0]), strict=True))
        if _any_cross(edges):
            raise ValueError("the polygon crosses itself; list its corners in order around it")
        if abs(sum(_turn((0, 0), a, b) for a, b in edges)) < 1e-9:
            raise ValueError("the polygon has no area")


class Zone(Area, frozen=True):
    road: bool = False  # walking here is road_crossing


class Line(Section, frozen=True):
    """Seen from `start` toward `end`, a crossing from right to left is "in"."""

    start: Point
    end: Point

    def __post_init__(self) -> None:
        if self.start == self.end:
            raise ValueError("the line starts and ends at the same point")


class Rule(Section, frozen=True):
    activity: Watched
    min_size: Annotated[int, Meta(ge=1, le=1000)] = 1
    min_duration_s: Seconds = 0
    min_confidence: Share = 0
    zone: str | None = None
    hours: tuple[datetime.time, datetime.time] | None = None  # from and until, in local time; may span midnight
    cooldown_s: Seconds = 60
    enabled: bool = True

    def __post_init__(self) -> None:
        if self.hours and self.hours[0] == self.hours[1]:
            raise ValueError("hours start and end at the same time; leave them out for the whole day")
        if self.hours and any(hour.tzinfo for hour in self.hours):
            raise ValueError("hours are in the unit's local time and take no time zone")
        if self.activity == "camera_down" and (self.zone is not None or self.min_size > 1):
            raise ValueError("camera_down takes no zone and no min_size")


DEFAULT_RULES: Mapping[str, Rule] = {
    "long-queue": Rule("queuing", min_size=5, min_duration_s=30, min_confidence=0.6, cooldown_s=300),
    "chasing": Rule("chasing", min_size=2, min_duration_s=2, min_confidence=0.7),
    "crowd-gathering": Rule("gathering", min_size=8, min_duration_s=5, min_confidence=0.7, cooldown_s=300),
    "scattering": Rule("scattering", cooldown_s=10),
    "camera-down": Rule("camera_down", min_duration_s=10),
}


def _turn(a: Point, b: Point, c: Point) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _any_cross(edges: list[tuple[Point, Point]]) -> bool:
    """Sweeps from left to right, and compares only edges that overlap in x."""
    open_edges: list[tuple[Point, Point]] = []
    for left, right in sorted((min(edge), max(edge)) for edge in edges):
        open_edges = [edge for edge in open_edges if edge[1][0] > left[0]]
        if any(_cross(left, right, *edge) for edge in open_edges):
            return True
        open_edges.append((left, right))
    return False


def _cross(a: Point, b: Point, c: Point, d: Point) -> bool:
    return _turn(a, b, c) * _turn(a, b, d) < 0 and _turn(c, d, a) * _turn(c, d, b) < 0
