"""The recognition hypergraph: three people who all seem to do one thing are better evidence than any two.

A vertex is a person doing one kind of interaction. An edge joins three people of one kind, and weighs the mean of
their three pair probabilities. Every pair within a cohesive cluster is at least as likely as the cluster's mean,
unless it most likely does not interact at all: far ends of a long queue do not.
"""

import numpy as np

from groupwatch.activity.names import indices
from groupwatch.cluster_search import search_clusters
from groupwatch.kernel import kernel
from groupwatch.labels import GROUP_INTERACTIONS, INTERACTIONS, NO_INTERACTION
from groupwatch.records import Floats, Ints

_SPREADING = indices(INTERACTIONS, GROUP_INTERACTIONS)
MIN_WEIGHT = 0.5
CLUSTER_SIZE = 4


def reinforce(probabilities: Floats, pairs: Ints, people: int) -> Floats:
    """`probabilities` (E, interactions) with the pairs of cohesive clusters raised."""
    row_of = np.full((people, people), -1)
    row_of[pairs[:, 0], pairs[:, 1]] = row_of[pairs[:, 1], pairs[:, 0]] = np.arange(len(pairs))
    edges, weights = _edges(probabilities, _SPREADING, pairs, row_of)
    clusters, _ = search_clusters(edges, weights, len(INTERACTIONS) * people, np.unique(edges), CLUSTER_SIZE)
    return _raise(probabilities, row_of, clusters, INTERACTIONS.index(NO_INTERACTION))


@kernel
def _edges(probabilities: Floats, kinds: Ints, pairs: Ints, row_of: Ints) -> tuple[Ints, Floats]:
    people = len(row_of)
    most = len(pairs) * np.bincount(pairs[:, 0], minlength=1).max()  # only one kind of a triangle can weigh over half
    edges, weights, found = np.empty((most, 3), np.int64), np.empty(most), 0
    for ab in range(len(pairs)):
        a, b = pairs[ab, 0], pairs[ab, 1]
        for ac in range(ab + 1, len(pairs)):
            if pairs[ac, 0] != a:
                break
            c = pairs[ac, 1]
            bc = row_of[b, c]
            if bc >= 0:
                for kind in kinds:
                    weight = (probabilities[ab, kind] + probabilities[ac, kind] + probabilities[bc, kind]) / 3
                    if weight > MIN_WEIGHT:
                        edges[found] = kind * people + a, kind * people + b, kind * people + c
                        weights[found] = weight
                        found += 1
                        break
    return edges[:found], weights[:found]


@kernel
def _raise(probabilities: Floats, row_of: Ints, clusters: Ints, none: int) -> Floats:
    raised, people = probabilities.copy(), len(row_of)
    for cluster in clusters:
        kind = cluster[0] // people
        rows = [row_of[a % people, b % people] for a in cluster for b in cluster if 0 <= a < b]
        rows = [row for row in rows if row >= 0]
        mean = sum([probabilities[row, kind] for row in rows]) / len(rows)
        for row in rows:
            if np.argmax(probabilities[row]) != none:
                raised[row, kind] = max(raised[row, kind], mean)
    return raised
