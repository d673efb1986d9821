"""Everything that can be measured without fitted weights."""

from typing import NamedTuple

import numpy as np

from edge.activity.motion import MOTION_FEATURES, Vectors, describe_motion, recent_gaze
from edge.activity.network import Features, columns, side_by_side
from edge.activity.pairs import PAIR_FEATURES, describe_crowd, describe_gazes, describe_pairs, find_pairs
from edge.groups.memory import Memory, pair_keys
from edge.records import Flags, Floats, Ints, Trails

LONG_MEMORY_S = 8.0
GAZE_MEMORY_S = 5.0
FRESH_FOR_S = 1.5
SETTLED_S = 1.5  # the age from which a track's motion counts in full

# Also averaged over longer than a trail lasts.
_HABITS = ("recent_speed", "recent_sideways_speed", "swerve", "wandering", "bounce", "bounce_over_jitter")
_PAIR_HABITS = ("distance", "velocity_gap", "slower_speed", "closing")
_HABIT_COLUMNS, _PAIR_HABIT_COLUMNS = columns(MOTION_FEATURES, *_HABITS), columns(PAIR_FEATURES, *_PAIR_HABITS)

MOTION = (*MOTION_FEATURES, *(f"usual_{name}" for name in _HABITS))
PAIR_MOTION = (*PAIR_FEATURES, *(f"usual_{name}" for name in _PAIR_HABITS))
GAZING = ("steadiness", "lasting_steadiness", "speed_forward", "speed_across")


class Observation(NamedTuple):
    ids: Ints  # (N,)
    placed: Flags
    trust: Floats  # 1 for someone in plain view; less for a new track, and fading while they are hidden
    presence: Floats  # how much they count; never under a half while their place is known
    place: Vectors
    velocity: Vectors
    gaze: Vectors
    motion: Features  # MOTION
    gazing: Features  # GAZING
    pairs: Ints  # (E, 2) rows of the above
    distance: Floats
    pair_motion: Features  # PAIR_MOTION
    pair_gazing: Features  # PAIR_GAZE_FEATURES
    pair_crowd: Features  # CROWD_FEATURES


class Observer:
    def __init__(self) -> None:
        self._habits = Memory(LONG_MEMORY_S)
        self._pair_habits = Memory(LONG_MEMORY_S)
        self._gazes = Memory(GAZE_MEMORY_S)

    def observe(self, time: float, trails: Trails) -> Observation:
        ids, freshness = trails.ids, np.exp(-trails.unseen / FRESH_FOR_S)
        presence, trust = (
            (freshness + trails.placed) / 2,
            freshness * np.minimum((trails.age + 0.1) / SETTLED_S, 1.0) ** 2,
        )
        place, velocity, motion = describe_motion(trails.position, trails.boxes)
        habits = self._habits.blend(time, ids, motion.take(_HABIT_COLUMNS, 1).astype(float), trust)
        gaze = self._gaze(time, trails, velocity[:, 0])
        forward = velocity[:, 1] * gaze[:, 0].conj()

        pairs = find_pairs(place)
        a, b = pairs.T
        pair_motion = describe_pairs(pairs, place, velocity, trails.position, trails.boxes)
        lately = pair_motion.take(_PAIR_HABIT_COLUMNS, 1).astype(float)
        pair_habits = self._pair_habits.blend(time, pair_keys(ids, pairs), lately, np.minimum(trust[a], trust[b]))
        return Observation(
            ids=ids,
            placed=trails.placed,
            trust=trust,
            presence=presence,
            place=place,
            velocity=velocity[:, 1].copy(),
            gaze=gaze.sum(1) / 2,
            motion=side_by_side(motion, habits),
            gazing=side_by_side(np.abs(gaze), np.tanh(np.column_stack((forward.real, np.abs(forward.imag))))),
            pairs=pairs,
            distance=np.abs(place[a] - place[b]),
            pair_motion=side_by_side(pair_motion, pair_habits),
            pair_gazing=describe_gazes(pairs, place, gaze),
            pair_crowd=describe_crowd(pairs, place, velocity, trails.age, presence),
        )

    def _gaze(self, time: float, trails: Trails, velocity: Vectors) -> Vectors:
        """(N, 2): now and of late. Without a facing, a walker looks ahead, and someone who stands as they last did."""
        measured, fresh = recent_gaze(trails.facing)
        speed = np.abs(velocity)
        walking = (1 - fresh) * np.clip(2 * speed - 1.2, 0, 1)
        trust = fresh + walking
        now = (fresh * measured + walking * velocity / (speed + 1e-9)) / (trust + 1e-3)
        lasting = self._gazes.blend(time, trails.ids, now.view(float).reshape(-1, 2), trust).view(complex)[:, 0]
        return np.column_stack((lasting + trust * (now - lasting), lasting))
