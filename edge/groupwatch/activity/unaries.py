"""Runs the networks on an observation, and smooths their outputs into groups and the SSVM's unary terms."""

from dataclasses import dataclass

import numpy as np

from groupwatch.activity import inputs
from groupwatch.activity.cues import FactorTree, factor_tree
from groupwatch.activity.features import Observation
from groupwatch.activity.gnn import FeatureGraph, log_odds
from groupwatch.activity.names import indices
from groupwatch.activity.weights import UnaryNetworks
from groupwatch.groups.group_tracker import GroupTracker, Partition
from groupwatch.groups.moving_average import MovingAverage
from groupwatch.labels import ACTIVITIES, ACTIVITY_TABLE, EXERCISE_ACTIVITIES, SOCIAL_ACTIVITIES
from groupwatch.records import Floats

SMOOTHING_S = 0.5
STATIONARY_SMOOTHING_S = 20.0  # people start and stop in a moment, but why they stay seldom changes

_TABLE_ORDER = indices((*EXERCISE_ACTIVITIES, *SOCIAL_ACTIVITIES), ACTIVITIES)  # of the two networks' outputs
_STATIONARY = indices(ACTIVITIES, (row.name for row in ACTIVITY_TABLE if row.stationary))


@dataclass(frozen=True, slots=True)
class Unaries:
    partition: Partition
    tree: FactorTree
    interaction_graph: FeatureGraph


class UnaryScorer:
    def __init__(self, networks: UnaryNetworks) -> None:
        self._networks = networks
        self._group_tracker = GroupTracker()
        self._activities = MovingAverage(SMOOTHING_S)
        self._stationary = MovingAverage(STATIONARY_SMOOTHING_S)

    def score(self, time: float, observation: Observation) -> Unaries:
        networks, graph = self._networks, observation.graph
        bond = log_odds(networks.bond.probabilities(inputs.BOND.select(graph))[:, 1])
        partition = self._group_tracker.update(time, observation.ids, graph.pairs, bond, observation.both_placed)

        movement, social = inputs.MOVEMENT.select(graph), inputs.SOCIAL.select(graph)
        actions = networks.action.probabilities(movement)
        exercise = networks.exercise.probabilities(movement)
        otherwise = exercise[:, -1:] * networks.social.probabilities(social)
        now = np.concatenate((exercise[:, :-1], otherwise), axis=1).take(_TABLE_ORDER, 1)
        activities = self._smooth(time, observation, now)
        tree = factor_tree(observation, partition.cluster_of, actions, activities)
        return Unaries(partition, tree, inputs.interaction_graph(social, actions, activities, partition))

    def _smooth(self, time: float, observation: Observation, now: Floats) -> Floats:
        ids, reliability = observation.ids, observation.reliability
        activities = self._activities.update(time, ids, now, reliability).copy()
        slow = self._stationary.update(time, ids, now.take(_STATIONARY, 1) + 1e-9, reliability)
        activities[:, _STATIONARY] = slow * (activities.take(_STATIONARY, 1).sum(1) / slow.sum(1))[:, None]
        return activities
