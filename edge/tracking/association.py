"""Which detection is which track: one assignment over the log-odds that each pair is the same person."""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.sightings import Sightings
from edge.tracking.table import Track, Tracks

BASE = 0.094
GATE = 4.0  # standard deviations
WIDEST_GATE = 1.5  # box heights
TAILS = 4.0  # degrees of freedom of the Student's t that innovations follow
MOTION = 0.7
SHAPE = 0.4
VAGUENESS = 0.6
LEAP_X = 0.04
LEAP_Y = 0.025
LEAP_W = 0.08
LEAP_H = 0.05
EDGES = 0.5
UPRIGHT = 1.2
SHARP = 0.03  # box heights
OVERLAP = 8.0
CONFIDENCE = 8.0
STEADY_SCORE = 1.0
CONFIDENT = 0.6
APPEARANCE = 10.0
USUAL_LIKENESS = 0.8
FACING = 1.0
MISSED = 0.3
UNCONFIRMED = 2.0
FORMATION = 0.69
FORMATION_SPREAD = 0.09
FORMATION_DRIFT = 0.09  # box heights a second
SHARED_VIEW = 0.41


def assign(tracks: Tracks, seen: Sightings, variance: Floats, slack: Floats, time: float) -> Ints:
    """Each track's detection, or -1. `slack` is a variance in x and y that all tracks share: the camera's."""
    odds = _log_odds(tracks, seen, variance, slack, time)
    return _matches(odds, *linear_sum_assignment(odds, maximize=True))


@kernel
def _matches(odds: Floats, rows: Ints, columns: Ints) -> Ints:
    match = np.full(len(odds), -1)
    for pair, row in enumerate(rows):
        if odds[row, columns[pair]] > 0:
            match[row] = columns[pair]
    return match


@kernel
def _log_odds(tracks: Tracks, seen: Sightings, variance: Floats, slack: Floats, time: float) -> Floats:
    """Zero for pairs that are better left apart."""
    odds = np.zeros((len(tracks), len(seen.boxes)))
    for row, track in enumerate(tracks):
        x, y, w, h = track["box"]
        reach_x = w + min(GATE * math.sqrt(track["box_variance"][0] + slack[0]), WIDEST_GATE * h)
        reach_y = h / 2 + min(GATE * math.sqrt(track["box_variance"][1] + slack[1]), WIDEST_GATE * h)
        for column in range(len(seen.boxes)):
            if abs(seen.boxes[column, 0] - x) < reach_x and abs(seen.boxes[column, 1] - y) < reach_y:
                box = seen.boxes[column]
                total = BASE + _by_motion(track, box, variance[column], slack) + _by_looks(track, seen, column)
                odds[row, column] = max(total + _by_company(track, box, seen.facing[column], time), 0.0)
    return odds


@kernel
def _by_motion(track: Track, box: Floats, variance: Floats, slack: Floats) -> float:
    total, shared = 0.0, 1.0
    for axis in range(2):
        moved, grown = box[axis] - track["box"][axis], box[axis + 2] - track["box"][axis + 2]
        place = track["box_variance"][axis] + variance[axis] + slack[axis] + ((LEAP_X, LEAP_Y)[axis] * box[3]) ** 2
        extent = track["box_variance"][axis + 2] + variance[axis + 2] + ((LEAP_W, LEAP_H)[axis] * box[3]) ** 2
        whole = MOTION * _misfit(moved, place) + SHAPE * _misfit(grown, extent)
        edge = place + extent / 4
        edges = EDGES * (_misfit(moved - grown / 2, edge) + _misfit(moved + grown / 2, edge))
        vague = MOTION * math.log1p(place / (SHARP * box[3]) ** 2) + SHAPE * math.log1p(extent / (SHARP * box[3]) ** 2)
        total -= (1.0, UPRIGHT)[axis] * (min(whole, edges) + VAGUENESS / 2 * vague)
    for axis in range(2):
        ours, theirs = track["box"][axis + 2], box[axis + 2]
        shared *= max(min((ours + theirs) / 2 - abs(box[axis] - track["box"][axis]), ours, theirs), 0.0)
    overlap = shared / (track["box"][2] * track["box"][3] + box[2] * box[3] - shared)
    return float(total + OVERLAP * overlap - MISSED * track["missed"] - UNCONFIRMED * (track["id"] == 0))


@kernel
def _by_looks(track: Track, seen: Sightings, column: int) -> float:
    score, facing = seen.scores[column], seen.facing[column]
    total = CONFIDENCE * (score - CONFIDENT) - STEADY_SCORE * abs(score - track["score"])
    total += FACING * (facing[0] * track["facing"][0] + facing[1] * track["facing"][1])
    likeness = 0.0
    for colour in range(seen.appearance.shape[1]):
        likeness += seen.appearance[column, colour] * track["appearance"][colour]
    return float(total + (APPEARANCE * (likeness - USUAL_LIKENESS) if likeness > 0 else 0.0))


@kernel
def _by_company(track: Track, box: Floats, facing: Floats, time: float) -> float:
    """Whether the detection keeps the track's place among its companions, and looks where they look."""
    if track["escort"] == 0:
        return 0.0
    spread = box[3] * (FORMATION_SPREAD + FORMATION_DRIFT * (time - track["seen"]))
    strayed = math.hypot(box[0] - track["escorted"][0], box[1] - track["escorted"][1]) / spread
    view = facing[0] * track["focus"][0] + facing[1] * track["focus"][1]
    return float(track["escort"] * (FORMATION * (2 * math.exp(-(strayed**2) / 2) - 1) + SHARED_VIEW * view))


@kernel
def _misfit(difference: float, variance: float) -> float:
    return (TAILS + 1) / 2 * math.log1p(difference**2 / (TAILS * variance))
