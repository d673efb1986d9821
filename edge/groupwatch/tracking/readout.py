"""What the later stages get to see of the table: this frame's people, and everyone's trail on the ground."""

import math

import numpy as np

from groupwatch.ground import Ground
from groupwatch.kernel import kernel
from groupwatch.records import TRAIL_SAMPLES, TRAIL_STEP_S, Flags, Floats, Ints, People, Size, Trails
from groupwatch.tracking.geometry import inside_share
from groupwatch.tracking.history import History
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Track, Tracks

MIN_TIMED_S = 0.39  # a younger track has no speed yet
TRAIL_AGES = np.arange(TRAIL_SAMPLES, dtype=np.float64) * TRAIL_STEP_S


def people(tracks: Tracks, ground: Ground, size: Size, packed: PackedParams) -> People:
    rows, ids, boxes, occluded, facing, speed, lifeless = _columns(tracks, *size, packed)
    if ground.is_guess and len(rows):  # a first fit, before anyone is published where they would have to glide from
        ground.learn_at_a_glance(tracks["id"][rows], boxes, size)
    position = ground.place(boxes, size)
    return People(size, ids, _to_corner(boxes), occluded, facing, position, speed, lifeless)


def trails(
    tracks: Tracks, history: History, ground: Ground, size: Size, time: float, sway: float, packed: PackedParams
) -> Trails:
    rows = _by_id(tracks, (tracks["id"] > 0) & ~tracks["lifeless"])
    boxes, facing = history.sample(tracks, rows, TRAIL_AGES)
    position = ground.locate(boxes, size, TRAIL_STEP_S)
    return Trails(
        ids=tracks["published_id"][rows],
        age=time - tracks["first_seen"][rows],
        unseen=np.where(tracks["missed"][rows], time - tracks["last_seen"][rows], 0.0),
        placed=_published(tracks, *size, packed)[rows],
        position=position,
        boxes=_to_corner(boxes.reshape(-1, 4)).reshape(boxes.shape),
        facing=_on_ground(facing, position),
        sway=sway,
        mounting_height=ground.status().mounting_height,
    )


@kernel
def _by_id(tracks: Tracks, chosen: Flags) -> Ints:
    """An insertion sort, since the table is nearly in order."""
    rows = np.flatnonzero(chosen)
    for count, row in enumerate(rows):
        place = count
        while place and tracks[rows[place - 1]]["published_id"] > tracks[row]["published_id"]:
            rows[place] = rows[place - 1]
            place -= 1
        rows[place] = row
    return rows


@kernel
def _to_corner(boxes: Floats) -> Floats:
    """In place."""
    for row in range(len(boxes)):
        boxes[row, 0] -= boxes[row, 2] / 2
        boxes[row, 1] -= boxes[row, 3] / 2
    return boxes


@kernel
def _published(tracks: Tracks, width: int, height: int, packed: PackedParams) -> Flags:
    params: TrackerParams = packed[0]
    flags = np.zeros(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        if track["id"] and track["missed"]:
            placed = track["box_variance"][0] < (params.publish_max_spread * track["box"][2]) ** 2
            covered = track["exposed_s"] < params.publish_max_exposed_s
            inside = inside_share(track["box"], width, height) > params.publish_min_inside
            flags[row] = placed and covered and inside and track["evidence"] > params.publish_min_evidence
        elif track["id"]:
            flags[row] = track["score"] > params.publish_min_score
    return flags


@kernel
def _columns(
    tracks: Tracks, width: int, height: int, packed: PackedParams
) -> tuple[Ints, Ints, Floats, Flags, Floats, Floats, Flags]:
    """The rows that are published, and their columns."""
    rows = _by_id(tracks, _published(tracks, width, height, packed))
    ids, boxes, facing, speed = np.empty_like(rows), np.empty((len(rows), 4)), np.empty(len(rows)), np.empty(len(rows))
    occluded, lifeless = np.empty(len(rows), np.bool_), np.empty(len(rows), np.bool_)
    for place, row in enumerate(rows):
        track = tracks[row]
        ids[place], occluded[place], lifeless[place] = track["published_id"], track["missed"], track["lifeless"]
        boxes[place, 0], boxes[place, 1], boxes[place, 2], boxes[place, 3] = track["box"]
        timed = track["last_seen"] - track["first_seen"] > MIN_TIMED_S
        speed[place] = math.hypot(track["velocity"][0], track["velocity"][1]) if timed else math.nan
        facing[place] = _facing(track, speed[place], packed[0])
    return rows, ids, boxes, occluded, facing, speed, lifeless


@kernel
def _facing(track: Track, speed: float, params: TrackerParams) -> float:
    """A walker whose pose is not known faces the way they walk."""
    right, away = track["facing"]
    if right**2 + away**2 > params.publish_min_facing**2:
        return math.degrees(math.atan2(away, right)) % 360
    if not speed >= params.heading_min_speed:
        return math.nan
    heading = math.atan2(track["velocity"][1], track["velocity"][0])
    return (math.degrees(heading - math.atan2(track["position"][1], track["position"][0])) + 90) % 360


@kernel
def _on_ground(facing: Floats, position: Floats) -> Floats:
    """Someone who faces away in the picture looks along the camera's line of sight to them."""
    turned = np.zeros_like(facing)
    for row in range(facing.shape[0]):
        for age in range(facing.shape[1]):
            right, away, x, y = facing[row, age, 0], facing[row, age, 1], position[row, age, 0], position[row, age, 1]
            length = math.sqrt((right**2 + away**2) * (x**2 + y**2))
            if length > 1e-9:
                turned[row, age, 0] = (right * y + away * x) / length
                turned[row, age, 1] = (away * y - right * x) / length
    return turned
