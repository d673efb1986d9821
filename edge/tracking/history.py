"""Each track's last few seconds, kept in pixels so that a new ground plane never looks like motion."""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import TRAIL_STEP_S, Floats, Ints
from edge.tracking.table import HISTORY_SLOTS, Tracks

LEAST_SPACING_S = 0.9 * TRAIL_STEP_S


class History:
    """A ring of times that all tracks share. The newest slot follows the present until it is old enough to keep."""

    def __init__(self) -> None:
        self._times = np.full(HISTORY_SLOTS, -math.inf)
        self.slot = 0

    def advance(self, tracks: Tracks, time: float) -> None:
        if self._times[self.slot] - LEAST_SPACING_S >= self._times[self.slot - 1]:
            self.slot = (self.slot + 1) % HISTORY_SLOTS
            tracks["history"][:, self.slot] = 0
        self._times[self.slot] = time

    def record(self, tracks: Tracks) -> None:
        tracks["history"][:, self.slot, :4] = tracks["box"]

    def bridge(self, tracks: Tracks, match: Ints) -> None:
        """Redraws as a straight line the gap of each missed track that has a detection again."""
        _bridge(tracks, match, self._times, self.slot)

    def sample(self, tracks: Tracks, rows: Ints, ages: Floats) -> tuple[Floats, Floats]:
        """Boxes (rows, ages, 4) and summed facing (rows, ages, 2), at `ages` rising seconds before now."""
        return _sample(tracks, rows, self._times, self.slot, ages)


@kernel
def _bridge(tracks: Tracks, match: Ints, times: Floats, newest: int) -> None:
    for row, track in enumerate(tracks):
        if match[row] < 0 or not track["missed"]:
            continue
        gap = 0
        while gap < HISTORY_SLOTS - 1 and times[newest - gap] > track["seen"]:
            gap += 1
        anchor = newest - gap
        if not times[anchor] >= track["born"]:
            continue
        for slot in range(anchor + 1, newest):
            share = (times[slot] - times[anchor]) / (times[newest] - times[anchor])
            for axis in range(4):
                before = track["history"][anchor, axis]
                track["history"][slot, axis] = before + share * (track["box"][axis] - before)


@kernel
def _sample(tracks: Tracks, rows: Ints, times: Floats, newest: int, ages: Floats) -> tuple[Floats, Floats]:
    boxes, facing = np.full((len(rows), len(ages), 4), np.nan), np.zeros((len(rows), len(ages), 2))
    earlier = newest
    for sample, age in enumerate(ages):
        time = times[newest] - age
        while times[earlier] > time + 1e-6 and earlier > newest - HISTORY_SLOTS + 1:
            earlier -= 1
        later = min(earlier + 1, newest)
        span = times[later] - times[earlier]
        share = min(max((time - times[earlier]) / span, 0.0), 1.0) if 0 < span < math.inf else 0.0
        nearest = later if share > 0.5 else earlier
        for place, row in enumerate(rows):
            past = tracks[row]["history"]
            if times[earlier] >= tracks[row]["born"]:
                for axis in range(4):
                    boxes[place, sample, axis] = past[earlier, axis] + share * (past[later, axis] - past[earlier, axis])
                facing[place, sample, 0], facing[place, sample, 1] = past[nearest, 4], past[nearest, 5]
    return boxes, facing
