"""Fits the structured SVM by block-coordinate Frank-Wolfe (Lacoste-Julien, Jaggi, Schmidt and Pletscher).

It minimises strength / 2 * |w - start|^2 + the mean over examples of max(loss + score) - score of the truth.
"""

from typing import NamedTuple

import numpy as np

from groupwatch.activity import ssvm
from groupwatch.activity.cues import FactorTree, Levels
from groupwatch.activity.ssvm import Labelling
from groupwatch.records import Flags, Floats
from groupwatch_training.clips import to_group_activities

REGULARISATION = 0.002
STEPS_BETWEEN_CHECKS = 10_000
MAX_STEPS = 160_000
TOLERANCE = 0.004
ARGMAX = np.array([0.5 * name.startswith("scale:") for name in ssvm.PARAMETERS])  # each node takes its likeliest label


class Example(NamedTuple):
    tree: FactorTree
    truth: Floats  # its joint features
    loss: Levels  # what each label of each node adds to the loss


class Solution(NamedTuple):
    weights: Floats
    objective: float
    duality_gap: float  # the best possible objective is at most this much lower


def make_example(tree: FactorTree, actions: Flags, activities: Flags, scene: Flags) -> Example:
    """Each level is a third of the loss. Where several labels are allowed, the likeliest stands for the truth."""
    wrong = np.zeros_like(tree.probabilities.clusters)
    np.add.at(wrong, tree.cluster_of, ~to_group_activities(activities) * tree.share[:, None])
    wrong = (wrong - wrong.min(1, keepdims=True)) / np.bincount(tree.cluster_of, tree.share)[:, None]
    loss = Levels(~actions / 3, wrong / 3, ~scene / 3)
    people, clusters, whole = (
        np.where(cost == 0, probability, -1).argmax(-1)
        for cost, probability in zip(loss, tree.probabilities, strict=True)
    )
    return Example(tree, ssvm.joint_features(tree, Labelling(people, clusters, int(whole))), loss)


def fit_ssvm(examples: list[Example], start: Floats = ARGMAX, strength: float = REGULARISATION) -> Solution:
    """The weights in the loop count from `start`, and a loss is less the margin that `start` already has."""
    rng, count = np.random.default_rng(0), len(examples)
    weights, shares, losses = np.zeros(ssvm.DIMENSIONS), np.zeros((count, ssvm.DIMENSIONS)), np.zeros(count)
    averaged, averaged_loss, total_loss = weights.copy(), 0.0, 0.0
    order = np.concatenate([rng.permutation(count) for _ in range(MAX_STEPS // count + 1)])[:MAX_STEPS]
    for done, index in enumerate(order, 1):
        difference, loss = _most_violated(start + weights, examples[index])
        loss -= float(start @ difference)
        away = shares[index] - difference / (strength * count)
        gap = strength * (away @ weights) - losses[index] + loss / count
        step = min(max(gap / (strength * (away @ away) + 1e-300), 0.0), 1.0)
        gained = step * (loss / count - losses[index])
        weights -= step * away
        shares[index] -= step * away
        losses[index] += gained
        total_loss += gained
        averaged += 2 / (done + 1) * (weights - averaged)
        averaged_loss += 2 / (done + 1) * (total_loss - averaged_loss)
        if done % STEPS_BETWEEN_CHECKS == 0:
            primal = objective(start + averaged, examples, start, strength)
            solution = Solution(
                start + averaged, primal, float(primal - (averaged_loss - _penalty(averaged, strength)))
            )
            if solution.duality_gap < TOLERANCE:
                break
    return solution


def objective(
    weights: Floats, examples: list[Example], start: Floats = ARGMAX, strength: float = REGULARISATION
) -> float:
    violations = (_most_violated(weights, example) for example in examples)
    return _penalty(weights - start, strength) + float(
        np.mean([loss - weights @ difference for difference, loss in violations])
    )


def _penalty(weights: Floats, strength: float) -> float:
    return strength / 2 * float(weights @ weights)


def _most_violated(weights: Floats, example: Example) -> tuple[Floats, float]:
    """For the labelling with the best score plus loss: the truth's features less its own, and its loss."""
    tree, cost = example.tree, example.loss
    worst = ssvm.infer(weights, tree, cost)
    by_person = cost.people[np.arange(len(tree.cluster_of)), worst.actions]
    by_person += cost.clusters[tree.cluster_of, worst.activities[tree.cluster_of]]
    return example.truth - ssvm.joint_features(tree, worst), float(tree.share @ by_person + cost.scene[worst.scene])
