"""Measures each pair of a track and a detection that passes the gate. association.py scores them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from groupwatch.kernel import kernel
from groupwatch.records import Floats
from groupwatch.tracking.geometry import iou
from groupwatch.tracking.legs import gains_legs, lacks_legs, set_height
from groupwatch.tracking.likelihoods import similarity, student_cost
from groupwatch.tracking.measurements import Measurements
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Embeddings, Track, Tracks

# Costs are negative log-likelihoods. Fields of two are for x and y.
PAIR = np.dtype(
    [
        ("track", "i8"),
        ("detection", "i8"),
        ("iou", "f8"),
        ("centre_cost", "f8", 2),
        ("size_cost", "f8", 2),
        ("edge_cost", "f8", 2),  # the same change of the box, seen as its two edges moving each on its own
        ("centre_uncertainty", "f8", 2),  # the logarithm of the variance, 0 for a sharp prediction
        ("size_uncertainty", "f8", 2),
        ("score", "f8"),
        ("score_change", "f8"),
        ("facing", "f8"),  # cosine, shrunk toward 0 as the track's facing is unsure
        ("similarity", "f8"),  # cosine of appearance; 0 if unknown
        ("unseen_s", "f8"),
        ("legs_change", "?"),  # they have just gone out of sight, or come into it
        ("missed", "?"),
        ("tentative", "?"),
    ],
    align=True,
)
Pairs = NDArray[Any]
Pair = Any  # one row


@kernel
def pair_features(
    tracks: Tracks,
    embeddings: Embeddings,
    measured: Measurements,
    variance: Floats,
    shake_x: float,
    shake_y: float,
    time: float,
    packed: PackedParams,
) -> Pairs:
    """`variance` is each detection's. The shake is a variance that all tracks share: the camera's."""
    params: TrackerParams = packed[0]
    boxes, scores, facing, appearance = measured.boxes, measured.scores, measured.facing, measured.appearance
    shake, box = (shake_x, shake_y), np.empty(4)
    gated = _gate(tracks, boxes, shake, params)
    pairs = np.empty(len(gated), PAIR)
    for place, (row, column) in enumerate(gated):
        pair, track = pairs[place], tracks[row]
        pair["track"], pair["detection"], pair["unseen_s"] = row, column, time - track["last_seen"]
        pair["legs_change"] = _like_for_like(track, boxes[column], box, params)
        pair["iou"], height = iou(track["box"], box), box[3]
        sharp = (params.sharp_spread * height) ** 2
        for axis in range(2):
            side = axis + 2  # the width or the height
            moved, grown = box[axis] - track["box"][axis], box[side] - track["box"][side]
            centre = track["box_variance"][axis] + variance[column, axis] + shake[axis]
            centre += (params.jump_spread[axis] * height) ** 2
            size = track["box_variance"][side] + variance[column, side] + (params.jump_spread[side] * height) ** 2
            edge = centre + size / 4
            pair["centre_cost"][axis] = student_cost(moved**2 / centre)
            pair["size_cost"][axis] = student_cost(grown**2 / size)
            pair["edge_cost"][axis] = student_cost((moved - grown / 2) ** 2 / edge)
            pair["edge_cost"][axis] += student_cost((moved + grown / 2) ** 2 / edge)
            pair["centre_uncertainty"][axis] = math.log1p(centre / sharp)
            pair["size_uncertainty"][axis] = math.log1p(size / sharp)
        pair["score"], pair["score_change"] = scores[column], abs(scores[column] - track["score"])
        pair["facing"] = facing[column, 0] * track["facing"][0] + facing[column, 1] * track["facing"][1]
        pair["similarity"] = similarity(appearance[column], embeddings[row])
        pair["missed"], pair["tentative"] = track["missed"], track["id"] == 0
    return pairs


@kernel
def _like_for_like(track: Track, seen: Floats, box: Floats, params: TrackerParams) -> bool:
    """Copies `seen` to `box`, at the track's height if only one of the two has legs. Returns whether that is new."""
    height, hidden = track["box"][3], track["legs_hidden"]
    change = not hidden and (lacks_legs(seen, track["box"], params) or gains_legs(track, seen, params))
    box[0], box[1], box[2], box[3] = seen
    if change or (hidden and seen[3] < params.legs_shown_share * height):
        set_height(box, height)
    return bool(change)


@kernel
def _gate(tracks: Tracks, boxes: Floats, shake: tuple[float, float], params: TrackerParams) -> list[tuple[int, int]]:
    gated = [(0, 0)][:0]
    for row, track in enumerate(tracks):
        x, y, w, h = track["box"]
        coasted = abs(x - track["last_box"][0])  # they may have stopped where they were last seen
        widest = params.max_gate * h
        reach_x = w + min(params.gate_sigmas * math.sqrt(track["box_variance"][0] + shake[0]) + coasted, widest)
        reach_y = min(params.gate_sigmas * math.sqrt(track["box_variance"][1] + shake[1]), widest)
        for column in range(len(boxes)):
            if (
                abs(boxes[column, 0] - x) < reach_x
                and abs(boxes[column, 1] - y) < reach_y + max(h, boxes[column, 3]) / 2
            ):
                gated.append((row, column))
    return gated
