"""When a track begins, is believed, is shown while hidden, and ends."""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import Flags, Floats, Ints
from edge.tracking.sightings import Sightings
from edge.tracking.table import MOST_COMPANIONS, Track, Tracks

LEAST_FIRST_SCORE = 0.45
NEUTRAL_SCORE = 0.5  # a detection of this score is evidence neither way
CROWDED = 0.9  # evidence lost by a detection that lies wholly on another track
NEIGHBOURLY = 0.3
WARY = 1.5
MISS = 0.36
ENOUGH_EVIDENCE = 0.35
SCORE_RATE = 0.5
FACING_RATE = 0.25
APPEARANCE_RATE = 0.1
CLEAR_VIEW = 0.3  # the most cover under which appearance is learnt
HIDDEN_COVER = 0.87  # the cover that fully explains a miss
FORGIVING = 0.67
SHOWN_DOUBT_S = 0.15
SHOWN_SPREAD = 0.25  # box widths
SHOWN_EVIDENCE = 0.93
SHOWN_SCORE = 0.2
MOST_EVIDENCE = 10.0
LONGEST_GAP_S = 5.0
LONGEST_COVERED_S = 30.0
MOST_DOUBT_S = 4.1
LEAST_INSIDE = 0.33
SHOWN_INSIDE = 0.6


@kernel
def measure_cover(tracks: Tracks, match: Ints, boxes: Floats) -> None:
    """How much of each track lies behind a detection whose feet are lower in the picture."""
    for row, track in enumerate(tracks):
        box, clear = track["box"], 1.0
        for other_row in range(len(tracks)):
            column = match[other_row]
            if column >= 0 and other_row != row and abs(boxes[column, 0] - box[0]) < (boxes[column, 2] + box[2]) / 2:
                if boxes[column, 1] + boxes[column, 3] / 2 > box[1] + box[3] * (0.5 - LEVEL):
                    clear *= 1 - _shared_area(box, boxes[column]) / (box[2] * box[3])
        track["cover"] = 1 - clear


LEVEL = 0.047


@kernel
def observe(tracks: Tracks, match: Ints, seen: Sightings, time: float, waited: float) -> None:
    """Takes in a fresh answer of the detector, `waited` seconds after the one before."""
    for row, track in enumerate(tracks):
        column = match[row]
        track["missed"] = column < 0
        if column < 0:
            exposed = 1 - track["cover"] / HIDDEN_COVER
            track["doubt"] = max(track["doubt"] + waited * exposed * (1.0 if exposed > 0 else FORGIVING), 0.0)
            if not track["id"]:
                track["evidence"] -= MISS
            continue
        score = seen.scores[column]
        track["seen"], track["doubt"], track["lifeless"] = time, 0.0, seen.lifeless[column]
        track["score"] += (SCORE_RATE if track["score"] else 1.0) * (score - track["score"])
        track["crowding"] = 0.0 if track["id"] else _crowding(tracks, row)
        evidence = score - NEUTRAL_SCORE - CROWDED * max(track["crowding"] - NEIGHBOURLY, 0.0)
        track["evidence"] = min(track["evidence"] + evidence, MOST_EVIDENCE)
        _learn_appearance(track, seen.appearance[column])


@kernel
def note_facing(tracks: Tracks, match: Ints, facing: Floats, slot: int) -> None:
    for row, track in enumerate(tracks):
        if match[row] >= 0 and (facing[match[row], 0] or facing[match[row], 1]):
            for axis in range(2):
                track["facing"][axis] += FACING_RATE * (facing[match[row], axis] - track["facing"][axis])
                track["history"][slot, 4 + axis] += facing[match[row], axis]


@kernel
def newcomers(match: Ints, scores: Floats) -> Ints:
    """The detections that no track took and that are strong enough to begin one."""
    free = scores >= LEAST_FIRST_SCORE
    for column in match:
        if column >= 0:
            free[column] = False
    return np.flatnonzero(free)


@kernel
def ripe(tracks: Tracks) -> Ints:
    """The rows that have earned an id."""
    return np.array([row for row, track in enumerate(tracks) if _is_ripe(track)], np.int64)


@kernel
def shown(tracks: Tracks, width: int, height: int) -> Flags:
    """Confirmed tracks that are in sight, or hidden in a place that is known well enough."""
    flags = np.zeros(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        if track["id"] and track["missed"]:
            placed = track["box_variance"][0] < (SHOWN_SPREAD * track["box"][2]) ** 2
            believed = track["doubt"] < SHOWN_DOUBT_S and track["evidence"] > SHOWN_EVIDENCE
            flags[row] = placed and believed and _inside(track, width, height) > SHOWN_INSIDE
        elif track["id"]:
            flags[row] = track["score"] > SHOWN_SCORE
    return flags


@kernel
def sweep(tracks: Tracks, time: float, width: int, height: int) -> int:
    """Closes the table up over the tracks that have ended, and returns how many are left."""
    moved_to, count = np.full(len(tracks), -1), 0
    for row, track in enumerate(tracks):
        if not _has_ended(track, time, width, height):
            moved_to[row] = count
            if count < row:
                tracks[count] = track
            count += 1
    for track in tracks[:count]:
        for slot in range(MOST_COMPANIONS):
            if track["companions"][slot] >= 0:
                track["companions"][slot] = moved_to[track["companions"][slot]]
    return count


@kernel
def _is_ripe(track: Track) -> bool:
    return bool(
        not track["id"]
        and not track["missed"]
        and not track["ended"]
        and track["evidence"] >= ENOUGH_EVIDENCE + WARY * track["crowding"]
    )


@kernel
def _has_ended(track: Track, time: float, width: int, height: int) -> bool:
    unseen = time - track["seen"]
    if track["ended"] or unseen > LONGEST_COVERED_S:
        return True
    if not track["id"]:
        return bool(track["evidence"] < (0.0 if track["missed"] else -ENOUGH_EVIDENCE))
    gone = unseen > LONGEST_GAP_S and track["doubt"] > MOST_DOUBT_S
    return bool(gone or (track["missed"] and _inside(track, width, height) < LEAST_INSIDE))


@kernel
def _inside(track: Track, width: int, height: int) -> float:
    box = track["box"]
    across = min(box[0] + box[2] / 2, width) - max(box[0] - box[2] / 2, 0)
    down = min(box[1] + box[3] / 2, height) - max(box[1] - box[3] / 2, 0)
    return float(min(across / box[2], 2 * down / box[3]))


@kernel
def _shared_area(box: Floats, other: Floats) -> float:
    area = 1.0
    for axis in range(2):
        ours, theirs = box[axis + 2], other[axis + 2]
        area *= max(min((ours + theirs) / 2 - abs(box[axis] - other[axis]), ours, theirs), 0.0)
    return area


@kernel
def _crowding(tracks: Tracks, row: int) -> float:
    """The largest overlap with a confirmed track in sight, of which this one may be a double."""
    box, most = tracks[row]["box"], 0.0
    for other in tracks:
        if other["id"] and not other["missed"]:
            shared = _shared_area(box, other["box"])
            most = max(most, shared / (box[2] * box[3] + other["box"][2] * other["box"][3] - shared))
    return most


@kernel
def _learn_appearance(track: Track, appearance: Floats) -> None:
    known = track["appearance"]
    if track["cover"] > CLEAR_VIEW and known.any():
        return
    square = 0.0
    for colour in range(len(appearance)):
        known[colour] += APPEARANCE_RATE * (appearance[colour] - known[colour])
        square += known[colour] ** 2
    for colour in range(len(appearance) if square else 0):
        known[colour] /= math.sqrt(square)
