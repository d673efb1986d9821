"""Reads a MOTChallenge det.txt, or a CSV file with the header frame,x,y,w,h,score and optionally facing."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.errors import GroupwatchError
from edge.records import Detections, Size
from edge.replay.table import Table

log = logging.getLogger(__name__)

MOT_COLUMNS = ("frame", "id", "x", "y", "w", "h", "score")
LAST_FRAME = 20_000_000  # a week at 30 fps
HIGHEST_SCORE = 10  # some MOTChallenge detectors go a little past 1; a percentage goes past this


class DetectionFile:
    """Yields each frame's number and detections, from frame 1 to the last that has a row."""

    def __init__(self, path: Path, size: Size) -> None:
        table = Table(path, headless=MOT_COLUMNS)
        values = table.numbers("frame", "x", "y", "w", "h", "score")
        if not len(table):
            log.warning("%s holds no detections", path)
        frames, scores = values[:, 0], values[:, 5]
        facing = table.numbers("facing")[:, 0] if "facing" in table else np.full(len(table), np.nan)
        for row in np.flatnonzero(~((frames >= 1) & (frames <= LAST_FRAME) & (frames == np.floor(frames)))):
            raise table.error(int(row), f"frame is {frames[row]:g}, not a whole number from 1 to {LAST_FRAME:,}")
        for row in np.flatnonzero(scores > HIGHEST_SCORE):
            raise table.error(int(row), f"score is {scores[row]:g}, but scores run from 0 to 1")
        if len(table) and np.all(values[:, 3:5] <= 1):
            raise GroupwatchError(f"{path} has no box larger than 1; give pixels, not shares of the picture")

        # Left to right within a frame, so that ids do not depend on the order of the rows.
        order = np.lexsort((values[:, 1] + 1e-3 * values[:, 2] + 1e-6 * values[:, 4], frames))
        self._size = size
        self._boxes = np.ascontiguousarray(values[order, 1:5])
        self._scores = scores[order].clip(0, 1)
        self._facing = np.where(np.isfinite(facing), facing, np.nan)[order] % 360
        self._counts = np.bincount(frames.astype(np.int64))[1:]

    def __len__(self) -> int:
        return len(self._counts)

    def __iter__(self) -> Iterator[tuple[int, Detections]]:
        start = 0
        for number, count in enumerate(self._counts.tolist(), 1):
            rows = slice(start, start + count)
            yield number, Detections(self._size, self._boxes[rows], self._scores[rows], self._facing[rows])
            start += count
