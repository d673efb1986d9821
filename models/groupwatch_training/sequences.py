"""Plays a clip through the live tracker and feature extractor, and sets the labels beside what they made of it."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from groupwatch.activity.features import EDGE_FEATURES, FeatureExtractor, Observation
from groupwatch.activity.names import indices
from groupwatch.activity.recogniser import PERIOD_S
from groupwatch.labels import ACTIVITY_TABLE, INTERACTIONS, NO_INTERACTION, STRANGER_INTERACTIONS
from groupwatch.perception.geometry import iou
from groupwatch.records import Flags, Ints, Trails
from groupwatch.tracking.tracker import Tracker
from groupwatch_training import augmentation
from groupwatch_training.clips import Clip, label_mask
from groupwatch_training.detector import DetectorNoise, simulate_detections

MIN_IOU = 0.4
INTERACTION_RANGE_M = 1.7
BETWEEN_STRANGERS = label_mask(INTERACTIONS, NO_INTERACTION, *STRANGER_INTERACTIONS)
_LAYOUT = indices(EDGE_FEATURES, ("in_file", "abreast"))


class Targets(NamedTuple):
    """Masks of the allowed labels, for the people and pairs of an observation."""

    action: Flags
    activity: Flags
    bond: Flags  # apart, together
    interaction: Flags
    scene: Flags  # one row


class Sample(NamedTuple):
    time: float
    observation: Observation
    targets: Targets


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    collection: str
    clip: str
    as_filmed: bool  # the whole clip through its own camera, which is what cross-validation reports on
    fixed: bool  # its camera
    samples: list[Sample]


def make_sequence(clip: Clip, view: int, unlabelled_kinds: Flags) -> LabelledSequence:
    """View 0 is the clip as filmed. `unlabelled_kinds` are the interactions that its collection calls none."""
    rng = np.random.default_rng([zlib.crc32(f"{clip.collection}/{clip.name}".encode()), view])
    clip, noise = (augmentation.augment(clip, rng), DetectorNoise.draw(rng)) if view else (clip, DetectorNoise())
    extractor, samples = FeatureExtractor(), []
    for frame, time, trails in _track(clip, noise, rng):
        observation = extractor.extract(time, trails)
        samples.append(
            Sample(time, observation, _targets(clip, frame, _match(clip, frame, trails), observation, unlabelled_kinds))
        )
    return LabelledSequence(clip.collection, clip.name, view == 0, clip.fixed, samples)


def _track(clip: Clip, noise: DetectorNoise, rng: np.random.Generator) -> Iterator[tuple[int, float, Trails]]:
    """The frame, the time and the trails, whenever the recogniser would be due and somebody is there."""
    if not len(clip.rows.frame):
        return
    tracker, updated = Tracker(clip.optics), -math.inf
    for frame, detections in simulate_detections(clip, noise, rng):
        time = (frame - 1) / clip.fps
        tracker.step(time, detections)
        if time - updated >= PERIOD_S:
            trails, updated = tracker.trails(), time
            if len(trails.ids):
                yield frame, time, trails


def _match(clip: Clip, frame: int, trails: Trails) -> Ints:
    """Each track's row of the clip, or -1."""
    first, last = np.searchsorted(clip.rows.frame, (frame, frame + 1))
    overlap = iou(trails.boxes[:, 0], clip.rows.boxes[first:last])
    overlap = np.where((overlap >= MIN_IOU) & trails.placed[:, None], overlap, 0)
    tracks, people = linear_sum_assignment(overlap, maximize=True)
    rows = np.full(len(overlap), -1)
    rows[tracks] = np.where(overlap[tracks, people] > 0, first + people, -1)
    return rows


def _targets(clip: Clip, frame: int, rows: Ints, observation: Observation, unlabelled_kinds: Flags) -> Targets:
    unmatched, pairs = rows < 0, observation.graph.pairs
    action, activity = clip.rows.action[rows] | unmatched[:, None], clip.rows.activity[rows] | unmatched[:, None]
    a, b = np.where(unmatched, -1, clip.rows.group[rows])[pairs].T
    bond = np.column_stack((a != b, a == b)) | (np.minimum(a, b) < 0)[:, None]
    interaction = np.ones((len(pairs), len(INTERACTIONS)), bool)
    interaction[~bond[:, 1]] = BETWEEN_STRANGERS
    if clip.pairs:
        labelled = clip.pairs.get(frame, {})
        for pair, people in enumerate(np.sort(clip.rows.person[rows][pairs]).tolist()):
            if (kind := labelled.get(tuple(people))) is not None:
                interaction[pair] = unlabelled_kinds & (INTERACTIONS[kind] == NO_INTERACTION)
                interaction[pair, kind] = True
        interaction[unmatched[pairs].any(1)] = True
    else:
        for pair in np.flatnonzero(~bond[:, 0]).tolist():
            interaction[pair] = _named_by_activity(observation, pair, activity[pairs[pair, 0]])
    return Targets(action, activity, bond, interaction, clip.scene[frame : frame + 1].copy())


def _named_by_activity(observation: Observation, pair: int, allowed: Flags) -> Flags:
    """The interactions allowed within a group, where a clip labels no pairs."""
    activity = ACTIVITY_TABLE[allowed.argmax()]
    if allowed.sum() > 1 or not activity.interactions:
        return np.ones(len(INTERACTIONS), bool)
    in_file, abreast = observation.graph.edges[pair, _LAYOUT]
    kind = activity.interactions[int(abreast > in_file)]
    # Labellers differ on whether those far apart in a calm group interact, so either answer will do.
    if observation.distance[pair] > INTERACTION_RANGE_M and activity.network != "exercise":
        return label_mask(INTERACTIONS, kind, NO_INTERACTION)
    return label_mask(INTERACTIONS, kind)
