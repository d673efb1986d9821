"""The JSON messages."""

from msgspec import Struct

from edge.records import Interaction

SCHEMA = 1


class Message(Struct, gc=False):
    schema: int
    camera: str
    boot: str
    seq: int
    time: float


class FrameMessage(Message, gc=False):
    frame: int
    age_ms: float


class Track(Struct, gc=False):
    id: int
    box: tuple[float, float, float, float]
    action: str | None
    group: int | None
    facing: float | None
    position: tuple[float, float] | None
    speed: float | None
    occluded: bool
    lifeless: bool


class Tracks(FrameMessage, gc=False):
    detection_age_ms: float
    tracks: list[Track]


class Group(Struct, gc=False):
    id: int
    members: tuple[int, ...]
    activity: str
    confidence: float


class Scene(Struct, gc=False):
    activity: str | None
    confidence: float | None
    people: int


class Groups(FrameMessage, gc=False):
    groups: list[Group]
    interactions: list[Interaction]
    scene: Scene
