"""Clips as training takes them. A label is a mask of what is allowed, so that it can be exact, partial or missing."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from groupwatch.activity.cues import GROUP_ACTIVITY_OF
from groupwatch.activity.motion import Vectors
from groupwatch.labels import (
    ACTIONS,
    ACTIVITIES,
    ACTIVITY_TABLE,
    GROUP_ACTIVITIES,
    INTERACTIONS,
    SOCIAL_ACTIVITIES,
    TRANSIT_ACTIVITIES,
    UNNAMED,
    activities_with,
)
from groupwatch.records import Flags, Floats, Ints, Size
from groupwatch.settings.optics import Optics
from groupwatch_training.annotations import (
    MAX_FRAMES,
    UNRECOGNISED,
    Annotations,
    Header,
    PairLabels,
    PeopleLabels,
    SceneLabels,
    Words,
)

LABEL_HOLDS_S = 0.2  # labels may be given on some frames only
MAX_WALKING_SPEED = 2.2  # m/s


class Rows(NamedTuple):
    """One row for each person in each frame, in the order of the frames."""

    frame: Ints
    person: Ints
    boxes: Floats
    facing: Floats
    ground: Vectors  # NaN where unknown
    group: Ints  # -1 where unknown
    action: Flags
    activity: Flags

    def take(self, rows: Ints | Flags) -> "Rows":
        return Rows._make(column[rows] for column in self)

    def in_order(self) -> "Rows":
        return self.take(np.argsort(self.frame, kind="stable"))


@dataclass(frozen=True, slots=True)
class Clip:
    collection: str  # the folder that holds the clip's folder
    name: str
    fps: float
    size: Size
    rows: Rows
    scene: Flags  # (frames + 1, activities)
    pairs: dict[int, dict[tuple[int, int], int]] = field(default_factory=dict)  # by frame, then by rising ids
    site: str | int | None = None
    fixed: bool = True  # its camera
    optics: Optics = field(default_factory=Optics)

    @property
    def frames(self) -> int:
        return len(self.scene) - 1


def label_mask(vocabulary: tuple[str, ...], *allowed: str) -> Flags:
    return np.array([word in allowed for word in vocabulary])


def to_group_activities(activities: Flags) -> Flags:
    """The masks of GROUP_ACTIVITIES that go with these masks of ACTIVITIES."""
    return np.asarray(activities @ np.eye(len(GROUP_ACTIVITIES), dtype=bool)[GROUP_ACTIVITY_OF])


def scene_by_majority(rows: Rows, frames: int) -> Flags:
    """What most people do, or nearly most. In a quiet scene, even one who joins or leaves a few others decides."""
    votes, sure = np.zeros((2, frames + 1, len(ACTIVITIES)))
    np.add.at(votes, rows.frame, rows.activity)
    np.add.at(sure, rows.frame, rows.activity & (rows.activity.sum(1, keepdims=True) == 1))
    people = np.bincount(rows.frame, minlength=frames + 1)[:, None]
    meeting = np.array([row.has_hosts for row in ACTIVITY_TABLE])
    decides = meeting & (sure > votes[:, [ACTIVITIES.index("walking")]]) & (6 * sure >= people)
    majority = (votes >= 0.7 * votes.max(1, keepdims=True)) | (meeting & (6 * votes >= people))
    return np.asarray(np.where(decides.any(1, keepdims=True), decides, majority))


def read_clip(folder: Path) -> Clip | None:
    """None for a clip with boxes only."""
    annotations = Annotations(folder)
    return to_clip(annotations) if annotations.has_more_than_boxes else None


def to_clip(annotations: Annotations) -> Clip:
    """For annotations that have people."""
    header, people, scenes, pairs = annotations.header, annotations.people, annotations.scenes, annotations.pairs
    assert people is not None
    scene = np.ones((header.frames + 1, len(ACTIVITIES)), bool) if scenes is None else _scene_masks(scenes, header)
    rows = _rows(people, header.fps)
    rows = rows._replace(
        activity=_completed_activity(rows, scene, scenes is not None)
        if annotations.names_activities
        else _footfall(rows, header.fps)
    )
    fixed = header.camera == "fixed"
    if fixed and scenes is None:
        rows = _with_what_goes_without_saying(rows)
        scene = scene_by_majority(rows, header.frames)
    interactions = {} if pairs is None else _interactions(pairs, header)
    names = annotations.collection, annotations.name
    return Clip(*names, header.fps, header.size, rows, scene, interactions, header.site, fixed)


def _rows(people: PeopleLabels, fps: float) -> Rows:
    clock = people.person * (2.0 * MAX_FRAMES) + people.frame  # keeps each person's frames far from everyone else's
    given = people.group, _indices(people.action, ACTIONS), _indices(people.activity, ACTIVITIES)
    group, action, activity = (_held(labels, clock, clock, fps) for labels in given)
    masks = _masks(action, ACTIONS), _masks(activity, ACTIVITIES)
    return Rows(people.frame, people.person, people.boxes, people.facing, people.ground, group, *masks)


def _scene_masks(scenes: SceneLabels, header: Header) -> Flags:
    def held(words: Words) -> Ints:
        return _held(
            _indices(words, ACTIVITIES), scenes.frame.astype(float), np.arange(header.frames + 1.0), header.fps
        )

    scene = _masks(held(scenes.activity), ACTIVITIES)
    if scenes.paths is not None:
        paths = held(scenes.paths)
        scene[scene[:, ACTIVITIES.index("walking")] & (paths < 0), ACTIVITIES.index("crossing")] = True
        scene[paths == ACTIVITIES.index("crossing")] = label_mask(ACTIVITIES, "crossing")
    return scene


def _interactions(pairs: PairLabels, header: Header) -> dict[int, dict[tuple[int, int], int]]:
    columns = pairs.frame, pairs.a, pairs.b, _indices(pairs.interaction, INTERACTIONS)
    labelled: dict[int, dict[tuple[int, int], int]] = {}
    for frame, a, b, kind in np.column_stack(columns).tolist():
        if kind >= 0:
            labelled.setdefault(frame, {})[min(a, b), max(a, b)] = kind
    frames = np.array(sorted(labelled), np.int64)
    nearest = _held(frames, frames.astype(float), np.arange(header.frames + 1.0), header.fps)
    return {frame: labelled[source] for frame, source in enumerate(nearest.tolist()) if source >= 0}


def _completed_activity(rows: Rows, scene: Flags, names_scenes: bool) -> Flags:
    """Each person's activity, with what the scene's label and their own action add to it."""
    activity, scene = rows.activity.copy(), scene[rows.frame]
    unknown = activity.all(1)
    standing, walking = (rows.action[:, ACTIONS.index(action)] for action in ("standing", "walking"))
    stationary = ~(scene & ~label_mask(ACTIVITIES, *activities_with("standing"))).any(1)
    joins_in = unknown & stationary & standing & ~walking
    activity[joins_in] = scene[joins_in]
    activity[unknown & walking & ~standing & ~scene.all(1)] = label_mask(ACTIVITIES, "walking")
    walker = activity[:, ACTIVITIES.index("walking")] & ~activity.all(1)
    on_foot = label_mask(ACTIVITIES, *activities_with("walking"))
    follows_scene = walker & ~(scene & ~on_foot).any(1)
    activity[walker] = label_mask(ACTIVITIES, *TRANSIT_ACTIVITIES) if names_scenes else on_foot
    activity[follows_scene] = scene[follows_scene]
    return activity


def _footfall(rows: Rows, fps: float) -> Flags:
    """A clip with true positions and no word on activities is everyday footfall: people walk by, wait or talk."""
    order = np.lexsort((rows.frame, rows.person))
    speed = np.full(len(order), np.nan)
    stays = np.diff(rows.person[order]) == 0
    speed[order[1:][stays]] = np.abs(np.diff(rows.ground[order]))[stays] * fps / np.diff(rows.frame[order])[stays]
    activity = rows.activity.copy()
    activity[speed <= 0.5] = label_mask(ACTIVITIES, "waiting", "talking", "walking")
    activity[speed > 0.5] = label_mask(ACTIVITIES, *TRANSIT_ACTIVITIES)
    activity[speed > MAX_WALKING_SPEED] = label_mask(ACTIVITIES, *TRANSIT_ACTIVITIES, "jogging")
    return activity


def _with_what_goes_without_saying(rows: Rows) -> Rows:
    """An activity tells the action. Where none of the labels is of exercise, the unlabelled take none either."""
    everyday, unlabelled = label_mask(ACTIVITIES, *SOCIAL_ACTIVITIES), rows.activity.all(1, keepdims=True)
    calm = not unlabelled.all() and not (rows.activity & ~unlabelled & ~everyday).any()
    activity = np.where(unlabelled & calm, everyday, rows.activity)
    implied = activity @ np.array([[row.action in (None, action) for action in ACTIONS] for row in ACTIVITY_TABLE])
    return rows._replace(activity=activity, action=np.where(rows.action.all(1, keepdims=True), implied, rows.action))


def _held(labels: Ints, given_at: Floats, wanted_at: Floats, fps: float) -> Ints:
    """The nearest label in time, or -1 with none near enough."""
    given = np.flatnonzero(labels >= 0)
    if not len(given):
        return np.full(len(wanted_at), -1)
    given = given[np.argsort(given_at[given])]
    times = given_at[given]
    nearest = given[np.searchsorted((times[1:] + times[:-1]) / 2, wanted_at)]
    return np.where(np.abs(given_at[nearest] - wanted_at) <= max(LABEL_HOLDS_S * fps, 1), labels[nearest], -1)


def _masks(labels: Ints, vocabulary: tuple[str, ...]) -> Flags:
    return np.asarray((labels[:, None] == np.arange(len(vocabulary))) | (labels[:, None] < 0))


def _indices(words: Words, vocabulary: tuple[str, ...]) -> Ints:
    """-1 for no label."""
    index = {word: number for number, word in enumerate(vocabulary)}
    index |= dict.fromkeys(UNRECOGNISED, index.get(UNNAMED.name, -1))
    return np.array([index.get(word, -1) for word in words.tolist()], np.int64)
