import itertools

import numpy as np
import pytest

from groupwatch.activity.hypergraph import reinforce
from groupwatch.labels import INTERACTIONS

PAIRS = np.array(list(itertools.combinations(range(4), 2)))


def reinforced(kind, chances, otherwise="standing_side_by_side"):
    probabilities = np.zeros((len(PAIRS), len(INTERACTIONS)))
    probabilities[:, INTERACTIONS.index(kind)] = chances
    probabilities[:, INTERACTIONS.index(otherwise)] = np.where(chances, 1 - np.array(chances), 0)
    probabilities[:, 0] += np.equal(chances, 0)
    return reinforce(probabilities, PAIRS, 4)[:, INTERACTIONS.index(kind)]


def test_a_doubtful_pair_within_a_cluster_is_raised_and_an_outsider_is_not():
    assert reinforced("standing_in_a_row", [0.9, 0.3, 0, 0.9, 0, 0]) == pytest.approx([0.9, 0.7, 0, 0.9, 0, 0])


def test_a_pair_that_most_likely_does_not_interact_is_left_alone():
    chances = [0.9, 0.3, 0, 0.9, 0, 0]
    assert reinforced("standing_in_a_row", chances, otherwise="none") == pytest.approx(chances)


def test_approaching_does_not_spread():
    chances = [0.9, 0.3, 0, 0.9, 0, 0]
    assert reinforced("approaching", chances) == pytest.approx(chances)
