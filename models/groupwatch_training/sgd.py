"""Fits one network by Adam, on examples whose labels may be partial."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from groupwatch.activity.gnn import HIDDEN_UNITS, FeatureGraph, Features, GraphNetwork
from groupwatch.records import Flags, Floats, Ints
from groupwatch_training.backprop import gradients
from groupwatch_training.batching import GraphBatcher

BATCH_SIZE = 32  # samples
LEARNING_RATE = 0.01
MAX_EPOCHS = 30  # over the samples, so that a few clips are quick to fit
FINE_TUNING_RATE = 0.003
FINE_TUNING_EPOCHS = 6
ANCHOR = 1.0  # how hard fine-tuning is drawn back to where it started, as weight decay draws toward zero
STATISTICS_SAMPLES = 1000  # samples from which the inputs' spread is taken

Select = Callable[[FeatureGraph], FeatureGraph]  # picks a network's inputs


class Hyperparameters(NamedTuple):
    steps: int
    balance: float  # 0 takes the labels as they come, 1 makes all equally common
    weight_decay: float
    input_noise: tuple[float, float]  # on the features of nodes and of edges, in standard deviations
    synthetic_share: float = 0.2  # the synthetic clips' share of all the weight
    by_size: float = 0.25  # 0 gives each collection the same weight
    by_rarity: bool = False  # makes each activity as rare before a fixed camera as its sample_weight says


class Task(NamedTuple):
    graphs: GraphBatcher
    select: Select
    allowed: Flags  # the labels of each person or, for a network that labels pairs, of each pair
    shapes: list[tuple[int, int]]

    @property
    def level(self) -> int:
        """0 for people, 1 for pairs."""
        return len(self.shapes) % 2

    def informative(self) -> tuple[Flags, Ints]:
        """The examples whose labels rule something out, and how many of those each sample has."""
        informative, counts = np.asarray(self.allowed.any(1) & ~self.allowed.all(1)), self.graphs.counts[:, self.level]
        return informative, np.bincount(np.arange(len(counts)).repeat(counts)[informative], minlength=len(counts))


def fit_network(
    task: Task, probability: Floats, hyperparameters: Hyperparameters, start: GraphNetwork | None
) -> GraphNetwork:
    """Maximises the probability of each example's allowed labels. Samples are drawn with these probabilities."""
    rng = np.random.default_rng(0)
    epochs = min(MAX_EPOCHS, FINE_TUNING_EPOCHS) if start else MAX_EPOCHS
    steps = min(hyperparameters.steps, 100 + epochs * int(np.count_nonzero(probability)) // BATCH_SIZE)
    batches = rng.choice(len(probability), (steps, BATCH_SIZE), p=probability / probability.sum())
    weight = _example_weights(task, probability / probability.sum(), hyperparameters.balance)
    sample = task.select(task.graphs.batch(batches.ravel()[:STATISTICS_SAMPLES])[0])
    nodes, edges = (
        _Standardiser(features, input_noise, rng)
        for features, input_noise in zip(sample[:2], hyperparameters.input_noise, strict=True)
    )
    if start:
        layers, rate = tuple(layer.copy() for layer in start.layers), FINE_TUNING_RATE
        nodes.unfold_from(layers[0])
        edges.unfold_from(layers[1][2 * HIDDEN_UNITS :])
        optimisers = [_Adam(layer, layer.copy(), ANCHOR) for layer in layers]
    else:
        layers, rate = tuple(_random_layer(shape, rng) for shape in task.shapes), LEARNING_RATE
        optimisers = [_Adam(layer, np.zeros_like(layer), hyperparameters.weight_decay) for layer in layers]
    network = GraphNetwork(layers)
    for step, samples in enumerate(batches):
        graph, rows = task.graphs.batch(samples)
        graph, examples = task.select(graph), rows[task.level]
        graph = graph._replace(nodes=nodes.with_noise(graph.nodes), edges=edges.with_noise(graph.edges))
        grads = gradients(network, graph, task.allowed[examples], weight[examples])
        for optimiser, gradient in zip(optimisers, grads, strict=True):
            optimiser.step(gradient, rate * min(step / 50, 1 - step / steps))
    nodes.fold_into(layers[0])
    edges.fold_into(layers[1][2 * HIDDEN_UNITS :])
    return network


def balanced(allowed: Flags, weight: Floats, balance: float) -> Floats:
    """Gives examples of rare labels more weight."""
    shares = allowed / allowed.sum(1, keepdims=True)
    frequency = weight @ shares**3  # examples that allow many labels say little about any
    # A label may occur only in examples without weight, as in a fold that is left out.
    return np.asarray(np.divide(weight, (allowed @ frequency) ** balance, out=np.zeros_like(weight), where=weight > 0))


def _random_layer(shape: tuple[int, int], rng: np.random.Generator) -> Features:
    return rng.standard_normal(shape, np.float32) / np.float32(np.sqrt(2 * shape[0]))


def _example_weights(task: Task, probability: Floats, balance: float) -> Floats:
    """A crowded sample counts for more than a quiet one, but not in proportion. A batch's weights sum to about 1."""
    (informative, counts), sizes = task.informative(), task.graphs.counts[:, task.level]
    drawn, weight = probability.repeat(sizes), informative / np.maximum(counts, 1).repeat(sizes) ** 0.5
    rows = np.flatnonzero(drawn * weight)
    weight[rows] = balanced(task.allowed[rows], (drawn * weight)[rows], balance) / drawn[rows]
    return np.asarray(weight / (BATCH_SIZE * drawn @ weight))


class _Standardiser:
    """Brings features to a mean of 0 and a spread of 1 while fitting."""

    def __init__(self, sample: Features, input_noise: float, rng: np.random.Generator) -> None:
        self._mean, self._std, self._rng = sample.mean(0), sample.std(0) + np.float32(0.02), rng
        self._noise = input_noise * rng.standard_normal((8192, sample.shape[1]), np.float32) - self._mean / self._std

    def with_noise(self, features: Features) -> Features:
        rows = self._rng.integers(len(self._noise), size=len(features))
        return np.asarray(features / self._std + self._noise.take(rows, 0))

    def fold_into(self, layer: Features) -> None:
        """The live network takes its inputs as they are."""
        layer[:-1] /= self._std[:, None]
        layer[-1] -= self._mean @ layer[:-1]

    def unfold_from(self, layer: Features) -> None:
        layer[-1] += self._mean @ layer[:-1]
        layer[:-1] *= self._std[:, None]


class _Adam:
    def __init__(self, layer: Features, anchor: Features, decay: float) -> None:
        self._layer, self._anchor, self._decay = layer, anchor, decay
        self._mean, self._square = np.zeros_like(layer), np.full_like(layer, 1e-4)

    def step(self, gradient: Features, rate: float) -> None:
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        self._layer[:-1] -= rate * self._decay * (self._layer[:-1] - self._anchor[:-1])
        self._layer -= rate * self._mean / np.sqrt(self._square + 1e-12)
