"""Scores pairs: the log-odds that a track and a detection are the same person.

A weak detection is not matched in a second round. It pays for its score, so it gets a track only where it fits well.
"""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats
from groupwatch.tracking.likelihoods import appearance_odds, formation_error
from groupwatch.tracking.pair_features import Pair, Pairs
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Tracks

LEFTOVER_SHARE = 1e-3  # makes odds too small to take a detection from a track that has a claim to it


@kernel
def score_pairs(pairs: Pairs, tracks: int, detections: int, packed: PackedParams) -> Floats:
    """Log-odds (tracks, detections), and minus infinity where there is no pair."""
    odds = np.full((tracks, detections), -np.inf)
    for pair in pairs:
        odds[pair["track"], pair["detection"]] = _log_odds(pair, packed[0])
    return odds


@kernel
def _log_odds(pair: Pair, params: TrackerParams) -> float:
    odds = params.match_bias + params.iou_weight * pair["iou"] - params.tentative_penalty * pair["tentative"]
    odds -= params.legs_change_penalty * pair["legs_change"]
    if pair["missed"]:
        stale_s = min(max(pair["unseen_s"] - params.stale_after_s, 0.0), 1.0)
        odds -= params.missed_penalty + params.stale_penalty * stale_s
    for axis in range(2):
        # Either the box moved as a whole, or one edge did: an arm went out, or the legs were hidden.
        as_whole = params.centre_weight * pair["centre_cost"][axis] + params.size_weight * pair["size_cost"][axis]
        by_edges = params.edge_weight * pair["edge_cost"][axis]
        uncertainty = params.centre_weight * pair["centre_uncertainty"][axis]
        uncertainty += params.size_weight * pair["size_uncertainty"][axis]
        cost = min(as_whole, by_edges) + params.uncertainty_weight * uncertainty
        odds -= (params.vertical_weight if axis else 1.0) * cost
    odds += params.score_weight * (pair["score"] - params.confident_score)
    odds += params.facing_weight * pair["facing"] - params.score_change_weight * pair["score_change"]
    return float(odds + appearance_odds(pair["similarity"], params.neutral_similarity, params.appearance_weight))


@kernel
def add_group_term(
    odds: Floats, tracks: Tracks, boxes: Floats, facing: Floats, time: float, packed: PackedParams
) -> None:
    """Adds whether each detection keeps the track's place among its neighbours, and looks where they look.

    It counts as far as the neighbours know better than the track: after a gap, or between slow answers.
    """
    params: TrackerParams = packed[0]
    for row, track in enumerate(tracks):
        if not track["prior_weight"]:
            continue
        height, variance = track["box"][3], track["box_variance"][0]
        spread = params.group_spread + params.group_spread_growth * (time - track["last_seen"])
        weight = track["prior_weight"] * variance / (variance + (params.group_half_spread * height) ** 2)
        for column in range(len(boxes)):
            if odds[row, column] > -params.group_position_weight - params.group_facing_weight:
                across = boxes[column, 0] - track["prior_centre"][0]
                down = boxes[column, 1] + (height - boxes[column, 3]) / 2 - track["prior_centre"][1]  # by the head
                error = formation_error(across, down, spread * height, params.group_vertical_ratio)
                in_place = math.exp(-error / 2) - params.group_neutral_likelihood
                aligned = facing[column, 0] * track["prior_facing"][0] + facing[column, 1] * track["prior_facing"][1]
                term = params.group_position_weight * in_place + params.group_facing_weight * aligned
                odds[row, column] += weight * term


@kernel
def add_second_chance(odds: Floats, tracks: Tracks, packed: PackedParams) -> None:
    """A tentative or faint track may take what all others leave, if it fits but for being tentative or faint."""
    params: TrackerParams = packed[0]
    for row, track in enumerate(tracks):
        faint = track["score"] < params.confident_score and track["evidence"] < params.publish_min_evidence
        relief = params.faint_relief * faint + params.tentative_relief * (track["id"] == 0)
        if relief > 0 and track["max_iou"] < params.duplicate_iou:
            for column in range(odds.shape[1]):
                if odds[row, column] + relief > 0:
                    odds[row, column] = max(odds[row, column], LEFTOVER_SHARE * (odds[row, column] + relief))
