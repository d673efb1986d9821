"""Fits the confidences, so that a label told with 0.9 is right nine times in ten."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from groupwatch.activity import ssvm
from groupwatch.activity.gnn import log_odds
from groupwatch.activity.schema import CONFIDENCE_INPUTS
from groupwatch.activity.weights import Weights
from groupwatch.labels import ACTIVITIES, GROUP_ACTIVITIES
from groupwatch.records import Flags, Floats
from groupwatch_training.frank_wolfe import Example

IDENTITY = np.array([float(name == "log_odds") for name in CONFIDENCE_INPUTS])  # takes the probability at its word
REGULARISATION = 0.3 + 10 * IDENTITY  # how hard a label's model is drawn toward that
ANCHOR = np.full(len(IDENTITY), 20.0)  # and toward the model that fine-tuning started from

Outcome = tuple[float, ...]  # the label, whether it was right, and CONFIDENCE_INPUTS


def calibrate(weights: Floats, examples: list[Example], start: Weights | None) -> tuple[Floats, Floats]:
    """The confidence tables for groups and for the scene."""
    groups: list[Outcome] = []
    scenes: list[Outcome] = []
    for tree, _, loss in examples:
        predicted, (_, clusters, scene) = ssvm.infer(weights, tree), tree.probabilities
        scenes += _outcome(predicted.scene, scene, tree.cues.scene, loss.scene == 0)
        for cluster in np.flatnonzero(np.bincount(tree.cluster_of) > 1):
            cues, allowed = tree.cues.clusters[cluster], loss.clusters[cluster] == 0
            groups += _outcome(predicted.activities[cluster], clusters[cluster], cues, allowed)
    if start:
        return _table(groups, start.group_confidence, ANCHOR), _table(scenes, start.scene_confidence, ANCHOR)
    for_groups, for_scenes = (np.tile(IDENTITY, (len(labels), 1)) for labels in (GROUP_ACTIVITIES, ACTIVITIES))
    return _table(groups, for_groups, REGULARISATION), _table(scenes, for_scenes, REGULARISATION)


def is_decided(allowed: Flags, label: int) -> bool:
    """A label that is one of many allowed may be right or wrong. Either of two is right, as walking or crossing is."""
    return not allowed[label] or allowed.sum() <= 2


def _outcome(label: int, probabilities: Floats, cues: Floats, allowed: Flags) -> list[Outcome]:
    odds = float(log_odds(probabilities[label]))
    return [(label, allowed[label], odds, *cues[label])] if is_decided(allowed, label) else []


def _table(outcomes: list[Outcome], start: Floats, strength: Floats) -> Floats:
    table, rows = np.empty_like(start), np.reshape(outcomes, (-1, 2 + len(IDENTITY)))
    for label, model in enumerate(start):
        own = rows[rows[:, 0] == label]
        table[label] = minimize(_cost, model, (model, strength, own[:, 2:], own[:, 1]), jac=True).x
    return table


def _cost(model: Floats, start: Floats, strength: Floats, inputs: Floats, right: Floats) -> tuple[float, Floats]:
    odds, penalty = inputs @ model, strength * (model - start)
    value = np.sum(np.logaddexp(0, odds) - right * odds) + penalty @ (model - start)
    return float(value), inputs.T @ (expit(odds) - right) + 2 * penalty
