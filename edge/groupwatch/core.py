"""From detections to people and what they do. No clock, thread or file: the same input gives the same output."""

import numpy as np

from groupwatch.activity.recogniser import NOBODY, Recogniser
from groupwatch.activity.weights import Weights
from groupwatch.records import ActivityResult, Detections, People
from groupwatch.settings.optics import Optics
from groupwatch.tracking.params import DEFAULT_PARAMS, TrackerParams
from groupwatch.tracking.tracker import Tracker


class Core:
    def __init__(self, optics: Optics, weights: Weights, params: TrackerParams = DEFAULT_PARAMS) -> None:
        self.tracker = Tracker(optics, params=params)
        self._recogniser = Recogniser(weights)
        self._activity_result = NOBODY

    def step(self, time: float, detections: Detections) -> tuple[People, ActivityResult]:
        people = self.tracker.ground.eased(time, self.tracker.step(time, detections))
        if self._recogniser.due(time):
            self._activity_result = self._recogniser.update(time, self.tracker.trails())
        return people, self._activity_result


def warm_up(weights: Weights) -> None:
    """Compiles or loads every kernel, so that no real frame waits for one.

    Four people walk abreast. One is hidden for a while and comes back too far off for anything but a link.
    """
    core = Core(Optics(), weights)
    for frame in range(24):
        boxes = np.array([[100 + 60 * person + 10 * frame, 200, 40, 100] for person in range(4)], float)
        boxes[0, 0] -= 60 * (frame > 12)
        boxes = boxes[int(8 < frame <= 12) :]
        still = np.eye(2, 3) if frame % 2 else None
        core.step(frame / 5, Detections((640, 480), boxes, np.full(len(boxes), 0.9), boxes[:, 0], camera_motion=still))
