"""From detections to people and what they do. No clock, thread or file: the same input gives the same output."""

import math
from dataclasses import replace

import numpy as np

from groupwatch.activity.recogniser import NOBODY, Recogniser
from groupwatch.activity.weights import Weights
from groupwatch.records import ActivityResult, Detections, People
from groupwatch.scattering import ScatteringDetector
from groupwatch.settings.optics import Optics
from groupwatch.tracking.params import DEFAULT_PARAMS, TrackerParams
from groupwatch.tracking.tracker import Tracker

STABILISED_S = 1.0  # for which the picture must have told the camera's motion, for speeds to be free of it


class Core:
    def __init__(self, optics: Optics, weights: Weights, params: TrackerParams = DEFAULT_PARAMS) -> None:
        self.tracker = Tracker(optics, params=params)
        self._recogniser = Recogniser(weights)
        self._scattering = ScatteringDetector(self.tracker.locate_trails)
        self._activity_result = NOBODY
        self._unstabilised_at = -math.inf

    def step(self, time: float, detections: Detections) -> tuple[People, ActivityResult]:
        people = self.tracker.step(time, detections)
        self.tracker.ground.glide(time, people)
        if detections.camera_motion is None:
            self._unstabilised_at = time
        if self._recogniser.due(time):
            trails = self.tracker.trails()
            self._activity_result = self._recogniser.update(time, trails)
            if scene := self._scattering.update(time, trails, time - self._unstabilised_at > STABILISED_S):
                self._activity_result = replace(self._activity_result, scene=scene)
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
    core.tracker.ground.standing_height(boxes[:, :2].copy(), (640, 480))  # which otherwise waits for a settled plane
