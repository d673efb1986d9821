"""Made-up crowds through the tracker, with shaky boxes and misses."""

import cmath

import numpy as np
import pytest

import groupwatch
from groupwatch.scattering import ScatteringDetector
from groupwatch.settings.optics import Optics
from groupwatch.tracking.tracker import Tracker
from tests.rig.pinhole import Camera

CAMERA = Camera(6, 22, 75)
FRIGHT_S, FPS = 9.0, 10


def crowd(people, random, stroll=0.6, velocity=lambda place: 0, within=1.0):
    """Each mills about in a circle, and soon after the fright goes off at the velocity for their place."""

    def person(home, turn, phase, starts, vigour):
        def place(time):
            moved = max(time - starts, 0)
            circling = cmath.exp(1j * (phase + turn * min(time, starts if velocity(home) else time)))
            return home + circling + vigour * velocity(home) * (moved - 0.4 * (1 - np.exp(-moved / 0.4)))

        return place

    homes = random.uniform(-5, 5, people) + 1j * random.uniform(11, 19, people)
    traits = stroll * random.uniform(-1.5, 1.5, people), random.uniform(0, 7, people)
    starts, vigours = FRIGHT_S + random.uniform(0, within, people), random.normal(1, 0.12, people)
    return [person(*row) for row in zip(homes, *traits, starts, vigours, strict=True)]


def passers(people, random, speed, arrive=FRIGHT_S):
    """From the left, a few abreast."""
    starts = -12 - random.uniform(0, people / 2, people) + 1j * random.uniform(12, 16, people)
    return [lambda time, start=start: start + speed * (time - arrive) for start in starts]


def film(actors, random, shift=lambda time: (0, 0), lose_runners=0.0, seconds=14):
    statures = random.normal(1.7, 0.07, len(actors))
    for time in np.arange(seconds * FPS) / FPS:
        places, earlier = (np.array([actor(when) for actor in actors]) for when in (time, time - 0.1))
        seen = random.random(len(actors)) > np.where(abs(places - earlier) > 0.2, max(lose_runners, 0.05), 0.05)
        boxes = CAMERA.boxes(np.c_[places.real, places.imag], statures)[seen & (places.imag > 3)]
        yield time, CAMERA.detect(np.add(boxes, (*shift(time), 0, 0)), random)


def alarms(actors, random, *faults, **options):
    """The seconds after the fright at which the scene is scattering."""
    tracker, detector, times = Tracker(Optics()), ScatteringDetector(), []
    for frame, (time, detections) in enumerate(film(actors, random, *faults, **options)):
        tracker.step(time, detections)
        if frame % 3 == 0 and detector.update(time, tracker.trails(), stabilised=False):
            times.append(time - FRIGHT_S)
    return times


@pytest.fixture(params=range(2))
def random(request):
    return np.random.default_rng(request.param)


FLIGHTS = {
    "outward": lambda place: 4 * (place - 15j) / abs(place - 15j),
    "left": lambda place: -4,
    "away": lambda place: 4j,
    "toward": lambda place: -3j,
}


@pytest.mark.parametrize("way", FLIGHTS)
@pytest.mark.parametrize(("people", "stroll", "lose_runners"), [(8, 0, 0), (25, 0.6, 0), (14, 0.6, 0.4)])
def test_a_crowd_that_flees_is_scattering_within_three_seconds(random, way, people, stroll, lose_runners):
    times = alarms(crowd(people, random, stroll, FLIGHTS[way]), random, lose_runners=lose_runners)
    assert times and 0 < times[0] < 3


def test_the_default_rule_is_raised_once_and_cleared(random):
    analyzer, alerts, events = groupwatch.Analyzer(size=CAMERA.size), [], []
    for time, seen in film(crowd(12, random, velocity=FLIGHTS["outward"]), random, seconds=30):
        result = analyzer.update(time, np.c_[seen.boxes[:, :2], seen.boxes[:, :2] + seen.boxes[:, 2:]], seen.scores)
        alerts += [alert for alert in result.alerts if alert.activity == "scattering"]
        events += [event.type for event in result.events if event.activity == "scattering"]
    assert [alert.state for alert in alerts] == ["raised", "cleared"]
    assert 6 <= alerts[0].size <= 12
    assert alerts[0].message == f"A crowd of about {alerts[0].size} people has suddenly started to run"
    assert events == ["activity.started", "activity.ended"]


CALM = {
    "a few hurry for a train": lambda random: crowd(14, random) + crowd(6, random, velocity=lambda place: 4),
    "many hurry through": lambda random: crowd(8, random) + passers(12, random, 4),
    "a jogging club passes": lambda random: passers(20, random, 3),
    "it comes as walkers leave": lambda random: passers(9, random, 1.6, arrive=-4) + passers(12, random, 3.2),
    "the lights turn green": lambda random: crowd(15, random, 0, lambda place: 1.5),
    "they turn green ahead": lambda random: crowd(15, random, 0, lambda place: 1.5j),
    "four friends race": lambda random: crowd(4, random, velocity=lambda place: 5),
    "they run off one by one": lambda random: crowd(12, random, velocity=lambda place: 4, within=15),
}


@pytest.mark.parametrize("scene", CALM)
def test_other_running_is_not(random, scene):
    assert not alarms(CALM[scene](random), random, seconds=20)


@pytest.mark.parametrize("seconds", [0.1, 0.6, 3])
@pytest.mark.parametrize("pixels", [(150, 0), (400, 0), (0, 120), (-300, -60)], ids=str)
def test_nor_is_a_bump_or_a_pan_that_only_the_boxes_show(random, seconds, pixels):
    def shift(time):
        return np.multiply(pixels, np.clip((time - FRIGHT_S) / seconds, 0, 1) * max(seconds / 2, 1))

    assert not alarms(crowd(14, random), random, shift)
