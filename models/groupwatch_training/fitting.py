"""Fits the weights in two stages: the unary networks, and then the rest on their out-of-fold predictions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from groupwatch.activity import inputs
from groupwatch.activity.gnn import GraphNetwork
from groupwatch.activity.names import indices
from groupwatch.activity.schema import NEVER
from groupwatch.activity.unaries import UnaryScorer
from groupwatch.activity.weights import UnaryNetworks, Weights
from groupwatch.labels import ACTIVITIES, ACTIVITY_TABLE, EXERCISE_ACTIVITIES, SOCIAL_ACTIVITIES
from groupwatch.records import Flags, Floats, Ints
from groupwatch_training import synthetic
from groupwatch_training.batching import GraphBatcher
from groupwatch_training.calibration import IDENTITY, calibrate
from groupwatch_training.frank_wolfe import Example, Solution, fit_ssvm, make_example
from groupwatch_training.sequences import LabelledSequence, Targets
from groupwatch_training.sgd import Hyperparameters, Select, Task, balanced, fit_network

HYPERPARAMETERS = {
    "bond": Hyperparameters(
        steps=4000, balance=0, weight_decay=0.2, input_noise=(0.5, 0.15), synthetic_share=0.3, by_size=0
    ),
    "action": Hyperparameters(steps=2500, balance=0.2, weight_decay=0.2, input_noise=(0.2, 0.2), synthetic_share=0.35),
    "exercise": Hyperparameters(
        steps=14000,
        balance=0.2,
        by_size=0,
        weight_decay=0.1,
        input_noise=(0.1, 0.1),
        synthetic_share=0.3,
        by_rarity=True,
    ),
    "social": Hyperparameters(steps=6000, balance=0.5, weight_decay=0.2, input_noise=(0.4, 0.25), synthetic_share=0.4),
    "interaction": Hyperparameters(
        steps=3000, balance=0.85, weight_decay=0.2, input_noise=(0.5, 0.3), synthetic_share=0.15, by_size=0
    ),
}
SSVM_EXAMPLES = 6000
SSVM_ANCHOR = 0.1  # the regularisation toward the weights that fine-tuning started from
SSVM_BALANCE = 0.4
SSVM_SYNTHETIC_SHARE = 0.35
CALIBRATION_EXAMPLES = 20_000
REHEARSAL = 0.1  # what is left of the synthetic share in fine-tuning, so that a site may contradict it
MAX_SAMPLES = 300  # of one sequence

Item = TypeVar("Item")


class OutOfFoldPredictions(NamedTuple):
    """The dataset's samples, each as scored by networks that were not fitted on its clip."""

    examples: list[Example]
    interaction_graphs: GraphBatcher


class Dataset:
    """The samples of all sequences. A fit takes those of the sequences that it is given, and sees no other label."""

    def __init__(self, sequences: list[LabelledSequence], start: Weights | None) -> None:
        """Without weights to `start` from, each fit starts from nothing."""
        self._sequences, self._start = sequences, start and _open_to_new_labels(start)
        samples = [_subsampled(sequence.samples) for sequence in sequences]
        self._sequence_of = np.arange(len(sequences)).repeat([len(each) for each in samples])
        self._targets = Targets._make(
            map(np.concatenate, zip(*(sample.targets for each in samples for sample in each), strict=True))
        )
        fixed = np.array([sequence.fixed for sequence in sequences])[self._sequence_of]
        rarity = np.where(fixed, (self._targets.scene * [row.sample_weight for row in ACTIVITY_TABLE]).max(1), 1)
        self._rarity = np.ones_like(rarity) if start else rarity  # or too little of what is rare would be rehearsed
        self._graphs = GraphBatcher([sample.observation.graph for each in samples for sample in each])

    def fit_unary_networks(self, included: Flags) -> UnaryNetworks:
        targets = self._targets
        exercise = targets.activity.take(indices(ACTIVITIES, EXERCISE_ACTIVITIES), 1)
        social = targets.activity.take(indices(ACTIVITIES, SOCIAL_ACTIVITIES), 1)

        def fit(name: str, selection: inputs.FeatureSelection, allowed: Flags) -> GraphNetwork:
            return self._fit(name, self._graphs, selection.select, allowed, included)

        return UnaryNetworks(
            bond=fit("bond", inputs.BOND, targets.bond),
            action=fit("action", inputs.MOVEMENT, targets.action),
            exercise=fit("exercise", inputs.MOVEMENT, np.column_stack((exercise, social.any(1)))),
            social=fit("social", inputs.SOCIAL, social),
        )

    def fit_second_stage(
        self, networks: UnaryNetworks, out_of_fold: OutOfFoldPredictions, included: Flags
    ) -> tuple[Weights, Solution]:
        graphs = out_of_fold.interaction_graphs
        interaction = self._fit("interaction", graphs, lambda graph: graph, self._targets.interaction, included)

        examples, scenes = out_of_fold.examples, self._targets.scene
        weight = self._weights(included[self._sequence_of], SSVM_SYNTHETIC_SHARE, 0.25)
        drawn = _draw(examples, balanced(scenes, weight, SSVM_BALANCE) * self._rarity, SSVM_EXAMPLES)
        solution = fit_ssvm(drawn, self._start.ssvm, SSVM_ANCHOR) if self._start else fit_ssvm(drawn)
        groups, scene = calibrate(
            solution.weights, _draw(examples, weight * self._rarity, CALIBRATION_EXAMPLES), self._start
        )
        return Weights(networks, interaction, solution.weights, groups, scene), solution

    def _fit(self, name: str, graphs: GraphBatcher, select: Select, allowed: Flags, included: Flags) -> GraphNetwork:
        task = Task(graphs, select, allowed, inputs.SIGNATURES[name].layer_shapes())
        hyperparameters = HYPERPARAMETERS[name]
        useful = included[self._sequence_of] & (task.informative()[1] > 0)
        weights = self._weights(useful, hyperparameters.synthetic_share, hyperparameters.by_size)
        weights *= self._rarity**hyperparameters.by_rarity
        return fit_network(task, weights, hyperparameters, self._start.networks()[name] if self._start else None)

    def _weights(self, useful: Flags, synthetic_share: float, by_size: float) -> Floats:
        synthetic_share *= REHEARSAL if self._start else 1
        counts = np.bincount(self._sequence_of[useful], minlength=len(self._sequences))
        return np.asarray(_per_sample(self._sequences, counts, synthetic_share, by_size)[self._sequence_of] * useful)


def predict_out_of_fold(
    sequences: Iterable[LabelledSequence], networks: Iterable[UnaryNetworks]
) -> OutOfFoldPredictions:
    """Each sequence with its own networks."""
    examples, graphs = [], []
    for sequence, its_networks in zip(sequences, networks, strict=True):
        scorer = UnaryScorer(its_networks)
        scored = [(scorer.score(sample.time, sample.observation), sample.targets) for sample in sequence.samples]
        for unaries, targets in _subsampled(scored):
            examples.append(make_example(unaries.tree, targets.action, targets.activity, targets.scene[0]))
            graphs.append(unaries.interaction_graph)
    return OutOfFoldPredictions(examples, GraphBatcher(graphs))


def _open_to_new_labels(start: Weights) -> Weights:
    """A label that the weights lack is barred by a bias which no fit could move."""
    networks = {}
    for name, network in start.networks().items():
        *hidden, last = network.layers
        networks[name] = GraphNetwork((*hidden, np.where(last == NEVER, 0, last)))
    group_confidence, scene_confidence = (
        np.where(table[:, :1] == 0, IDENTITY, table) for table in (start.group_confidence, start.scene_confidence)
    )
    return Weights.of(networks, np.where(start.ssvm == NEVER, 0, start.ssvm), group_confidence, scene_confidence)


def _per_sample(sequences: Sequence[LabelledSequence], counts: Ints, synthetic_share: float, by_size: float) -> Floats:
    """The weight of one sample of each sequence. A long clip counts for more than a short one, and a large collection
    for more than a small one, but far less than in proportion."""
    clips: Counter[tuple[str, str]] = Counter()
    for sequence, count in zip(sequences, counts.tolist(), strict=True):
        clips[sequence.collection, sequence.clip] += count
    collections: dict[str, float] = {}
    for (collection, _), count in (+clips).items():
        collections[collection] = collections.get(collection, 0) + count**0.3
    shares = {collection: size**by_size for collection, size in collections.items()}
    real = sum(share for collection, share in shares.items() if collection != synthetic.COLLECTION)
    shares[synthetic.COLLECTION] = synthetic_share / (1 - synthetic_share) * real or 1
    each = [
        shares[sequence.collection]
        / collections[sequence.collection]
        / clips[sequence.collection, sequence.clip] ** 0.7
        if count
        else 0
        for sequence, count in zip(sequences, counts, strict=True)
    ]
    return np.array(each)


def _draw(examples: list[Example], weight: Floats, count: int) -> list[Example]:
    drawn = np.random.default_rng(0).choice(len(examples), min(count, len(examples)), p=weight / weight.sum())
    return [examples[index] for index in drawn]


def _subsampled(items: list[Item]) -> list[Item]:
    """Neighbours in time teach much the same, so all but the shortest sequences give every second one or fewer."""
    return items[:: 1 + (len(items) > 30) + len(items) // MAX_SAMPLES]
