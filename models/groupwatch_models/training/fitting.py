"""Fits the weights in two stages: the senses on observations, and the rest on what the senses made of unseen clips."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from edge.activity import inputs
from edge.activity.assessor import Assessor
from edge.activity.network import Features, Network
from edge.activity.weights import Senses, Weights
from edge.activity.words import ACTIVITIES, EXERCISES
from edge.records import Flags, Floats
from groupwatch_models.training import staging
from groupwatch_models.training.calibration import calibrate
from groupwatch_models.training.descent import Recipe, balanced, fit_network
from groupwatch_models.training.frank_wolfe import Example, Solution, fit_ssvm, make_example
from groupwatch_models.training.lessons import Lesson, merge

BOND = Recipe(units=48, steps=6000, balance=0, blur=0.15, decay=0.1)
ACTION = Recipe(units=32, steps=1000, balance=0.2)
EXERCISE = Recipe(units=48, steps=4000, balance=0, blur=0.05, decay=0.1)
SOCIAL = Recipe(units=64, steps=2500, balance=0.5, blur=0.8, decay=1)
INTERACTION = Recipe(units=48, steps=3000, balance=0.5, blur=0.3)
SSVM_EXAMPLES = 2000
SSVM_BALANCE = 0.4
DANCING_WEIGHT = 0.2  # it is far rarer before a camera than in the clips
CALIBRATION_EXAMPLES = 8000
STAGED_SHARE = 0.2  # of all the weight
MOST_MOMENTS = 300  # of one lesson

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
    movement = [inputs.for_movement(each) for each in seen]
    bond_inputs = [inputs.for_bond(each) for each in seen]
    bond = _fit(lessons, bond_inputs, [truth.bond for truth in truths], BOND)
    social = [
        inputs.for_social(each, bond.probabilities(pairs)[:, 1]) for each, pairs in zip(seen, bond_inputs, strict=True)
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
    assessments = _thinned([assessor.assess(moment.time, moment.seen) for moment in lesson.moments])
    truths = _thinned([moment.truth for moment in lesson.moments])
    examples = [
        make_example(assessment.tree, truth.action, truth.activity, truth.scene[0])
        for assessment, truth in zip(assessments, truths, strict=True)
    ]
    return Rehearsal(
        lesson,
        examples,
        np.concatenate([truth.scene for truth in truths]),
        np.concatenate([assessment.interaction_inputs for assessment in assessments]),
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
    labelled = ~scenes.all(1)
    rarity = np.where(labelled & scenes[:, ACTIVITIES.index("dancing")], DANCING_WEIGHT, 1)
    solution = fit_ssvm(_draw(examples, balanced(scenes, weight, SSVM_BALANCE) * rarity * labelled, SSVM_EXAMPLES))
    groups, scene = calibrate(solution.weights, _draw(examples, weight * rarity, CALIBRATION_EXAMPLES))
    return Weights(senses, interaction, solution.weights, groups, scene), solution


def _fit(lessons: list[Lesson], given: Sequence[Features], allowed: Sequence[Flags], recipe: Recipe) -> Network:
    telling = [labels.any(1) & ~labels.all(1) for labels in allowed]
    kept = np.concatenate(telling)
    weight = _weights(lessons, [int(rows.sum()) for rows in telling])
    return fit_network(np.concatenate(given)[kept], np.concatenate(allowed)[kept], weight, recipe)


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


def _draw(examples: list[Example], weight: Floats, count: int) -> list[Example]:
    return [examples[index] for index in np.random.default_rng(0).choice(len(examples), count, p=weight / weight.sum())]


def _thinned(items: list[Item]) -> list[Item]:
    """Neighbours in time teach much the same, so all but the shortest lessons give every second one or fewer."""
    return items[:: 1 + (len(items) > 30) + len(items) // MOST_MOMENTS]
