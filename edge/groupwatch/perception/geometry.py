"""Boxes and picture sizes."""

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from groupwatch.records import Floats, Ints, Picture, Size

SAME_PERSON_IOU = 0.4


def size_of(picture: Picture) -> Size:
    return picture.shape[1], picture.shape[0]


def shared_area(a: Floats, b: Floats) -> Floats:
    low = np.maximum(a[:, None, :2], b[None, :, :2])
    high = np.minimum(a[:, None, :2] + a[:, None, 2:], b[None, :, :2] + b[None, :, 2:])
    sides = np.fmax(high - low, 0)
    return np.asarray(sides[..., 0] * sides[..., 1])


def iou(a: Floats, b: Floats) -> Floats:
    """0 for a box of NaN."""
    shared = shared_area(a, b)
    return np.nan_to_num(shared / ((a[:, 2] * a[:, 3])[:, None] + b[:, 2] * b[:, 3] - shared))


def same_people(a: Floats, b: Floats) -> tuple[Ints, Ints]:
    """The rows of the boxes that pair off."""
    overlap = iou(a, b)
    rows, columns = linear_sum_assignment(overlap, maximize=True)
    same = overlap[rows, columns] >= SAME_PERSON_IOU
    return rows[same], columns[same]


def covered(boxes: Floats, others: Floats) -> Floats:
    """The largest share of each box that one of the others covers, of those that stand nearer to the camera."""
    nearer = others[:, 1] + others[:, 3] > (boxes[:, 1] + boxes[:, 3])[:, None]
    return np.asarray((shared_area(boxes, others) * nearer).max(1, initial=0) / (boxes[:, 2] * boxes[:, 3]))


def to_grey(picture: Picture) -> Picture:
    return np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY))


def resize(picture: Picture, size: Size) -> Picture:
    """Halving first averages away noise and aliasing nearly as INTER_AREA does, at a fraction of its cost."""
    while picture.shape[1] > 2 * size[0] and picture.shape[0] > 2 * size[1]:
        picture = np.asarray(cv2.resize(picture, (picture.shape[1] // 2, picture.shape[0] // 2)))
    return np.asarray(cv2.resize(picture, size))


def cut(picture: Picture, box: Floats, size: Size) -> Picture:
    """The part of a box that lies inside the picture, at a fixed size."""
    left, top = (min(max(int(value), 0), limit - 1) for value, limit in zip(box[:2], size_of(picture), strict=True))
    right, bottom = max(int(box[0] + box[2]), left + 1), max(int(box[1] + box[3]), top + 1)
    return resize(picture[top:bottom, left:right], size)
