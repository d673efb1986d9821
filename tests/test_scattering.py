"""Made-up crowds through the tracker, with shaky boxes and misses."""

import cmath

import numpy as np
import pytest

import groupwatch
from groupwatch.camera.timestamps import LiveClock
from groupwatch.ground import CORNER_TO_CENTRE, Ground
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


def film(actors, random, shift=lambda time: (0, 0), lose_runners=0.0, seconds=14, stature=1.7):
    statures = random.normal(stature, 0.07, len(actors))
    for time in np.arange(seconds * FPS) / FPS:
        places, earlier = (np.array([actor(when) for actor in actors]) for when in (time, time - 0.1))
        seen = random.random(len(actors)) > np.where(abs(places - earlier) > 0.2, max(lose_runners, 0.05), 0.05)
        boxes = CAMERA.boxes(np.c_[places.real, places.imag], statures)[seen & (places.imag > 3)]
        yield time, CAMERA.detect(np.add(boxes, (*shift(time), 0, 0)), random)


def walkers(people, random, run=None):
    """All one way, and after the fright at the speed `run`."""

    def person(place, walk, starts, vigour):
        gain = vigour * run - walk if run else 0
        return lambda time: place + walk * (time - FRIGHT_S) + gain * max(time - starts, 0)

    places = random.uniform(-9, 5, people) + 1j * random.uniform(12, 20, people)
    traits = random.normal(1.3, 0.15, people), FRIGHT_S + random.random(people), random.normal(1, 0.12, people)
    return [person(*row) for row in zip(places, *traits, strict=True)]


def alarms(actors, random, *faults, clock=float, meddle=lambda tracker, time: None, stabilised=False, **options):
    """The seconds after the fright at which the scene is scattering."""
    tracker, times = Tracker(Optics()), []
    detector = ScatteringDetector(tracker.locate_trails)
    for frame, (time, detections) in enumerate(film(actors, random, *faults, **options)):
        meddle(tracker, time)
        tracker.step(timed := clock(time), detections)
        if frame % 3 == 0 and detector.update(timed, tracker.trails(), stabilised):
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


def test_so_are_walkers_who_flee_the_way_that_they_were_going(random):
    times = alarms(walkers(20, random, run=3.5), random)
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


@pytest.mark.parametrize("slower", [1.5, 2, 3])
def test_nor_is_a_camera_that_sends_fewer_frames_than_its_timestamps_say(random, slower):
    live = LiveClock(0)

    def clock(time):
        return live.time(min(time, FRIGHT_S + (time - FRIGHT_S) / slower), time)

    assert not alarms(walkers(20, random), random, clock=clock, stabilised=True)


@pytest.mark.parametrize("stall", [1.2, 2.5])
def test_nor_are_frames_without_timestamps_that_catch_up_after_a_stall(random, stall):
    live = LiveClock(0)

    def clock(time):
        return live.time(None, max(time, FRIGHT_S + stall + (time - FRIGHT_S) / 3) if time > FRIGHT_S else time)

    assert not alarms(walkers(20, random), random, clock=clock, stabilised=True, seconds=16)


def test_nor_is_a_refit_that_takes_children_for_adults(random):
    def refit(tracker, time):
        if time in (0, FRIGHT_S):
            boxes = CAMERA.boxes(random.uniform((-8, 10), (8, 20), (500, 2)), 1.0 if time else 1.7) @ CORNER_TO_CENTRE
            tracker.ground = Ground(Optics())
            tracker.ground.learn_at_a_glance(np.arange(500), boxes, CAMERA.size)
            tracker.ground.learn = lambda *strides: None

    assert not alarms(walkers(20, random), random, meddle=refit, stabilised=True, stature=1.0)
