"""Fits the confidences, so that a label told with 0.9 is right nine times in ten."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge.activity import ssvm
from edge.activity.recogniser import confidence_inputs
from edge.activity.words import ACTIVITIES, GROUP_ACTIVITIES
from edge.records import Floats
from groupwatch_models.training.frank_wolfe import Example

UNCHANGED = np.array([1.0, 0.0, 0.0])  # takes the probability at its word
STIFFNESS = np.array([10.0, 1.0, 1.0])  # how hard a label's model is drawn toward that


def calibrate(weights: Floats, examples: list[Example]) -> tuple[Floats, Floats]:
    """The confidence tables for groups and for the scene."""
    groups, scenes = [], []
    for tree, _, loss in examples:
        told, sizes = ssvm.infer(weights, tree), np.bincount(tree.party)
        if loss.scene.any():
            scenes.append((told.scene, tree.probabilities.scene[told.scene], sizes.sum(), loss.scene[told.scene] == 0))
        for party in np.flatnonzero((sizes > 1) & loss.parties.any(1)):
            label = told.activities[party]
            groups.append(
                (label, tree.probabilities.parties[party, label], sizes[party], loss.parties[party, label] == 0)
            )
    return _table(np.reshape(groups, (-1, 4)), len(GROUP_ACTIVITIES)), _table(
        np.reshape(scenes, (-1, 4)), len(ACTIVITIES)
    )


def _table(verdicts: Floats, labels: int) -> Floats:
    """From rows of label, probability, people and whether it was right."""
    table = np.empty((labels, len(UNCHANGED)))
    for label in range(labels):
        _, probability, people, right = verdicts[verdicts[:, 0] == label].T
        table[label] = minimize(_cost, UNCHANGED, (confidence_inputs(probability, people), right), jac=True).x
    return table


def _cost(model: Floats, inputs: Floats, right: Floats) -> tuple[float, Floats]:
    odds, drawn = inputs @ model, STIFFNESS * (model - UNCHANGED)
    value = np.sum(np.logaddexp(0, odds) - right * odds) + drawn @ (model - UNCHANGED)
    return float(value), inputs.T @ (expit(odds) - right) + 2 * drawn
