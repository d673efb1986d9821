"""The structured SVM that labels actions, group activities and the scene in one consistent decision.

    score = scene term + sum over clusters of share * (cluster term + fit within the scene)
                       + sum over people of share * (action term + fit with the cluster's activity)

A cluster is a group, or a person alone. A term is one scale on the label's evidence, which all labels of a level share,
plus the label's own weights on its cues. People hang from clusters and clusters from the scene, so the graph is a tree
and one pass up and down finds the best labelling exactly.
"""

from typing import NamedTuple

import numpy as np

from groupwatch.activity.cues import CUES, GROUP_ACTIVITY_OF, FactorTree, Levels
from groupwatch.kernel import kernel
from groupwatch.labels import ACTIONS, ACTIVITIES, GROUP_ACTIVITIES
from groupwatch.records import Floats, Ints

_SHARED = ("scale:action", "scale:group", "scale:scene", "agreement")
_ACTION_SCALE, _GROUP_SCALE, _SCENE_SCALE, _AGREEMENT = range(len(_SHARED))
_EVIDENCE = CUES.index("evidence")

PARAMETERS = (  # the weight vector, which _blocks divides
    *_SHARED,
    *(f"bias:action:{action}" for action in ACTIONS),
    *(f"{cue}:group:{activity}" for activity in GROUP_ACTIVITIES for cue in CUES),
    *(f"{cue}:scene:{activity}" for activity in ACTIVITIES for cue in CUES),
    *(f"fit:{activity}:{action}" for activity in GROUP_ACTIVITIES for action in ACTIONS),
    *(f"within:{scene}:{activity}" for scene in ACTIVITIES for activity in GROUP_ACTIVITIES),
)
DIMENSIONS = len(PARAMETERS)


class Labelling(NamedTuple):
    actions: Ints  # (N,)
    activities: Ints  # (C,)
    scene: int


def infer(weights: Floats, tree: FactorTree, loss: Levels | None = None) -> Labelling:
    """The labelling with the best score plus `loss`, which training gives, or which bars a label."""
    *terms, fit, within = _terms(weights, GROUP_ACTIVITY_OF, *tree.cues)
    for term, cost in zip(terms, loss or (), strict=False):
        term += cost
    return Labelling(*_max_product(tree.cluster_of, tree.share, terms[0], terms[1], terms[2], fit, within))


def joint_features(tree: FactorTree, labelling: Labelling) -> Floats:
    """The vector whose product with the weights is the labelling's score."""
    features = np.zeros(DIMENSIONS)
    _add_joint_features(features, GROUP_ACTIVITY_OF, tree.cluster_of, tree.share, *tree.cues, *labelling)
    return features


# The kernels learn of the labels from their arguments alone, so that compiled code holds for any table.


@kernel
def _blocks(actions: int, groups: int, scenes: int) -> tuple[int, int, int, int, int]:
    """Where the weights of actions, groups and scenes start among PARAMETERS, and then the two kinds of fit."""
    of_groups = len(_SHARED) + actions
    of_scenes = of_groups + groups * len(CUES)
    fit = of_scenes + scenes * len(CUES)
    return len(_SHARED), of_groups, of_scenes, fit, fit + groups * actions


@kernel
def _add_joint_features(
    features: Floats,
    group_activity_of: Ints,
    cluster_of: Ints,
    share: Floats,
    people: Floats,
    clusters: Floats,
    whole: Floats,
    actions: Ints,
    activities: Ints,
    scene: int,
) -> None:
    of_actions, of_groups, of_scenes, fit, within = _blocks(people.shape[1], clusters.shape[1], len(whole))
    for person, cluster in enumerate(cluster_of):
        action, activity = actions[person], activities[cluster]
        features[_ACTION_SCALE] += share[person] * people[person, action]
        features[_GROUP_SCALE] += share[person] * clusters[cluster, activity, _EVIDENCE]
        features[_AGREEMENT] += share[person] * (activity == group_activity_of[scene])
        features[of_actions + action] += share[person]
        features[fit + activity * people.shape[1] + action] += share[person]
        features[within + scene * clusters.shape[1] + activity] += share[person]
        for cue in range(len(CUES)):
            features[of_groups + activity * len(CUES) + cue] += share[person] * clusters[cluster, activity, cue]
    features[_SCENE_SCALE] += whole[scene, _EVIDENCE]
    for cue in range(len(CUES)):
        features[of_scenes + scene * len(CUES) + cue] += whole[scene, cue]


@kernel
def _terms(
    weights: Floats, group_activity_of: Ints, people: Floats, clusters: Floats, whole: Floats
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """The score of each label of each node, and of each two labels of neighbouring levels."""
    actions, groups, scenes = people.shape[1], clusters.shape[1], len(whole)
    of_actions, of_groups, of_scenes, of_fit, of_within = _blocks(actions, groups, scenes)
    action_term, group_term, scene_term = np.empty_like(people), np.empty((len(clusters), groups)), np.empty(scenes)
    fit, within = np.empty((groups, actions)), np.empty((scenes, groups))
    for action in range(actions):
        for person in range(len(people)):
            action_term[person, action] = weights[_ACTION_SCALE] * people[person, action] + weights[of_actions + action]
        for group in range(groups):
            fit[group, action] = weights[of_fit + group * actions + action]
    for cluster in range(len(clusters)):
        for group in range(groups):
            own = weights[of_groups + group * len(CUES) :]
            group_term[cluster, group] = _term(weights[_GROUP_SCALE], own, clusters[cluster, group])
    for scene in range(scenes):
        scene_term[scene] = _term(weights[_SCENE_SCALE], weights[of_scenes + scene * len(CUES) :], whole[scene])
        for group in range(groups):
            agreement = weights[_AGREEMENT] * (group == group_activity_of[scene])
            within[scene, group] = weights[of_within + scene * groups + group] + agreement
    return action_term, group_term, scene_term, fit, within


@kernel
def _term(scale: float, own: Floats, cues: Floats) -> float:
    term = scale * cues[_EVIDENCE]
    for cue in range(len(cues)):
        term += own[cue] * cues[cue]
    return float(term)


@kernel
def _max_product(
    cluster_of: Ints, share: Floats, people: Floats, clusters: Floats, whole: Floats, fit: Floats, within: Floats
) -> tuple[Ints, Ints, int]:
    cluster_share, cluster_score = np.zeros(len(clusters)), np.zeros(clusters.shape)
    best_action = np.zeros((len(people), len(fit)), np.int64)
    for person, cluster in enumerate(cluster_of):
        cluster_share[cluster] += share[person]
        for activity in range(len(fit)):
            best, best_action[person, activity] = _best(people[person], 1.0, fit[activity])
            cluster_score[cluster, activity] += share[person] * (best + clusters[cluster, activity])

    scene_score, best_activity = whole.copy(), np.zeros((len(whole), len(clusters)), np.int64)
    for scene in range(len(whole)):
        for cluster in range(len(clusters)):
            best, best_activity[scene, cluster] = _best(cluster_score[cluster], cluster_share[cluster], within[scene])
            scene_score[scene] += best

    winner = int(np.argmax(scene_score))
    activities, actions = best_activity[winner].copy(), np.empty(len(people), np.int64)
    for person, cluster in enumerate(cluster_of):
        actions[person] = best_action[person, activities[cluster]]
    return actions, activities, winner


@kernel
def _best(own: Floats, share: float, fit: Floats) -> tuple[float, int]:
    best, chosen = -np.inf, 0
    for label in range(len(own)):
        if own[label] + share * fit[label] > best:
            best, chosen = own[label] + share * fit[label], label
    return best, chosen
