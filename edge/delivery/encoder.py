"""Turns results into numbered JSON messages."""

from collections import Counter
from time import monotonic
from typing import Any, NamedTuple

import msgspec
import numpy as np

from edge.delivery import payloads
from edge.records import People, Understanding

encode = msgspec.json.Encoder().encode  # writes NaN as null

# Powers of ten to which box (4), position (2), facing and speed are rounded.
PRECISION = np.array([1e4, 1e4, 1e4, 1e4, 1e2, 1e2, 1, 1e2])[:, None]


class Moment(NamedTuple):
    """The frame that a message is about."""

    frame: int
    time: float  # as published
    arrived: float  # on the monotonic clock


class Encoder:
    def __init__(self, camera: str, boot: str) -> None:
        self._camera, self._boot = camera, boot
        self._sent: Counter[str] = Counter()
        self._understanding: Understanding | None = None
        self._group_of: dict[int, int] = {}
        self._groups: Any = None  # these two are JSON already
        self._interactions: Any = None

    def tracks(self, moment: Moment, people: People, understanding: Understanding, detection_age_s: float) -> bytes:
        self._adopt(understanding)
        ids = people.ids.tolist()
        columns = np.empty((8, len(ids)))
        columns[:4] = (people.boxes / (people.size * 2)).T
        columns[4:6], columns[6], columns[7] = people.position.T, people.facing, people.speed
        columns = np.rint(columns * PRECISION) / PRECISION
        columns[6] %= 360
        x, y, w, h, right, ahead, facing, speed = columns.tolist()
        tracks = map(
            payloads.Track,
            ids,
            zip(x, y, w, h, strict=True),
            map(understanding.actions.get, ids),
            map(self._group_of.get, ids),
            facing,
            [place if place[0] == place[0] else None for place in zip(right, ahead, strict=True)],
            speed,
            people.occluded.tolist(),
            people.lifeless.tolist(),
        )
        return encode(payloads.Tracks(*self._stamp("tracks", moment), round(1000 * detection_age_s, 1), list(tracks)))

    def groups(self, moment: Moment, people: People, understanding: Understanding) -> bytes:
        self._adopt(understanding)
        activity, confidence = understanding.scene.activity, understanding.scene.confidence
        alive = len(people.ids) - int(np.count_nonzero(people.lifeless))
        scene = payloads.Scene(activity, confidence and round(float(confidence), 2), alive)
        return encode(payloads.Groups(*self._stamp("groups", moment), self._groups, self._interactions, scene))

    def _adopt(self, understanding: Understanding) -> None:
        """An understanding stands for many frames, so it is encoded once."""
        if understanding is self._understanding:
            return
        self._understanding = understanding
        groups = understanding.groups
        self._group_of = {member: group.id for group in groups for member in group.members}
        told = [payloads.Group(g.id, g.members, g.activity, round(float(g.confidence), 2)) for g in groups]
        self._groups = msgspec.Raw(encode(told))
        self._interactions = msgspec.Raw(encode(understanding.interactions))

    def _stamp(self, topic: str, moment: Moment) -> tuple[int, str, str, int, float, int, float]:
        self._sent[topic] += 1
        age_ms = round(1000 * (monotonic() - moment.arrived), 1)
        return payloads.SCHEMA, self._camera, self._boot, self._sent[topic], moment.time, moment.frame, age_ms
