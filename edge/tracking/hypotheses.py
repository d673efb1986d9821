"""Steers each hidden person along the best of nine courses: three speeds by three headings."""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.hypergraph import Candidates, choose
from edge.tracking.table import Track, Tracks

WINDOW_S = 1.0  # a change of course is taken to have begun at most this long ago
LONGEST_S = 8.0
SHUFFLE = 0.06  # box heights a second, by which even someone standing may be off
SWERVE = 0.1  # of the speed
FLAT = 0.15
CHANGE = 0.15  # log-odds against a change of speed or heading
COVER = 3.0  # log-odds for being behind somebody, which would explain the miss
ENOUGH_COVER = 0.8
LEVEL = 0.05
STEER = 1.0
ASSURANCE = 0.2


def steer(tracks: Tracks, time: float) -> None:
    candidates = _courses(tracks, time)
    if len(candidates.owners):
        _follow(tracks, candidates, *choose(tracks, candidates, time), time)


@kernel
def _courses(tracks: Tracks, time: float) -> Candidates:
    hidden = [
        row
        for row, track in enumerate(tracks)
        if track["id"] and track["missed"] and not track["ended"] and time - track["seen"] < LONGEST_S
    ]
    owners, places, merits = (
        np.empty(9 * len(hidden), np.int64),
        np.empty((9 * len(hidden), 2)),
        np.empty(9 * len(hidden)),
    )
    for index, row in enumerate(hidden):
        track = tracks[row]
        upright = math.hypot(FLAT, track["steepness"])
        right, down = track["rate"][0], track["rate"][1] / upright
        heading = math.atan2(down, right)
        reach = (SHUFFLE * track["box"][3] + SWERVE * math.hypot(right, down)) * min(time - track["seen"], WINDOW_S)
        in_front = [other for other in range(len(tracks)) if _may_cover(tracks[other], track, reach)]
        for course in range(9):
            vertex, along, across = 9 * index + course, course // 3 - 1, course % 3 - 1
            x = track["box"][0] + reach * (along * math.cos(heading) - across * math.sin(heading))
            y = track["box"][1] + reach * (along * math.sin(heading) + across * math.cos(heading)) * upright
            cover = 0.0
            for other in in_front:
                cover = max(cover, _cover(tracks[other]["box"], x, y, track["box"][2], track["box"][3]))
            owners[vertex], places[vertex, 0], places[vertex, 1] = row, x, y
            merits[vertex] = COVER * min(cover, ENOUGH_COVER) - CHANGE * (abs(along) + abs(across))
    return Candidates(owners, owners, places, merits)


@kernel
def _may_cover(other: Track, track: Track, reach: float) -> bool:
    box, front = track["box"], other["box"]
    near = abs(front[0] - box[0]) < (front[2] + box[2]) / 2 + reach
    return bool(near and not other["missed"] and front[1] + front[3] / 2 > box[1] + box[3] * (0.5 - LEVEL))


@kernel
def _cover(front: Floats, x: float, y: float, w: float, h: float) -> float:
    across = max(min((front[2] + w) / 2 - abs(front[0] - x), front[2], w), 0.0)
    down = max(min((front[3] + h) / 2 - abs(front[1] - y), front[3], h), 0.0)
    return float(across * down / (w * h))


@kernel
def _follow(tracks: Tracks, candidates: Candidates, chosen: Ints, odds: Floats, time: float) -> None:
    """A course that cover or company bears out also makes the place better known."""
    for place, vertex in enumerate(chosen):
        track = tracks[candidates.owners[vertex]]
        seconds = max(time - track["seen"], WINDOW_S)
        kept = math.exp(-ASSURANCE * max(odds[place] - ASSURING, 0.0))
        for axis in range(2):
            shift = candidates.places[vertex, axis] - track["box"][axis]
            track["box"][axis] += shift
            track["rate"][axis] += STEER * shift / seconds
            track["box_variance"][axis] *= kept
            track["covariance"][axis] *= kept
            track["rate_variance"][axis] *= kept


ASSURING = 2.0
