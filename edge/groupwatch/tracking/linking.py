"""Gives a lost target's id back to the young tracklet that they have come back as."""

import math
from typing import NamedTuple

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.hypergraph import Vertices, select
from groupwatch.tracking.likelihoods import appearance_odds, similarity, student_cost
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import HISTORY_SLOTS, Embeddings, Track, Tracks


class LinkFeatures(NamedTuple):
    """Of a lost track and a young one. Costs are negative log-likelihoods."""

    uncertainty: float  # the logarithm of how much the lost one's spread has grown
    position_cost: float
    height_cost: float
    rate_cost: float  # the young one should be moving the way that brought it here
    exposed_s: float  # the lost one's
    facing: float  # cosine, shrunk toward 0 as either is unsure
    similarity: float  # cosine of appearance; 0 if unknown


def link(tracks: Tracks, embeddings: Embeddings, time: float, packed: PackedParams) -> Ints:
    """Makes the links that are clear. Returns the rows of young tracks that should wait for theirs."""
    candidates = _candidates(tracks, embeddings, time, packed)
    if not len(candidates.targets):
        return candidates.tracklets
    return _join(tracks, candidates, *select(tracks, candidates, time, packed), time, packed)


@kernel
def link_features(lost: Track, young: Track, cosine: float, time: float, params: TrackerParams) -> LinkFeatures:
    gap, height = time - lost["last_seen"], young["box"][3]
    coasted = abs(lost["box"][0] - lost["last_box"][0]) / height
    drift = params.link_position_growth * gap * math.sqrt(lost["noise_scale"][0])
    spread = math.hypot(params.link_position_spread, drift + params.link_coasting_growth * coasted)
    height_spread = params.link_height_spread + params.link_height_growth * gap
    height_cost = student_cost((math.log(height / lost["box"][3]) / height_spread) ** 2)
    position_cost = rate_cost = facing = 0.0
    for axis in range(2):
        scale = height * (math.hypot(params.link_spread_at_eye_level, lost["sin_depression"]) if axis else 1.0)
        position_cost += student_cost(((young["box"][axis] - lost["box"][axis]) / (spread * scale)) ** 2)
        rate_error = young["rate"][axis] - (young["box"][axis] - lost["last_box"][axis]) / gap
        rate_variance = (params.link_rate_spread * scale) ** 2 + young["rate_variance"][axis]
        rate_cost += student_cost(rate_error**2 / rate_variance)
        facing += young["facing"][axis] * lost["facing"][axis]
    uncertainty = math.log(spread / params.link_position_spread)
    return LinkFeatures(uncertainty, position_cost, height_cost, rate_cost, lost["exposed_s"], facing, cosine)


@kernel
def score_link(features: LinkFeatures, params: TrackerParams) -> float:
    """Log-odds."""
    odds = params.link_bias - features.uncertainty - features.position_cost - features.height_cost - features.rate_cost
    odds -= params.link_exposed_penalty * min(features.exposed_s, params.link_max_exposed_s)
    odds += params.link_facing_weight * features.facing
    return odds + appearance_odds(features.similarity, params.neutral_similarity, params.link_appearance_weight)


@kernel
def _candidates(tracks: Tracks, embeddings: Embeddings, time: float, packed: PackedParams) -> Vertices:
    params: TrackerParams = packed[0]
    young = [row for row, track in enumerate(tracks) if _is_young(track, time, params)]
    targets, tracklets, unary = [0][:0], [0][:0], [0.0][:0]
    for target, lost in enumerate(tracks):
        if not (lost["id"] and lost["missed"]):
            continue
        x, y, reach = lost["box"][0], lost["box"][1], params.link_gate * lost["box"][3]
        for tracklet in young:
            box = tracks[tracklet]["box"]
            near = abs(box[0] - x) < reach and abs(box[1] - y) < reach / 2
            if near and lost["last_seen"] < tracks[tracklet]["first_seen"]:
                cosine = similarity(embeddings[tracklet], embeddings[target])
                odds = score_link(link_features(lost, tracks[tracklet], cosine, time, params), params)
                if odds > params.link_candidate_odds:
                    targets.append(target)
                    tracklets.append(tracklet)
                    unary.append(odds)
    centres = np.empty((len(tracklets), 2))
    for vertex, tracklet in enumerate(tracklets):
        centres[vertex, 0], centres[vertex, 1] = tracks[tracklet]["box"][0], tracks[tracklet]["box"][1]
    return Vertices(np.array(targets), np.array(tracklets), centres, np.array(unary))


@kernel
def _is_young(track: Track, time: float, params: TrackerParams) -> bool:
    seen = not track["missed"] and track["evidence"] > params.link_min_evidence
    return bool(seen and time - track["first_seen"] < params.link_window_s)


@kernel
def _join(tracks: Tracks, candidates: Vertices, chosen: Ints, odds: Floats, time: float, packed: PackedParams) -> Ints:
    params: TrackerParams = packed[0]
    waiting = [0][:0]
    for place, vertex in enumerate(chosen):
        target, tracklet = candidates.targets[vertex], candidates.tracklets[vertex]
        can_wait = time - tracks[tracklet]["first_seen"] < params.link_wait_s
        needed = params.link_sure_odds if can_wait else 0.0
        if odds[place] > needed + (params.link_rename_penalty if tracks[tracklet]["id"] else 0.0):
            _inherit(tracks[tracklet], tracks[target])
            for track in tracks:
                for slot, row in enumerate(track["neighbours"]):
                    track["neighbours"][slot] = tracklet if row == target else row
        elif can_wait and odds[place] > params.link_likely_odds:
            waiting.append(tracklet)
    return np.array(waiting)


@kernel
def _inherit(young: Track, lost: Track) -> None:
    young["gap"][0], young["gap"][1] = lost["last_seen"], young["first_seen"]
    young["id"], young["published_id"] = lost["id"], lost["published_id"]
    young["first_seen"], lost["ended"] = lost["first_seen"], True
    young["evidence"] += lost["evidence"]
    for slot in range(HISTORY_SLOTS):
        if young["history"][slot, 3] == 0:  # it has no past of its own here
            for column in range(6):
                young["history"][slot, column] = lost["history"][slot, column]
