"""Fits the weights in two stages: the senses on observations, and the rest on what unfitted senses made of them."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge.activity import context, ssvm
from edge.activity.assessor import Assessment, Assessor, interaction_inputs, log_odds
from edge.activity.network import Features, Network
from edge.activity.weights import Senses, Weights
from edge.activity.words import ACTIVITIES, EXERCISES, GROUP_ACTIVITIES
from edge.records import Flags, Floats
from groupwatch_models.training import staging
from groupwatch_models.training.descent import Recipe, balanced, fit_network
from groupwatch_models.training.frank_wolfe import Example, Solution, fit_ssvm, make_example
from groupwatch_models.training.lessons import Lesson, Moment, merge

BOND = Recipe(units=32, steps=1500, balance=0)
ACTION = Recipe(units=32, steps=1000, balance=0.2)
EXERCISE = Recipe(units=48, steps=1500, balance=0.3)
SOCIAL = Recipe(units=64, steps=2500, balance=0.5)
INTERACTION = Recipe(units=48, steps=2000, balance=0.5)
SSVM_EXAMPLES = 1000
CALIBRATION_EXAMPLES = 4000
STAGED_SHARE = 0.2
MOST_MOMENTS = 60  # of a lesson; neighbours in time teach much the same

Item = TypeVar("Item")


class Rehearsal(NamedTuple):
    """A lesson as assessed by senses that were not fitted on its clip."""

    lesson: Lesson
    examples: list[Example]
    scenes: Flags
    interaction_inputs: Features
    interactions: Flags


def fit_senses(lessons: list[Lesson]) -> Senses:
    seen, truths = zip(*(merge(_thinned(lesson.moments)) for lesson in lessons), strict=True)
    movement = [context.movement_inputs(each) for each in seen]
    bond_inputs = [context.bond_inputs(each) for each in seen]
    bond = _fit(lessons, bond_inputs, [truth.bond for truth in truths], BOND)
    social = [
        context.social_inputs(each, moving, bond.probabilities(pairs)[:, 1])
        for each, moving, pairs in zip(seen, movement, bond_inputs, strict=True)
    ]
    exercises, others = zip(*(np.hsplit(truth.activity, [len(EXERCISES)]) for truth in truths), strict=True)
    either = [np.column_stack((exercise, other.any(1))) for exercise, other in zip(exercises, others, strict=True)]
    return Senses(
        bond=bond,
        action=_fit(lessons, movement, [truth.action for truth in truths], ACTION),
        exercise=_fit(lessons, movement, either, EXERCISE),
        social=_fit(lessons, social, others, SOCIAL),
    )


def rehearse(lesson: Lesson, senses: Senses) -> Rehearsal:
    assessor = Assessor(senses)
    assessed: list[tuple[Moment, Assessment]] = _thinned(
        [(moment, assessor.assess(moment.time, moment.seen)) for moment in lesson.moments]
    )
    truths = [moment.truth for moment, _ in assessed]
    return Rehearsal(
        lesson,
        [
            make_example(it.tree, moment.truth.action, moment.truth.activity, moment.truth.scene[0])
            for moment, it in assessed
        ],
        np.concatenate([truth.scene for truth in truths]),
        np.concatenate([interaction_inputs(moment.seen, assessment) for moment, assessment in assessed]),
        np.concatenate([truth.interaction for truth in truths]),
    )


def fit_decisions(senses: Senses, rehearsals: list[Rehearsal]) -> tuple[Weights, Solution]:
    lessons = [rehearsal.lesson for rehearsal in rehearsals]
    interaction = _fit(
        lessons, [it.interaction_inputs for it in rehearsals], [it.interactions for it in rehearsals], INTERACTION
    )
    examples = [example for rehearsal in rehearsals for example in rehearsal.examples]
    weight = _weights(lessons, [len(rehearsal.examples) for rehearsal in rehearsals])
    scenes = np.concatenate([rehearsal.scenes for rehearsal in rehearsals])
    solution = fit_ssvm(_draw(examples, balanced(scenes, weight, SOCIAL.balance) * ~scenes.all(1), SSVM_EXAMPLES))
    groups, scene = _calibrate(solution.weights, _draw(examples, weight, CALIBRATION_EXAMPLES))
    return Weights(senses, interaction, solution.weights, groups, scene), solution


def _fit(lessons: list[Lesson], inputs: Sequence[Features], allowed: Sequence[Flags], recipe: Recipe) -> Network:
    telling = [labels.any(1) & ~labels.all(1) for labels in allowed]
    kept = np.concatenate(telling)
    weight = _weights(lessons, [int(rows.sum()) for rows in telling])
    return fit_network(np.concatenate(inputs)[kept], np.concatenate(allowed)[kept], weight, recipe)


def _weights(lessons: list[Lesson], counts: list[int]) -> Floats:
    """Each example's weight. A long clip counts for more than a short one, and a large collection for more than a
    small one, but far less than in proportion."""
    clips: Counter[tuple[str, str]] = Counter()
    for lesson, count in zip(lessons, counts, strict=True):
        clips[lesson.collection, lesson.clip] += count
    collections: dict[str, float] = {}
    for (collection, _), count in clips.items():
        collections[collection] = collections.get(collection, 0) + count**0.3
    shares = {collection: size**0.5 for collection, size in collections.items()}
    filmed = sum(share for collection, share in shares.items() if collection != staging.COLLECTION)
    shares[staging.COLLECTION] = STAGED_SHARE / (1 - STAGED_SHARE) * filmed or 1
    each = [
        shares[lesson.collection] / collections[lesson.collection] / clips[lesson.collection, lesson.clip] ** 0.7
        if count
        else 0
        for lesson, count in zip(lessons, counts, strict=True)
    ]
    return np.repeat(each, counts)


def _calibrate(weights: Floats, examples: list[Example]) -> tuple[Floats, Floats]:
    """The confidence tables for groups and for the scene."""
    groups, scenes = [], []
    for tree, _, loss in examples:
        told = ssvm.infer(weights, tree, ssvm.Levels(*map(np.zeros_like, loss)))
        if loss.scene.any():
            scenes.append((told.scene, tree.probabilities.scene[told.scene], loss.scene[told.scene] == 0))
        for party in np.flatnonzero((np.bincount(tree.party) > 1) & loss.parties.any(1)):
            label = told.activities[party]
            groups.append((label, tree.probabilities.parties[party, label], loss.parties[party, label] == 0))
    return _platt(np.array(groups), len(GROUP_ACTIVITIES)), _platt(np.array(scenes), len(ACTIVITIES))


def _platt(verdicts: Floats, labels: int) -> Floats:
    """For rows of label, probability and whether it was right: each label's line, drawn toward changing nothing."""
    unchanged = np.array([1.0, 0.0])

    def cost(inputs: Floats, right: Floats) -> Callable[[Floats], tuple[float, Floats]]:
        def with_gradient(line: Floats) -> tuple[float, Floats]:
            odds, moved = inputs @ line, line - unchanged
            value = np.sum(np.logaddexp(0, odds) - right * odds) + 10 * moved @ moved
            return value, inputs.T @ (expit(odds) - right) + 20 * moved

        return with_gradient

    table = np.empty((labels, 2))
    for label in range(labels):
        _, probability, right = verdicts[verdicts[:, 0] == label].T
        inputs = np.column_stack((log_odds(probability), np.ones(len(right))))
        table[label] = minimize(cost(inputs, right), unchanged, jac=True, bounds=[(0.2, None), (None, None)]).x
    return table


def _draw(examples: list[Example], weight: Floats, count: int) -> list[Example]:
    return [examples[index] for index in np.random.default_rng(0).choice(len(examples), count, p=weight / weight.sum())]


def _thinned(items: list[Item]) -> list[Item]:
    return items[:: -(-len(items) // MOST_MOMENTS)]
