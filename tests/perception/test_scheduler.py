"""How cameras share the networks."""

import threading
from contextlib import closing, nullcontext

import numpy as np
import pytest

from groupwatch.perception import scheduler as scheduler_module
from groupwatch.perception.keyframes import Answer, InferenceRequest
from groupwatch.perception.scheduler import Scheduler
from groupwatch.records import Detections
from tests.rig import until


class Camera:
    """In a keyframe processor's place. A request's frame is only a name."""

    def __init__(self, served, people=0):
        self.served, self.people, self.go = served, people, threading.Event()
        self.go.set()

    def answer(self, request):
        self.served.append(request)
        self.go.wait()
        return Answer(Detections((1, 1), np.ones((self.people, 4)), np.ones(self.people), np.zeros(self.people)), 1)


def request(name, live=True):
    return InferenceRequest(name, None, None, 60, 1, None, live)


@pytest.fixture
def scheduler():
    with closing(Scheduler(lambda: nullcontext((None, None)))) as scheduler:
        yield scheduler


@pytest.fixture
def busy(scheduler):
    """A camera whose turn lasts until it is told to go on."""
    camera = Camera([])
    camera.go.clear()
    scheduler.submit(camera, request("busy"), routine=False)
    until(lambda: camera.served)
    yield camera
    camera.go.set()


def served_after(busy, answers):
    busy.go.set()
    until(lambda: all(answer.done() for answer in answers))
    return [one.frame for one in busy.served[1:]]


@pytest.mark.parametrize(("waited_s", "order"), [(0, ["first", "second", "empty"]), (2, ["empty", "first", "second"])])
def test_people_go_before_an_empty_scene_unless_it_has_waited_long(waited_s, order, scheduler, busy, monkeypatch):
    answers = []
    for name, now in ("empty", 0), ("first", waited_s), ("second", waited_s + 0.1):
        monkeypatch.setattr(scheduler_module, "monotonic", lambda now=now: now)
        answers.append(scheduler.submit(Camera(busy.served), request(name), routine=name == "empty"))

    assert served_after(busy, answers) == order


def test_a_waiting_camera_keeps_its_place_with_its_newest_picture(scheduler, busy):
    door, till = Camera(busy.served), Camera(busy.served)
    answers = [scheduler.submit(one, request(name), routine=False) for one, name in ((door, "old"), (till, "till"))]

    assert scheduler.renew(door, request("new")) and not scheduler.renew(busy, request("too late"))
    assert served_after(busy, answers) == ["new", "till"]


@pytest.mark.parametrize(("live", "rates"), [(True, [45, 15]), (False, [60, 60])])
def test_live_cameras_divide_the_poses_by_headcount(live, rates, scheduler):
    served = []
    for camera in [Camera(served, people=6), Camera(served, people=2)] * 2:
        scheduler.submit(camera, request("", live), routine=False).result()

    assert [one.pose_rate for one in served[2:]] == rates
