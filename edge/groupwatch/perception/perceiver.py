"""Detections for every frame, from a detector that sees only some of them.

The networks run beside the frame loop, and optical flow carries their last answer from frame to frame. Live, a late
answer is carried to the present first. Otherwise the loop waits for each, so a file always gives the same result.
"""

from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import cv2
import numpy as np

from groupwatch.perception import backends, flow
from groupwatch.perception.camera_motion import CameraMotion
from groupwatch.perception.geometry import size_of
from groupwatch.perception.keyframes import LIKELY, Answer, InferenceRequest
from groupwatch.perception.orientation import OrientationCheck
from groupwatch.perception.schedule import Schedule
from groupwatch.perception.scheduler import Scheduler
from groupwatch.records import Detections, Frame
from groupwatch.settings.networks import Networks

MAX_GAP_S = 1.5  # flow cannot bridge more
FIRST_WAIT_S = 0.3
MAX_HOPS = 64  # in carrying a late answer to the present
NOBODY = flow.Carried.of(np.empty((0, 4)))


@dataclass(slots=True)
class _Pending:
    answer: Future[Answer]
    path: list[flow.GreyFrame]  # from the frame in question onward
    expected: flow.Carried  # in that frame
    needed_since: float  # never, for a routine look at an empty scene


class Perceiver:
    def __init__(self, scheduler: Scheduler, schedule: Schedule, backend: str, live: bool) -> None:
        self._scheduler, self._schedule, self.backend, self._live = scheduler, schedule, backend, live
        self._processor = scheduler.add_camera()
        self._pending: _Pending | None = None
        self._answer: Detections | None = None
        self._carried = NOBODY  # the answer's boxes, carried to the last frame
        self._camera = CameraMotion()
        self._orientation = OrientationCheck()
        self._grey_frame: flow.GreyFrame | None = None
        self._time = self._answered_for = 0.0
        self._size, self._number = (0, 0), 0  # of the last frame

    def perceive(self, frame: Frame) -> Detections | None:
        """None while a live source awaits its first answer. Raises when the networks fail or hang.

        So none of these looks like an empty scene.
        """
        grey_frame, step, size = flow.grey_frame(frame), frame.time - self._time, size_of(frame.picture)
        self._time, answer_before = frame.time, self._answer
        if self._grey_frame and size == self._size and step <= MAX_GAP_S:
            self._catch_up(self._grey_frame, grey_frame)
            self._ask_if_due(frame, grey_frame, step)
        else:  # nothing can be carried over
            self._camera, self._answer, self._carried = CameraMotion(), None, NOBODY
            pending = self._ask(frame, grey_frame, routine=False)
            # A long wait would itself make the next gap, unless the source is that slow anyway.
            slow_source = step > MAX_GAP_S and frame.number == self._number + 1
            if not self._live or slow_source or wait([pending.answer], timeout=FIRST_WAIT_S).done:
                self._take(pending)
        self._grey_frame, self._size, self._number = grey_frame, size, frame.number
        return self._answer and self._present(grey_frame, fresh=self._answer is not answer_before)

    def limit(self, shed: int, budget_s: float) -> None:
        """Gives up the first `shed` of SHED_STEPS, and asks for no more pixels than keep answers within the budget."""
        self._schedule.shed, self._schedule.budget_s = shed, budget_s

    @property
    def detection_age_s(self) -> float:
        return self._time - self._answered_for

    @property
    def detection_delay_s(self) -> float:
        """The answer's age, less the time for which the detector has rested since it came."""
        waited = self._time - self._pending.needed_since if self._pending else 0
        return self._schedule.took_s + max(waited, 0)

    @property
    def detector_fps(self) -> float:
        return self._schedule.detector_fps

    @property
    def detector_detail(self) -> float:
        return self._schedule.detail

    @property
    def missing_rotation(self) -> int:
        return self._orientation.missing_rotation

    def _ask_if_due(self, frame: Frame, grey_frame: flow.GreyFrame, step: float) -> None:
        anyone_there = bool(self._answer and (self._answer.scores >= LIKELY).any())
        if self._pending:
            if self._scheduler.renew(self._processor, self._request(frame, grey_frame)):
                self._pending.path, self._pending.expected = [grey_frame], self._carried
        elif self._schedule.due(grey_frame, frame.time, step, anyone_there):
            pending = self._ask(frame, grey_frame, routine=not (anyone_there or self._schedule.stirs(grey_frame)))
            if not self._live:
                self._take(pending)

    def _request(self, frame: Frame, grey_frame: flow.GreyFrame) -> InferenceRequest:
        schedule, expected = self._schedule, self._carried.boxes if self._answer else None
        return InferenceRequest(
            frame, grey_frame, expected, schedule.pose_rate, schedule.max_pixels, self._orientation, self._live
        )

    def _ask(self, frame: Frame, grey_frame: flow.GreyFrame, *, routine: bool) -> _Pending:
        answer = self._scheduler.submit(self._processor, self._request(frame, grey_frame), routine=routine)
        self._schedule.asked(grey_frame, frame.time)
        self._pending = _Pending(answer, [grey_frame], self._carried, np.inf if routine else frame.time)
        return self._pending

    def _catch_up(self, before: flow.GreyFrame, present: flow.GreyFrame) -> None:
        """Brings the boxes to the present: the late answer's if it has come, and otherwise the last one's."""
        if pending := self._pending:
            if len(pending.path) == MAX_HOPS:
                del pending.path[1::2]
            pending.path.append(present)
            if pending.answer.done():
                self._take(pending)
                return
            self._scheduler.check_alive()
        self._carried = flow.carry(before, present, self._carried)

    def _take(self, pending: _Pending) -> None:
        while not wait([pending.answer], timeout=0.5).done:
            self._scheduler.check_alive()
        answer = pending.answer.result()
        self._answer = answer.detections
        self._pending, self._answered_for = None, pending.path[0].time
        self._carried = flow.Carried.of(answer.detections.boxes, pending.expected)
        self._schedule.answered(self.detection_age_s, answer)
        for before, after in pairwise(pending.path):
            self._carried = flow.carry(before, after, self._carried)

    def _present(self, grey_frame: flow.GreyFrame, fresh: bool) -> Detections:
        answer, held = self._answer, ~np.isnan(self._carried.boxes[:, 0])
        assert answer and answer.appearance is not None and answer.lifeless is not None
        boxes = self._carried.boxes[held]
        motion = self._camera.step(grey_frame, self._time, boxes)
        columns = answer.scores[held], answer.facing[held], answer.appearance[held], answer.lifeless[held]
        return Detections(answer.size, boxes, *columns, motion, fresh)


class SharedNetworks:
    """Loaded once for all cameras. They are fetched and their engines built first, where that has not been done."""

    def __init__(self, settings: Networks, live: bool) -> None:
        cv2.setNumThreads(1)  # its jobs here are too small to share out, and the networks need the cores
        self._plan = backends.plan(settings, live)
        self._scheduler = Scheduler(partial(backends.load, self._plan))

    def perceiver(self, live: bool) -> Perceiver:
        plan = self._plan
        return Perceiver(self._scheduler, Schedule(plan.detector_rate, plan.pose_rate), plan.backend, live)

    def close(self) -> None:
        self._scheduler.close()


@contextmanager
def open_perceiver(settings: Networks, live: bool) -> Iterator[Perceiver]:
    """With networks of its own."""
    with closing(SharedNetworks(settings, live)) as networks:
        yield networks.perceiver(live)
