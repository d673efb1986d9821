"""Average linkage: finds the groups without being told how many there are."""

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints


@kernel
def average_linkage(count: int, pairs: Ints, affinity: Floats) -> Ints:
    """Numbers each person's cluster from 0. Merges the two with the greatest mean affinity while it is positive.

    Two people who are no pair have an affinity of 0.
    """
    between, size = np.zeros((count, count)), np.ones(count)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        between[a, b] = between[b, a] = affinity[pair]
    positive = np.flatnonzero(affinity > 0)
    root = np.arange(count)
    while True:
        strongest, kept, absorbed = 0.0, -1, -1
        for edge in positive:
            a, b = root[pairs[edge, 0]], root[pairs[edge, 1]]
            if a != b and between[a, b] > strongest * size[a] * size[b]:
                strongest, kept, absorbed = between[a, b] / (size[a] * size[b]), min(a, b), max(a, b)
        if kept < 0:
            break
        size[kept] += size[absorbed]
        for other in range(count):
            between[kept, other] += between[absorbed, other]
            between[other, kept] = between[kept, other]
            if root[other] == absorbed:
                root[other] = kept
    clusters, found = np.empty(count, np.int64), 0
    for person in range(count):
        if root[person] == person:
            clusters[person] = found
            found += 1
        else:
            clusters[person] = clusters[root[person]]
    return clusters
