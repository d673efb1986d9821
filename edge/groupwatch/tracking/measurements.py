"""Checks a frame's detections and puts them in the form that the tracker's kernels take."""

import math
from typing import NamedTuple

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Detections, Flags, Floats, Ints

MAX_DETECTIONS = 500
MIN_SCORE = 0.1
CONFIRMED_SCORE = 0.6  # the least that a box counts for once the user's tracker has confirmed it
MIN_BOX_PIXELS = 1.0
MAX_BOX_PICTURES = 10  # a box more than this many pictures wide or tall is no person


class Measurements(NamedTuple):
    boxes: Floats  # (N, 4) about their centres
    scores: Floats  # (N,) falling
    facing: Floats  # (N, 2) unit vectors, or zeros
    appearance: Floats  # (N, D), where D may be 0
    lifeless: Flags
    ids: Ints  # (N,) from the user's tracker and all different, or empty


def screen(detections: Detections, use_appearance: bool) -> tuple[Measurements, int, int]:
    """The usable detections, how many were malformed, and how many of the weakest were dropped as too many."""
    scores, ids = np.ascontiguousarray(detections.scores, float), detections.ids
    if ids is not None:
        scores = np.where(ids < 0, 0.0, np.maximum(scores, CONFIRMED_SCORE))
    rows, boxes, scores, facing, malformed, surplus = _sort_usable(
        np.ascontiguousarray(detections.boxes, float).reshape(-1, 4),
        scores,
        np.ascontiguousarray(detections.facing, float),
        *detections.size,
    )
    if ids is not None:  # of the boxes that share an id, the best is kept
        first = np.sort(np.unique(ids[rows], return_index=True)[1])
        malformed += len(rows) - len(first)
        rows, boxes, scores, facing = rows[first], boxes[first], scores[first], facing[first]
    ids = rows[:0] if ids is None else np.asarray(ids[rows], np.int64)
    appearance, lifeless = detections.appearance if use_appearance else None, detections.lifeless
    appearance = np.empty((len(rows), 0)) if appearance is None else np.ascontiguousarray(appearance[rows], float)
    lifeless = np.zeros(len(rows), bool) if lifeless is None else lifeless[rows]
    return Measurements(boxes, scores, facing, appearance, lifeless, ids), malformed, surplus


@kernel
def _sort_usable(
    corners: Floats, scores: Floats, degrees: Floats, width: int, height: int
) -> tuple[Ints, Floats, Floats, Floats, int, int]:
    rows, usable, malformed = np.empty(len(scores), np.int64), 0, 0
    for row in range(len(scores)):
        x, y, w, h = corners[row]
        sized = MIN_BOX_PIXELS <= w <= MAX_BOX_PICTURES * width and MIN_BOX_PIXELS <= h <= MAX_BOX_PICTURES * height
        if not (sized and -w < x < width and -h < y < height and math.isfinite(scores[row])):
            malformed += 1
        elif scores[row] >= MIN_SCORE:
            # An insertion sort by score, then by place, so that the order of the input does not matter.
            place = min(usable, MAX_DETECTIONS)
            while place and _rank(corners, scores, rows[place - 1]) < _rank(corners, scores, row):
                rows[place] = rows[place - 1]
                place -= 1
            rows[place] = row
            usable += 1
    count = min(usable, MAX_DETECTIONS)
    boxes, kept_scores, facing = np.empty((count, 4)), np.empty(count), np.zeros((count, 2))
    for place, row in enumerate(rows[:count]):
        x, y, w, h = corners[row]
        boxes[place, 0], boxes[place, 1], boxes[place, 2], boxes[place, 3] = x + w / 2, y + h / 2, w, h
        kept_scores[place] = min(scores[row], 1.0)
        if math.isfinite(degrees[row]):
            facing[place, 0], facing[place, 1] = (
                math.cos(math.radians(degrees[row])),
                math.sin(math.radians(degrees[row])),
            )
    return rows[:count], boxes, kept_scores, facing, malformed, usable - count


@kernel
def _rank(corners: Floats, scores: Floats, row: int) -> tuple[float, float, float]:
    return scores[row], corners[row, 0], corners[row, 1]
