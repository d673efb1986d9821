"""Checks detections that come a frame at a time, where no whole file can be looked at first."""

import logging

import numpy as np

from groupwatch.records import Floats, Size
from groupwatch.replay import boxes as checks
from groupwatch.replay.boxes import BoxFormat
from groupwatch.tracking.lifecycle import FAINT_SCORE

log = logging.getLogger(__name__)

SAMPLE_BOXES = 100
SAMPLE_FRAMES = 300  # that hold boxes, but none strong enough to start a track


class StreamCheck:
    """Refuses a frame that no detector would give. What is merely unlikely in the first boxes gets a warning."""

    def __init__(self, size: Size, box_format: BoxFormat | None) -> None:
        """With no `box_format`, a sample that does not look like xywh raises a BoxFormatError."""
        self._size, self._box_format = size, box_format
        self._sample: list[Floats] = []  # boxes with their facing
        self._sampled = self._weak_frames = 0
        self._best_scores: list[float] = []  # of each frame, until the sample begins

    def add(self, boxes: Floats, scores: Floats, facing: Floats) -> None:
        """Takes xywh. Weak boxes are not judged, because raw outputs are padded with noise or zeros."""
        sampling = self._sampled < SAMPLE_BOXES
        if not len(boxes) or (not sampling and not np.count_nonzero(boxes[:, 2:] <= 1)):
            return
        strong = scores >= FAINT_SCORE
        if strong.any():
            checks.check_frame(boxes[strong], self._size, self._box_format, first=not self._sampled)
        if sampling:
            self._take(np.column_stack((boxes, facing))[strong], scores.max())

    def finish(self) -> None:
        """Judges the sample, if the input was too short to fill it."""
        sample, self._sample = np.concatenate([np.empty((0, 5)), *self._sample]), []
        if self._box_format is None:
            checks.check_format(sample[:, :4], self._size)
        try:
            checks.check_boxes(sample[:, :4], self._size)
            checks.check_facing(sample[:, 4])
            checks.check_scores(np.array([] if self._sampled else self._best_scores))
        except ValueError as doubt:
            log.warning("%s", doubt)
        self._best_scores = []

    def _take(self, rows: Floats, best_score: float) -> None:
        if len(rows):
            self._sample.append(rows)
            self._sampled += len(rows)
            if self._sampled >= SAMPLE_BOXES:
                self.finish()
        elif self._weak_frames < SAMPLE_FRAMES and not self._sampled:
            self._weak_frames += 1
            self._best_scores.append(best_score)
            if self._weak_frames == SAMPLE_FRAMES:
                self.finish()
