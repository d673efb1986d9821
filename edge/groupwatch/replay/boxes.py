"""Checks a batch of boxes and scores from outside for the mistakes that would otherwise give a wrong result quietly.

Nothing here knows of files. A ValueError says what the numbers look like; the caller adds how to mend it.
"""

import logging
from typing import Literal

import numpy as np

from groupwatch.records import Flags, Floats, Ints, Size
from groupwatch.tracking.lifecycle import FAINT_SCORE
from groupwatch.tracking.measurements import MIN_SCORE

log = logging.getLogger(__name__)

BoxFormat = Literal["xywh", "xyxy", "cxcywh"]

NO_SCORE = -1  # as in MOTChallenge's label files
ASSUMED_SCORE = 0.9  # for a box without one
MAX_SCORE = 10  # some MOTChallenge detectors go a little past 1; a percentage goes past this
MAX_STRAY_SHARE = 0.1  # of boxes that are broken or outside the picture
MIN_STRAYS = 10
MIN_OVERFLOW_SHARE = 0.02
MAX_USUAL_ASPECT = 1.5  # width over height; about 0.4 from the side, and 1 from above
EDGE_PIXELS = 1.0
MAX_SHARE = 1.5  # of the picture, for a box that overhangs it

SHARES = "the boxes are about a pixel large or less; give pixels, not shares of the picture"


class BoxFormatError(ValueError):
    """The boxes seem to be in another format."""

    def __init__(self, message: str, likely: BoxFormat) -> None:
        super().__init__(message)
        self.likely = likely


def to_xywh(boxes: Floats, box_format: BoxFormat) -> Floats:
    xywh = boxes.copy()
    with np.errstate(invalid="ignore", over="ignore"):
        if box_format == "xyxy":
            xywh[:, 2:] -= boxes[:, :2]
        elif box_format == "cxcywh":
            xywh[:, :2] -= boxes[:, 2:] / 2
    return xywh


def reading_order(boxes: Floats, scores: Floats, frames: Floats | None = None) -> Ints:
    """The rows of each frame from left to right, so that ids do not depend on their order. A repeat is left out."""
    frames = np.zeros(len(boxes)) if frames is None else frames
    x, y, w, h = boxes.T
    rows = np.lexsort((x, frames))
    lefts = x[rows]
    ties = np.flatnonzero(lefts[1:] == lefts[:-1])
    if not len(ties):
        return rows
    places = np.union1d(ties, ties + 1)  # few, and each further key costs a pass
    keys = np.array([key[rows[places]] for key in (scores, w, h, y, x, frames)])
    order = np.lexsort(keys)
    rows[places], keys = rows[places[order]], keys[:, order]
    return np.delete(rows, places[1:][(keys[:, 1:] == keys[:, :-1]).all(axis=0)])


def usable_scores(scores: Floats) -> Floats:
    """From 0 to 1. NaN and -1 mean that there is none."""
    scores = np.where(np.isnan(scores) | (scores == NO_SCORE), ASSUMED_SCORE, scores)
    if len(scores) and scores.max() > MAX_SCORE:
        raise ValueError(f"a score is {scores.max():g}, but scores run from 0 to 1")
    return scores.clip(0, 1)


def usable_facing(facing: Floats) -> Floats:
    """Degrees from 0 to 360, or NaN. -1 means that there is none."""
    return np.where(np.isfinite(facing) & (facing != NO_SCORE), facing, np.nan) % 360


def check_scores(scores: Floats) -> None:
    """Needs the scores of many frames, because one may hold noise only."""
    best = scores.max() if len(scores) else 1
    if best < MIN_SCORE:
        raise ValueError(f"no score reaches {MIN_SCORE}, so nobody would be seen; give -1 where there is no score")
    if best < FAINT_SCORE:  # which is right for an empty scene
        log.warning("the best score is %.2g, and under %g people are seen late or not at all", best, FAINT_SCORE)


def check_facing(facing: Floats) -> None:
    known = facing[np.isfinite(facing) & (facing != NO_SCORE)]
    if len(known) and np.abs(known).max() < 2 * np.pi + 0.01 and np.count_nonzero(known % 1) >= MIN_STRAYS:
        raise ValueError("facing looks like radians; give degrees")


def check_format(boxes: Floats, size: Size) -> None:
    """For boxes that are said to be xywh, but only by default."""
    boxes = _plausible(boxes)
    if not len(boxes):
        return
    if _look_like_corners(boxes, size):
        raise BoxFormatError("the boxes seem to give two corners, not a corner and the width and height", "xyxy")
    if _look_like_centres(boxes, size):
        raise BoxFormatError("the boxes seem to give their centre, not their top left corner", "cxcywh")


def check_boxes(boxes: Floats, size: Size) -> None:
    """For xywh. A few broken ones are left for the tracker to drop and count."""
    known = _plausible(boxes)
    x, y, w, h = known.T
    if _too_many(len(boxes) - np.count_nonzero((w > 0) & (h > 0)), len(boxes)):
        raise ValueError("many boxes lack a number, or have no width or height")
    if not len(known):
        return
    if np.median(w) <= 1 and np.median(h) <= 1:
        raise ValueError(SHARES)
    if np.median(w) <= 1 or np.median(h) <= 1 or np.median(w) > MAX_USUAL_ASPECT * np.median(h):
        raise ValueError(
            f"the usual box is {np.median(w):.3g} wide and {np.median(h):.3g} high, which is no person's; "
            "are the columns in another order?"
        )
    outside = _outside(known, size)
    # Labels may follow someone out of the picture on one side; the boxes of a larger picture overflow on two.
    larger = np.mean(x + w > size[0]) > MIN_OVERFLOW_SHARE < np.mean(y + h > size[1])
    turned = (known[:, :2] + known[:, 2:] / 2 < size[::-1]).all() and np.mean(x >= size[0]) > MAX_STRAY_SHARE
    if _too_many(np.count_nonzero(outside), len(known)) and (larger or turned or outside.mean() > 1 - MAX_STRAY_SHARE):
        raise _outside_error(known, size)


def check_frame(boxes: Floats, size: Size, box_format: BoxFormat | None, *, first: bool) -> None:
    """For the few boxes of one frame, turned from `box_format` into xywh. It refuses only what is beyond doubt."""
    boxes = _plausible(boxes)
    corners, sides = boxes[:, :2], boxes[:, 2:]
    # A detector that cuts a box off outside the picture can turn it inside out too.
    inverted = (sides < 0).any(axis=1) & (corners < size).all(axis=1) & (corners + sides > 0).all(axis=1)
    if box_format == "xyxy" and 2 * inverted.sum() > len(boxes):
        x, y, w, h = boxes[inverted][0]
        raise ValueError(
            f"the box {x:g}, {y:g}, {x + w:g}, {y + h:g} ends before it begins, as xywh would; give two corners: xyxy"
        )
    whole = boxes[(sides > 0).all(axis=1)]
    if len(whole) and np.abs(whole).max() <= MAX_SHARE:
        raise ValueError(SHARES)
    if first and len(whole) and _outside(whole, size).all():
        raise _outside_error(whole, size)


def _outside_error(boxes: Floats, size: Size) -> ValueError:
    x, y, w, h = boxes.T
    return ValueError(
        f"{_outside(boxes, size).mean():.0%} of the boxes lie outside a picture of {size[0]}x{size[1]}; "
        f"they run from {x.min():.0f},{y.min():.0f} to {(x + w).max():.0f},{(y + h).max():.0f}"
    )


def _plausible(boxes: Floats) -> Floats:
    """Without NaN, infinity and numbers that would overflow."""
    return np.asarray(boxes[(np.abs(boxes) < 1e9).all(axis=1)])


def _outside(boxes: Floats, size: Size) -> Flags:
    return np.asarray(((boxes[:, :2] >= size) | (boxes[:, :2] + boxes[:, 2:] <= 0)).any(axis=1))


def _too_many(strays: int | np.integer, total: int) -> bool:
    return bool(strays > MAX_STRAY_SHARE * total and strays >= min(MIN_STRAYS, total))


def _look_like_corners(boxes: Floats, size: Size) -> bool:
    """Someone large near the top left also has w > x and h > y, so that alone is not enough."""
    ordered = (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
    if ordered.mean() < 1 - MAX_STRAY_SHARE or np.median(boxes[:, 3]) <= 1:
        return False
    x, y, w, h = boxes[ordered].T
    overhang = np.mean((x + w > 1.05 * size[0]) | (y + h > 1.05 * size[1])) > 0.25
    grows_with_place = np.std(w - x) < 0.5 * np.std(w) or np.std(h - y) < 0.5 * np.std(h)
    slimmer = np.median(w / np.maximum(h, 1)) > 0.7 > np.median((w - x) / (h - y))
    return bool(overhang or grows_with_place or slimmer)


def _look_like_centres(boxes: Floats, size: Size) -> bool:
    """Detectors cut their boxes off at the picture's edge. With nobody at an edge, centres cannot be told."""
    centred = to_xywh(boxes, "cxcywh")
    room = np.minimum(centred[:, :2], size - centred[:, :2] - centred[:, 2:]).min(axis=1)
    cut_off = np.unique(boxes[room < EDGE_PIXELS], axis=0)
    overhang = (boxes[:, :2] + boxes[:, 2:] > np.add(size, EDGE_PIXELS)).any()
    return bool(room.min() > -EDGE_PIXELS and overhang and len(np.unique(cut_off[:, 2:].round(), axis=0)) >= 5)
