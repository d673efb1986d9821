"""Scenes of people who stay where they are, and of those who join and leave them."""

import numpy as np
from numpy.random import Generator

from groupwatch.activity.motion import Vectors
from groupwatch.labels import UNNAMED
from groupwatch.records import Floats, Ints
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
    scatter,
    step_of,
)

GATHERING_S, DISMISSAL_S = 4.5, 3.5  # before an arrival, and after a departure


def queue(time: Floats, rng: Generator) -> list[Actors]:
    """The first is served and walks off, the others move up, and the last may still be on their way."""
    people, bend = int(rng.integers(3, 13)), rng.normal(0, 0.08)
    behind = np.cumsum(rng.uniform(0.4, 1.1, people)) * rng.uniform(0.85, 1.4)
    since_served = time - rng.uniform(0, 25) - rng.uniform(0.3, 1) * np.arange(people)
    along = 0.8 * ramp(since_served, rng.uniform(0.8, 2)) - behind + behind[0]
    path = (np.exp(1j * bend * along) - 1) / (1j * bend) + 1j * rng.normal(0, rng.uniform(0.05, 0.35), people)
    away = np.zeros(path.shape)
    away[:, 0], away[:, -1] = np.maximum(since_served[:, 0], 0), np.maximum(rng.uniform(-10, 8) - time[:, 0], 0)
    path += 0.6 * fidgeting(time, people, rng) + 1.2 * away * np.exp(
        1j * rng.uniform(-2, 2) + 1j * np.pi * (behind > 1.6)
    )
    astray = rng.normal(0, 0.3, people) + (rng.random(people) < rng.uniform(0, 0.4)) * rng.normal(0, 1.5, people)
    activity = either(away > 0, doing("walking"), doing("queuing"))
    group = np.where(away > 1.2, np.maximum(np.arange(people), 1), np.where(away > 0, UNKNOWN, 0))
    cast = [Actors(path, activity, np.exp(1j * (bend * along + astray)), group)]
    if rng.random() < 0.4:  # a cashier
        till = rng.uniform(0.9, 1.5) * np.exp(1j * rng.uniform(-1.6, 1.6))
        cast.append(Actors(till + fidgeting(time, 1, rng), doing("waiting", "talking", "queuing"), -till, UNKNOWN))
    return cast


def waiting(time: Floats, rng: Generator) -> list[Actors]:
    people = int(rng.integers(1, 8))
    places = 1j * np.cumsum(rng.uniform(0.6, 1.4, people)) + rng.normal(0, rng.uniform(0.1, 0.6), people)
    return [Actors(places + fidgeting(time, people, rng), doing("waiting"), np.exp(0.35j * rng.normal(size=people)))]


def talking(time: Floats, rng: Generator) -> list[Actors]:
    return [_conversation(time, _formation(rng), 0, rng)]


def party(time: Floats, rng: Generator) -> list[Actors]:
    """Conversations back to back. Each keeps the space in its middle clear, and that alone tells them apart."""
    taken, room = np.empty(0, complex), rng.uniform(0.55, 1.2)
    cast: list[Actors] = []
    circles: list[tuple[complex, float]] = []
    for _ in range(rng.integers(2, 6)):
        places, outward, centre = _formation(rng), direction(rng), 0j
        if alone := bool(cast) and rng.random() < 0.15:
            places = np.array([-0.5 * outward])
        radius = float(np.abs(places).mean())
        while np.abs(centre + places[:, None] - taken).min(initial=np.inf) < room or any(
            abs(centre - middle) < radius + size + 0.3 for middle, size in circles
        ):
            centre += 0.1 * outward
        taken = np.append(taken, centre + places)
        circles.append((centre, radius))
        actors = _conversation(time, places, centre, rng)
        cast.append(Actors(actors.path, doing("waiting", "talking"), actors.gaze) if alone else actors)
    return cast


def lingering(time: Floats, rng: Generator) -> list[Actors]:
    """People who stand about in knots, in no order. They may or may not belong together, but they are no queue."""
    people = int(rng.integers(4, 14))
    knots = scatter(1 + people // 3, rng.uniform(0.8, 2.0), rng)
    outward = rng.uniform(0.4, 0.9, people) * np.exp(2j * np.pi * rng.random(people))
    path = rng.choice(knots, people) + outward + 1.5 * fidgeting(time, people, rng)
    return [Actors(path, doing("waiting", "talking"), -outward * np.exp(0.7j * rng.normal(size=people)), UNKNOWN)]


def meeting(time: Floats, rng: Generator) -> list[Actors]:
    """People come together from several sides, talk, and go their ways."""
    people, end = rng.choice([2, 3, 3, 4, 4, 5, 6, 8]), time[-1, 0]
    parties = np.arange(people) * rng.choice([2, people]) // people
    arrives, leaves = (
        rng.uniform(4, 7) + rng.normal(0, 0.5, people),
        end - rng.uniform(4, 7) + rng.normal(0, 0.3, people),
    )
    return [_coming_and_going(time, parties, arrives[parties], leaves[parties], rng)]


def visit(time: Floats, rng: Generator) -> list[Actors]:
    """One or two join some who stand, or leave them."""
    visitors = rng.choice([1, 1, 2])
    parties = (np.arange(visitors + rng.integers(1, 6)) < visitors).astype(np.int64)
    joins = rng.random() < 0.5
    arrives, leaves = (rng.uniform(4, 8), 99) if joins else (-99, time[-1, 0] - rng.uniform(4, 6))
    return [_coming_and_going(time, parties, np.where(parties, arrives, -99), np.where(parties, leaves, 99), rng)]


def dancing(time: Floats, rng: Generator) -> list[Actors]:
    people, fps = int(rng.integers(2, 8)), 1 / step_of(time)
    places = rng.uniform(1.3, 2.5) * abreast(people, rng) + rng.normal(0, 0.6, people)
    steps = drift((len(time), 1), rng.uniform(0.15, 0.35), rng.uniform(0.25, 0.5) * fps, rng)
    own = drift((len(time), people), rng.uniform(0.08, 0.2), 0.3 * fps, rng)
    gaze = 1 + drift(own.shape, 0.6, 0.6 * fps, rng)
    return [Actors(places + steps + own, doing("dancing"), gaze, spring=rng.uniform(0.04, 0.08))]


def scuffle(time: Floats, rng: Generator) -> list[Actors]:
    """A tight knot that lurches about, while its people circle, close in and fall back."""
    people, fps = rng.choice([2, 2, 3, 4, 5, 6]), 1 / step_of(time)
    shape = len(time), people
    circling = np.exp(1j * drift((len(time), 1), rng.uniform(0.3, 1.5), 1.2 * fps, rng).real)
    places = rng.uniform(0.7, 1.6) * ring(people, rng) * circling + drift(
        shape, rng.uniform(0.15, 0.45), 0.6 * fps, rng
    )
    knot = drift((len(time), 1), rng.uniform(0.2, 1.2), 1.3 * fps, rng)
    return [Actors(knot + places, doing(UNNAMED.name), -places, spring=rng.uniform(0.01, 0.07))]


def _formation(rng: Generator) -> Vectors:
    """Places around the middle of a conversation: a circle, a horseshoe or, for two, an L."""
    people = rng.choice([2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7])
    return ring(people, rng, rng.choice([1, rng.uniform(0.55, 1)]))


def _conversation(time: Floats, places: Vectors, centre: complex, rng: Generator) -> Actors:
    gaze = -places * np.exp(1j * rng.normal(0, rng.uniform(0.1, 0.4), len(places)))
    return Actors(centre + places + fidgeting(time, len(places), rng), doing("talking"), gaze)


def _coming_and_going(time: Floats, parties: Ints, arrives: Floats, leaves: Floats, rng: Generator) -> Actors:
    """Each party walks up to one ring and away from it, on a slight curve, to about the side on which it stands."""
    places = ring(len(parties), rng)
    side = np.array([places[parties == each].sum() for each in parties])
    path = places + fidgeting(time, len(parties), rng)
    early, late = arrives - time, time - leaves
    for away in (early, late):
        gone = np.logaddexp(0, 3 * away) / 3 * rng.normal(1.2, 0.2, len(parties))[parties]
        turn, curve = (rng.normal(0, spread, len(parties))[parties] for spread in (0.45, 0.04))
        path += side / np.abs(side) * gone * np.exp(1j * (turn + curve * np.minimum(gone, 10)))
    away = np.maximum(early, late)
    company = (away <= 0).sum(1, keepdims=True) > 1
    activity = either(away > 0, IN_TRANSIT, either(company, doing("talking"), doing("waiting")))
    activity = either((early > 0) & (early < GATHERING_S), doing("gathering"), activity)
    activity = either((late > 0) & (late < DISMISSAL_S), doing("dismissal"), activity)
    activity |= either((early >= GATHERING_S) | ((early <= 0) & (early > -1)), doing("gathering"), doing())
    activity |= either((late >= DISMISSAL_S) & (late < 1.3 * DISMISSAL_S), doing("dismissal"), doing())
    first_of_party = (parties[:, None] == parties).argmax(1)
    hosts = first_of_party[np.argmax(leaves - arrives)]
    group = np.where(away < 0.3, hosts, np.where(away < 1.2, UNKNOWN, first_of_party))
    return Actors(path, activity, -places, group)
