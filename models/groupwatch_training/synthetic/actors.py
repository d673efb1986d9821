"""What synthetic scenes are made of: people on the ground, and the ways in which they stand and move."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from groupwatch.activity.motion import Vectors
from groupwatch.activity.names import indices
from groupwatch.labels import ACTIONS, ACTIVITIES, TRANSIT_ACTIVITIES
from groupwatch.records import Flags, Floats, Ints
from groupwatch_training.cameras import smooth_noise
from groupwatch_training.clips import MAX_WALKING_SPEED, Rows, label_mask

IN_TRANSIT = label_mask(ACTIVITIES, *TRANSIT_ACTIVITIES)
UNKNOWN = -1  # as a group
SPEEDS = np.array([(0, 0.5), (0.3, MAX_WALKING_SPEED), (1.9, np.inf)])  # m/s; where two overlap, either will do
_BY_SPEED = indices(("standing", "walking", "running"), ACTIONS)


@dataclass(frozen=True, slots=True)
class Actors:
    """The other fields broadcast to the path's shape."""

    path: Vectors  # (frames, people), NaN while absent
    activity: Flags  # with one more axis, for the activities
    gaze: Vectors | complex = 1  # where each looks while standing
    group: Ints | int = 0  # below the number of people
    spring: float = 0  # by how much of their height they dip and leap, besides the bounce of their gait


Scenario = Callable[[Floats, Generator], list[Actors]]  # takes the times, as a column


def doing(*activities: str) -> Flags:
    return label_mask(ACTIVITIES, *activities)


def either(condition: Flags, then: Flags, otherwise: Flags) -> Flags:
    """An activity for each frame and person."""
    return np.where(condition[..., None], then, otherwise)


def to_rows(cast: Sequence[Actors], first_id: int, fps: float, rng: Generator) -> Rows:
    parts = []
    for actors in cast:
        shape = actors.path.shape
        velocity = np.gradient(actors.path, axis=0) * fps
        here = frame, member = np.nonzero(np.isfinite(velocity))
        speed, path = np.abs(velocity[here]), actors.path + drift(shape, 0.04, fps, rng)
        gaze = actors.gaze * np.exp(1j * rng.uniform(0.1, 0.35) * smooth_noise(shape, fps, rng))
        looking = np.where((speed > 0.5) & (not actors.spring), velocity[here], gaze[here])
        action = ((speed[:, None] >= SPEEDS[:, 0]) & (speed[:, None] < SPEEDS[:, 1]))[:, _BY_SPEED] | (
            actors.spring > 0
        )
        activity = np.broadcast_to(actors.activity, (*shape, len(ACTIVITIES)))[here]
        group = np.broadcast_to(actors.group, shape)[here]
        group = np.where(group == UNKNOWN, UNKNOWN, first_id + group)
        gait = 0.035 * rng.random() ** 3 * np.minimum(speed, 1.5)
        bounce = (actors.spring or gait) * smooth_noise(shape, rng.uniform(0.15, 0.35) * fps, rng)[here]
        boxes, facing = np.outer(1 + bounce, (0, 0, 0, 1)), np.degrees(np.angle(looking))
        parts.append(Rows(frame + 1, first_id + member, boxes, facing, path[here], group, action, activity))
        first_id += shape[1]
    return Rows._make(map(np.concatenate, zip(*parts, strict=True)))


def ring(people: int, rng: Generator, arc: float = 1.0) -> Vectors:
    """Places around the origin, on this share of a circle."""
    angles = 2 * np.pi * (arc * (np.arange(people) + rng.normal(0, 0.12, people)) / people + rng.random())
    radius = (0.28 + 0.09 * people / arc) * rng.uniform(0.8, 1.4) * rng.uniform(0.85, 1.15, people)
    return np.asarray(radius * np.exp(1j * angles))


def abreast(people: int, rng: Generator) -> Vectors:
    """Places ahead of (real) and beside (imaginary) the middle of a party."""
    places = 1j * np.cumsum(rng.uniform(0.5, 1.0, people)) + rng.normal(0, rng.uniform(0.1, 0.35), people)
    return np.asarray(places - places.mean())


def fidgeting(time: Floats, people: int, rng: Generator) -> Vectors:
    """Nobody stands quite still: they shift their weight, and now and then take a step."""
    frames, liveliness = len(time), rng.random()
    steps = rng.random((frames, people)) < 0.4 * liveliness * step_of(time)
    latest = np.maximum.accumulate(np.where(steps, np.arange(frames)[:, None], 0))
    spots = np.take_along_axis(scatter((frames, people), 0.2 * liveliness, rng), latest, 0)
    span = max(round(0.8 / step_of(time)), 1)
    eased = np.lib.stride_tricks.sliding_window_view(np.pad(spots, ((span - 1, 0), (0, 0)), "edge"), span, 0).mean(2)
    return np.asarray(eased + drift(spots.shape, 0.05 * liveliness, 0.6 / step_of(time), rng))


def route(time: Floats, speed: Floats | float, turning: float, rng: Generator) -> tuple[Vectors, Vectors]:
    """A winding way through the origin, which is passed about half way, and the heading along it. Both are columns."""
    course = 2 * np.pi * rng.random() + turning * smooth_noise(time.shape, 2 / step_of(time), rng)
    heading = np.exp(1j * course)
    way = np.cumsum(speed * heading, axis=0) * step_of(time)
    return way - way[int(len(time) * rng.uniform(0.25, 0.75))], heading


def step_of(time: Floats) -> float:
    return float(time[1, 0] - time[0, 0])


def ramp(time: Floats, seconds: float) -> Floats:
    return np.clip(time / seconds, 0, 1)


def direction(rng: Generator) -> complex:
    return complex(np.exp(2j * np.pi * rng.random()))


def scatter(shape: int | tuple[int, ...], size: float, rng: Generator) -> Vectors:
    return np.asarray(rng.normal(0, size, shape) + 1j * rng.normal(0, size, shape))


def drift(shape: tuple[int, ...], size: float, steps: float, rng: Generator) -> Vectors:
    """Smooth noise of about this size in each direction, which changes over so many steps."""
    return np.asarray(size * (smooth_noise(shape, steps, rng) + 1j * smooth_noise(shape, steps, rng)))
