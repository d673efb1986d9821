"""Everything that can be measured without fitted weights."""

from typing import NamedTuple

import numpy as np

from edge.activity import motion, pairs
from edge.activity.motion import Vectors
from edge.activity.network import Features
from edge.groups.memory import Memory, pair_keys
from edge.records import Flags, Floats, Ints, Trails

LONG_MEMORY_S = 8.0
PRESENCE_FADING_S = 1.5

_REMEMBERED_MOTION = [
    motion.MOTION_FEATURES.index(name) for name in ("speed_21", "sideways_speed_21", "swerve", "wandering")
]
PERSON_WIDTH = len(motion.MOTION_FEATURES) + len(_REMEMBERED_MOTION)
PAIR_WIDTH = len(pairs.PAIR_FEATURES) + pairs.REMEMBERED


class Observation(NamedTuple):
    ids: Ints  # (N,)
    placed: Flags
    presence: Floats  # 1 for someone in plain view, fading while they are hidden
    place: Vectors
    velocity: Vectors
    gaze: Vectors
    motion: Features
    gazing: Features
    pairs: Ints  # (E, 2) rows of the above
    pair_motion: Features
    pair_gazing: Features
    pair_crowd: Features


class Observer:
    def __init__(self) -> None:
        self._people = Memory(LONG_MEMORY_S)
        self._pairs = Memory(LONG_MEMORY_S)

    def observe(self, time: float, trails: Trails) -> Observation:
        presence = np.exp(-trails.unseen / PRESENCE_FADING_S)
        place, velocity, gaze, moving, gazing = motion.measure_motion(trails.position, trails.boxes, trails.facing)
        near = pairs.find_pairs(place)
        between = pairs.describe_pairs(near, place, velocity, trails.position, trails.boxes)
        trust = presence * np.minimum(trails.age + 0.1, 1.0)
        habits = self._people.blend(time, trails.ids, moving.take(_REMEMBERED_MOTION, 1).astype(float), trust)
        past = self._pairs.blend(
            time, pair_keys(trails.ids, near), between[:, : pairs.REMEMBERED].astype(float), trust[near].min(1)
        )
        return Observation(
            ids=trails.ids,
            placed=trails.placed,
            presence=presence,
            place=place,
            velocity=velocity[:, 1].copy(),
            gaze=gaze.sum(1) / 2,
            motion=side_by_side(moving, habits),
            gazing=gazing,
            pairs=near,
            pair_motion=side_by_side(between, past),
            pair_gazing=pairs.describe_gazes(near, place, gaze),
            pair_crowd=pairs.describe_crowd(near, place, velocity, trails.age, presence),
        )


def side_by_side(*blocks: Features | Floats) -> Features:
    return np.concatenate(blocks, axis=1, dtype=np.float32)
