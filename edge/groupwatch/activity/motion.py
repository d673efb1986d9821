"""How each person moves and where they look, from their trail. Every feature is the same in a mirror."""

import math

import numpy as np
from numpy.typing import NDArray

from calibration_free.plane import STATURE_M
from groupwatch.activity.gnn import Features
from groupwatch.kernel import kernel
from groupwatch.records import TRAIL_SAMPLES, TRAIL_STEP_S, Floats

# On the ground, as complex numbers: `a * b.conjugate()` is `a` as seen along `b`.
Vectors = NDArray[np.complex128]

WINDOWS = (9, 21, TRAIL_SAMPLES)  # samples in each line fit: 0.8, 2 and 5 s
GAZE_DECAY_S = 0.6
MAX_SPEED = 8.0  # m/s; anything above is a fault of the track

_PER_WINDOW = (
    "speed",
    "sideways_speed",
    "picture_speed",  # in the person's own heights, which no fault of the ground plane reaches
    "growth",
    "depth_scatter",
    "sideways_scatter",
    "foot_scatter",
    "height_scatter",
)
MOTION_FEATURES = (
    *(f"{when}_{name}" for when in ("latest", "recent", "lasting") for name in _PER_WINDOW),
    "swerve",
    "wandering",
    "jitter",
    "bounce",
    "bounce_over_jitter",
    "trail_length",
)
_X, _Y, _CENTRE, _FOOT, _HEIGHT = range(5)  # a trail's series: on the ground, then in the picture but in metres


@kernel
def describe_motion(position: Floats, boxes: Floats) -> tuple[Vectors, Vectors, Features]:
    """Each person's place, their velocity over each of WINDOWS, and their MOTION_FEATURES."""
    count = len(position)
    place, velocity = np.zeros(count, np.complex128), np.zeros((count, len(WINDOWS)), np.complex128)
    features = np.empty((count, len(MOTION_FEATURES)), np.float32)
    series = np.zeros((WINDOWS[-1], 5))
    slope, now, scatter = np.empty(5), np.empty(5), np.empty(5)
    for person in range(count):
        known = _read_trail(position[person], boxes[person], series)
        for index, window in enumerate(WINDOWS):
            _fit_lines(series[: min(window, known)], slope, now, scatter)
            speed = math.sqrt(slope[_X] ** 2 + slope[_Y] ** 2)
            velocity[person, index] = complex(slope[_X], slope[_Y]) * min(1.0, MAX_SPEED / (speed + 1e-9))
            if index == 0:
                place[person] = complex(now[_X], now[_Y])
            of_window = (
                math.log(0.3 + min(speed, MAX_SPEED)),
                math.log(0.2 + min(abs(slope[_CENTRE]), MAX_SPEED)),
                math.log(0.2 + min(math.sqrt(slope[_CENTRE] ** 2 + slope[_FOOT] ** 2), MAX_SPEED)),
                math.log(0.05 + min(abs(slope[_HEIGHT]), 1.0)),
                math.log(0.03 + min(scatter[_Y], 2.0)),
                math.log(0.03 + min(scatter[_CENTRE], 1.0)),
                math.log(0.03 + min(scatter[_FOOT], 1.0)),
                math.log(0.03 + min(scatter[_HEIGHT], 1.0)),
            )
            for column in range(len(of_window)):
                features[person, index * len(_PER_WINDOW) + column] = of_window[column]
        jitter, bounce = _unevenness(series[:known, _HEIGHT], 1), _unevenness(series[:known, _HEIGHT], 4)
        values = (
            math.log(0.3 + abs(velocity[person, 0] - velocity[person, 1])),
            math.log(0.05 + min(_wandering(series[:known, _CENTRE]), 1.0)),
            jitter,
            bounce,
            bounce - jitter,
            math.sqrt(known / WINDOWS[-1]),
        )
        for column in range(len(values)):
            features[person, len(WINDOWS) * len(_PER_WINDOW) + column] = values[column]
    return place, velocity, features


@kernel
def recent_gaze(facing: Floats) -> tuple[Vectors, Floats]:
    """The mean facing, which is short where it wavers and zero where unknown, and how fresh it is from 0 to 1."""
    gaze, freshness = np.zeros(len(facing), np.complex128), np.zeros(len(facing))
    decay = math.exp(-TRAIL_STEP_S / GAZE_DECAY_S)
    for person in range(len(facing)):
        weight, total = 1.0, 1e-9
        for sample in range(facing.shape[1]):
            looking = complex(facing[person, sample, 0], facing[person, sample, 1])
            if looking != 0:
                gaze[person] += weight * looking
                total += weight
            weight *= decay
        gaze[person] /= total
        freshness[person] = min(total, 1.0)
    return gaze, freshness


@kernel
def _read_trail(position: Floats, boxes: Floats, series: Floats) -> int:
    """Fills in the series and returns their length. Width is left out: some data sets fix it, and it would show."""
    metres = STATURE_M / boxes[0, 3]
    for sample in range(len(series)):
        x, y, width, height = boxes[sample, 0], boxes[sample, 1], boxes[sample, 2], boxes[sample, 3]
        if not math.isfinite(position[sample, 0] + position[sample, 1] + height):
            return sample
        series[sample, _X], series[sample, _Y] = position[sample, 0], position[sample, 1]
        series[sample, _CENTRE] = (x + width / 2) * metres
        series[sample, _FOOT] = (y + height) * metres
        series[sample, _HEIGHT] = height * metres
    return len(series)


@kernel
def _fit_lines(series: Floats, slope: Floats, now: Floats, scatter: Floats) -> None:
    """A line through each column. The slope of a very short trail, which is mostly noise, shrinks toward zero."""
    count = len(series)
    middle = (count - 1) / 2
    spread = count * (count**2 - 1) / 12 + 2.0
    for column in range(series.shape[1]):
        total = moment = squares = 0.0
        for sample in range(count):
            value = series[sample, column]
            total += value
            moment += value * (middle - sample)
            squares += value * value
        mean, step = total / max(count, 1), moment / spread
        slope[column], now[column] = step / TRAIL_STEP_S, mean + step * middle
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
def _unevenness(height: Floats, stride: int) -> float:
    """How far the height strays from the mean of those a stride before and after. A shaking camera adds nothing."""
    steps, total = 2, 0.02  # what an ordinary detector gives, until the trail says otherwise
    for sample in range(stride, len(height) - stride):
        stray = 1 - (height[sample - stride] + height[sample + stride]) / (2 * height[sample])
        steps, total = steps + 1, total + min(abs(stray), 0.1)
    return math.log(0.003 + total / steps)
