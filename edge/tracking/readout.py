"""What the later stages get to see of the table: this frame's people, and everyone's trail on the ground."""

import math

import numpy as np

from edge.ground import Ground
from edge.kernel import kernel
from edge.records import TRAIL_SAMPLES, TRAIL_STEP_S, Flags, Floats, Ints, People, Size, Trails
from edge.tracking.formulas import inside
from edge.tracking.history import History
from edge.tracking.table import Tracks

LEAST_SCORE = 0.2
# A hidden person is shown while all of these hold.
MOST_SPREAD = 0.22  # box widths
MOST_DOUBT_S = 0.15
LEAST_EVIDENCE = 1.2
LEAST_INSIDE = 0.8

KNOWN_FACING = 0.2  # the length of the mean vector
WALKING = 0.6  # m/s
TRAIL_AGES = np.arange(TRAIL_SAMPLES, dtype=np.float64) * TRAIL_STEP_S


def people(tracks: Tracks, ground: Ground, size: Size) -> People:
    rows = _by_id(tracks, _shown(tracks, *size))
    boxes = tracks["box"][rows]
    facing, speed = _bearings(tracks, rows)
    ids, occluded, lifeless = tracks["id"][rows], tracks["missed"][rows], tracks["lifeless"][rows]
    return People(size, ids, _from_corner(boxes), occluded, facing, ground.locate(boxes, size), speed, lifeless)


def trails(tracks: Tracks, history: History, ground: Ground, size: Size, time: float) -> Trails:
    rows = _by_id(tracks, (tracks["id"] > 0) & ~tracks["lifeless"])
    boxes, facing = history.sample(tracks, rows, TRAIL_AGES)
    position = ground.locate(boxes, size)
    return Trails(
        ids=tracks["id"][rows],
        age=time - tracks["born"][rows],
        unseen=np.where(tracks["missed"][rows], time - tracks["seen"][rows], 0.0),
        placed=_shown(tracks, *size)[rows],
        position=position,
        boxes=_from_corner(boxes),
        facing=_on_ground(facing, position),
    )


def _by_id(tracks: Tracks, chosen: Flags) -> Ints:
    rows = chosen.nonzero()[0]
    return rows[tracks["id"][rows].argsort()]


def _from_corner(boxes: Floats) -> Floats:
    corners = boxes.copy()
    corners[..., :2] -= boxes[..., 2:] / 2
    return corners


@kernel
def _shown(tracks: Tracks, width: int, height: int) -> Flags:
    flags = np.zeros(len(tracks), np.bool_)
    for row, track in enumerate(tracks):
        if track["id"] and track["missed"]:
            placed = track["box_variance"][0] < (MOST_SPREAD * track["box"][2]) ** 2
            believed = track["doubt"] < MOST_DOUBT_S and track["evidence"] > LEAST_EVIDENCE
            flags[row] = placed and believed and inside(track["box"], width, height) > LEAST_INSIDE
        elif track["id"]:
            flags[row] = track["score"] > LEAST_SCORE
    return flags


@kernel
def _bearings(tracks: Tracks, rows: Ints) -> tuple[Floats, Floats]:
    """Facing and speed. A walker whose pose is not known faces the way they walk."""
    facing, speed = np.full(len(rows), np.nan), np.empty(len(rows))
    for place, row in enumerate(rows):
        seen, position, velocity = tracks[row]["facing"], tracks[row]["position"], tracks[row]["velocity"]
        speed[place] = math.hypot(velocity[0], velocity[1])
        if math.hypot(seen[0], seen[1]) > KNOWN_FACING:
            facing[place] = math.degrees(math.atan2(seen[1], seen[0])) % 360
        elif speed[place] > WALKING:
            heading, sight_line = math.atan2(velocity[1], velocity[0]), math.atan2(position[1], position[0])
            facing[place] = (math.degrees(heading - sight_line) + 90) % 360
    return facing, speed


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
