"""Someone who went behind another and has not come out again is still there: in a queue, or a conversation."""

import math

from groupwatch.kernel import kernel
from groupwatch.tracking.geometry import covered_share, iou
from groupwatch.tracking.kalman import update_covariance
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Track, Tracks


@kernel
def hold_occluded(tracks: Tracks, time: float, packed: PackedParams) -> None:
    """Keeps each such person behind their occluder, which also tells where they are."""
    params: TrackerParams = packed[0]
    for track in tracks:
        if track["id"] and not track["missed"] and not track["distinct"]:
            track["distinct"] = _is_apart(track, tracks, params.distinct_iou)
        hidden = track["missed"] and track["exposed_s"] < params.hold_max_exposed_s
        proven = track["distinct"] and track["evidence"] > params.publish_min_evidence
        if not (hidden and proven and time - track["last_seen"] >= params.hold_after_s):
            continue
        row = _find_occluder(track, tracks, params.hold_min_cover)
        if row < 0 or not _can_hide(tracks[row], track, time, params) or _may_have_reappeared(track, tracks, params):
            continue
        box, occluder = track["box"], tracks[row]
        room = max(occluder["box"][2] - box[2], 0.0) / 2 + params.hold_margin * box[2]
        aside = box[0] - occluder["box"][0]
        box[0] -= params.hold_box_gain * (aside - min(max(aside, -room), room))
        update_covariance(track, 0, (params.hold_spread * room) ** 2)
        track["exposed_s"] *= 1 - params.hold_exposed_gain
        track["evidence"] += params.hold_evidence_gain * (params.max_evidence - track["evidence"])
        for axis in range(2):
            track["rate"][axis] += params.hold_rate_gain * (occluder["rate"][axis] - track["rate"][axis])


@kernel
def _is_apart(track: Track, tracks: Tracks, max_iou: float) -> bool:
    for other in tracks:
        if other["id"] and other["id"] != track["id"] and iou(track["box"], other["box"]) > max_iou:
            return False
    return True


@kernel
def _find_occluder(track: Track, tracks: Tracks, min_cover: float) -> int:
    most, found = min_cover, -1
    for row, other in enumerate(tracks):
        cover = covered_share(track["box"], other["box"], 0.0) if other["id"] and not other["missed"] else 0.0
        if cover > most:
            most, found = cover, row
    return found


@kernel
def _can_hide(occluder: Track, track: Track, time: float, params: TrackerParams) -> bool:
    height = track["box"][3]
    close = occluder["distinct"] and occluder["box"][3] < params.occluder_max_height * height
    passing = abs(occluder["rate"][0] - track["rate"][0]) > params.occluder_passing_rate * height
    walking = abs(occluder["rate"][0]) > params.occluder_walking_rate * height
    return bool(close and not passing and not (walking and time - track["last_seen"] > params.occluder_max_walk_s))


@kernel
def _may_have_reappeared(track: Track, tracks: Tracks, params: TrackerParams) -> bool:
    """Whether somebody of their size has turned up near them since, who may be the same person under a new id."""
    x, _, _, height = track["box"]
    since = track["last_seen"] - params.reappearance_lead_s
    for other in tracks:
        new = other["id"] and other["id"] != track["id"] and other["first_seen"] > since
        near = abs(other["box"][0] - x) < params.reappearance_reach * height
        if new and near and abs(math.log(other["box"][3] / height)) < params.reappearance_height_error:
            return True
    return False
