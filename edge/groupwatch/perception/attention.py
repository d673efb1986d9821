"""Decides where in a camera's picture the detector's pixels buy most, and how large it must see people there."""

import math
from collections import deque

import cv2
import numpy as np

from groupwatch.perception.flow import GreyFrame, changes, thumbnail
from groupwatch.perception.geometry import iou, shared_area
from groupwatch.perception.looks import SMALL, Focus
from groupwatch.records import Flags, Floats, Picture, Size

MARGIN = np.array([0.22, 0.14])  # heights beside and above a person, for context and for the error of the flow
BODY = np.array([0.6, 1.2])  # heights: what is looked at around a change, of which a person may be the cause
MIN_CHANGE = 3  # pixels of the thumbnail
MISSED_S = 1.5  # the place of someone who was missed stays in focus for this long
SURVEY_S = 10.0  # between looks at everything, which find those who have not moved since they were missed
HEIGHTS = 1000
SPECK = 0.5  # of the smaller walkers' height
OVERLAP_IOU = 0.1
CROWD = 8, 28  # people between which crowding rises anyway, since many who overlap are not found at all
CROWDING_RATE = 0.3


class Attention:
    def __init__(self) -> None:
        self._heights: deque[float] = deque(maxlen=HEIGHTS)
        self._height: float | None = None
        self._crowding = 0.0
        self._missed: deque[tuple[float, Floats]] = deque()
        self._seen: deque[Picture] = deque(maxlen=2)
        self._surveyed_at = -math.inf

    def focus(self, grey_frame: GreyFrame, size: Size, time: float, expected: Floats, people: Floats) -> Focus:
        """`expected` are all boxes of the last answer as they should be now, and `people` the likely ones."""
        while self._missed and time - self._missed[0][0] > MISSED_S:
            self._missed.popleft()
        boxes = np.vstack([expected, *(missed for _, missed in self._missed)])
        known, changed = _grown(boxes, MARGIN * boxes[:, 3:]), self._changed(thumbnail(grey_frame), size)
        body = BODY * (self._height or size[1] / 8)
        regions = np.vstack([known, _grown(changed, np.maximum(body - changed[:, 2:], 0) / 2)])
        survey = not len(regions) or time - self._surveyed_at >= SURVEY_S
        self._surveyed_at = time if survey else self._surveyed_at
        searching = survey or not shared_area(changed, known).any(1).all()
        return Focus(None if survey else regions, self._of_usual_size(people), self._height, self._crowding, searching)

    def note(self, time: float, people: Floats, walking: Flags, missed: Floats) -> None:
        """Takes in an answer: the people of whom it is sure, and the likely ones of the last that it lacks."""
        self._missed.append((time, missed))
        self._heights.extend(people[walking, 3].tolist())  # or one poster, or one receptionist, would set the scale
        self._height = float(np.percentile(self._heights, SMALL)) if self._heights else None
        people = self._of_usual_size(people)
        overlapping = np.count_nonzero((iou(people, people) > OVERLAP_IOU).sum(1) > 1)
        crowding = max(overlapping / max(len(people), 1), np.interp(len(people), CROWD, (0, 1)))
        self._crowding += CROWDING_RATE * float(crowding - self._crowding)

    def _of_usual_size(self, people: Floats) -> Floats:
        """Specks get no say, since a closer look finds ever more of them."""
        return np.asarray(people[people[:, 3] > SPECK * (self._height or 0)])

    def _changed(self, present: Picture, size: Size) -> Floats:
        """Boxes around what differs from both of the last two looks: where something is, and not where it was."""
        changed = np.full_like(present, bool(self._seen))
        for earlier in self._seen:
            changed &= changes(earlier, present)
        self._seen.append(present)
        blobs = np.asarray(cv2.connectedComponentsWithStats(changed)[2], float)[1:]
        return np.asarray(blobs[blobs[:, cv2.CC_STAT_AREA] >= MIN_CHANGE, :4] * size[0] / present.shape[1])


def _grown(boxes: Floats, margins: Floats) -> Floats:
    return np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins])
