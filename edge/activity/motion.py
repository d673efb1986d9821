"""How each person moves and where they look, from their trail. Every feature is the same in a mirror."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.activity.network import Features
from edge.kernel import kernel
from edge.records import TRAIL_STEP_S, Floats

Vectors = NDArray[np.complex128]

SPANS = (9, 21, 51)  # samples in each line fit: 0.8, 2 and 5 s
GAZE_FADING_S = (0.6, 4.0)
STATURE_M = 1.7
FASTEST = 8.0  # m/s; anything above is a fault of the track

PER_SPAN = ("speed", "sideways_speed", "growth", "sideways_scatter", "foot_scatter", "height_scatter")
MOTION_FEATURES = (
    *(f"{name}_{span}" for span in SPANS for name in PER_SPAN),
    "swerve",
    "wandering",
    "trail_length",
)
GAZE_FEATURES = ("steadiness", "lasting_steadiness", "speed_forward", "speed_across")


class Motion(NamedTuple):
    """Vectors on the ground are complex numbers, so that `a * b.conjugate()` is `a` as seen along `b`."""

    place: Vectors  # (N,)
    velocity: Vectors  # (N, spans)
    gaze: Vectors  # (N, 2) the recent and the lasting mean facing; short where unsteady or unknown
    features: Features
    gaze_features: Features


def measure_motion(position: Floats, boxes: Floats, facing: Floats) -> Motion:
    place, velocity, features = _fit_lines(position, boxes)
    gaze, gaze_features = _average_gaze(facing, velocity)
    return Motion(place, velocity, gaze, features, gaze_features)


@kernel
def _fit_lines(position: Floats, boxes: Floats) -> tuple[Vectors, Vectors, Features]:
    count = len(position)
    place, velocity = np.zeros(count, np.complex128), np.zeros((count, len(SPANS)), np.complex128)
    features = np.zeros((count, len(MOTION_FEATURES)), np.float32)
    series = np.empty((SPANS[-1], 5))
    slope, now, scatter = np.empty(5), np.empty(5), np.empty(5)
    for person in range(count):
        known = _read_trail(position[person], boxes[person], series)
        for index, span in enumerate(SPANS):
            _fit(series[: min(span, known)], slope, now, scatter)
            moving = complex(slope[0], slope[1])
            velocity[person, index] = moving * min(1.0, FASTEST / (abs(moving) + 1e-9))
            if index == 0:
                place[person] = complex(now[0], now[1])
            at = index * len(PER_SPAN)
            features[person, at] = math.log(0.3 + abs(velocity[person, index]))
            features[person, at + 1] = math.log(0.2 + min(abs(slope[2]), FASTEST))
            features[person, at + 2] = math.log(0.05 + min(abs(slope[4]), 1.0))
            for column in range(3):
                features[person, at + 3 + column] = math.log(0.03 + min(scatter[2 + column], 1.0))
        features[person, -3] = math.log(0.3 + abs(velocity[person, 0] - velocity[person, 1]))
        features[person, -2] = math.log(0.05 + min(_wandering(series[:known, 2]), 1.0))
        features[person, -1] = math.sqrt(known / SPANS[-1])
    return place, velocity, features


@kernel
def _read_trail(position: Floats, boxes: Floats, series: Floats) -> int:
    """Fills in ground x and y, then the box's centre, foot and height in metres, and returns how many are known.

    The box's width is left out: some data sets fix it, so it would give them away.
    """
    metres = STATURE_M / boxes[0, 3]
    for sample in range(len(series)):
        x, y, width, height = boxes[sample, 0], boxes[sample, 1], boxes[sample, 2], boxes[sample, 3]
        if not math.isfinite(position[sample, 0] + position[sample, 1] + height):
            return sample
        series[sample, 0], series[sample, 1] = position[sample, 0], position[sample, 1]
        series[sample, 2] = (x + width / 2) * metres
        series[sample, 3] = (y + height) * metres
        series[sample, 4] = height * metres
    return len(series)


@kernel
def _fit(series: Floats, slope: Floats, now: Floats, scatter: Floats) -> None:
    """A line through each column. The slope of a very short trail, which is mostly noise, shrinks toward zero."""
    count = len(series)
    middle = (count - 1) / 2
    spread = count * (count**2 - 1) / 12 + 2.0
    for column in range(series.shape[1]):
        total = moment = squares = 0.0
        for sample in range(count):
            value = series[sample, column] - series[0, column]
            total += value
            moment += value * (middle - sample)
            squares += value * value
        mean, step = total / max(count, 1), moment / spread
        slope[column] = step / TRAIL_STEP_S
        now[column] = series[0, column] + mean + step * middle if count else 0.0
        scatter[column] = math.sqrt(max(squares - total * mean - moment * step, 0.0) / max(count, 1))


@kernel
def _wandering(sideways: Floats) -> float:
    """Metres a second that lead nowhere, in steps long enough to outlast a detector's jitter."""
    stride, steps, travelled, net = 5, 0, 0.0, 0.0
    for sample in range(len(sideways) - stride):
        step = sideways[sample] - sideways[sample + stride]
        steps, travelled, net = steps + 1, travelled + abs(step), net + step
    return (travelled - abs(net)) / (max(steps, 1) * stride * TRAIL_STEP_S)


@kernel
def _average_gaze(facing: Floats, velocity: Vectors) -> tuple[Vectors, Features]:
    gaze = np.zeros((len(facing), len(GAZE_FADING_S)), np.complex128)
    gaze_features = np.empty((len(facing), len(GAZE_FEATURES)), np.float32)
    for person in range(len(facing)):
        for index, fading_s in enumerate(GAZE_FADING_S):
            kept, weight, total = math.exp(-TRAIL_STEP_S / fading_s), 1.0, 1e-9
            for sample in range(facing.shape[1]):
                looking = complex(facing[person, sample, 0], facing[person, sample, 1])
                if looking != 0:
                    gaze[person, index] += weight * looking
                    total += weight
                weight *= kept
            gaze[person, index] /= total
            gaze_features[person, index] = abs(gaze[person, index])
        relative = velocity[person, 1] * gaze[person, 0].conjugate()
        gaze_features[person, 2], gaze_features[person, 3] = math.tanh(relative.real), math.tanh(abs(relative.imag))
    return gaze, gaze_features
