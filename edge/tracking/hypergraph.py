"""Chooses among candidate places for missed people so that companions stay in formation.

A vertex is one candidate, or a companion in sight. An edge joins a candidate with two vertices of its companions. With
fewer than two companions in sight, blank vertices fill the edge, so pairs and lone people need no rule of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from edge.cluster_search import search_clusters
from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.table import MOST_COMPANIONS, Tracks

FORMATION = 2.0
FORMATION_SPREAD = 0.1  # box heights
FORMATION_DRIFT = 0.12  # box heights a second
BLANK = -1


class Candidates(NamedTuple):
    owners: Ints  # (N,) the missed track's row; those of one owner lie together
    claims: Ints  # (N,) the row of a young track that it would take over, or else the owner's
    places: Floats  # (N, 2) the box's centre
    merits: Floats  # (N,) log-odds, before companions have a say


def choose(tracks: Tracks, candidates: Candidates, time: float) -> tuple[Ints, Floats]:
    """The chosen candidates, no two with one owner or claim, and their log-odds with their companions' say."""
    vertices, edges, weights = _build(tracks, candidates, time)
    starts = np.arange(len(candidates.owners))
    clusters, cohesion = search_clusters(edges, weights, len(vertices.owners), starts, 3)
    return _accept(tracks, vertices, clusters[np.argsort(-cohesion, kind="stable")], time)


@kernel
def _build(tracks: Tracks, candidates: Candidates, time: float) -> tuple[Candidates, Ints, Floats]:
    count = len(candidates.owners)
    total = count + len(tracks) + 2 * count
    vertices = Candidates(np.full(total, BLANK), np.full(total, BLANK), np.zeros((total, 2)), np.zeros(total))
    first, last = np.zeros(len(tracks), np.int64), np.zeros(len(tracks), np.int64)  # each track's vertices
    for vertex in range(count + len(tracks)):
        if vertex < count:
            owner, claim, place = candidates.owners[vertex], candidates.claims[vertex], candidates.places[vertex]
            vertices.merits[vertex] = candidates.merits[vertex]
        elif tracks[vertex - count]["missed"]:
            continue
        else:
            owner, claim, place = vertex - count, vertex - count, tracks[vertex - count]["box"][:2]
        vertices.owners[vertex], vertices.claims[vertex] = owner, claim
        vertices.places[vertex, 0], vertices.places[vertex, 1] = place[0], place[1]
        first[owner], last[owner] = first[owner] if last[owner] else vertex, vertex + 1
    corners, weights = [0][:0], [0.0][:0]
    for vertex in range(count):
        near, in_sight = [0][:0], 0
        for row in tracks[vertices.owners[vertex]]["companions"]:
            if row >= 0:
                in_sight += not tracks[row]["missed"]
                for other in range(first[row], last[row]):
                    if not _clash(vertices, vertex, other):
                        near.append(other)
        for blank in range(2 - in_sight):
            near.append(count + len(tracks) + 2 * vertex + blank)
        says = [vertices.merits[other] * SHARED_MERIT + _say(tracks, vertices, vertex, other, time) for other in near]
        for one, a in enumerate(near):
            for two, b in enumerate(near[:one]):
                if not _clash(vertices, a, b):
                    corners.extend((vertex, a, b))
                    weights.append(math.exp((vertices.merits[vertex] + says[one] + says[two]) / 3))
    return vertices, np.array(corners).reshape(-1, 3), np.array(weights)


SHARED_MERIT = 0.5


@kernel
def _clash(vertices: Candidates, a: int, b: int) -> bool:
    same = vertices.owners[a] == vertices.owners[b] or vertices.claims[a] == vertices.claims[b]
    return bool(same and vertices.owners[a] != BLANK)


@kernel
def _say(tracks: Tracks, vertices: Candidates, vertex: int, other: int, time: float) -> float:
    """Log-odds for a candidate from whether it keeps its place beside one other vertex."""
    track, row = tracks[vertices.owners[vertex]], vertices.owners[other]
    for slot in range(MOST_COMPANIONS):
        if row != BLANK and track["companions"][slot] == row:
            height = tracks[row]["box"][3]
            strayed = math.hypot(
                (vertices.places[vertex, 0] - vertices.places[other, 0]) / height - track["offsets"][slot, 0],
                (vertices.places[vertex, 1] - vertices.places[other, 1]) / height - track["offsets"][slot, 1],
            ) / (FORMATION_SPREAD + FORMATION_DRIFT * (time - track["seen"]))
            return float(FORMATION * track["bonds"][slot] * (1 - math.log1p(strayed**2)))
    return 0.0


@kernel
def _accept(tracks: Tracks, vertices: Candidates, clusters: Ints, time: float) -> tuple[Ints, Floats]:
    """Takes each cluster's start, best first, unless it or a cluster taken before has used its owner or claim."""
    used = np.zeros(len(tracks), np.bool_)
    chosen, odds = [0][:0], [0.0][:0]
    for cluster in clusters:
        start = cluster[0]
        if not used[vertices.owners[start]] and not used[vertices.claims[start]]:
            used[vertices.owners[start]] = used[vertices.claims[start]] = True
            total = vertices.merits[start]
            for other in cluster[1:]:
                total += _say(tracks, vertices, start, other, time) if other >= 0 else 0.0
            chosen.append(start)
            odds.append(total)
    return np.array(chosen), np.array(odds)
