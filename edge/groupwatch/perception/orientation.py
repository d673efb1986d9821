"""Notices a camera on its side or upside down: the detector then finds many more people in a turned picture."""

import numpy as np

from groupwatch.perception.detector import Detector, Found
from groupwatch.perception.geometry import resize, size_of
from groupwatch.perception.looks import SURVEY
from groupwatch.records import Picture

CONFIDENT = 0.6
FIRST_PAUSE_S, MAX_PAUSE_S = 1.0, 60.0
MIN_UPRIGHT, MIN_TURNED = 5, 10  # people, summed over the trials
MIN_GAIN = 1.5
CERTAIN, TALL, MIN_CERTAIN = 0.88, 1.5, 4  # score, height over width, people: no turned picture has such an answer


class OrientationCheck:
    """A trial costs three runs of the detector. Trials get rarer, and end for good once the picture proves upright."""

    def __init__(self) -> None:
        self.missing_rotation = 0  # degrees clockwise by which the picture must turn for its people to be upright
        self._people = np.zeros(4, int)  # by quarter turns
        self._picture: Picture | None = None  # on trial
        self._trial: list[Found] = []
        self._next_at, self._pause_s = 0.0, FIRST_PAUSE_S

    def update(self, detector: Detector, picture: Picture, time: float, found: Found, max_pixels: float) -> None:
        """Runs the detector once at most, so that its next answer is not held up for long."""
        if self._picture is None:
            if time < self._next_at:
                return
            if np.sum((found.scores >= CERTAIN) & (found.boxes[:, 3] > TALL * found.boxes[:, 2])) >= MIN_CERTAIN:
                self.missing_rotation, self._next_at = 0, np.inf
                return
            self._picture, self._trial = picture, [found]
        self._trial.append(detector.find(_turned(self._picture, len(self._trial)), SURVEY, max_pixels))
        if len(self._trial) == len(self._people):
            self._picture = None
            self._judge(time)

    def _judge(self, time: float) -> None:
        self._people += [np.count_nonzero(answer.scores >= CONFIDENT) for answer in self._trial]
        upright, most = self._people[0], self._people.max()
        better_turned = most >= MIN_GAIN * upright
        self.missing_rotation = 90 * int(self._people.argmax()) if better_turned and most >= MIN_TURNED else 0
        self._next_at = np.inf if upright >= MIN_UPRIGHT and not better_turned else time + self._pause_s
        self._pause_s = min(2 * self._pause_s, MAX_PAUSE_S)


def _turned(picture: Picture, turns: int) -> Picture:
    """Fitted into the picture's own shape, so that the network's input keeps its size."""
    turned, canvas = np.ascontiguousarray(np.rot90(picture, -turns)), np.zeros_like(picture)
    scale = min(np.divide(size_of(canvas), size_of(turned)))
    width, height = (max(int(side * scale), 1) for side in size_of(turned))
    canvas[:height, :width] = resize(turned, (width, height))
    return canvas
