"""Turns a source's timestamps, which may stray, jump, restart or be missing, into seconds that only go forward."""

import math
from collections import deque
from itertools import pairwise
from statistics import fmean, median_low

from groupwatch.camera.link import SILENCE_S

LOOKAHEAD = 16  # packets; codecs reorder no more
MAX_JUMP_S, MAX_JUMP_STEPS = 10.0, 10  # a jump beyond both needs evidence that the time really passed

MAX_LEAD_S = 0.25  # by which a live timestamp may step further than the clock did
BLOCK_S, MAX_DRIFT = 2.0, 0.07  # of a camera's clock against ours
SUDDEN_BLOCK_S, MAX_SUDDEN_DRIFT = 0.19, 0.2  # a large one must be found before walkers seem to run
DOUBT_S = 10.0  # after the last sign of slow timestamps, since a stall hides the signs
USUAL_SECONDS = 11  # whose median gives the usual wait for a frame
MIN_STEP_SHARE = 0.95  # of the usual step; the rest gives back the lead that a rush has left


class FileClock:
    """Judges each frame's timestamp by those of the packets around it, so it is told of LOOKAHEAD packets early."""

    def __init__(self, stated_step: float, *, may_jump: bool) -> None:
        """`may_jump` is for formats in which the recorder's clock can be set, as in MPEG-TS."""
        self._stated_step, self._may_jump = stated_step, may_jump
        self._unused: deque[float] = deque(maxlen=4 * LOOKAHEAD)
        self._steps: deque[float] = deque(maxlen=4 * LOOKAHEAD)
        self._last: float | None = None  # on the timestamps' scale
        self._last_stamp = -math.inf
        self._time = 0.0
        self._in_order = 0  # frames in a row

    def expect(self, stamp: float | None) -> None:
        if stamp is not None:
            self._unused.append(stamp)

    def usual_step(self) -> float:
        steps = [*self._steps, *(later - earlier for earlier, later in pairwise(sorted(self._unused)))]
        return (median_low(steps) if len(steps) > 2 else 0) or self._stated_step

    def time(self, stamp: float | None, *, key_frame: bool) -> float:
        """Seconds from the first frame."""
        if self._last is None:
            self._last = stamp or 0.0
        elif stamp is None:
            self._last += self._stated_step
            self._time += self._stated_step
        else:
            step, self._last = self._step(self._last, stamp, key_frame)
            self._time += step
            self._steps.append(step)
        if stamp is not None:
            # With B-frames in an AVI, timestamps come out of order: this frame's then belongs to a neighbour.
            self._in_order = self._in_order + 1 if stamp > self._last_stamp else 0
            self._last_stamp = stamp
            if self._in_order > LOOKAHEAD and stamp in self._unused:
                self._unused.remove(stamp)
        return round(self._time, 6)

    def _step(self, last: float, stamp: float, key_frame: bool) -> tuple[float, float]:
        """The seconds since the last frame, and where that puts this one on the timestamps' scale."""
        later = [other for other in self._unused if other > last + 1e-6]
        following = min(later, default=math.inf)
        if stamp == following and stamp - last <= MAX_JUMP_S:
            return stamp - last, stamp
        usual = self.usual_step()
        reach = max(MAX_JUMP_S, MAX_JUMP_STEPS * usual)
        if stamp == following:
            resumed = any(stamp < other <= stamp + reach for other in later) and (key_frame or not self._may_jump)
            return stamp - last if resumed or stamp - last <= reach else usual, stamp
        if stamp < last - 1e-6 and following - last > reach:  # they start again
            return usual, stamp
        step = following - last if following - last < 1.25 * usual else usual
        return step, last + step


class LiveClock:
    """Steps by a camera's timestamps, which are free of network jitter, and by arrival times where they are unsound.

    In doubt it lets more time pass rather than less, because too little makes every walker a runner.
    """

    def __init__(self, start: float) -> None:
        self._time, self._arrived = 0.0, start
        self.restart()

    def restart(self) -> None:
        """For a new connection, whose timestamps begin anywhere."""
        self._stamp: float | None = None
        self._step = self._delay = 0.0
        self._drift, self._sudden_drift = _Drift(BLOCK_S), _Drift(SUDDEN_BLOCK_S)
        self._slow_until = self._fast_until = -math.inf
        self._arrivals = _Arrivals()

    def time(self, stamp: float | None, arrived: float) -> float:
        waited, stamped = arrived - self._arrived, 0.0
        step = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
        if waited >= SILENCE_S:  # the service has gone on by its own clock, and time must not go back
            self._arrivals = _Arrivals()
        elif 0 < step <= max(waited, self._step) + MAX_LEAD_S:
            stamped = self._step = step
            self._watch_drift(waited - step, arrived)
        self._arrivals.note(waited)
        if arrived < self._slow_until:  # or else the network is slow, and the stamps are right when it catches up
            self._time += self._arrivals.step(at_least=stamped)
        elif stamped and arrived >= self._fast_until:
            self._time += stamped
        else:
            self._time += self._arrivals.step()
        self._stamp, self._arrived = stamp, arrived
        return self._time

    def _watch_drift(self, added_delay: float, arrived: float) -> None:
        """Some cameras count frames at their nominal rate, however few they send at night."""
        self._delay += added_delay
        drift, sudden = self._drift.update(self._delay, arrived), self._sudden_drift.update(self._delay, arrived)
        if drift > MAX_DRIFT or sudden > MAX_SUDDEN_DRIFT:
            self._slow_until = arrived + DOUBT_S
        elif drift < -MAX_DRIFT:
            self._fast_until = arrived + BLOCK_S


class _Drift:
    """How fast the delay of frames grows, judged by its least in each block of time: jitter only ever adds to it."""

    def __init__(self, block_s: float) -> None:
        self._block_s, self._block_end = block_s, -math.inf
        self._least: deque[tuple[float, float]] = deque(maxlen=3)  # each block's delay, and when
        self._drift = 0.0

    def update(self, delay: float, arrived: float) -> float:
        """The part of the drift that the last three whole blocks agree on."""
        if arrived < self._block_end:
            self._least[-1] = min(self._least[-1], (delay, arrived))
        else:
            drifts = [(b[0] - a[0]) / max(b[1] - a[1], self._block_s) for a, b in pairwise(self._least)]
            self._drift = median_low([0.0, *drifts]) if len(drifts) == 2 else 0.0
            self._least.append((delay, arrived))
            self._block_end = arrived + self._block_s
        return self._drift


class _Arrivals:
    """Steps by arrival times, but spreads out the frames that were held up and then come in a rush."""

    def __init__(self) -> None:
        self._seconds: deque[list[float]] = deque([[]], maxlen=USUAL_SECONDS)  # the waits that made up each
        self._usual = 0.0
        self._lead = 0.0  # of the steps over the waits

    def note(self, waited: float) -> None:
        if sum(self._seconds[-1]) >= 1:
            self._usual = median_low(map(fmean, self._seconds))
            self._seconds.append([])
        self._seconds[-1].append(waited)

    def step(self, at_least: float = 0.0) -> float:
        """For the frame that was noted last."""
        waited, usual = self._seconds[-1][-1], self._usual
        held_up = sum(wait - usual for second in self._seconds for wait in second if wait > usual)
        spread = min(MIN_STEP_SHARE * usual, waited + max(held_up - self._lead, 0.0))
        step = max(waited - self._lead, spread, MIN_STEP_SHARE * at_least)
        self._lead += step - waited
        return step
