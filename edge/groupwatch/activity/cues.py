"""What speaks for each activity of each group and of the scene. The SVM and the confidences weigh these cues.

| cue       | of a group                                        | of the scene                                     |
| evidence  | its members' vote                                 | everyone's vote                                  |
| support   | the share of its neighbours who do the same       | the vote for what groups do in such a scene      |
| dissent   | how many neighbours do something else             | how many people do                               |
| peak      | the vote of its surest member                     | of the surest person                             |
| action    | how likely its members' actions go with it        | how likely everyone's do                         |

Besides these there are a bias, the smallness of the group or the crowd, and whether the camera is at eye level.
In the vote for the scene, those who join or leave people who stand also speak for them.
"""

import math
from typing import NamedTuple

import numpy as np

from groupwatch.activity.features import Observation
from groupwatch.activity.names import indices
from groupwatch.kernel import kernel
from groupwatch.labels import ACTIONS, ACTIVITIES, ACTIVITY_TABLE, GROUP_ACTIVITIES
from groupwatch.records import Flags, Floats, Ints

CUES = ("evidence", "bias", "smallness", "support", "dissent", "peak", "action", "eye_level")
SURROUNDINGS_M = 3.0  # a neighbour this far off counts half
MAX_HOSTS = 6.0  # for whom one who joins or leaves them can speak

# For each of ACTIVITIES, the one of GROUP_ACTIVITIES that agrees with it.
GROUP_ACTIVITY_OF = indices(GROUP_ACTIVITIES, (row.groups_do or row.name for row in ACTIVITY_TABLE))
_GOES_WITH = np.array([[float(row.action == action) for row in ACTIVITY_TABLE] for action in ACTIONS])
_GROUP_ROWS = indices(ACTIVITIES, GROUP_ACTIVITIES)
_HAS_HOSTS = np.array([row.has_hosts for row in ACTIVITY_TABLE])
_TO_GROUPS = np.eye(len(GROUP_ACTIVITIES))[GROUP_ACTIVITY_OF]


class Levels(NamedTuple):
    """Something for each label of each node."""

    people: Floats  # (N, actions)
    clusters: Floats  # (C, group activities)
    scene: Floats  # (activities,)


class FactorTree(NamedTuple):
    cluster_of: Ints  # (N,) which cluster each person hangs from
    share: Floats  # (N,) sums to 1
    probabilities: Levels
    cues: Levels  # people have their evidence alone; the others have one more axis, for CUES


def factor_tree(observation: Observation, cluster_of: Ints, actions: Floats, activities: Floats) -> FactorTree:
    """From each person's probabilities."""
    presence, eye_level = observation.presence + 1e-6, observation.eye_level
    doing, acting, pairs = activities @ _TO_GROUPS, actions @ _GOES_WITH, observation.graph.pairs
    clusters, of_clusters = _of_clusters(
        cluster_of, presence, doing, acting.take(_GROUP_ROWS, 1), pairs, observation.distance, eye_level
    )
    scene, of_scene = _of_scene(presence, activities, acting, GROUP_ACTIVITY_OF, _HAS_HOSTS, eye_level)
    cues = Levels(_evidence_of_each(actions), of_clusters, of_scene)
    return FactorTree(cluster_of, presence / presence.sum(), Levels(actions, clusters, scene), cues)


@kernel
def _of_clusters(
    cluster_of: Ints, presence: Floats, doing: Floats, acting: Floats, pairs: Ints, distance: Floats, eye_level: float
) -> tuple[Floats, Floats]:
    clusters, labels = cluster_of.max() + 1, doing.shape[1]
    size, weight, around = np.zeros(clusters), np.zeros(clusters), np.zeros(clusters)
    votes, peak = np.zeros((clusters, labels)), np.zeros((clusters, labels))
    acts, alike = np.zeros((clusters, labels)), np.zeros((clusters, labels))
    for person, cluster in enumerate(cluster_of):
        size[cluster] += 1
        weight[cluster] += presence[person]
        for label in range(labels):
            votes[cluster, label] += presence[person] * doing[person, label]
            acts[cluster, label] += presence[person] * acting[person, label]
            peak[cluster, label] = max(peak[cluster, label], presence[person] * doing[person, label])
    for row in range(len(pairs)):
        for side in range(2):
            cluster, other = cluster_of[pairs[row, side]], pairs[row, 1 - side]
            if cluster != cluster_of[other]:
                nearness = presence[other] / (1 + (distance[row] / SURROUNDINGS_M) ** 2) / size[cluster]
                around[cluster] += nearness
                for label in range(labels):
                    alike[cluster, label] += nearness * doing[other, label]
    cues = np.empty((clusters, labels, len(CUES)))
    for cluster in range(clusters):
        for label in range(labels):
            votes[cluster, label] /= weight[cluster]
            support, dissent = alike[cluster, label] / (around[cluster] + 0.3), around[cluster] - alike[cluster, label]
            vote, action = votes[cluster, label], acts[cluster, label] / weight[cluster]
            _fill(cues[cluster, label], vote, size[cluster], support, dissent, peak[cluster, label], action, eye_level)
    return votes, cues


@kernel
def _of_scene(
    presence: Floats, activities: Floats, acting: Floats, group_activity_of: Ints, has_hosts: Flags, eye_level: float
) -> tuple[Floats, Floats]:
    labels, everyone = len(has_hosts), presence.sum()
    own, pooled, peak, acts = np.zeros(labels), np.zeros(labels), np.zeros(labels), np.zeros(labels)
    for person in range(len(presence)):
        for label in range(labels):
            vote = presence[person] * activities[person, label]
            own[label] += vote
            pooled[group_activity_of[label]] += vote
            acts[label] += presence[person] * acting[person, label] / everyone
            peak[label] = max(peak[label], vote)
    votes, cues = own / everyone, np.empty((labels, len(CUES)))
    for visit in np.flatnonzero(has_hosts):
        walking = pooled[group_activity_of[visit]]
        carried = own[visit] * min(1 / max(walking, 1.0), MAX_HOSTS / max(everyone - walking, 1e-9))  # of the others
        for other in range(labels):
            if group_activity_of[other] != group_activity_of[visit]:
                votes[visit] += carried * own[other] / everyone
                votes[other] = max(votes[other] - carried * own[other] / everyone, 0.0)
    for label in range(labels):
        support = _evidence(pooled[group_activity_of[label]] / everyone)
        people, dissent = float(len(presence)), everyone - own[label]
        _fill(cues[label], votes[label], people, support, dissent, peak[label], acts[label], eye_level)
    return votes, cues


@kernel
def _fill(
    cues: Floats,
    vote: float,
    people: float,
    support: float,
    dissent: float,
    peak: float,
    action: float,
    eye_level: float,
) -> None:
    values = _evidence(vote), 1.0, 2 / people, support, math.log(1 + max(dissent, 0.0)) / 2, peak, action, eye_level
    for cue in range(len(values)):
        cues[cue] = values[cue]


@kernel
def _evidence_of_each(probabilities: Floats) -> Floats:
    evidence = np.empty_like(probabilities)
    for row in range(len(evidence)):
        for label in range(evidence.shape[1]):
            evidence[row, label] = _evidence(probabilities[row, label])
    return evidence


@kernel
def _evidence(probability: float) -> float:
    """The logarithm, floored and brought to about -0.6 to 0.7."""
    return math.log(probability + 0.02) / 3 + 0.7
