"""The tracking hypergraph of Li, Chang and Lyu: chooses among candidate places for missed targets, jointly.

A vertex is a candidate (a link to a young tracklet, or a hypothesis), or a visible track, which has only one place. An
edge joins a candidate v to vertices a and b of its target's neighbours, if no target or tracklet is used twice.

The paper's weight adds appearance and direction for each vertex to a formation term for each pair. Here the terms are
log-odds, u for one vertex and g for a pair, and the weight is their exponent, since cluster search needs it positive:

    W(v, a, b) = exp((u(v) + share * (u(a) + u(b)) + g(v, a) + g(v, b)) / 3)
    g(v, a) = weight * affinity(v, a) * (neutral cost - cost(offset from a to v now - offset when last seen))

With fewer than two visible neighbours, dummy vertices with u = g = 0 fill the edge. So pairs and lone people, who have
no edge in the paper, need no rule of their own.
"""

import math
from typing import NamedTuple

import numpy as np

from groupwatch.cluster_search import search_clusters
from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.likelihoods import formation_error, student_cost
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import MAX_NEIGHBOURS, Track, Tracks

DEGREE = 3  # vertices on an edge, and in a cluster
DUMMIES = DEGREE - 1  # for each candidate
NO_ROW = -1  # a dummy's target and tracklet
MAX_STARTS = 2  # searches for each target


class Vertices(NamedTuple):
    targets: Ints  # (N,) the track's row; the candidates of one target lie together
    tracklets: Ints  # (N,) the row of a young track that it would take over, or else the target's
    centres: Floats  # (N, 2) of the box
    unary: Floats  # (N,) u


@kernel
def select(tracks: Tracks, candidates: Vertices, time: float, packed: PackedParams) -> tuple[Ints, Floats]:
    """The chosen candidates, no two with one target or tracklet, and for each u(v) + g(v, a) + g(v, b)."""
    vertices = _all_vertices(tracks, candidates)
    edges, weights = _edges(tracks, vertices, len(candidates.targets), time, packed)
    starts = _starts(candidates.targets, edges, weights)
    clusters, cohesion = search_clusters(edges, weights, len(vertices.targets), starts, DEGREE)
    return _accept(tracks, vertices, clusters, _falling(cohesion), time, packed)


@kernel
def _all_vertices(tracks: Tracks, candidates: Vertices) -> Vertices:
    """The candidates, then one for each row of the table (a dummy if it is missed), then each candidate's dummies."""
    count = len(candidates.targets)
    total = count + len(tracks) + DUMMIES * count
    targets, tracklets = np.full(total, NO_ROW), np.full(total, NO_ROW)
    centres, unary = np.zeros((total, 2)), np.zeros(total)
    for v in range(count):
        targets[v], tracklets[v], unary[v] = candidates.targets[v], candidates.tracklets[v], candidates.unary[v]
        centres[v, 0], centres[v, 1] = candidates.centres[v, 0], candidates.centres[v, 1]
    for row, track in enumerate(tracks):
        if not track["missed"]:
            targets[count + row] = tracklets[count + row] = row
            centres[count + row, 0], centres[count + row, 1] = track["box"][0], track["box"][1]
    return Vertices(targets, tracklets, centres, unary)


@kernel
def _edges(
    tracks: Tracks, vertices: Vertices, candidates: int, time: float, packed: PackedParams
) -> tuple[Ints, Floats]:
    """Each edge (v, a, b), and its W."""
    params: TrackerParams = packed[0]
    spans, u = _spans(vertices.targets, len(tracks)), vertices.unary
    corners, weights = [0][:0], [0.0][:0]
    for v in range(candidates):
        partners = _partners(tracks, vertices, spans, v, candidates + len(tracks) + DUMMIES * v)
        terms = [
            params.neighbour_unary_share * u[a] + _pairwise(tracks, vertices, v, a, time, params) for a in partners
        ]
        for i, a in enumerate(partners):
            for j in range(i):
                b = partners[j]
                if not _conflict(vertices, a, b):
                    corners.extend((v, a, b))
                    weights.append(math.exp((u[v] + terms[i] + terms[j]) / DEGREE))
    return np.array(corners).reshape(-1, DEGREE), np.array(weights)


@kernel
def _spans(targets: Ints, rows: int) -> Ints:
    """The vertices of a row are range(spans[row, 0], spans[row, 1])."""
    spans = np.zeros((rows, 2), np.int64)
    for vertex, row in enumerate(targets):
        if row != NO_ROW:
            if spans[row, 1] == 0:
                spans[row, 0] = vertex
            spans[row, 1] = vertex + 1
    return spans


@kernel
def _partners(tracks: Tracks, vertices: Vertices, spans: Ints, v: int, first_dummy: int) -> list[int]:
    """The vertices that may share an edge with candidate v."""
    track: Track = tracks[vertices.targets[v]]
    partners, visible = [0][:0], 0
    for slot, row in enumerate(track["neighbours"]):
        # Of the missed neighbours only the closest joins in, or a hidden crowd would make thousands of edges.
        if row < 0 or (tracks[row]["missed"] and track["affinities"][slot] < track["affinities"].max()):
            continue
        visible += not tracks[row]["missed"]
        for a in range(spans[row, 0], spans[row, 1]):
            if not _conflict(vertices, v, a):
                partners.append(a)
    for dummy in range(DUMMIES - visible):
        partners.append(first_dummy + dummy)
    return partners


@kernel
def _conflict(vertices: Vertices, a: int, b: int) -> bool:
    same = vertices.targets[a] == vertices.targets[b] or vertices.tracklets[a] == vertices.tracklets[b]
    return bool(same and vertices.targets[a] != NO_ROW)


@kernel
def _pairwise(tracks: Tracks, vertices: Vertices, v: int, a: int, time: float, params: TrackerParams) -> float:
    """g(v, a): whether candidate v keeps its target's place beside a. It is 0 unless they are neighbours."""
    track, row = tracks[vertices.targets[v]], vertices.targets[a]
    for slot in range(MAX_NEIGHBOURS):
        if row != NO_ROW and track["neighbours"][slot] == row:
            height = tracks[row]["box"][3]
            across = (vertices.centres[v, 0] - vertices.centres[a, 0]) / height - track["offsets"][slot, 0]
            down = (vertices.centres[v, 1] - vertices.centres[a, 1]) / height - track["offsets"][slot, 1]
            spread = params.formation_spread + params.formation_spread_growth * (time - track["last_seen"])
            cost = student_cost(formation_error(across, down, spread, params.formation_vertical_ratio))
            return float(params.formation_weight * track["affinities"][slot] * (params.formation_neutral_cost - cost))
    return 0.0


@kernel
def _starts(targets: Ints, edges: Ints, weights: Floats) -> Ints:
    """The paper searches from every vertex. This takes the few candidates of each target with the heaviest edges."""
    heaviest = np.zeros(len(targets))
    for edge, weight in enumerate(weights):
        heaviest[edges[edge, 0]] = max(heaviest[edges[edge, 0]], weight)
    starts, first = [0][:0], 0
    for v, target in enumerate(targets):
        if targets[first] != target:
            first = v
        rival, rank = first, 0
        while rival < len(targets) and targets[rival] == target:
            rank += (heaviest[rival], rival) > (heaviest[v], v)
            rival += 1
        if rank < MAX_STARTS:
            starts.append(v)
    return np.array(starts)


@kernel
def _falling(values: Floats) -> Ints:
    """The order from the greatest down. An insertion sort, which compiles seconds sooner than NumPy's."""
    order = np.empty(len(values), np.int64)
    for index, value in enumerate(values):
        place = index
        while place and values[order[place - 1]] < value:
            order[place] = order[place - 1]
            place -= 1
        order[place] = index
    return order


@kernel
def _accept(
    tracks: Tracks, vertices: Vertices, clusters: Ints, order: Ints, time: float, packed: PackedParams
) -> tuple[Ints, Floats]:
    """Takes each cluster's start, best cluster first, unless one taken before has used its target or tracklet."""
    used = np.zeros(len(tracks), np.bool_)
    chosen, odds = [0][:0], [0.0][:0]
    for place in order:
        cluster = clusters[place]
        v = cluster[0]
        if not used[vertices.targets[v]] and not used[vertices.tracklets[v]]:
            used[vertices.targets[v]] = used[vertices.tracklets[v]] = True
            total = vertices.unary[v]
            for a in cluster[1:]:
                if a >= 0:
                    total += _pairwise(tracks, vertices, v, a, time, packed[0])
            chosen.append(v)
            odds.append(total)
    return np.array(chosen), np.array(odds)
