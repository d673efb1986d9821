"""What each network is shown: a person's or a pair's own features, and those of the people around."""

import math

import numpy as np

from edge.activity.motion import GAZE_FEATURES, Vectors
from edge.activity.network import Features
from edge.activity.observer import PAIR_WIDTH, PERSON_WIDTH, Observation, side_by_side
from edge.activity.pairs import CROWD_FEATURES, PAIR_GAZE_FEATURES
from edge.activity.words import ACTIONS, ACTIVITIES
from edge.kernel import kernel
from edge.records import Floats, Ints

FORMATION_FEATURES = (
    "company",
    "length",
    "breadth",
    "gaze_agreement",
    "gaze_along_axis",
    "gaze_inward",
    "own_gaze_inward",
    "heading_agreement",
    "heading_inward",
    "own_heading_inward",
    "someone_ahead",
    "someone_behind",
)

BOND_INPUTS = PAIR_WIDTH + len(PAIR_GAZE_FEATURES) + len(CROWD_FEATURES)
MOVEMENT_INPUTS = 2 * PERSON_WIDTH + PAIR_WIDTH
SOCIAL_INPUTS = (
    MOVEMENT_INPUTS + len(GAZE_FEATURES) + PAIR_WIDTH + 2 * (len(PAIR_GAZE_FEATURES) + len(FORMATION_FEATURES))
)
INTERACTION_INPUTS = BOND_INPUTS + 2 * (len(ACTIONS) + len(ACTIVITIES)) + 2


def bond_inputs(seen: Observation) -> Features:
    return side_by_side(seen.pair_motion, seen.pair_gazing, seen.pair_crowd)


def movement_inputs(seen: Observation) -> Features:
    """A person among their neighbours, with nothing that depends on facing."""
    heed = _heed(seen, _nearness(seen))
    return side_by_side(
        seen.motion,
        _pool(heed, seen.pairs, seen.pairs[:, ::-1].copy(), seen.motion, seen.motion),
        _pool_pairs(seen, heed, seen.pair_motion),
    )


def social_inputs(seen: Observation, movement: Features, bond: Floats) -> Features:
    """The same with facing, and with a closer look at likely companions."""
    around, company = _heed(seen, _nearness(seen)), _heed(seen, bond)
    return side_by_side(
        movement,
        seen.gazing,
        _pool_pairs(seen, company, seen.pair_motion),
        _pool_pairs(seen, company, seen.pair_gazing),
        _pool_pairs(seen, around, seen.pair_gazing),
        _formation(company, seen.pairs, seen.place, seen.velocity, seen.gaze),
        _formation(around, seen.pairs, seen.place, seen.velocity, seen.gaze),
    )


def _nearness(seen: Observation) -> Floats:
    distance = np.abs(seen.place[seen.pairs[:, 0]] - seen.place[seen.pairs[:, 1]])
    nearness: Floats = 1 / (1 + (distance / 4) ** 2)
    return nearness


def _heed(seen: Observation, weight: Floats) -> Floats:
    """(E, 2): how much each of a pair counts the other."""
    return weight[:, None] * seen.presence[seen.pairs[:, ::-1]]


def _pool_pairs(seen: Observation, heed: Floats, values: Features) -> Features:
    rows = np.arange(len(values)).repeat(2).reshape(-1, 2)
    return _pool(heed, seen.pairs, rows, values, np.zeros((len(seen.ids), values.shape[1]), np.float32))


@kernel
def _pool(heed: Floats, pairs: Ints, sources: Ints, values: Features, alone: Features) -> Features:
    """Each person's weighted mean of the rows that their pairs name, tending to `alone` with nobody to heed."""
    doubt = 0.05
    pooled, total = alone * np.float32(doubt), np.full(len(alone), doubt)
    for row in range(len(pairs)):
        for side in range(2):
            person, source, weight = pairs[row, side], sources[row, side], np.float32(heed[row, side])
            total[person] += weight
            for column in range(values.shape[1]):
                pooled[person, column] += weight * values[source, column]
    for person in range(len(pooled)):
        for column in range(values.shape[1]):
            pooled[person, column] /= total[person]
    return pooled


@kernel
def _formation(heed: Floats, pairs: Ints, place: Vectors, velocity: Vectors, gaze: Vectors) -> Features:
    """The shape that each person makes with those they heed: a ring, a file or a rank, closing or opening."""
    count = len(place)
    heading = velocity / np.sqrt(velocity.real**2 + velocity.imag**2 + 0.2)
    total, spread, gaze_out, heading_out = np.ones(count), np.zeros(count), np.zeros(count), np.zeros(count)
    centre, axis = np.zeros(count, np.complex128), np.zeros(count, np.complex128)  # squaring makes a direction an axis
    gazes, headings, ahead, behind = gaze.copy(), heading.copy(), np.zeros(count), np.zeros(count)
    for row in range(len(pairs)):
        for side in range(2):
            person, other, weight = pairs[row, side], pairs[row, 1 - side], heed[row, side]
            offset = place[other] - place[person]
            squared = offset.real**2 + offset.imag**2
            total[person] += weight
            centre[person] += weight * offset
            axis[person] += weight * offset * offset
            spread[person] += weight * squared
            gazes[person] += weight * gaze[other]
            headings[person] += weight * heading[other]
            gaze_out[person] += weight * (gaze[other] * offset.conjugate()).real
            heading_out[person] += weight * (heading[other] * offset.conjugate()).real
            forward = ((gaze[person] + gaze[other]) * offset.conjugate()).real / (2 * math.sqrt(squared + 0.05))
            ahead[person] = max(ahead[person], weight * forward**3)
            behind[person] = max(behind[person], -weight * forward**3)
    features = np.empty((count, len(FORMATION_FEATURES)), np.float32)
    for person in range(count):
        share = 1 / total[person]
        middle, mean_gaze, mean_heading = centre[person] * share, gazes[person] * share, headings[person] * share
        stretch, variance = axis[person] * share - middle * middle, spread[person] * share - abs(middle) ** 2
        radius = math.sqrt(max(variance, 0.0) + 0.05)
        values = (
            1 - share,
            math.log(0.05 + (variance + abs(stretch)) / 2),
            math.log(0.05 + (variance - abs(stretch)) / 2),
            abs(mean_gaze),
            (mean_gaze * mean_gaze * stretch.conjugate()).real / radius**2,
            ((mean_gaze * middle.conjugate()).real - gaze_out[person] * share) / radius,
            (gaze[person] * middle.conjugate()).real / (abs(middle) + 0.2),
            abs(mean_heading),
            ((mean_heading * middle.conjugate()).real - heading_out[person] * share) / radius,
            (heading[person] * middle.conjugate()).real / (abs(middle) + 0.2),
            ahead[person],
            behind[person],
        )
        for column in range(len(values)):
            features[person, column] = values[column]
    return features
