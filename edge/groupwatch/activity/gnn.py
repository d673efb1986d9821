"""A small message-passing network, with people as nodes and pairs as edges. Node and edge layers take turns.

An edge layer computes a message for each end of each edge. A node layer takes the mean of its messages, weighted by
attention. So a network with an odd number of hidden layers labels people, and one with an even number pairs.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from groupwatch.activity.names import Names
from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints

Features = NDArray[np.float32]
Layers = tuple[Features, ...]

HIDDEN_UNITS = 32


class FeatureGraph(NamedTuple):
    nodes: Features  # (N, features)
    edges: Features  # (E, features), the same whichever of the two comes first
    pairs: Ints  # (E, 2) rows of `nodes`
    attention: Features  # (E, 2) each pair's share of the attention of each of its people


@dataclass(frozen=True, slots=True)
class Signature:
    """The names of a network's inputs and outputs."""

    node_features: Names
    edge_features: Names
    labels: Names
    depth: int  # hidden layers

    def layer_axes(self) -> list[tuple[Names, Names]]:
        """The names of each layer's rows and columns. Hidden units go by their numbers."""

        def units(blocks: int) -> Names:
            return tuple(f"#{unit}" for unit in range(blocks * HIDDEN_UNITS))

        inputs = [self.node_features, units(2) + self.edge_features]
        inputs += [units(2 + layer % 2) for layer in range(2, self.depth)]
        return [*(((*rows, "#bias"), units(1)) for rows in inputs), ((*units(1), "#bias"), self.labels)]

    def layer_shapes(self) -> list[tuple[int, int]]:
        return [(len(rows), len(columns)) for rows, columns in self.layer_axes()]


class Activations(NamedTuple):
    """Of one layer, kept for backpropagation."""

    inputs: Features
    outputs: Features  # a row for each node, or two for each edge


@dataclass(frozen=True, slots=True)
class GraphNetwork:
    """A layer's rows are its inputs, then its bias. An edge layer has rows for its two nodes before those."""

    layers: Layers  # the last gives the labels' scores

    def probabilities(self, graph: FeatureGraph) -> Floats:
        return _probabilities(self.layers, *graph)

    def forward(self, graph: FeatureGraph) -> list[Activations]:
        return list(map(Activations, *_forward(self.layers, *graph)))


def concat_features(*blocks: Features | Floats) -> Features:
    return np.concatenate(blocks, axis=1, dtype=np.float32)


@kernel
def log_odds(probability: Floats) -> Floats:
    return np.log((probability + 1e-4) / (1 - probability + 1e-4))


@kernel
def softmax(scores: Features) -> Floats:
    probabilities = np.empty(scores.shape)
    for row in range(len(scores)):
        best, total = -np.inf, 0.0
        for label in range(scores.shape[1]):
            best = max(best, scores[row, label])
        for label in range(scores.shape[1]):
            probabilities[row, label] = np.exp(np.float32(max(scores[row, label] - best, -30)))
            total += probabilities[row, label]
        for label in range(scores.shape[1]):
            probabilities[row, label] /= total
    return probabilities


@kernel
def aggregate(sides: Features, pairs: Ints, weight: Features, nodes: int) -> Features:
    """Each node's weighted sum of the messages at its own ends of its edges."""
    sums = np.zeros((nodes, HIDDEN_UNITS), np.float32)
    for side in range(len(sides)):
        node, scale = pairs[side // 2, side % 2], weight[side // 2, side % 2]
        for unit in range(HIDDEN_UNITS):
            sums[node, unit] += scale * sides[side, unit]
    return sums


@kernel
def _probabilities(layers: Layers, nodes: Features, edges: Features, pairs: Ints, attention: Features) -> Floats:
    return softmax(_forward(layers, nodes, edges, pairs, attention)[1][-1])


@kernel
def _forward(
    layers: Layers, nodes: Features, messages: Features, pairs: Ints, attention: Features
) -> tuple[list[Features], list[Features]]:
    """Each layer's inputs and outputs."""
    inputs, outputs = [nodes], [_node_update(nodes, layers[0])]
    nodes = outputs[0]
    for depth in range(1, len(layers) - 1):
        if depth % 2:
            inputs.append(messages)
            messages = _edge_update(messages, nodes, pairs, layers[depth])
        else:
            inputs.append(_side_by_side(nodes, aggregate(messages, pairs, attention, len(nodes))))
            nodes = _node_update(inputs[-1], layers[depth])
        outputs.append(messages if depth % 2 else nodes)
    inputs.append(_both_sides(messages) if len(layers) % 2 else nodes)
    outputs.append(_scores(inputs[-1], layers[-1]))
    return inputs, outputs


@kernel
def _side_by_side(own: Features, heard: Features) -> Features:
    both = np.empty((len(own), 2 * HIDDEN_UNITS), np.float32)
    for node in range(len(own)):
        for unit in range(HIDDEN_UNITS):
            both[node, unit], both[node, HIDDEN_UNITS + unit] = own[node, unit], heard[node, unit]
    return both


@kernel
def _both_sides(sides: Features) -> Features:
    sums = np.empty((len(sides) // 2, HIDDEN_UNITS), np.float32)
    for pair in range(len(sums)):
        for unit in range(HIDDEN_UNITS):
            sums[pair, unit] = sides[2 * pair, unit] + sides[2 * pair + 1, unit]
    return sums


@kernel
def _node_update(inputs: Features, layer: Features) -> Features:
    nodes = _affine(inputs, layer)
    for node in range(len(nodes)):
        for unit in range(HIDDEN_UNITS):
            nodes[node, unit] = max(nodes[node, unit], np.float32(0))
    return nodes


@kernel
def _edge_update(messages: Features, nodes: Features, pairs: Ints, layer: Features) -> Features:
    """`messages` has one row for each pair at first, and then one for each of its sides."""
    own, other = _product(nodes, layer), _product(nodes, layer[HIDDEN_UNITS:])
    from_edge = _affine(messages, layer[2 * HIDDEN_UNITS :])
    sides, shared = np.empty((2 * len(pairs), HIDDEN_UNITS), np.float32), len(messages) == len(pairs)
    for side in range(len(sides)):
        a, b, row = pairs[side // 2, side % 2], pairs[side // 2, 1 - side % 2], side // 2 if shared else side
        for unit in range(HIDDEN_UNITS):
            sides[side, unit] = max(own[a, unit] + other[b, unit] + from_edge[row, unit], np.float32(0))
    return sides


@kernel
def _scores(hidden: Features, layer: Features) -> Features:
    """The last layer, widened to the width for which the loops are unrolled."""
    labels = layer.shape[1]
    scores, block = np.empty((len(hidden), labels), np.float32), np.zeros((len(layer), HIDDEN_UNITS), np.float32)
    for first in range(0, labels, HIDDEN_UNITS):
        count = min(labels - first, HIDDEN_UNITS)
        for row in range(len(layer)):
            for label in range(count):
                block[row, label] = layer[row, first + label]
        wide = _affine(hidden, block)
        for row in range(len(hidden)):
            for label in range(count):
                scores[row, first + label] = wide[row, label]
    return scores


@kernel
def _affine(inputs: Features, layer: Features) -> Features:
    outputs = _product(inputs, layer)
    for row in range(len(outputs)):
        for unit in range(HIDDEN_UNITS):
            outputs[row, unit] += layer[-1, unit]
    return outputs


@kernel
def _product(inputs: Features, layer: Features) -> Features:
    """With the layer's first rows. Plain loops, four inputs at a time: at this size BLAS's threads only cost."""
    outputs, width = np.zeros((len(inputs), HIDDEN_UNITS), np.float32), inputs.shape[1]
    for row in range(len(inputs)):
        for at in range(0, width - 3, 4):
            a, b, c, d = inputs[row, at], inputs[row, at + 1], inputs[row, at + 2], inputs[row, at + 3]
            for unit in range(HIDDEN_UNITS):
                first = a * layer[at, unit] + b * layer[at + 1, unit]
                outputs[row, unit] += first + (c * layer[at + 2, unit] + d * layer[at + 3, unit])
        for at in range(width - width % 4, width):
            for unit in range(HIDDEN_UNITS):
                outputs[row, unit] += inputs[row, at] * layer[at, unit]
    return outputs
