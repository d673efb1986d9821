"""Everything that can be measured without fitted weights."""

import math
from typing import NamedTuple

import numpy as np

from groupwatch.activity.formation import FORMATION_FEATURES, describe_formation
from groupwatch.activity.gnn import FeatureGraph, Features, concat_features
from groupwatch.activity.motion import MOTION_FEATURES, Vectors, describe_motion, recent_gaze
from groupwatch.activity.names import indices
from groupwatch.activity.o_space import O_SPACE_FEATURES, describe_o_spaces
from groupwatch.activity.pairs import (
    CROWD_FEATURES,
    PAIR_FEATURES,
    PAIR_GAZE_FEATURES,
    describe_crowd,
    describe_gazes,
    describe_pairs,
    find_pairs,
    length_of,
)
from groupwatch.groups.moving_average import MovingAverage
from groupwatch.kernel import kernel
from groupwatch.records import Flags, Floats, Ints, Trails

LONG_TERM_S = 8.0
GAZE_SMOOTHING_S = 5.0
FRESHNESS_DECAY_S = 1.5
MATURE_AGE_S = 1.5  # the age from which a track's motion counts in full
ATTENTION_RANGE_M = 4.0  # someone this far off gets half the attention
LOWEST_MOUNT_M = 2.4  # what people do before a lower camera, which is mostly held by hand, has other odds
NULL_ATTENTION = 0.1  # goes to nobody, so that distant neighbours alone send weak messages

# Also averaged over longer than a trail lasts.
_LONG_TERM = ("recent_speed", "recent_sideways_speed", "swerve", "wandering", "bounce", "bounce_over_jitter")
_PAIR_LONG_TERM = ("distance", "velocity_gap", "slower_speed", "closing", "lingering")
_LONG_TERM_COLUMNS = indices(MOTION_FEATURES, _LONG_TERM)
_PAIR_LONG_TERM_COLUMNS = indices(PAIR_FEATURES, _PAIR_LONG_TERM)

MOTION = (*MOTION_FEATURES, *(f"usual_{name}" for name in _LONG_TERM), "freshness", "sway", "eye_level")
GAZING = ("steadiness", "lasting_steadiness", "speed_forward", "speed_across")
PAIR_MOTION = (*PAIR_FEATURES, *(f"usual_{name}" for name in _PAIR_LONG_TERM))
# The columns of an observation's graph.
NODE_FEATURES = (*MOTION, *GAZING, *FORMATION_FEATURES)
EDGE_FEATURES = (*PAIR_MOTION, *PAIR_GAZE_FEATURES, *CROWD_FEATURES, *O_SPACE_FEATURES)


class Observation(NamedTuple):
    ids: Ints  # (N,)
    placed: Flags
    age: Floats
    reliability: Floats  # 1 for someone in plain view; less for a new track, and fading while they are hidden
    presence: Floats  # how much they count; never under a half while their place is known
    distance: Floats  # (E,)
    both_placed: Flags  # (E,)
    eye_level: float  # 1 for a camera at about the height of a head, and 0 for a mounted one
    graph: FeatureGraph


class FeatureExtractor:
    def __init__(self) -> None:
        self._long_term = MovingAverage(LONG_TERM_S)
        self._pair_long_term = MovingAverage(LONG_TERM_S)
        self._gazes = MovingAverage(GAZE_SMOOTHING_S)

    def extract(self, time: float, trails: Trails) -> Observation:
        ids, freshness = trails.ids, np.exp(-trails.unseen / FRESHNESS_DECAY_S)
        presence = (freshness + trails.placed) / 2
        reliability = freshness * np.minimum((trails.age + 0.1) / MATURE_AGE_S, 1.0) ** 2
        place, velocity, motion = describe_motion(trails.position, trails.boxes)
        gaze = self._gaze(time, trails, velocity)
        pairs = find_pairs(place)
        a, b = pairs.T
        distance, attention = _attention(pairs, place, presence)

        # A camera that is carried or driven makes everyone seem to move.
        sway = min(trails.sway * len(ids) / float(trails.boxes[:, 0, 3].sum()), 1.0)
        eye_level = 1 / (1 + (trails.mounting_height / LOWEST_MOUNT_M) ** 6)
        nodes = concat_features(
            motion,
            self._long_term.update(time, ids, motion.take(_LONG_TERM_COLUMNS, 1).astype(float), reliability),
            _describe_bearing(freshness, sway, eye_level, velocity, gaze),
            describe_formation(attention, pairs, place, velocity[:, 1].copy(), gaze.sum(1) / 2),
        )

        pair_motion = describe_pairs(pairs, place, velocity, trails.position, trails.boxes)
        current = pair_motion.take(_PAIR_LONG_TERM_COLUMNS, 1).astype(float)
        pair_reliability = np.minimum(reliability[a], reliability[b])
        edges = concat_features(
            pair_motion,
            self._pair_long_term.update(time, ids[pairs], current, pair_reliability),
            describe_gazes(pairs, place, gaze),
            describe_crowd(pairs, place, velocity, trails.age, presence),
            describe_o_spaces(pairs, place, gaze[:, 1].copy()),
        )
        graph = FeatureGraph(nodes, edges, pairs, _shares(attention, pairs, len(ids)))
        both_placed = trails.placed[a] & trails.placed[b]
        return Observation(
            ids, trails.placed, trails.age, reliability, presence, distance, both_placed, eye_level, graph
        )

    def _gaze(self, time: float, trails: Trails, velocity: Vectors) -> Vectors:
        """(N, 2): now and of late. Without a facing, a walker looks ahead, and someone who stands as they last did."""
        now, reliability = _present_gaze(trails.facing, velocity)
        lasting = self._gazes.update(time, trails.ids, now.view(float).reshape(-1, 2), reliability).view(complex)[:, 0]
        return np.array((lasting + reliability * (now - lasting), lasting)).T.copy()


@kernel
def _present_gaze(facing: Floats, velocity: Vectors) -> tuple[Vectors, Floats]:
    """And how far it can be relied on."""
    gaze, reliability = recent_gaze(facing)
    for person in range(len(gaze)):
        speed, fresh = length_of(velocity[person, 0]), reliability[person]
        walking = (1 - fresh) * min(max(2 * speed - 1.2, 0.0), 1.0)
        reliability[person] += walking
        gaze[person] = fresh * gaze[person] + velocity[person, 0] * (walking / (speed + 1e-9))
        gaze[person] *= 1 / (reliability[person] + 1e-3)
    return gaze, reliability


@kernel
def _describe_bearing(freshness: Floats, sway: float, eye_level: float, velocity: Vectors, gaze: Vectors) -> Features:
    """The end of MOTION, and GAZING."""
    features = np.empty((len(gaze), 3 + len(GAZING)), np.float32)
    for person in range(len(gaze)):
        forward = velocity[person, 1] * gaze[person, 0].conjugate()
        values = (
            freshness[person],
            math.log(0.03 + sway),
            eye_level,
            length_of(gaze[person, 0]),
            length_of(gaze[person, 1]),
            math.tanh(forward.real),
            math.tanh(abs(forward.imag)),
        )
        for column in range(len(values)):
            features[person, column] = values[column]
    return features


@kernel
def _attention(pairs: Ints, place: Vectors, presence: Floats) -> tuple[Floats, Floats]:
    """Each pair's distance, and how much each of the two counts the other."""
    distance, attention = np.empty(len(pairs)), np.empty((len(pairs), 2))
    for row in range(len(pairs)):
        distance[row] = length_of(place[pairs[row, 0]] - place[pairs[row, 1]])
        for side in range(2):
            attention[row, side] = presence[pairs[row, 1 - side]] / (1 + (distance[row] / ATTENTION_RANGE_M) ** 2)
    return distance, attention


@kernel
def _shares(attention: Floats, pairs: Ints, people: int) -> Features:
    total, shares = np.full(people, NULL_ATTENTION), np.empty(attention.shape, np.float32)
    for row in range(len(pairs)):
        for side in range(2):
            total[pairs[row, side]] += attention[row, side]
    for row in range(len(pairs)):
        for side in range(2):
            shares[row, side] = attention[row, side] / total[pairs[row, side]]
    return shares
