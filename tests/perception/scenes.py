"""Drawn scenes whose truth is known, and a detector that is told it."""

from contextlib import closing, contextmanager, nullcontext

import cv2
import numpy as np

from groupwatch.perception.detector import Found
from groupwatch.perception.perceiver import Perceiver
from groupwatch.perception.schedule import Schedule
from groupwatch.perception.scheduler import Scheduler
from groupwatch.records import Frame

FPS = 30


def texture(width, height, seed):
    coarse = np.random.default_rng(seed).integers(20, 220, (height // 8 + 2, width // 8 + 2, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


class Stage:
    """Draws frames, and stands in for the detector by remembering who is in each."""

    def __init__(self, size=(640, 360)):
        self.background, self.truth, self.asked = texture(*size, seed=0), {}, []
        self.focuses = []
        self.before_answering = lambda: None
        self.light = lambda picture: picture

    def frame(self, index, *boxes):
        picture = self.background.copy()
        for seed, (x, y, w, h) in enumerate(boxes, 1):
            picture[y : y + h, x : x + w] = texture(w, h, seed)
        picture = self.light(picture)
        self.truth[id(picture)] = picture, np.reshape(boxes, (-1, 4)).astype(float)
        return Frame(index + 1, index / FPS, 0.0, picture)

    def find(self, picture, focus, max_pixels):
        if id(picture) not in self.truth:  # it has been turned
            return Found(np.empty((0, 4)), np.empty(0), None)
        self.asked.append(max_pixels)
        self.focuses.append(focus)
        self.before_answering()
        boxes = self.truth[id(picture)][1]
        return Found(boxes, np.full(len(boxes), 0.9), None, 100_000)

    @contextmanager
    def perceiver(self, live, pose=None, detector_rate=5, pose_rate=8):
        with closing(Scheduler(lambda: nullcontext((self, pose)))) as scheduler:
            yield Perceiver(scheduler, Schedule(detector_rate, pose_rate), "stage", live)
