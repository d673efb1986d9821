"""Who shares an o-space: the patch of ground that people who talk stand around, and all face (Kendon's F-formation).

Nearness binds those who walk or queue, but at a party the nearest person is often back to back.
"""

import math

import numpy as np

from groupwatch.activity.gnn import Features
from groupwatch.activity.motion import Vectors
from groupwatch.activity.pairs import length_of
from groupwatch.groups.clustering import average_linkage
from groupwatch.kernel import kernel
from groupwatch.records import Ints

REACH_M = 0.7  # from a person to the centre of their o-space
SHARED_M = 1.0  # the mean distance between centres up to which they are one
STEADY_GAZE = 0.5  # the length from which a gaze counts in full

O_SPACE_FEATURES = (
    "o_space_gap",
    "least_o_space_excess",
    "most_o_space_excess",
    "same_o_space",
    "o_space_linkage",
    "least_steadiness",
    "most_steadiness",
)


@kernel
def describe_o_spaces(pairs: Ints, place: Vectors, gaze: Vectors) -> Features:
    """Someone whose gaze is unknown stands in their own centre."""
    count = len(place)
    centre, steadiness = np.empty(count, np.complex128), np.empty(count)
    for person in range(count):
        steadiness[person] = length_of(gaze[person])
        centre[person] = place[person] + gaze[person] * (REACH_M / max(steadiness[person], STEADY_GAZE))
    gap, affinity, nearest = np.empty(len(pairs)), np.empty(len(pairs)), np.full(count, np.inf)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        gap[row] = length_of(centre[a] - centre[b])
        affinity[row] = SHARED_M - gap[row]
        nearest[a], nearest[b] = min(nearest[a], gap[row]), min(nearest[b], gap[row])
    space = average_linkage(count, pairs, affinity)
    middle, size = np.zeros(count, np.complex128), np.zeros(count)
    for person in range(count):
        size[space[person]] += 1
        middle[space[person]] += (centre[person] - middle[space[person]]) * (1 / size[space[person]])
    features = np.empty((len(pairs), len(O_SPACE_FEATURES)), np.float32)
    for row in range(len(pairs)):
        a, b = pairs[row, 0], pairs[row, 1]
        values = (
            math.log(0.3 + min(gap[row], 4.0)),
            math.log(0.3 + min(gap[row] - max(nearest[a], nearest[b]), 3.0)),
            math.log(0.3 + min(gap[row] - min(nearest[a], nearest[b]), 3.0)),
            1.0 if space[a] == space[b] else 0.0,
            math.log(0.5 + min(length_of(middle[space[a]] - middle[space[b]]), 4.0)),
            min(steadiness[a], steadiness[b]),
            max(steadiness[a], steadiness[b]),
        )
        for column in range(len(values)):
            features[row, column] = values[column]
    return features
