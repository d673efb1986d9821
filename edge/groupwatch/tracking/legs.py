"""Completes the box of someone whose legs are hidden, by a counter or a shelf, from their head down.

Such a box is too short for its width. So is that of someone who sits, but then the head has sunk and the feet have
stayed. A child's box is short and narrow alike.
"""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Track, Tracks

MAX_RATE = 0.3  # the most that one box counts in a running mean, however slowly they come
EDGE_SHARE = 0.02  # a box that ends this near the picture's bottom was cut by that, and the ground plane sees to it


@kernel
def lacks_legs(short: Floats, tall: Floats, params: TrackerParams) -> bool:
    """Whether one box is the upper part of the other."""
    level = abs(short[1] - tall[1] + (tall[3] - short[3]) / 2) < params.legs_head_shift * tall[3]
    as_wide = params.legs_min_width < short[2] / tall[2] < 1 / params.legs_min_width
    return bool(short[3] < params.legs_hidden_share * tall[3] and level and as_wide)


@kernel
def gains_legs(track: Track, seen: Floats, params: TrackerParams) -> bool:
    """Whether someone who has only been seen from the waist up now shows whole."""
    return _is_torso(track, params) and lacks_legs(track["box"], seen, params)


@kernel
def complete_boxes(
    tracks: Tracks, match: Ints, boxes: Floats, picture_height: int, time: float, seconds: float, packed: PackedParams
) -> None:
    """Decides for each matched track whether its legs are hidden, and if so lengthens its detection in place."""
    params: TrackerParams = packed[0]
    for row, track in enumerate(tracks):
        if match[row] < 0:
            continue
        seen, whole, was_hidden = boxes[match[row]], track["whole_box"], track["legs_hidden"]
        age = time - track["first_seen"]
        if was_hidden:
            track["legs_hidden"] = _is_squat(track, seen, params) and seen[3] < params.legs_shown_share * whole[3]
        elif gains_legs(track, seen, params):
            _grow_legs(track, seen[3])
        elif track["id"] and age > params.legs_known_after_s and _ends_in_picture(seen, picture_height):
            track["legs_hidden"] = _may_lack_legs(track, seen, params) and _loses_legs(track, seen, params)
        _learn_shape(track, seen, age, seconds, params)
        if track["legs_hidden"]:
            set_height(seen, _full_height(track, seen[2], params))
            if not was_hidden:  # the filter has followed the shrinking box so far
                set_height(track["box"], seen[3])
                track["rate"][1], track["rate"][3] = track["rate"][1] - track["rate"][3] / 2, 0.0
                track["standing_height"] = math.nan


@kernel
def heads_without_feet(tracks: Tracks, picture_height: int, packed: PackedParams) -> tuple[Ints, Floats]:
    """The rows of those whose legs are hidden or have never been seen, and the tops of their heads."""
    rows, heads, count = np.empty(len(tracks), np.int64), np.empty((len(tracks), 2)), 0
    for row, track in enumerate(tracks):
        box = track["box"]
        if track["legs_hidden"] or (_is_torso(track, packed[0]) and _ends_in_picture(box, picture_height)):
            rows[count], heads[count, 0], heads[count, 1] = row, box[0], box[1] - box[3] / 2
            count += 1
    return rows[:count], heads[:count]


@kernel
def complete_by_plane(tracks: Tracks, rows: Ints, heights: Floats, packed: PackedParams) -> None:
    """Takes in an adult's height under each of those heads, or NaN.

    Whoever was seen whole grows and shrinks in step with it. Someone first seen behind a counter has only this.
    """
    params: TrackerParams = packed[0]
    for place, row in enumerate(rows):
        track, height = tracks[row], heights[place]
        whole, growth = track["whole_box"], height / track["standing_height"]
        if track["legs_hidden"] and math.isfinite(growth):
            whole[2], whole[3] = whole[2] * growth, whole[3] * growth
        elif whole[3] < params.torso_max_share * height and whole[2] > params.adult_min_aspect * height:
            _grow_legs(track, height)
            track["legs_hidden"] = True
        track["standing_height"] = height if track["legs_hidden"] else math.nan


@kernel
def _ends_in_picture(box: Floats, picture_height: int) -> bool:
    return bool(box[1] + box[3] / 2 < (1 - EDGE_SHARE) * picture_height)


@kernel
def _squatness(track: Track, seen: Floats) -> float:
    """Width over height, against what is usual for this person."""
    return float(seen[2] / seen[3] * track["whole_box"][3] / track["whole_box"][2])


@kernel
def _may_lack_legs(track: Track, seen: Floats, params: TrackerParams) -> bool:
    return bool(seen[2] > params.legs_min_aspect * seen[3] and track["wobble"] < params.legs_max_wobble)


@kernel
def _is_squat(track: Track, seen: Floats, params: TrackerParams) -> bool:
    squat = seen[3] < track["whole_box"][3] and _squatness(track, seen) > 1 / params.legs_shown_share
    return bool(squat and _may_lack_legs(track, seen, params))


@kernel
def _learn_shape(track: Track, seen: Floats, age: float, seconds: float, params: TrackerParams) -> None:
    """A squat box is left out, or legs that vanish slowly would be forgotten as fast."""
    rate = min(seconds / min(age + seconds, params.shape_memory_s), MAX_RATE) if seconds else 0.0
    if not (track["legs_hidden"] or _is_squat(track, seen, params)):
        for axis in range(4):
            track["whole_box"][axis] += rate * (seen[axis] - track["whole_box"][axis])
    track["wobble"] += rate * (abs(math.log(seen[2] / track["width"])) - track["wobble"])
    track["width"] += min(seconds / params.width_memory_s, 1.0) * (seen[2] - track["width"])


@kernel
def _is_torso(track: Track, params: TrackerParams) -> bool:
    whole, calm = track["whole_box"], track["wobble"] < params.legs_max_wobble
    return bool(calm and whole[2] > params.torso_aspect * whole[3])


@kernel
def _loses_legs(track: Track, seen: Floats, params: TrackerParams) -> bool:
    """Slowly, at once, or by walking up to a counter: its edge then holds the box's bottom as the person grows."""
    box, whole, squat = track["box"], track["whole_box"], _squatness(track, seen)
    if squat > 1 / params.legs_hidden_share and lacks_legs(seen, whole, params):
        return True
    if lacks_legs(seen, box, params):
        whole[2], whole[3] = whole[2] * box[3] / whole[3], box[3]
        return True
    calm = track["noise_scale"][2] < params.approach_max_noise_scale  # a dancer's crouch looks the same
    nearer = box[2] > params.approach_min_growth * whole[2]
    if calm and nearer and squat > params.approach_squat and seen[3] < params.legs_shown_share * whole[3]:
        whole[2], whole[3] = box[2], whole[3] * box[2] / whole[2]
        return True
    return False


@kernel
def _full_height(track: Track, width: float, params: TrackerParams) -> float:
    """What it was, as far as the width bears that out."""
    whole = track["whole_box"]
    by_width = width * whole[3] / whole[2]
    height = min(max(whole[3], by_width * params.legs_min_width), by_width / params.legs_min_width)
    whole[2], whole[3] = whole[2] * height / whole[3], height
    return float(height)


@kernel
def _grow_legs(track: Track, height: float) -> None:
    """In the past too, or the feet would seem to leap."""
    factor = height / track["box"][3]
    for box in (track["box"], track["last_box"], track["whole_box"]):
        set_height(box, height)
    for past in track["history"]:
        set_height(past, past[3] * factor)


@kernel
def set_height(box: Floats, height: float) -> None:
    """The head stays where it is."""
    box[1], box[3] = box[1] + (height - box[3]) / 2, height
