"""What each network is shown: a person's or a pair's own features, and those of the people around."""

import numpy as np

from edge.activity.network import Features, columns, side_by_side
from edge.activity.observer import GAZING, MOTION, PAIR_MOTION, Observation
from edge.activity.pairs import CROWD_FEATURES, PAIR_GAZE_FEATURES
from edge.activity.pooling import FORMATION_FEATURES, describe_formation, pool_neighbours, pool_pairs
from edge.activity.words import ACTIONS, ACTIVITIES
from edge.groups.grouper import Parties
from edge.records import Floats

# The social network sees no fine texture of motion, by which it would know its few clips apart.
_PACE = columns(MOTION, "*speed", "trail_length")
_COURSES = columns(
    PAIR_MOTION,
    *("distance", "usual_distance", "*velocity_gap", "*speed", "*closing"),
    *("*heading*", "in_file", "abreast", "*_nearest", "paths_cross"),
)
_SPACING = columns(
    PAIR_MOTION,
    "distance",
    "mean_distance",
    "usual_distance",
    "*_gap",
    "*speed",
    "sideways_scatter",
    "in_file",
    "abreast",
)
_LASTING_GAZES = columns(PAIR_GAZE_FEATURES, "lasting_*")

BOND_INPUTS = len(PAIR_MOTION) + len(PAIR_GAZE_FEATURES) + len(CROWD_FEATURES) + 2 * len(_LASTING_GAZES)
MOVEMENT_INPUTS = 2 * len(MOTION) + len(_SPACING)
SOCIAL_INPUTS = len(_PACE) + len(GAZING) + len(_COURSES) + 2 * (len(PAIR_GAZE_FEATURES) + len(FORMATION_FEATURES))
INTERACTION_INPUTS = BOND_INPUTS + 2 * (len(ACTIONS) + len(ACTIVITIES)) + 2


def for_bond(seen: Observation) -> Features:
    """A pair, and how each of the two faces those closest to them: one who talks to a third is taken."""
    engaged = pool_pairs(_closest(seen), seen.pairs, seen.pair_gazing.take(_LASTING_GAZES, 1), len(seen.ids))
    return side_by_side(seen.pair_motion, seen.pair_gazing, seen.pair_crowd, *_either_way(seen, engaged))


def for_movement(seen: Observation) -> Features:
    """A person among their neighbours, with nothing that depends on facing."""
    around = _around(seen)
    return side_by_side(
        seen.motion,
        pool_neighbours(around, seen.pairs, seen.motion),
        pool_pairs(around, seen.pairs, seen.pair_motion.take(_SPACING, 1), len(seen.ids)),
    )


def for_social(seen: Observation, bond: Floats) -> Features:
    """How a person stands and moves toward their likely companions, and toward everyone around."""
    around, company, count = _around(seen), _heed(seen, bond), len(seen.ids)
    return side_by_side(
        seen.motion.take(_PACE, 1),
        seen.gazing,
        pool_pairs(around, seen.pairs, seen.pair_motion.take(_COURSES, 1), count),
        pool_pairs(company, seen.pairs, seen.pair_gazing, count),
        pool_pairs(_closest(seen), seen.pairs, seen.pair_gazing, count),
        describe_formation(company, seen.pairs, seen.place, seen.velocity, seen.gaze),
        describe_formation(around, seen.pairs, seen.place, seen.velocity, seen.gaze),
    )


def for_interaction(seen: Observation, bond_inputs: Features, doing: Features, parties: Parties) -> Features:
    """A pair, the probabilities of each one's action and activity, and whether they are together."""
    a, b = parties.of_person[seen.pairs].T
    return side_by_side(bond_inputs, *_either_way(seen, doing), np.column_stack((parties.pull, a == b)))


def _either_way(seen: Observation, values: Features) -> tuple[Features, Features]:
    """Two people's values, in a form that does not depend on who comes first."""
    first, second = values.take(seen.pairs[:, 0], 0), values.take(seen.pairs[:, 1], 0)
    return np.minimum(first, second), np.maximum(first, second)


def _around(seen: Observation) -> Floats:
    return _heed(seen, 1 / (1 + (seen.distance / 4) ** 2))


def _closest(seen: Observation) -> Floats:
    steadiness = np.abs(seen.gaze)
    both_known = 0.1 + np.minimum(steadiness[seen.pairs[:, 0]], steadiness[seen.pairs[:, 1]])
    return _heed(seen, 8 * both_known / (1 + np.square((seen.distance / 0.8) ** 2)))


def _heed(seen: Observation, weight: Floats) -> Floats:
    """(E, 2): how much each of a pair counts the other."""
    return weight[:, None] * seen.presence[seen.pairs][:, ::-1]
