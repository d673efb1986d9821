"""A classifier with one hidden layer, and helpers for its inputs and outputs."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
from numpy.typing import NDArray

from edge.kernel import kernel
from edge.records import Floats, Ints

Features = NDArray[np.float32]


@dataclass(frozen=True, slots=True)
class Network:
    """The last row of each layer is its bias."""

    hidden: Features  # (inputs + 1, units)
    output: Features  # (units + 1, labels)

    def probabilities(self, inputs: Features) -> Floats:
        return _forward(inputs, self.hidden, self.output)


def side_by_side(*blocks: Features | Floats) -> Features:
    return np.concatenate(blocks, axis=1, dtype=np.float32)


def columns(names: tuple[str, ...], *patterns: str) -> Ints:
    """Where the names stand that match these patterns, in the patterns' order."""
    return np.array([index for pattern in patterns for index, name in enumerate(names) if fnmatchcase(name, pattern)])


def log_odds(probability: Floats) -> Floats:
    return np.log((probability + 1e-4) / (1 - probability + 1e-4))


@kernel
def _forward(inputs: Features, hidden: Features, output: Features) -> Floats:
    """Plain loops: at this size BLAS's threads cost more than they give."""
    units, labels = hidden.shape[1], output.shape[1]
    probabilities = np.empty((len(inputs), labels))
    active, scores = np.empty(units, np.float32), np.empty(labels, np.float32)
    for row in range(len(inputs)):
        for unit in range(units):
            active[unit] = hidden[-1, unit]
        for column in range(inputs.shape[1]):
            value = inputs[row, column]
            for unit in range(units):
                active[unit] += value * hidden[column, unit]
        for label in range(labels):
            scores[label] = output[units, label]
        for unit in range(units):
            value = max(active[unit], np.float32(0))
            for label in range(labels):
                scores[label] += value * output[unit, label]
        best, total = scores.max(), 0.0
        for label in range(labels):
            probabilities[row, label] = np.exp(scores[label] - best)
            total += probabilities[row, label]
        for label in range(labels):
            probabilities[row, label] /= total
    return probabilities
