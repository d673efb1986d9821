"""When the detector is asked, and how much is asked of it. It reads the frames' time, never a clock."""

import math
from collections import deque
from statistics import median

from groupwatch.perception.flow import GreyFrame, changes, thumbnail
from groupwatch.perception.keyframes import Answer
from groupwatch.records import Picture

# What each level of shedding gives up, on top of the levels before it.
SHED_STEPS = ("pose", "detector rate", "input size")
POSE_SHARE, RATE_SHARE, PIXEL_SHARE = 0.25, 0.5, 0.5

IDLE_PERIOD_S = 2.0
RATE_WINDOW_S = 5.0
ANSWER_SHARE = 0.26  # of the budget. An answer is used until the next has come, so it gets twice as old as it takes.
FIRST_PIXELS = 100_000  # until the cost of a pixel has been measured
COSTS = 9  # answers


class Schedule:
    def __init__(self, detector_rate: float, pose_rate: float) -> None:
        self._detector_rate, self._pose_rate = detector_rate, pose_rate
        self.shed = 0
        self.budget_s = math.inf  # for the age of an answer; a file's run has none, and so no say from the clock
        self._asked: deque[float] = deque()
        self._last_seen: Picture | None = None
        self._costs: deque[tuple[float, int]] = deque(maxlen=COSTS)  # seconds and pixels
        self.detail = 1.0  # lately
        self.took_s = 0.0  # the age of the last answer when it came

    def due(self, grey_frame: GreyFrame, time: float, frame_step: float, anyone_there: bool) -> bool:
        waited, period = time - self._asked[-1], 1 / self._detector_rate
        if self.shed >= 2:
            period = max(period, self.took_s) / RATE_SHARE
        if waited + frame_step / 2 < period:  # the nearest frame, not the next
            return False
        return anyone_there or waited >= IDLE_PERIOD_S or self.stirs(grey_frame)

    def asked(self, grey_frame: GreyFrame, time: float) -> None:
        self._last_seen = thumbnail(grey_frame)
        self._asked.append(time)
        while time - self._asked[0] > RATE_WINDOW_S:
            self._asked.popleft()

    def answered(self, age_s: float, answer: Answer) -> None:
        self.took_s = age_s
        self.detail += (answer.detail - self.detail) / COSTS
        self._costs.append((answer.seconds, answer.pixels))

    @property
    def pose_rate(self) -> float:
        stale = bool(self._costs) and 2 * median(seconds for seconds, _ in self._costs) > self.budget_s
        return self._pose_rate * (POSE_SHARE if self.shed >= 1 or stale else 1)

    @property
    def max_pixels(self) -> float:
        """As many as keep an answer within its budget, at the speed of the last ones."""
        if self.budget_s == math.inf:
            return math.inf
        if not self._costs:
            return FIRST_PIXELS
        affordable = ANSWER_SHARE * self.budget_s * median(pixels / seconds for seconds, pixels in self._costs)
        return affordable * (PIXEL_SHARE if self.shed >= 3 else 1)

    @property
    def detector_fps(self) -> float:
        span = self._asked[-1] - self._asked[0] if self._asked else 0
        return (len(self._asked) - 1) / span if span else 0.0

    def stirs(self, grey_frame: GreyFrame) -> bool:
        return self._last_seen is None or bool(changes(self._last_seen, thumbnail(grey_frame)).any())
