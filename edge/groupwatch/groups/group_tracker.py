"""Keeps groups, and their ids, while people join, leave and hide."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from groupwatch.groups.clustering import average_linkage
from groupwatch.groups.moving_average import MovingAverage
from groupwatch.records import Flags, Floats, Ints

SMOOTHING_S = 1.0
MAX_LOG_ODDS = 4.0  # so that no single pair outvotes the rest of a group
HIDDEN_RELIABILITY = 0.1
HYSTERESIS = 0.5  # in log-odds, for staying as things are


@dataclass(frozen=True, slots=True)
class Partition:
    """Everyone belongs to one cluster: a group, or a person alone."""

    cluster_of: Ints  # (N,) counted from 0
    group_ids: dict[int, int]  # by cluster, for those of two or more
    affinity: Floats  # (E,) smoothed log-odds that each pair is together


class GroupTracker:
    def __init__(self) -> None:
        self._affinity = MovingAverage(SMOOTHING_S)
        self._group_of: dict[int, int] = {}  # by track id
        self._last_id = 0

    def update(self, time: float, ids: Ints, pairs: Ints, log_odds: Floats, in_view: Flags) -> Partition:
        """`pairs` holds rows of `ids`. Someone out of view joins nobody, and is slow to leave."""
        tracks = ids.tolist()
        before = np.array([self._group_of.get(track, -track - 1) for track in tracks], np.int64)
        together = before[pairs[:, 0]] == before[pairs[:, 1]]
        odds = np.clip(log_odds, -MAX_LOG_ODDS, np.where(in_view | together, MAX_LOG_ODDS, 0))
        affinity = self._affinity.update(time, ids[pairs], odds[:, None], np.where(in_view, 1, HIDDEN_RELIABILITY))[
            :, 0
        ]
        cluster_of = average_linkage(len(ids), pairs, affinity + np.where(together, HYSTERESIS, -HYSTERESIS))
        clusters = cluster_of.tolist()
        group_ids = self._assign_ids(clusters, before.tolist())
        self._group_of = {
            track: group_ids[cluster] for track, cluster in zip(tracks, clusters, strict=True) if cluster in group_ids
        }
        return Partition(cluster_of, group_ids, affinity)

    def _assign_ids(self, clusters: list[int], before: list[int]) -> dict[int, int]:
        """An id goes to the cluster with most of its members, and of two equal claims the older id wins."""
        unnamed = {cluster for cluster, size in Counter(clusters).items() if size > 1}
        shared = Counter(claim for claim in zip(before, clusters, strict=True) if claim[0] > 0)
        group_ids: dict[int, int] = {}
        taken = set()
        for group, cluster in sorted(shared, key=lambda claim: (-shared[claim], claim)):
            if cluster in unnamed and group not in taken:
                group_ids[cluster] = group
                unnamed.remove(cluster)
                taken.add(group)
        for cluster in sorted(unnamed):
            self._last_id += 1
            group_ids[cluster] = self._last_id
        return group_ids
