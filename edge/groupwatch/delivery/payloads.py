"""The JSON messages, from which `groupwatch schemas` makes JSON Schemas. What is unknown is null."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct, json

from groupwatch.events.records import Direction, EventType, Interruption, QueueCount, ZoneCount
from groupwatch.labels import Action
from groupwatch.records import GroundStatus, Interaction

SCHEMA = 1

Confidence = Annotated[float, Meta(ge=0, le=1)]
State = Literal["starting", "running", "degraded", "no_camera", "stopped"]


class Payload(Struct, gc=False):
    schema: int
    camera: str
    boot: Annotated[str, Meta(description="New at each start")]
    seq: Annotated[int, Meta(ge=1, description="Counts up per topic within a boot")]
    time: Annotated[float, Meta(description="Unix seconds; from the start of the input unless it is played live")]


class FramePayload(Payload, gc=False):
    frame: Annotated[int, Meta(ge=1)] | None
    age_ms: Annotated[float, Meta(description="From the frame's arrival to the hand-over for sending")]


class Track(Struct, gc=False):
    id: int
    box: Annotated[tuple[float, float, float, float], Meta(description="x, y, w, h as shares of the picture")]
    action: Action | None
    group: int | None
    facing: Annotated[float, Meta(ge=0, lt=360, description="0 right, 90 away, 180 left, 270 toward")] | None
    position: Annotated[tuple[float, float], Meta(description="Metres right and ahead")] | None
    speed: Annotated[float, Meta(ge=0, description="m/s")] | None
    occluded: Annotated[bool, Meta(description="The box is inferred")]
    lifeless: Annotated[bool, Meta(description="A poster or a mannequin, left out of groups, counts and alerts")]


class Tracks(FramePayload, gc=False):
    """Everyone in one frame."""

    detection_age_ms: float
    tracks: list[Track]


class Group(Struct, gc=False):
    id: int
    members: Annotated[tuple[int, ...], Meta(min_length=2)]
    activity: str | None
    confidence: Confidence


class Scene(Struct, gc=False):
    activity: str | None
    confidence: Confidence | None
    people: int


class Groups(FramePayload, gc=False):
    """Who is together in one frame, and what they do."""

    groups: list[Group]
    interactions: list[Interaction]
    scene: Scene


class Event(FramePayload):
    """Something began, changed or ended."""

    id: Annotated[str, Meta(description="Unique for good; the same in a repeat")]
    type: EventType
    episode: Annotated[str, Meta(description="The same in a start and its end")]
    group: int | None
    members: tuple[int, ...]
    activity: str | None
    confidence: Confidence | None
    since: float
    duration_s: Annotated[float, Meta(ge=0)] | None
    zones: tuple[str, ...]
    line: str | None
    direction: Direction | None
    interrupted: Interruption | None


class Alert(FramePayload):
    """A rule was raised or cleared."""

    id: Annotated[str, Meta(description="Unique for good; the same in a repeat")]
    rule: str
    state: Literal["raised", "cleared"]
    episode: Annotated[str, Meta(description="The same when raised and when cleared")]
    activity: str | None
    size: int
    duration_s: Annotated[float, Meta(ge=0)] | None
    zones: tuple[str, ...]
    message: str
    interrupted: Interruption | None = None
    snapshot: Annotated[str, Meta(description="The topic that carries a JPEG of this moment")] | None = None
    test: bool = False


class Counts(FramePayload):
    """The present state, for a display."""

    people: int
    groups: int
    activity: str | None
    zones: dict[str, ZoneCount]
    lines: Annotated[dict[str, dict[Direction, int]], Meta(description="Crossings since the start")]
    queues: Annotated[list[QueueCount], Meta(description="The longest first")]
    rules: Annotated[dict[str, bool], Meta(description="Whether each is raised")]


class Percentiles(Struct):
    p50: float | None
    p99: float | None

    @classmethod
    def of(cls, values: Sequence[float]) -> "Percentiles":
        return cls(*np.percentile(values, [50, 99]).round(1).tolist()) if values else cls(None, None)


class Status(Payload):
    """The health of the service."""

    state: State
    problems: Annotated[list[str], Meta(description="Why it is not simply running")]
    version: str
    uptime_s: int
    backend: str | None
    fps: float
    detector_fps: float | None
    age_ms: Percentiles
    stage_ms: Annotated[dict[str, float], Meta(description="Each stage's mean time for the last 1000 frames")]
    people: int
    skipped: Annotated[int, Meta(description="Frames that there was no time for")]
    dropped_detections: Annotated[int, Meta(description="Broken boxes, and the weakest past the limit")]
    late: Annotated[int, Meta(description="tracks and groups messages dropped for missing their budget")]
    outbox: Annotated[int, Meta(description="Events and alerts that the broker has yet to acknowledge")]
    lost: Annotated[int, Meta(description="Events and alerts that the outbox could not keep, in any run")]
    ground: Annotated[GroundStatus, Meta(description="In metres and degrees; settled runs from 0 to 1")] | None
    temperature_c: float | None
    power_mode: str | None
    detection_delay_ms: (
        Annotated[Percentiles, Meta(description="The answers' age, less the detector's rest")] | None
    ) = None
    detector_detail: Annotated[float, Meta(description="Under 1 if the budget shrinks its input")] | None = None


BY_TOPIC: dict[str, type[Payload]] = {
    "tracks": Tracks,
    "groups": Groups,
    "events": Event,
    "alerts": Alert,
    "counts": Counts,
    "status": Status,
}


def json_schemas() -> dict[str, dict[str, Any]]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {topic: dialect | json.schema(kind) for topic, kind in BY_TOPIC.items()}
