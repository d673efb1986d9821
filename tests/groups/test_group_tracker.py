import itertools

import numpy as np
import pytest

from groupwatch.groups.clustering import average_linkage
from groupwatch.groups.group_tracker import GroupTracker
from groupwatch.groups.moving_average import MovingAverage


class Feed:
    """Tells a grouper who is together, three times a second."""

    def __init__(self):
        self.tracker, self.time = GroupTracker(), 0.0

    def play(self, seconds, *clusters, hidden=(), sureness=3.0):
        ids = np.array(sorted(itertools.chain(*clusters)))
        pairs = np.array(list(itertools.combinations(range(len(ids)), 2)))
        together = np.array([any({a, b} <= set(cluster) for cluster in clusters) for a, b in ids[pairs].tolist()])
        in_view = ~np.isin(ids[pairs], hidden).any(1)
        for _ in range(round(3 * seconds)):
            self.time += 1 / 3
            found = self.tracker.update(self.time, ids, pairs, np.where(together, sureness, -sureness), in_view)
        return {group: ids[found.cluster_of == cluster].tolist() for cluster, group in found.group_ids.items()}


def test_an_id_outlasts_every_founder():
    feed = Feed()
    assert feed.play(2, [1, 2], [3]) == {1: [1, 2]}
    assert feed.play(2, [1, 2, 3], [4]) == {1: [1, 2, 3]}
    assert feed.play(2, [1], [2, 3, 4]) == {1: [2, 3, 4]}
    assert feed.play(2, [3, 4]) == {1: [3, 4]}


def test_the_larger_part_keeps_the_id_in_a_merge_and_in_a_split():
    feed = Feed()
    assert feed.play(2, [1, 2], [3, 4, 5]) == {1: [1, 2], 2: [3, 4, 5]}
    assert feed.play(2, [1, 2, 3, 4, 5]) == {2: [1, 2, 3, 4, 5]}
    assert feed.play(2, [1, 2], [3, 4, 5]) == {3: [1, 2], 2: [3, 4, 5]}


def test_someone_hidden_is_slow_to_leave_and_joins_nobody():
    feed = Feed()
    feed.play(2, [1, 2, 3], [4])
    assert feed.play(5, [1, 2, 4], [3], hidden=[3, 4]) == {1: [1, 2, 3]}
    assert feed.play(10, [1, 2, 4], [3], hidden=[3, 4]) == {1: [1, 2]}


@pytest.mark.parametrize("before", [[[1, 2]], [[1], [2]]])
def test_faint_evidence_changes_nothing(before):
    feed = Feed()
    groups = feed.play(2, *before)
    assert feed.play(10, [1, 2], sureness=0.2) == feed.play(10, [1], [2], sureness=0.2) == groups


@pytest.mark.parametrize("seed", range(30))
def test_no_two_clusters_still_attract(seed):
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in itertools.combinations(range(9), 2) if rng.random() < 0.6])
    affinity = rng.normal(size=len(pairs))
    clusters = average_linkage(9, pairs, affinity)
    ends = np.sort(clusters[pairs])
    assert set(clusters) == set(range(clusters.max() + 1))
    for a, b in itertools.combinations_with_replacement(set(clusters), 2):
        assert affinity[(ends == (a, b)).all(1)].sum() * (1 if a == b else -1) >= 0


def test_a_moving_average_decays_and_forgets():
    average, keys = MovingAverage(time_constant_s=1 / np.log(2)), np.array([3, 7])
    average.update(0, keys, np.array([[6.0], [6.0]]), np.ones(2))
    assert average.update(1, keys[1:], np.zeros((1, 1)), np.ones(1)).ravel() == pytest.approx([2])
    assert average.update(2, keys, np.ones((2, 1)), np.array([1.0, 0.0])).ravel() == pytest.approx([1, 2])


def test_pairs_of_ids_of_any_size_keep_their_own_averages():
    average, pairs = MovingAverage(time_constant_s=np.inf), np.array([[1, 2], [1, 2**32 + 2], [2**62, 2**62 + 1]])
    average.update(0, pairs, np.array([[2.0], [4.0], [6.0]]), np.ones(3))
    assert average.update(1, pairs[1:], np.zeros((2, 1)), np.ones(2)).ravel() == pytest.approx([2, 3])
