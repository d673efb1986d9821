"""Runs the event stages on what the core gives."""

import datetime
import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

from edge.events.activities import ActivityWatch
from edge.events.groups import GroupWatch
from edge.events.lines import LineWatch
from edge.events.queues import QueueWatch
from edge.events.records import Alert, Counts, Event, Interruption, Sighting
from edge.events.rules import Alarm
from edge.events.zones import ZoneWatch
from edge.records import People, Understanding
from edge.settings.site import Line, Rule, Zone

News = list[Event | Alert]

PLACES_STEP_S = 0.09  # zones and lines are looked at about ten times a second
LONGEST_STEP_S = 0.5  # the rest whenever the understanding is renewed, and at least this often
COLLECTIVE = {"gathering", "dismissal", "crossing"}  # what groups do with each other


class Monitor:
    def __init__(self) -> None:
        self._episodes = itertools.count(1)
        self._groups = GroupWatch(self._episodes)
        self._activities = ActivityWatch(self._episodes)
        self._queues = QueueWatch()
        self._zones: dict[str, ZoneWatch] = {}
        self._lines: dict[str, LineWatch] = {}
        self._alarms: dict[str, Alarm] = {}
        self._placed = self._judged = -math.inf
        self._given: Understanding | None = None
        self._understanding: Understanding | None = None  # the given one, with roads marked
        self._present: tuple[int, ...] = ()

    def configure(self, zones: Mapping[str, Zone], lines: Mapping[str, Line], rules: Mapping[str, Rule]) -> News:
        """What is unchanged goes on as it was."""
        news: News = []
        for name, watch in list(self._zones.items()):
            if zones.get(name) != watch.zone:
                news += self._zones.pop(name).interrupt("settings_changed")
        for name, alarm in list(self._alarms.items()):
            if rules.get(name) != alarm.rule:
                news += self._alarms.pop(name).clear("settings_changed")
        same_lines = {name: watch for name, watch in self._lines.items() if lines.get(name) == watch.line}
        self._zones = {name: ZoneWatch(name, zone, self._episodes) for name, zone in zones.items()} | self._zones
        self._lines = {name: LineWatch(name, line, self._episodes) for name, line in lines.items()} | same_lines
        self._alarms = {name: Alarm(name, rule, self._episodes) for name, rule in rules.items()} | self._alarms
        return news

    def step(
        self, time: float, people: People, understanding: Understanding, clock: datetime.time | None = None
    ) -> tuple[Understanding, News]:
        """Returns the understanding with walking on a road renamed, and what there is to tell."""
        news: News = []
        if time - self._placed >= PLACES_STEP_S:
            self._placed = time
            for zone in self._zones.values():
                news += zone.step(time, people)
            for line in self._lines.values():
                news += line.step(time, people)
        if self._understanding is None or understanding is not self._given or time - self._judged >= LONGEST_STEP_S:
            self._judged, self._given, self._understanding = time, understanding, self._with_roads(understanding)
            self._present = tuple(people.ids[~people.lifeless].tolist())
            news += self._judge(time, self._understanding, clock)
        return self._understanding, news

    def step_without_camera(self, time: float, since: float, clock: datetime.time | None = None) -> News:
        """Ends whatever was going on, because nobody can tell whether it still is."""
        news = self.interrupt("camera_lost")
        for alarm in self._alarms.values():
            news += alarm.step(time, {"camera": (since, Sighting("camera_down", (), 1))}, clock)
        return news

    def interrupt(self, reason: Interruption) -> News:
        news: News = []
        for alarm in self._alarms.values():
            if (reason, alarm.rule.activity) != ("camera_lost", "camera_down"):
                news += alarm.clear(reason)
        news += self._activities.interrupt(reason) + self._groups.interrupt(reason)
        for zone in self._zones.values():
            news += zone.interrupt(reason)
        self._queues.step([])
        self._understanding, self._present = None, ()
        return news

    def counts(self) -> Counts:
        return Counts(
            people=len(self._present),
            groups=self._groups.count(),
            activity=self._understanding.scene.activity if self._understanding else None,
            zones={name: zone.count() for name, zone in self._zones.items()},
            lines={name: line.count() for name, line in self._lines.items()},
            queues=self._queues.counts(),
            rules={name: alarm.raised for name, alarm in self._alarms.items()},
        )

    def _judge(self, time: float, understanding: Understanding, clock: datetime.time | None) -> News:
        groups = [self._sighting(g.activity, g.members, g.confidence, g.id) for g in understanding.groups]
        news: News = [*self._groups.step(time, groups)]
        news += self._activities.step(time, self._activities_in(understanding, groups), understanding.scene.activity)
        ongoing = self._activities.ongoing
        self._queues.step(ongoing)

        sightings: dict[Hashable, tuple[float, Sighting]]
        sightings = {episode: (time, episode.latest) for episode in ongoing if episode.seen == time}
        sightings[None] = time, Sighting("present", self._present, 1)
        for name, zone in self._zones.items():
            sightings[name] = time, Sighting("present", tuple(sorted(zone.occupants)), 1, zones=(name,))
        for alarm in self._alarms.values():
            news += alarm.step(time, sightings, clock)
        return news

    def _activities_in(self, understanding: Understanding, groups: list[Sighting]) -> list[Sighting]:
        """What each group does, and what the scene shows that no single group accounts for."""
        scene = understanding.scene
        sightings = [group for group in groups if group.activity not in COLLECTIVE]
        if (
            scene.activity is not None
            and scene.confidence is not None
            and len(scene.members) >= (1 if scene.activity == "road_crossing" else 2)
            and scene.activity != "walking"
            and all(group.activity != scene.activity for group in sightings)
        ):
            sightings.append(self._sighting(scene.activity, scene.members, scene.confidence, None))
        return sightings

    def _sighting(self, activity: str, members: tuple[int, ...], confidence: float, group: int | None) -> Sighting:
        return Sighting(activity, members, confidence, group, self._zones_of(members))

    def _zones_of(self, members: tuple[int, ...]) -> tuple[str, ...]:
        """Those that hold at least half of these people."""
        least = max(len(members) / 2, 1)
        return tuple(name for name, zone in self._zones.items() if len(zone.occupants.intersection(members)) >= least)

    def _with_roads(self, understanding: Understanding) -> Understanding:
        roads = {name for name, watch in self._zones.items() if watch.zone.road}
        if not roads:
            return understanding

        def on_road(activity: str | None, members: tuple[int, ...]) -> bool:
            return activity in ("walking", "crossing") and not roads.isdisjoint(self._zones_of(members))

        scene = understanding.scene
        groups = [
            replace(group, activity="road_crossing") if on_road(group.activity, group.members) else group
            for group in understanding.groups
        ]
        if on_road(scene.activity, scene.members):
            scene = replace(scene, activity="road_crossing")
        return replace(understanding, groups=tuple(groups), scene=scene)
