"""Judges weights on clips that they were not fitted on."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from groupwatch.activity.recogniser import Recogniser
from groupwatch.activity.weights import Weights
from groupwatch.labels import ACTIONS, ACTIVITIES, GROUP_ACTIVITIES, INTERACTIONS, NO_INTERACTION, UNNAMED
from groupwatch.records import ActivityResult, Flags
from groupwatch_training.calibration import is_decided
from groupwatch_training.clips import to_group_activities
from groupwatch_training.confusion import Confusions
from groupwatch_training.sequences import LabelledSequence, Sample

CONFIDENCE_BANDS = (0.6, 0.7, 0.8, 0.9, 0.95)


@dataclass(slots=True)
class Metrics:
    """Counts for one collection of clips."""

    confusions: Confusions = field(default_factory=Confusions)
    confidences: defaultdict[str, list[tuple[float, bool]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, sequence: LabelledSequence, weights: Weights) -> None:
        recogniser = Recogniser(weights)
        for sample in sequence.samples:
            self._count(sample, recogniser.predict(sample.time, sample.observation))

    def _count(self, sample: Sample, predicted: ActivityResult) -> None:
        observation, targets = sample.observation, sample.targets
        ids, pairs = observation.ids.tolist(), observation.ids[observation.graph.pairs].tolist()
        group_of = {member: group.id for group in predicted.groups for member in group.members}
        kinds = {(interaction.a, interaction.b): interaction.kind for interaction in predicted.interactions}
        for track, allowed in zip(ids, targets.action, strict=True):
            if track in predicted.actions:
                self._record("action", ACTIONS, allowed, predicted.actions[track])
        for (a, b), bond, interaction in zip(pairs, targets.bond, targets.interaction, strict=True):
            together = a in group_of and group_of[a] == group_of.get(b)
            self._record("pair", ("apart", "together"), bond, "together" if together else "apart")
            whatever_strangers_do = interaction.sum() > 1 and interaction[INTERACTIONS.index("approaching")]
            if not whatever_strangers_do:
                self._record("interaction", INTERACTIONS, interaction, kinds.get((a, b), NO_INTERACTION))
        for group in predicted.groups:
            votes = to_group_activities(targets.activity[np.searchsorted(observation.ids, group.members)]).sum(0)
            activity = group.activity or UNNAMED.name
            self._record("group_activity", GROUP_ACTIVITIES, votes == votes.max(), activity, group.confidence)
        if observation.placed.any():
            scene = predicted.scene
            self._record("scene", ACTIVITIES, targets.scene[0], scene.activity or UNNAMED.name, scene.confidence)

    def _record(
        self, task: str, labels: tuple[str, ...], allowed: Flags, predicted: str, confidence: float | None = None
    ) -> None:
        if allowed.all():
            return
        right = bool(allowed[labels.index(predicted)])
        self.confusions.add(task, predicted if right else labels[allowed.argmax()], predicted)
        if confidence is not None and is_decided(allowed, labels.index(predicted)):
            self.confidences[task].append((confidence, right))


def reliability_diagram(metrics: list[Metrics], task: str) -> list[dict[str, float]]:
    """For each band of confidence, what was claimed on average and how often it was right."""
    claimed, right = np.reshape([case for each in metrics for case in each.confidences[task]], (-1, 2)).T
    band = np.digitize(claimed, CONFIDENCE_BANDS)
    return [
        {
            "cases": int(rows.sum()),
            "claimed": round(claimed[rows].mean().item(), 3),
            "right": round(right[rows].mean().item(), 3),
        }
        for rows in (band == number for number in np.unique(band))
    ]
