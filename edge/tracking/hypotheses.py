"""Steers each hidden person along the best of nine courses: as predicted, or bent to either side, nearer or farther.

A miss is evidence too. A good course keeps the person behind somebody, and in their place among their companions.
"""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.hypergraph import Candidates, choose
from edge.tracking.table import Track, Tracks

MOST_DOUBT_S = 0.86
REACH = 0.92  # standard deviations between courses
LEAST_REACH = 0.014  # box heights
CHANGE = 0.53  # log-odds against each bend
COVER = 6.1  # log-odds for each share of the box that is behind somebody
ENOUGH_COVER = 0.83
LEAST_COVER = 0.45
LEVEL = 0.034
ASSURING = 0.24
ASSURED_SPREAD = 0.25  # box heights: how well a course that is borne out tells the place


def steer(tracks: Tracks, time: float) -> None:
    candidates = _courses(tracks)
    if len(candidates.owners):
        _follow(tracks, candidates, *choose(tracks, candidates, time))


@kernel
def _courses(tracks: Tracks) -> Candidates:
    hidden = [row for row, track in enumerate(tracks) if _is_hidden(track)]
    count = 9 * len(hidden)
    owners, places, merits = np.empty(count, np.int64), np.empty((count, 2)), np.empty(count)
    for index, row in enumerate(hidden):
        track = tracks[row]
        x, y, w, h = track["box"]
        reach_x = math.hypot(REACH * math.sqrt(track["box_variance"][0]), LEAST_REACH * h)
        reach_y = REACH * math.sqrt(track["box_variance"][1])
        in_front = [other for other in range(len(tracks)) if _may_cover(tracks[other], track, reach_x)]
        for course in range(9):
            vertex, aside, nearer = 9 * index + course, course // 3 - 1, course % 3 - 1
            owners[vertex], places[vertex, 0], places[vertex, 1] = row, x + aside * reach_x, y + nearer * reach_y
            cover = LEAST_COVER
            for other in in_front:
                cover = max(cover, _cover(tracks[other]["box"], places[vertex, 0], places[vertex, 1], w, h))
            merits[vertex] = COVER * min(cover - ENOUGH_COVER, 0.0) - CHANGE * (abs(aside) + abs(nearer))
    return Candidates(owners, owners, places, merits)


@kernel
def _is_hidden(track: Track) -> bool:
    return bool(track["id"] and track["missed"] and not track["ended"] and track["doubt"] < MOST_DOUBT_S)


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
def _follow(tracks: Tracks, candidates: Candidates, chosen: Ints, odds: Floats) -> None:
    """A course that cover or company bears out also makes the place better known."""
    for place, vertex in enumerate(chosen):
        track = tracks[candidates.owners[vertex]]
        told = (ASSURED_SPREAD * track["box"][3]) ** 2 * (1 + math.exp(2 * (ASSURING - odds[place])))
        for axis in range(2):
            variance, covariance = track["box_variance"][axis], track["covariance"][axis]
            shift, gain = candidates.places[vertex, axis] - track["box"][axis], variance / (variance + told)
            track["box"][axis] += STEER * shift
            track["rate"][axis] += STEER_RATE * shift * covariance / variance
            track["rate_variance"][axis] -= gain * covariance**2 / variance
            track["covariance"][axis] *= 1 - gain
            track["box_variance"][axis] *= 1 - gain


STEER = 0.58
STEER_RATE = 0.63
