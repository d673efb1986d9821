"""From trails to an understanding of the scene, a few times a second."""

import math

import numpy as np

from edge.activity import ssvm
from edge.activity.assessor import Assessment, Assessor, interaction_inputs, log_odds
from edge.activity.hypergraph import reinforce
from edge.activity.observer import Observation, Observer
from edge.activity.weights import Weights
from edge.activity.words import ACTIONS, ACTIVITIES, INTERACTIONS, WALKING
from edge.records import Floats, Group, Interaction, Ints, Scene, Trails, Understanding

PERIOD_S = 0.29  # just short of a whole number of frames at the usual rates
NOBODY = Understanding({}, (), (), Scene(None, None, ()))


class Recogniser:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._observer = Observer()
        self._assessor = Assessor(weights.senses)
        self._updated = -math.inf

    def due(self, time: float) -> bool:
        return time - self._updated >= PERIOD_S

    def update(self, time: float, trails: Trails) -> Understanding:
        self._updated = time
        return self.understand(time, self._observer.observe(time, trails)) if len(trails.ids) else NOBODY

    def understand(self, time: float, seen: Observation) -> Understanding:
        """The part of an update that needs the weights."""
        assessment = self._assessor.assess(time, seen)
        tree = assessment.tree
        labelling = ssvm.infer(self._weights.ssvm, tree, ssvm.Levels(*map(np.zeros_like, tree.probabilities)))
        return Understanding(
            actions=dict(
                zip(seen.ids.tolist(), [ACTIONS[action] for action in labelling.actions.tolist()], strict=True)
            ),
            groups=self._groups(seen, assessment, labelling),
            interactions=self._interactions(seen, assessment),
            scene=self._scene(seen, assessment, labelling),
        )

    def _groups(self, seen: Observation, assessment: Assessment, labelling: ssvm.Labelling) -> tuple[Group, ...]:
        members: dict[int, list[int]] = {party: [] for party in assessment.parties.group_ids}
        for track, party in zip(seen.ids.tolist(), assessment.tree.party.tolist(), strict=True):
            if party in members:
                members[party].append(track)
        labels = labelling.activities
        chosen = assessment.tree.probabilities.parties[np.arange(len(labels)), labels]
        sure = confidence(self._weights.group_confidence, labels, chosen).tolist()
        return tuple(
            Group(group, tuple(members[party]), ACTIVITIES[labels[party]], sure[party])
            for party, group in sorted(assessment.parties.group_ids.items(), key=lambda named: named[1])
        )

    def _interactions(self, seen: Observation, assessment: Assessment) -> tuple[Interaction, ...]:
        probabilities = self._weights.interaction.probabilities(interaction_inputs(seen, assessment))
        kinds = reinforce(probabilities, seen.pairs, len(seen.ids)).argmax(1)
        told = (kinds > 0) & seen.placed[seen.pairs].all(1)
        return tuple(
            Interaction(a, b, INTERACTIONS[kind])
            for (a, b), kind in zip(seen.ids[seen.pairs[told]].tolist(), kinds[told].tolist(), strict=True)
        )

    def _scene(self, seen: Observation, assessment: Assessment, labelling: ssvm.Labelling) -> Scene:
        label = np.array([labelling.scene])
        sure = confidence(self._weights.scene_confidence, label, assessment.tree.probabilities.scene[label])
        taking_part = labelling.activities[assessment.tree.party] == min(labelling.scene, WALKING)
        return Scene(ACTIVITIES[labelling.scene], float(sure[0]), tuple(seen.ids[taking_part].tolist()))


def confidence(calibration: Floats, labels: Ints, probabilities: Floats) -> Floats:
    """How often a label with this probability was right on clips that were not fitted."""
    slope, offset = calibration[labels].T
    calibrated: Floats = 1 / (1 + np.exp(-slope * log_odds(probabilities) - offset))
    return calibrated
