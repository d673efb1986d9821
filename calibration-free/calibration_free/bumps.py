"""Notices that the camera has been moved: a tilt or a zoom makes everyone too tall or too short for their place."""

import math
from collections import deque
from dataclasses import dataclass

from calibration_free.plane import Camera, Floats

WITNESSES = 6  # the last people before a bump is noticed, from whom learning starts again
PATIENCE_SHARE, MAX_PATIENCE_S = 0.1, 300.0  # of a plane's age, for which too short people may be a class of children


@dataclass(slots=True)
class _Test:
    """A CUSUM of votes. People are judged by the camera as it was before the first of them came."""

    sign: int
    least: float  # error in the logarithm of a box's height that is a vote for a bump
    most: float  # past which it is no vote
    against: float  # votes that a person of the right height takes away
    enough: float
    votes: float = 0.0
    judge: Camera | None = None
    since: float = 0.0  # when the first of them came; minus infinity if the view was seen to move

    def take(self, box: Floats, camera: Camera, time: float, patience: float) -> bool:
        self.judge = self.judge if self.judge and self.votes else camera
        self.since = self.since if self.votes else time
        error = self.sign * self.judge.compare(box)[0, 0]
        vote = -self.against if error < self.least else error < self.most
        self.votes = min(max(self.votes + vote, 0.0), self.enough)
        return bool(self.votes >= self.enough and (self.sign > 0 or time - self.since >= patience))


class BumpWatch:
    def __init__(self) -> None:
        self._hard = [_Test(sign, 0.07, math.inf, against=3, enough=12) for sign in (1, -1)]
        self._slight = [_Test(sign, 0.035, 0.2, against=1.5, enough=25) for sign in (1, -1)]  # children have no vote
        self._arrivals: deque[float] = deque(maxlen=WITNESSES)
        self._began = math.inf

    def suspect(self) -> None:
        """The view seemed to move, so half as many people will do, and at once."""
        for test in self._hard:
            test.votes, test.since = max(test.votes, test.enough / 2), -math.inf

    def judge(self, boxes: Floats, camera: Camera, time: float) -> float:
        """Takes a box for each new person. Returns since when the camera has surely been another, or else infinity."""
        self._began = min(self._began, time)
        patience = min(PATIENCE_SHARE * (time - self._began), MAX_PATIENCE_S)
        for box in boxes:
            self._arrivals.append(time)
            for test in (*self._hard, *self._slight):
                if test.take(box[None], camera, time, patience):
                    return self._arrivals[0]
        return math.inf
