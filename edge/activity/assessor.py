"""Runs the networks on an observation, and steadies what they say into groups and probabilities."""

from dataclasses import dataclass

import numpy as np

from edge.activity import context
from edge.activity.network import Features
from edge.activity.observer import Observation, side_by_side
from edge.activity.ssvm import Levels, Tree
from edge.activity.weights import Senses
from edge.activity.words import ACTIVITIES, EXERCISES, WALKING
from edge.groups.grouper import Grouper, Parties
from edge.groups.memory import Memory
from edge.records import Floats

ACTIVITY_FADING_S = 1.0


@dataclass(frozen=True, slots=True)
class Assessment:
    parties: Parties
    activities: Floats  # (N, activities) each person's probabilities
    tree: Tree


class Assessor:
    def __init__(self, senses: Senses) -> None:
        self._senses = senses
        self._grouper = Grouper()
        self._activities = Memory(ACTIVITY_FADING_S)

    def assess(self, time: float, seen: Observation) -> Assessment:
        senses = self._senses
        bond = senses.bond.probabilities(context.bond_inputs(seen))[:, 1]
        in_view = (seen.presence * seen.placed)[seen.pairs].min(1)
        parties = self._grouper.update(time, seen.ids, seen.pairs, log_odds(bond), in_view)

        movement = context.movement_inputs(seen)
        actions = senses.action.probabilities(movement)
        exercise = senses.exercise.probabilities(movement)
        otherwise = senses.social.probabilities(context.social_inputs(seen, movement, bond))
        now = np.concatenate((exercise[:, : len(EXERCISES)], exercise[:, -1:] * otherwise), axis=1)
        activities = self._activities.blend(time, seen.ids, now, seen.presence * seen.placed)

        share = seen.presence + 1e-6
        share /= share.sum()
        by_party = np.zeros((parties.of_person.max() + 1, len(ACTIVITIES)))
        np.add.at(by_party, parties.of_person, share[:, None] * activities)
        levels = Levels(actions, _as_group_activities(by_party), by_party.sum(0))
        return Assessment(parties, activities, Tree(parties.of_person, share, levels))


def interaction_inputs(seen: Observation, assessment: Assessment) -> Features:
    """A pair's own features, what the two are doing, and whether they are together."""
    doing, party = side_by_side(assessment.tree.probabilities.people, assessment.activities), assessment.tree.party
    a, b = seen.pairs.T
    first, second = doing[a], doing[b]
    together = np.column_stack((assessment.parties.pull, party[a] == party[b]))
    return side_by_side(context.bond_inputs(seen), np.minimum(first, second), np.maximum(first, second), together)


def log_odds(probability: Floats) -> Floats:
    return np.log((probability + 1e-4) / (1 - probability + 1e-4))


def _as_group_activities(votes: Floats) -> Floats:
    folded = votes[:, : WALKING + 1].copy()
    folded[:, WALKING] = votes[:, WALKING:].sum(1)
    probabilities: Floats = folded / folded.sum(1, keepdims=True)
    return probabilities
