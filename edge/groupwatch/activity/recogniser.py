"""From trails to groups, interactions and activities, a few times a second."""

import math

import numpy as np

from groupwatch.activity import ssvm
from groupwatch.activity.cues import CUES, GROUP_ACTIVITY_OF, Levels
from groupwatch.activity.features import FeatureExtractor, Observation
from groupwatch.activity.gnn import log_odds
from groupwatch.activity.hypergraph import reinforce
from groupwatch.activity.ssvm import Labelling
from groupwatch.activity.unaries import Unaries, UnaryScorer
from groupwatch.activity.weights import Weights
from groupwatch.kernel import kernel
from groupwatch.labels import ACTIONS, ACTIVITY_TABLE, GROUP_ACTIVITIES, INTERACTIONS, NO_INTERACTION, UNNAMED
from groupwatch.records import ActivityResult, Flags, Floats, Group, Interaction, Ints, Scene, Trails

PERIOD_S = 0.29  # just short of a whole number of frames at the usual rates
MIN_AGE_S = 0.25  # a younger track has shown no motion, and has no action
NO_COST = np.zeros(1)
NOBODY = ActivityResult({}, (), (), Scene(None, None, ()))

_GROUP_WORDS = tuple(None if name == UNNAMED.name else name for name in GROUP_ACTIVITIES)
_MIN_PEOPLE = np.array([row.min_people for row in ACTIVITY_TABLE])


class Recogniser:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._extractor = FeatureExtractor()
        self._scorer = UnaryScorer(weights.unary)
        self._updated = -math.inf

    def due(self, time: float) -> bool:
        return time - self._updated >= PERIOD_S

    def update(self, time: float, trails: Trails) -> ActivityResult:
        self._updated = time
        return self.predict(time, self._extractor.extract(time, trails)) if len(trails.ids) else NOBODY

    def predict(self, time: float, observation: Observation) -> ActivityResult:
        """The part of an update that needs the weights."""
        unaries = self._scorer.score(time, observation)
        barred = Levels(NO_COST, NO_COST, np.where(np.count_nonzero(observation.placed) < _MIN_PEOPLE, -np.inf, 0))
        labelling = ssvm.infer(self._weights.ssvm, unaries.tree, barred)
        known = observation.age >= MIN_AGE_S
        actions = [ACTIONS[action] for action in labelling.actions[known].tolist()]
        return ActivityResult(
            actions=dict(zip(observation.ids[known].tolist(), actions, strict=True)),
            groups=self._groups(observation, unaries, labelling),
            interactions=self._interactions(observation, unaries),
            scene=self._scene(observation, unaries, labelling),
        )

    def _groups(self, observation: Observation, unaries: Unaries, labelling: Labelling) -> tuple[Group, ...]:
        if not unaries.partition.group_ids:
            return ()
        tree, labels = unaries.tree, labelling.activities
        members: list[list[int]] = [[] for _ in labels]
        for track, cluster in zip(observation.ids.tolist(), tree.cluster_of.tolist(), strict=True):
            members[cluster].append(track)
        confidence = _confidence(
            self._weights.group_confidence, labels, tree.probabilities.clusters, tree.cues.clusters
        )
        in_view = set(tree.cluster_of[observation.placed].tolist())
        return tuple(
            Group(group, tuple(members[cluster]), _GROUP_WORDS[labels[cluster]], float(confidence[cluster]))
            for cluster, group in sorted(unaries.partition.group_ids.items(), key=lambda named: named[1])
            if cluster in in_view
        )

    def _interactions(self, observation: Observation, unaries: Unaries) -> tuple[Interaction, ...]:
        pairs = observation.graph.pairs
        probabilities = self._weights.interaction.probabilities(unaries.interaction_graph)
        kinds = reinforce(probabilities, pairs, len(observation.ids)).argmax(1)
        shown = (kinds != INTERACTIONS.index(NO_INTERACTION)) & observation.both_placed
        a, b = observation.ids[pairs[shown]].T.tolist()
        return tuple(map(Interaction, a, b, [INTERACTIONS[kind] for kind in kinds[shown].tolist()]))

    def _scene(self, observation: Observation, unaries: Unaries, labelling: Labelling) -> Scene:
        tree, activity = unaries.tree, ACTIVITY_TABLE[labelling.scene]
        if activity is UNNAMED or not observation.placed.any():
            return NOBODY.scene
        taking_part = labelling.activities[tree.cluster_of] == GROUP_ACTIVITY_OF[labelling.scene]
        if activity.has_hosts:
            taking_part = _with_hosts(taking_part, observation, tree.cluster_of)
        members = observation.ids[observation.placed & taking_part].tolist()
        labels, probabilities, cues = np.array([labelling.scene]), tree.probabilities.scene[None], tree.cues.scene[None]
        [confidence] = _confidence(self._weights.scene_confidence, labels, probabilities, cues).tolist()
        return Scene(activity.name, confidence, tuple(members))


def _with_hosts(walking: Flags, observation: Observation, cluster_of: Ints) -> Flags:
    """Adds the nearest cluster that stands, which is the one that the walkers join or leave."""
    pairs = observation.graph.pairs
    across = np.flatnonzero(walking[pairs[:, 0]] != walking[pairs[:, 1]])
    if not len(across):
        return walking
    a, b = cluster_of[pairs[across[observation.distance[across].argmin()]]]
    return np.asarray(walking | (cluster_of == a) | (cluster_of == b))


@kernel
def _confidence(models: Floats, labels: Ints, probabilities: Floats, cues: Floats) -> Floats:
    """For each node, how often its label was right with such CONFIDENCE_INPUTS, on clips that were not fitted."""
    confidence = np.empty(len(labels))
    for node, label in enumerate(labels):
        odds = models[label, 0] * log_odds(probabilities[node, label])
        for cue in range(len(CUES)):
            odds += models[label, 1 + cue] * cues[node, label, cue]
        confidence[node] = 1 / (1 + np.exp(-odds))
    return confidence
