"""Scenes of people on their way."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from groupwatch.activity.motion import Vectors
from groupwatch.labels import UNNAMED
from groupwatch.records import Flags, Floats
from groupwatch_training.synthetic.actors import (
    IN_TRANSIT,
    UNKNOWN,
    Actors,
    abreast,
    direction,
    doing,
    drift,
    either,
    fidgeting,
    ramp,
    ring,
    route,
    scatter,
    step_of,
)

PARTY_SIZES = (1, 1, 1, 1, 1, 2, 2, 2, 3, 4)


def walking(time: Floats, rng: Generator) -> list[Actors]:
    people = int(rng.integers(1, 6))
    places = abreast(people, rng) * (1.6j if rng.random() < 0.2 else 1)
    if people > 3 and rng.random() < 0.6:  # two ranks
        places = places.real + 0.5j * places.imag + 1.1 * (np.arange(people) % 2)
    return [_travelling(time, places, rng.uniform(0.7, 1.9), 0.4, doing("walking"), rng)]


def pausing(time: Floats, rng: Generator) -> list[Actors]:
    """One person or a few walk, stop for a while, and go on together, perhaps the way they came."""
    people, stops = rng.choice([1, 1, 2, 2, 3, 4, 5, 6]), rng.uniform(-4, 6)
    goes = stops + rng.uniform(2, 12)
    pace = rng.uniform(0.6, 1.6) * (1 - ramp(time - stops, 1) + ramp(time - goes, 1))
    way, heading = route(time, pace, 0.3, rng)
    way = way - way[pace.argmin()]
    places = ring(people, rng) if people > 2 else abreast(people, rng) * heading[pace.argmin()]
    path = way * np.where(time > goes, direction(rng), 1) + places + fidgeting(time, people, rng)
    standing = doing("talking" if people > 1 else "waiting")
    return [Actors(path, either(pace > 0.4, doing("walking"), standing), 0.2 * heading - places)]


def strolling(time: Floats, rng: Generator) -> list[Actors]:
    """A few strangers cross a square, each their own way. Their paths meet and part by chance."""
    spread = rng.uniform(0.8, 3.5)
    return [_passing(time, complex(scatter(1, spread, rng)[0]), rng) for _ in range(rng.integers(2, 7))]


def concourse(time: Floats, rng: Generator) -> list[Actors]:
    """Streams of people between a few doors, and some who stand among them. Strangers often keep step."""
    doors, cast = 9 * direction(rng) * np.exp(1j * np.cumsum(rng.uniform(0.8, 2.2, rng.integers(2, 5)))), []
    for _ in range(rng.integers(6, 22)):
        start, end = rng.choice(doors, 2, replace=False) + scatter(2, 1.2, rng)
        cast.append(_passing_between(time, start, end, rng))
    for _ in range(rng.integers(0, 5)):
        place = scatter(1, 4, rng) + fidgeting(time, 1, rng)
        cast.append(Actors(place, doing("waiting"), direction(rng)))
    return cast


def walkway(time: Floats, kerb: complex, along: complex, rng: Generator) -> list[Actors]:
    """People who pass in both directions, to the left of a line."""
    cast = []
    for _ in range(1 + int((time[-1, 0] + 10) * rng.uniform(0.15, 0.9) ** 2)):
        middle, reach = kerb + 1j * along * rng.uniform(0.5, 4), 10 * along * rng.choice([-1, 1])
        reach *= np.exp(0.08j * rng.normal())
        cast.append(_passing_between(time, middle - reach, middle + reach, rng))
    return cast


def jogging(time: Floats, rng: Generator) -> list[Actors]:
    people = int(rng.integers(1, 7))
    places = 1.3 * abreast(people, rng) + rng.normal(0, 0.25 * people * rng.random(), people)
    places, fastest = (2j * places, 3.1) if rng.random() < 0.25 else (places, 3.8)  # in file, haste is a chase
    return [_travelling(time, places, rng.uniform(2.3, fastest), 0.2, doing("jogging"), rng)]


def chasing(time: Floats, rng: Generator) -> list[Actors]:
    people = rng.choice([2, 2, 3, 4])
    places = -np.cumsum(rng.uniform(0.6, 4.5, people)) + 0.6j * rng.normal(size=people)
    return [_travelling(time, places - places.mean(), rng.uniform(3.3, 5.5), 0.3, doing("chasing"), rng)]


def sprinting(time: Floats, rng: Generator) -> list[Actors]:
    """People mill about, and then run off: each their own way, or all to one side."""
    people, alarm = int(rng.integers(1, 13)), rng.uniform(0, time[-1, 0] - 3)
    shape, places = (len(time), people), scatter(people, rng.uniform(1, 3), rng)
    outward = places / np.abs(places) + rng.choice([0, 2]) * direction(rng)
    fright = ramp(time - alarm - rng.uniform(0, 1, people), rng.uniform(0.5, 1.5))
    milling = drift(shape, 0.5, 2 / step_of(time), rng)
    velocity = (1 - fright) * milling + fright * rng.uniform(2.5, 6, people) * outward / np.abs(outward)
    way = np.cumsum(velocity, axis=0) * step_of(time)
    calm = either(np.abs(velocity) > 0.4, IN_TRANSIT, doing("waiting", "talking", "walking"))
    activity = either(np.abs(velocity) > 2.1, doing("jogging", UNNAMED.name), calm)
    return [Actors(places + way - way[round(alarm / step_of(time))], activity, milling, UNKNOWN)]


def _passing(time: Floats, spot: complex, rng: Generator) -> Actors:
    places = abreast(rng.choice(PARTY_SIZES), rng)
    actors = _travelling(time, places, rng.uniform(0.6, 1.8), 0.6, IN_TRANSIT, rng)
    return replace(actors, path=actors.path + spot)


def _passing_between(time: Floats, start: complex, end: complex, rng: Generator) -> Actors:
    people, fps = rng.choice(PARTY_SIZES), 1 / step_of(time)
    speed = np.clip(rng.normal(1.35 if people == 1 else 1.15, 0.25), 0.5, 2.0)
    gone = (time - rng.uniform(-5, time[-1, 0] + 5)) * speed
    weaving = drift((len(time), 1), 0.35 * rng.random(), 2 * fps, rng)
    path = gone + weaving + abreast(people, rng) + drift((len(time), people), 0.08, 1.5 * fps, rng)
    path = (start + end) / 2 + path * np.exp(1j * np.angle(end - start))
    return Actors(np.where(np.abs(gone) < abs(end - start) / 2, path, np.nan), IN_TRANSIT)


def _travelling(time: Floats, places: Vectors, speed: float, turning: float, activity: Flags, rng: Generator) -> Actors:
    """Everyone follows one route, `places` ahead of (real) and beside (imaginary) the group's point on it."""
    way, heading = route(time, speed, turning * rng.random(), rng)
    loose = places + drift((len(time), len(places)), 0.1 * speed * rng.random(), 1.5 / step_of(time), rng)
    return Actors(way + loose * heading, activity)
