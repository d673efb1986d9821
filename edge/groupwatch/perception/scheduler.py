"""The thread that owns the networks, and shares them among the cameras.

CUDA wants one thread to make, use and free everything. A camera has one request at a time, and the earliest deadline
goes first: cameras with people take turns, and a look at an empty scene waits for them, but not for ever.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from time import monotonic

import numpy as np

from groupwatch.errors import GroupwatchError, NetworksError
from groupwatch.perception.detector import Detector
from groupwatch.perception.keyframes import LIKELY, Answer, InferenceRequest, KeyframeProcessor
from groupwatch.perception.pose import Pose

HUNG_S = 20.0
CLOSE_S = 2.0
ROUTINE_SLACK_S = 1.0
HEADCOUNT_HOLDS_S = 3.0

log = logging.getLogger(__name__)

Opener = Callable[[], AbstractContextManager[tuple[Detector, Pose | None]]]


@dataclass(slots=True)
class _Waiting:
    deadline: float
    request: InferenceRequest
    answer: Future[Answer]


class Scheduler:
    """A daemon, unlike an executor's threads, so that a hung network cannot keep the process from ending."""

    def __init__(self, open_networks: Opener) -> None:
        self._waiting: dict[KeyframeProcessor, _Waiting] = {}
        self._headcounts: dict[KeyframeProcessor, tuple[int, float]] = {}  # and until when each holds
        self._changed = threading.Condition()
        self._closed = False
        self._busy_since: float | None = None
        self._networks: Future[tuple[Detector, Pose | None]] = Future()
        self._thread = threading.Thread(target=self._run, args=(open_networks,), name="networks", daemon=True)
        self._thread.start()
        self._networks.result()

    def add_camera(self) -> KeyframeProcessor:
        return KeyframeProcessor(*self._networks.result())

    def submit(self, camera: KeyframeProcessor, request: InferenceRequest, *, routine: bool) -> Future[Answer]:
        with self._changed:
            self._waiting[camera] = waiting = _Waiting(monotonic() + routine * ROUTINE_SLACK_S, request, Future())
            self._changed.notify()
        return waiting.answer

    def renew(self, camera: KeyframeProcessor, request: InferenceRequest) -> bool:
        """Puts a newer request in the place of one that still waits, so that no turn goes to an old picture."""
        with self._changed:
            if waiting := self._waiting.get(camera):
                waiting.request = request
        return waiting is not None

    def check_alive(self) -> None:
        if (since := self._busy_since) is not None and monotonic() - since > HUNG_S:
            raise NetworksError(f"the networks have not answered for {HUNG_S:g} s")

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join(CLOSE_S)

    def _run(self, open_networks: Opener) -> None:
        try:
            with open_networks() as networks:
                self._networks.set_result(networks)
                while self._serve_next():
                    pass
        except Exception as error:
            if self._networks.done():
                log.warning("the networks did not close cleanly: %s", error)
            else:
                self._networks.set_exception(error)

    def _serve_next(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return False
            camera = min(self._waiting, key=lambda camera: self._waiting[camera].deadline)
            waiting = self._waiting.pop(camera)
        self._busy_since = began = monotonic()
        try:
            answer = self._answer(camera, waiting.request)
            waiting.answer.set_result(replace(answer, seconds=monotonic() - min(began, waiting.deadline)))
        except GroupwatchError as error:
            waiting.answer.set_exception(NetworksError(error))
        except Exception as error:
            waiting.answer.set_exception(error)
        self._busy_since = None
        return True

    def _answer(self, camera: KeyframeProcessor, request: InferenceRequest) -> Answer:
        """Live cameras divide the poses by their headcounts. Any other must give the same result every time."""
        if not request.live:
            return camera.answer(request)
        now = monotonic()
        own = max(self._headcounts.pop(camera, (0, now))[0], 1)
        self._headcounts = {other: entry for other, entry in self._headcounts.items() if entry[1] > now}
        share = own / (own + sum(count for count, _ in self._headcounts.values()))
        answer = camera.answer(replace(request, pose_rate=share * request.pose_rate))
        self._headcounts[camera] = int(np.sum(answer.detections.scores >= LIKELY)), now + HEADCOUNT_HOLDS_S
        return answer
