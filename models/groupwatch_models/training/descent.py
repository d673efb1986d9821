"""Fits one network by Adam, on examples whose labels may be partial."""

from typing import NamedTuple

import numpy as np

from edge.activity.network import Features, Network
from edge.records import Flags, Floats

BATCH = 256
RATE = 0.006


class Recipe(NamedTuple):
    units: int
    steps: int
    balance: float  # 0 takes the labels as they come, 1 makes all equally common
    decay: float = 0.3  # of the weights
    blur: float = 0.2  # noise on the inputs, in standard deviations


def fit_network(inputs: Features, allowed: Flags, weight: Floats, recipe: Recipe) -> Network:
    """Maximises the probability of each example's allowed labels. Examples are drawn by their weight."""
    rng = np.random.default_rng(0)
    weight = balanced(allowed, weight, recipe.balance)
    batches = rng.choice(len(inputs), (recipe.steps, BATCH), p=weight / weight.sum())
    sample = inputs[batches[:40].ravel()]
    mean, spread = sample.mean(0), sample.std(0) + np.float32(0.02)
    noise = recipe.blur * rng.standard_normal((16 * BATCH, inputs.shape[1]), np.float32)
    hidden, output = _layer(inputs.shape[1], recipe.units, rng), _layer(recipe.units, allowed.shape[1], rng)
    optimisers = _Adam(hidden), _Adam(output)
    for step, batch in enumerate(batches):
        offset = rng.integers(len(noise) - BATCH)
        given = (inputs[batch] - mean) / spread + noise[offset : offset + BATCH]
        rate = RATE * min(step / 50, 1 - step / recipe.steps)
        for optimiser, gradient in zip(optimisers, gradients(hidden, output, given, allowed[batch]), strict=True):
            optimiser.step(gradient, rate, recipe.decay)
    hidden[:-1] /= spread[:, None]  # the live network takes its inputs as they are
    hidden[-1] -= mean @ hidden[:-1]
    return Network(hidden, output)


def gradients(hidden: Features, output: Features, inputs: Features, allowed: Flags) -> tuple[Features, Features]:
    """Of the mean of -log(the summed probability of the allowed labels)."""
    active = np.maximum(inputs @ hidden[:-1] + hidden[-1], 0)
    scores = active @ output[:-1] + output[-1]
    odds = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -30))
    wanted = odds * allowed
    error = (odds / odds.sum(1, keepdims=True) - wanted / wanted.sum(1, keepdims=True)) / len(inputs)
    blame = error @ output[:-1].T * (active > 0)
    return np.vstack((inputs.T @ blame, blame.sum(0))), np.vstack((active.T @ error, error.sum(0)))


def balanced(allowed: Flags, weight: Floats, balance: float) -> Floats:
    """Gives examples of rare labels more weight."""
    shares = allowed / allowed.sum(1, keepdims=True)
    commonness = weight @ shares**3  # examples that allow many labels say little about any
    rebalanced: Floats = weight / (allowed @ commonness) ** balance
    return rebalanced


def _layer(inputs: int, outputs: int, rng: np.random.Generator) -> Features:
    return rng.standard_normal((inputs + 1, outputs), np.float32) / np.float32(np.sqrt(inputs))


class _Adam:
    def __init__(self, layer: Features) -> None:
        self._layer, self._mean, self._square = layer, np.zeros_like(layer), np.full_like(layer, 1e-4)

    def step(self, gradient: Features, rate: float, decay: float) -> None:
        self._mean += 0.1 * (gradient - self._mean)
        self._square += 0.01 * (gradient * gradient - self._square)
        self._layer[:-1] *= 1 - rate * decay
        self._layer -= rate * self._mean / np.sqrt(self._square + 1e-12)
