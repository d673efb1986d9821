"""Runs the event stages on what the core gives."""

import datetime
import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from groupwatch.events.activities import ActivityWatch
from groupwatch.events.groups import GroupWatch
from groupwatch.events.lines import LineWatch
from groupwatch.events.queues import QueueWatch
from groupwatch.events.records import Alert, Counts, Event, Interruption, Sighting
from groupwatch.events.rules import Alarm, Sightings
from groupwatch.events.zones import ZoneWatch
from groupwatch.labels import SCENE_ONLY_ACTIVITIES, TRANSIT_ACTIVITIES
from groupwatch.records import ActivityResult, People, Scene
from groupwatch.settings.site import Line, Rule, Zone

News = list[Event | Alert]

PLACES_STEP_S = 0.09  # zones and lines are looked at about ten times a second
MAX_STEP_S = 0.5  # the rest whenever the activity_result is renewed, and at least this often


class Monitor:
    def __init__(self) -> None:
        self._episodes = itertools.count(1)
        self._groups = GroupWatch(self._episodes)
        self._activities = ActivityWatch(self._episodes)
        self._queues = QueueWatch()
        self._zones = ZoneWatch(self._episodes)
        self._lines = LineWatch(self._episodes)
        self._alarms: dict[str, Alarm] = {}
        self._watched: set[str] = set()  # the activities that have a rule
        self._placed = self._judged = -math.inf
        self._given: ActivityResult | None = None
        self._activity_result: ActivityResult | None = None  # the given one, with roads marked
        self._present: tuple[int, ...] = ()

    def configure(self, zones: Mapping[str, Zone], lines: Mapping[str, Line], rules: Mapping[str, Rule]) -> News:
        """What is unchanged goes on as it was."""
        news: News = [*self._zones.configure(zones)]
        self._lines.configure(lines)
        for name, alarm in list(self._alarms.items()):
            if rules.get(name) != alarm.rule:
                news += self._alarms.pop(name).clear("settings_changed")
        self._alarms = {name: Alarm(name, rule, self._episodes) for name, rule in rules.items()} | self._alarms
        self._watched = {rule.activity for rule in rules.values()}
        return news

    def step(
        self, time: float, people: People, activity_result: ActivityResult, clock: datetime.time | None = None
    ) -> tuple[ActivityResult, News]:
        """Returns the result with walking on a road renamed, and what there is to tell."""
        news: News = []
        if time - self._placed >= PLACES_STEP_S:
            self._placed = time
            news += self._zones.step(time, people) + self._lines.step(time, people)
        if self._activity_result is None or activity_result is not self._given or time - self._judged >= MAX_STEP_S:
            self._judged, self._given, self._activity_result = time, activity_result, self._with_roads(activity_result)
            self._present = tuple(people.ids[~people.lifeless].tolist())
            news += self._judge(time, self._activity_result, clock)
        return self._activity_result, news

    def step_without_camera(self, time: float, since: float, clock: datetime.time | None = None) -> News:
        """Ends whatever was going on, because nobody can tell whether it still is."""
        news = self.interrupt("camera_lost")
        return news + self._step_alarms(time, since, {"camera": Sighting("camera_down", (), 1)}, clock)

    def interrupt(self, reason: Interruption) -> News:
        news: News = []
        for alarm in self._alarms.values():
            if (reason, alarm.rule.activity) != ("camera_lost", "camera_down"):
                news += alarm.clear(reason)
        news += self._activities.interrupt(reason) + self._groups.interrupt(reason) + self._zones.interrupt(reason)
        self._queues.step([])
        self._activity_result, self._present = None, ()
        return news

    def counts(self) -> Counts:
        return Counts(
            people=len(self._present),
            groups=self._groups.count(),
            activity=self._activity_result.scene.activity if self._activity_result else None,
            zones=self._zones.counts(),
            lines=self._lines.counts(),
            queues=self._queues.counts(),
            rules={name: alarm.raised for name, alarm in self._alarms.items()},
        )

    def _judge(self, time: float, activity_result: ActivityResult, clock: datetime.time | None) -> News:
        groups = [self._sighting(g.activity or "", g.members, g.confidence, g.id) for g in activity_result.groups]
        news: News = [*self._groups.step(time, groups)]
        news += self._activities.step(time, self._activities_in(activity_result, groups))
        ongoing = self._activities.ongoing
        self._queues.step(ongoing)

        sightings: dict[Hashable, Sighting] = {episode: episode.latest for episode in ongoing if episode.seen == time}
        if not self._watched.isdisjoint(("present", "running")):
            sightings |= self._headcounts(activity_result.actions)
        return news + self._step_alarms(time, time, sightings, clock)

    def _headcounts(self, actions: Mapping[int, str]) -> Sightings:
        """Who is present and who runs, in the whole picture and in each zone."""
        places = {(): self._present} | {(name,): people for name, people in self._zones.occupants().items()}
        sightings: dict[Hashable, Sighting] = {}
        for zones, people in places.items():
            sightings["present", zones] = Sighting("present", people, 1, zones=zones)
            if "running" in self._watched:
                runners = tuple(person for person in people if actions.get(person) == "running")
                sightings["running", zones] = Sighting("running", runners, 1, zones=zones)
        return sightings

    def _step_alarms(self, time: float, since: float, sightings: Sightings, clock: datetime.time | None) -> News:
        """Each alarm gets only the sightings of its activity in its zone."""
        index: dict[tuple[str, str | None], dict[Hashable, Sighting]] = {}
        for key, sighting in sightings.items():
            if sighting.activity in self._watched:
                for zone in (None, *sighting.zones):
                    index.setdefault((sighting.activity, zone), {})[key] = sighting
        news: News = []
        for alarm in self._alarms.values():
            news += alarm.step(time, since, index.get((alarm.rule.activity, alarm.rule.zone), {}), clock)
        return news

    def _activities_in(self, activity_result: ActivityResult, groups: list[Sighting]) -> list[Sighting]:
        """What each group does, and what the scene shows that no single group accounts for."""
        scene = activity_result.scene
        sightings = [group for group in groups if group.activity not in SCENE_ONLY_ACTIVITIES]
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
        return Sighting(activity, members, confidence, group, self._zones.holding(members))

    def _with_roads(self, activity_result: ActivityResult) -> ActivityResult:
        roads = self._zones.roads
        if not roads:
            return activity_result

        def on_road(activity: str | None, members: tuple[int, ...]) -> bool:
            return activity in TRANSIT_ACTIVITIES and not roads.isdisjoint(self._zones.holding(members))

        scene = activity_result.scene
        groups = [
            replace(group, activity="road_crossing") if on_road(group.activity, group.members) else group
            for group in activity_result.groups
        ]
        if on_road(scene.activity, scene.members):
            scene = replace(scene, activity="road_crossing")
        return replace(activity_result, groups=tuple(groups), scene=scene)


def warm_up_events() -> None:
    """Compiles or loads the kernels, so that no frame waits for them when a reload brings the first zone or line."""
    monitor, no = Monitor(), np.zeros(1, bool)
    monitor.configure({"zone": Zone(((0, 0), (1, 0), (0, 1)))}, {"line": Line((0, 0), (1, 1))}, {})
    someone = People((640, 480), np.ones(1, int), np.ones((1, 4)), no, np.ones(1), np.ones((1, 2)), np.ones(1), no)
    monitor.step(0, someone, ActivityResult({}, (), (), Scene(None, None, ())))
