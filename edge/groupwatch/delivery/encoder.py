"""Turns results into numbered JSON messages."""

import functools
import secrets
from collections import Counter
from collections.abc import Mapping
from time import monotonic
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np
from msgspec.structs import replace

from groupwatch.delivery import payloads
from groupwatch.delivery.message import decode_news
from groupwatch.events.records import ENDS, Alert, Counts, Event
from groupwatch.events.rules import interruption_sentence
from groupwatch.labels import Action
from groupwatch.records import ActivityResult, Floats, People, Size

encode = msgspec.json.Encoder().encode  # writes NaN as null

# Powers of ten to which box (4), position (2), facing and speed are rounded.
PRECISION = np.array([1e4, 1e4, 1e4, 1e4, 1e2, 1e2, 1, 1e2])


class Moment(NamedTuple):
    """The frame that a message is about."""

    frame: int | None  # None before the first
    time: float  # the core's: seconds from the start of the source
    stamp: float  # the same moment as it is published
    arrived: float  # on the monotonic clock


class Encoder:
    def __init__(self, camera: str) -> None:
        self.boot = secrets.token_hex(8)
        self._camera = camera
        self._sent: Counter[str] = Counter()
        self._activity_result: ActivityResult | None = None
        self._group_of: dict[int, int] = {}
        self._encoded: list[Any] | None = None  # its groups and interactions as JSON

    def tracks(self, moment: Moment, people: People, activity_result: ActivityResult, detection_age_s: float) -> bytes:
        tracks = self.track_items(people, activity_result)
        return encode(payloads.Tracks(*self._stamp("tracks", moment), round(1000 * detection_age_s, 1), tracks))

    def groups(self, moment: Moment, people: People, activity_result: ActivityResult) -> bytes:
        self._adopt(activity_result)
        if self._encoded is None:
            parts = self.group_items(activity_result), activity_result.interactions
            self._encoded = [msgspec.Raw(encode(part)) for part in parts]
        (groups, interactions), scene = self._encoded, self.scene_item(people, activity_result)
        return encode(payloads.Groups(*self._stamp("groups", moment), groups, interactions, scene))

    def track_items(self, people: People, activity_result: ActivityResult) -> list[payloads.Track]:
        self._adopt(activity_result)
        columns = np.concatenate((people.boxes, people.position, people.facing[:, None], people.speed[:, None]), axis=1)
        rounded = np.rint(columns * _scale(people.size)) / PRECISION
        rows = people.ids.tolist(), rounded.tolist(), people.occluded.tolist(), people.lifeless.tolist()
        action_of, group_of = cast("Mapping[int, Action]", activity_result.actions).get, self._group_of.get
        return [
            payloads.Track(
                person,
                (x, y, w, h),
                action_of(person),
                group_of(person),
                facing % 360 if facing == facing else None,  # NaN differs from itself
                (right, ahead) if right == right else None,
                speed if speed == speed else None,
                occluded,
                lifeless,
            )
            for person, (x, y, w, h, right, ahead, facing, speed), occluded, lifeless in zip(*rows, strict=True)
        ]

    @staticmethod
    def group_items(activity_result: ActivityResult) -> list[payloads.Group]:
        return [payloads.Group(g.id, g.members, g.activity, round(g.confidence, 2)) for g in activity_result.groups]

    @staticmethod
    def scene_item(people: People, activity_result: ActivityResult) -> payloads.Scene:
        activity, confidence = activity_result.scene.activity, activity_result.scene.confidence
        alive = len(people.ids) - int(np.count_nonzero(people.lifeless))
        return payloads.Scene(activity, confidence and round(confidence, 2), alive)

    def event(self, moment: Moment, event: Event) -> payloads.Event:
        episode = f"{self.boot}-{event.episode}"
        return payloads.Event(
            *self._stamp("events", moment),
            id=_end_id(episode) if event.type in ENDS.values() else self._last_id("events"),
            type=event.type,
            episode=episode,
            group=event.group,
            members=event.members,
            activity=event.activity,
            confidence=event.confidence and round(event.confidence, 2),
            # Counted back from now, so that it follows a step of the clock.
            since=round(moment.stamp - (moment.time - event.since), 3),
            duration_s=round(event.duration_s, 2),
            zones=event.zones,
            line=event.line,
            direction=event.direction,
            interrupted=event.interrupted,
        )

    def alert(self, moment: Moment, alert: Alert) -> payloads.Alert:
        episode = f"{self.boot}-{alert.episode}"
        return payloads.Alert(
            *self._stamp("alerts", moment),
            id=_end_id(episode) if alert.state == "cleared" else self._last_id("alerts"),
            rule=alert.rule,
            state=alert.state,
            episode=episode,
            activity=alert.activity,
            size=alert.size,
            duration_s=round(alert.duration_s, 2),
            zones=alert.zones,
            message=alert.message,
            interrupted=alert.interrupted,
        )

    def end_after_crash(self, moment: Moment, latest: bytes) -> payloads.Event | payloads.Alert:
        """Ends an episode that an earlier boot left open. Nobody knows how long it lasted."""
        news = decode_news(latest)
        stamp = self._stamp("events" if isinstance(news, payloads.Event) else "alerts", moment)
        fields: dict[str, Any] = dict(zip(payloads.FramePayload.__struct_fields__, stamp, strict=True))
        fields |= {"id": _end_id(news.episode), "duration_s": None, "interrupted": "crashed"}
        if isinstance(news, payloads.Event):
            return replace(news, **fields, type=ENDS[news.type])
        sentence = interruption_sentence(news.rule, "crashed")
        return replace(news, **fields, state="cleared", message=sentence, snapshot=None)

    def counts(self, moment: Moment, counts: Counts) -> bytes:
        numbers = counts.people, counts.groups, counts.activity, counts.zones, counts.lines, counts.queues, counts.rules
        return encode(payloads.Counts(*self._stamp("counts", moment), *numbers))

    def header(self, topic: str, stamp: float) -> tuple[int, str, str, int, float]:
        """The fields that start the topic's next message."""
        self._sent[topic] += 1
        return payloads.SCHEMA, self._camera, self.boot, self._sent[topic], round(stamp, 3)

    def _adopt(self, activity_result: ActivityResult) -> None:
        """A result stands for many frames, so it is indexed and encoded once."""
        if activity_result is not self._activity_result:
            self._activity_result, self._encoded = activity_result, None
            self._group_of = {member: group.id for group in activity_result.groups for member in group.members}

    def _stamp(self, topic: str, moment: Moment) -> tuple[int, str, str, int, float, int | None, float]:
        return *self.header(topic, moment.stamp), moment.frame, round(1000 * (monotonic() - moment.arrived), 1)

    def _last_id(self, topic: str) -> str:
        return f"{self.boot}-{topic[0]}{self._sent[topic]}"


@functools.lru_cache(maxsize=16)
def _scale(size: Size) -> Floats:
    """Turns pixels into shares of the picture, and every column into whole steps of its precision."""
    return np.asarray(PRECISION / (*size, *size, 1, 1, 1, 1))


def _end_id(episode: str) -> str:
    """The same in any boot: one that cannot know whether the end went out sends no more than a repeat."""
    return f"{episode}-end"
