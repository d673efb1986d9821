"""The tracker's social graph: who keeps near whom, moving and looking alike, and so tells where the other is."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import MAX_NEIGHBOURS, Track, Tracks

MAX_RATE_PULL = 0.5  # of the way to a neighbour's rate in one frame, so that a slow camera never overshoots


@kernel
def find_neighbours(tracks: Tracks, packed: PackedParams) -> None:
    """Gives each visible track the neighbours of highest affinity. A hidden one keeps those that it had."""
    params: TrackerParams = packed[0]
    for row, track in enumerate(tracks):
        if track["missed"]:
            continue
        track["neighbours"][:], track["affinities"][:] = -1, 0.0
        for other_row, other in enumerate(tracks):
            near = abs(other["position"][0] - track["position"][0]) < params.max_neighbour_distance_m
            if near and other_row != row and other["id"] and not other["missed"]:
                affinity = _affinity(track, other, params)
                if affinity > params.min_affinity and affinity > track["affinities"].min():
                    weakest = np.argmin(track["affinities"])
                    track["neighbours"][weakest], track["affinities"][weakest] = other_row, affinity
    update_offsets(tracks, math.inf, packed)


@kernel
def update_offsets(tracks: Tracks, seconds: float, packed: PackedParams) -> None:
    """Notes where each visible track stands among its neighbours."""
    params: TrackerParams = packed[0]
    rate = -math.expm1(-seconds / params.offset_memory_s)
    for track in tracks:
        for slot in range(MAX_NEIGHBOURS):
            if track["neighbours"][slot] >= 0 and not track["missed"]:
                other = tracks[track["neighbours"][slot]]
                for axis in range(2):
                    offset = (track["box"][axis] - other["box"][axis]) / other["box"][3]
                    track["offsets"][slot, axis] += rate * (offset - track["offsets"][slot, axis])


@kernel
def couple_rates(tracks: Tracks, seconds: float, packed: PackedParams) -> None:
    """Draws each track's rates toward those of its visible neighbours, which averages out their errors."""
    params: TrackerParams = packed[0]
    for track in tracks:
        for slot in range(MAX_NEIGHBOURS):
            row = track["neighbours"][slot]
            if row >= 0 and not tracks[row]["missed"]:
                pull = seconds * track["affinities"][slot] / (1 + track["noise_scale"][0])
                for axis in range(4):
                    share = min(pull * params.rate_coupling[axis], MAX_RATE_PULL)
                    track["rate"][axis] += share * (tracks[row]["rate"][axis] - track["rate"][axis])


@kernel
def update_group_prior(tracks: Tracks, match: Ints, boxes: Floats, packed: PackedParams) -> None:
    """Works out from the neighbours that have a detection where each track should be, and where it should look."""
    params: TrackerParams = packed[0]
    gaze = params.gaze_distance_m
    for track in tracks:
        total = x = y = right = ahead = 0.0
        for slot in range(MAX_NEIGHBOURS):
            row, affinity = track["neighbours"][slot], track["affinities"][slot]
            if row >= 0 and match[row] >= 0:
                other = tracks[row]
                total += affinity
                x += affinity * (boxes[match[row], 0] + track["offsets"][slot, 0] * other["box"][3])
                head = boxes[match[row], 1] - boxes[match[row], 3] / 2
                y += affinity * (head + other["box"][3] / 2 + track["offsets"][slot, 1] * other["box"][3])
                right += affinity * (other["position"][0] + gaze * other["facing"][0] - track["position"][0])
                ahead += affinity * (other["position"][1] + gaze * other["facing"][1] - track["position"][1])
        track["prior_weight"] = min(total, 1.0)
        if total:
            length = math.hypot(right, ahead) + total * gaze / 2
            track["prior_centre"][0], track["prior_centre"][1] = x / total, y / total
            track["prior_facing"][0], track["prior_facing"][1] = right / length, ahead / length


@kernel
def _affinity(track: Track, other: Track, params: TrackerParams) -> float:
    right, ahead = other["position"][0] - track["position"][0], other["position"][1] - track["position"][1]
    distance = math.hypot(right, ahead)
    if distance > params.max_neighbour_distance_m:
        return 0.0
    speed = math.hypot(other["velocity"][0] - track["velocity"][0], other["velocity"][1] - track["velocity"][1])
    # People who look at the same place, or at each other, are drawn together by their gaze.
    between_gazes = math.hypot(
        right + params.gaze_distance_m * (other["facing"][0] - track["facing"][0]),
        ahead + params.gaze_distance_m * (other["facing"][1] - track["facing"][1]),
    )
    apart = distance + params.gaze_share * (between_gazes - distance)
    # A newcomer's velocity is not known yet, so they may be in step with anyone.
    unsure = params.neighbour_rate_doubt**2 * track["rate_variance"][0] / track["box"][3] ** 2
    in_step = math.exp(-(speed**2) / (params.neighbour_velocity_spread**2 + unsure) / 2)
    return in_step / (1 + math.exp(apart - params.neighbour_distance_m))
