import itertools

import numpy as np
import pytest

from groupwatch.activity import ssvm
from groupwatch.activity.cues import CUES, FactorTree, Levels
from groupwatch.activity.names import indices
from groupwatch.activity.ssvm import Labelling
from groupwatch.labels import ACTIONS, ACTIVITIES, GROUP_ACTIVITIES
from groupwatch_training import frank_wolfe

COUNTS = len(ACTIONS), len(GROUP_ACTIVITIES), len(ACTIVITIES)


def random_tree(cluster_of, rng):
    sizes = len(cluster_of), max(cluster_of) + 1, None
    levels = Levels(*(rng.dirichlet(np.full(count, 0.5), size) for count, size in zip(COUNTS, sizes, strict=True)))
    cues = Levels(levels.people, *(rng.normal(0, 0.3, (*level.shape, len(CUES))) for level in levels[1:]))
    cues.clusters[..., 0], cues.scene[..., 0] = levels[1:]
    return FactorTree(np.array(cluster_of), rng.dirichlet(np.ones(len(cluster_of))), levels, cues)


@pytest.mark.parametrize("cluster_of", [[0], [0, 0], [1, 0], [0, 0, 0], [0, 1, 0]])
@pytest.mark.parametrize("bonus_size", [0, 0.5])
def test_inference_finds_what_brute_force_finds(cluster_of, bonus_size):
    rng = np.random.default_rng([*cluster_of, int(10 * bonus_size)])
    tree, weights = random_tree(cluster_of, rng), rng.normal(size=ssvm.DIMENSIONS)
    bonus = Levels(*(bonus_size * rng.normal(size=level.shape) for level in tree.probabilities))

    def value(labelling):
        earned = (
            bonus.people[range(len(cluster_of)), labelling.actions]
            + bonus.clusters[cluster_of, labelling.activities[cluster_of]]
        )
        return weights @ ssvm.joint_features(tree, labelling) + tree.share @ earned + bonus.scene[labelling.scene]

    everything = itertools.product(
        map(np.array, itertools.product(range(COUNTS[0]), repeat=len(cluster_of))),
        map(np.array, itertools.product(range(COUNTS[1]), repeat=max(cluster_of) + 1)),
        range(COUNTS[2]),
    )
    assert value(ssvm.infer(weights, tree, bonus)) == pytest.approx(max(value(Labelling(*it)) for it in everything))


def test_the_duality_gap_bounds_how_much_better_any_weights_could_be():
    rng, examples = np.random.default_rng(0), []
    for _ in range(60):
        tree = random_tree([0, 0, 1], rng)
        people, clusters, scene = tree.probabilities
        masks = (
            np.eye(COUNTS[0])[people.argmax(1)],
            np.eye(COUNTS[2])[indices(ACTIVITIES, GROUP_ACTIVITIES)[clusters.argmax(1)[tree.cluster_of]]],
            scene == scene.max(),
        )
        examples.append(frank_wolfe.make_example(tree, *(mask.astype(bool) for mask in masks)))
    solution = frank_wolfe.fit_ssvm(examples)
    assert 0 <= solution.duality_gap < frank_wolfe.TOLERANCE < 0.2 * solution.objective
    for size in [0.001, 0.01, 0.1] * 10:
        other = solution.weights + size * rng.normal(size=ssvm.DIMENSIONS)
        assert frank_wolfe.objective(other, examples) >= solution.objective - solution.duality_gap
    told = [ssvm.infer(solution.weights, it.tree, Levels(*map(np.zeros_like, it.loss))).scene for it in examples]
    assert np.mean([it.loss.scene[scene] == 0 for it, scene in zip(examples, told, strict=True)]) > 0.8
