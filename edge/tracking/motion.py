"""A Kalman filter per axis of each box, in continuous time, that learns how noisy the detector is.

Spreads are in box heights, so that near and far people are treated alike.
"""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.sightings import Sightings
from edge.tracking.table import Track, Tracks

FIRST_JITTER = (0.015, 0.012, 0.025, 0.022)  # the detector's error on each axis, until it is learnt
JITTER_RATE = 0.01
LEAST_JITTER = 0.003
MOST_JITTER = 0.1
WEAK_JITTER = 3.0  # how much more a box of score 0 jitters
CROWDED_JITTER = 0.5
FULL_SCORE = 0.9
WANDER_X = 0.03  # per root second
WANDER_Y = 0.025
WANDER_W = 0.04
WANDER_H = 0.025
SWERVE = 0.11  # of the rate, per root second
SWERVE_FLAT = 0.14  # the share of it that is left up and down the picture at eye level
SWERVE_W = 0.02
SWERVE_H = 0.031
FIRST_RATE = 1.1  # per second
FIRST_GROWTH = 0.1
AGILITY_RATE = 0.12
MOST_AGILITY = 30.0
LEAST_AGILITY = 0.3
OUTLIER = 3.0  # standard deviations past which an innovation counts for less
COAST_S = 10.0  # a hidden person's speed fades over this time
FICKLE = 1.0
RESIZE_S = 0.74  # and their change of size over this one


@kernel
def predict(tracks: Tracks, seconds: float) -> None:
    for track in tracks:
        height = track["box"][3]
        upright = math.hypot(SWERVE_FLAT, track["steepness"])
        wander = (WANDER_X, WANDER_Y, WANDER_W, WANDER_H)
        swerve = (SWERVE, SWERVE * upright, SWERVE_W, SWERVE_H)
        for axis in range(4):
            if track["missed"]:
                track["rate"][axis] *= math.exp(
                    -seconds * track["agility"][axis] ** FICKLE / (COAST_S if axis < 2 else RESIZE_S)
                )
            scale = track["agility"][axis] * height**2 * seconds
            push, rate_variance = swerve[axis] ** 2 * scale, track["rate_variance"][axis]
            track["box"][axis] += track["rate"][axis] * seconds
            track["box_variance"][axis] += wander[axis] ** 2 * scale + seconds * (
                2 * track["covariance"][axis] + seconds * (rate_variance + push / 3)
            )
            track["covariance"][axis] += seconds * (rate_variance + push / 2)
            track["rate_variance"][axis] += push
        for axis in range(2, 4):
            track["box"][axis] = max(track["box"][axis], track["last_box"][axis] / 2)


@kernel
def measurement_variance(seen: Sightings, jitter: Floats) -> Floats:
    variance = np.empty_like(seen.boxes)
    for row in range(len(variance)):
        spread = seen.boxes[row, 3] * (1 + WEAK_JITTER * max(FULL_SCORE - seen.scores[row], 0))
        crowding = 0.0
        for other in range(len(variance)):
            across = (seen.boxes[row, 2] + seen.boxes[other, 2]) / 2 - abs(seen.boxes[row, 0] - seen.boxes[other, 0])
            if across > 0 and other != row and seen.scores[other] > 0.4:
                down = (seen.boxes[row, 3] + seen.boxes[other, 3]) / 2 - abs(seen.boxes[row, 1] - seen.boxes[other, 1])
                crowding = max(crowding, min(across / seen.boxes[row, 2], 1.0) * min(down / seen.boxes[row, 3], 1.0))
        spread *= 1 + CROWDED_JITTER * crowding
        for axis in range(4):
            variance[row, axis] = (spread * jitter[axis]) ** 2
    return variance


@kernel
def start(tracks: Tracks, boxes: Floats, variance: Floats) -> None:
    for row, track in enumerate(tracks):
        track["agility"][:] = 1.0
        for axis in range(4):
            track["box"][axis] = track["first_box"][axis] = track["last_box"][axis] = boxes[row, axis]
            track["box_variance"][axis] = variance[row, axis]
            spread = (FIRST_RATE, FIRST_RATE / 2, FIRST_GROWTH, FIRST_GROWTH)[axis]
            track["rate_variance"][axis] = (spread * boxes[row, 3]) ** 2


@kernel
def correct(tracks: Tracks, match: Ints, boxes: Floats, variance: Floats, jitter: Floats, fresh: bool) -> None:
    """Moves each track toward its detection, `match[track]`.

    Innovations that alternate in sign are the detector's jitter; those that keep it are the person's agility.
    """
    for row, track in enumerate(tracks):
        if match[row] < 0:
            continue
        for axis in range(4):
            previous = 0.0 if track["missed"] else track["surprise"][axis]
            surprise = _update(track, axis, boxes[match[row], axis], variance[match[row], axis])
            excess = min(surprise**2, OUTLIER**2) / CLIPPED_SQUARE - 1
            carried = max(min(surprise * previous, OUTLIER), -OUTLIER)
            agility = track["agility"][axis] * math.exp(
                AGILITY_RATE * (EXCESS_AGILITY * excess + carried - USUAL_CARRY)
            )
            track["agility"][axis] = min(max(agility, LEAST_AGILITY), MOST_AGILITY)
            if fresh:
                learnt = jitter[axis] * math.exp(JITTER_RATE * (excess - CARRY_JITTER * carried))
                jitter[axis] = min(max(learnt, LEAST_JITTER), MOST_JITTER)
            track["surprise"][axis] = surprise
            track["last_box"][axis] = track["box"][axis]


CLIPPED_SQUARE = 0.9
EXCESS_AGILITY = 0.3
USUAL_CARRY = 0.1
CARRY_JITTER = 0.5


@kernel
def _update(track: Track, axis: int, measured: float, variance: float) -> float:
    innovation = measured - track["box"][axis]
    box_variance, covariance = track["box_variance"][axis], track["covariance"][axis]
    surprise = innovation / math.sqrt(box_variance + variance)
    total = box_variance + variance * max(1.0, abs(surprise) / OUTLIER)
    track["box"][axis] += box_variance / total * innovation
    track["rate"][axis] += covariance / total * innovation
    track["rate_variance"][axis] -= covariance**2 / total
    track["covariance"][axis] *= 1 - box_variance / total
    track["box_variance"][axis] *= 1 - box_variance / total
    return float(surprise)
