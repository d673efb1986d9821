"""Optical flow on a small grey copy of the picture: it carries boxes from frame to frame."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from groupwatch.perception.geometry import resize, same_people, shared_area, size_of, to_grey
from groupwatch.records import Flags, Floats, Frame, Picture

Points = NDArray[np.float32]

MAX_SIDE = 800
STIR = 12  # grey levels
WINDOW = (11, 11)
STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
# Shares of a box. Limbs swing, and the corners are street.
TRUNK = np.array([(x, y) for y in (0.08, 0.2, 0.32, 0.44, 0.56) for x in (0.35, 0.5, 0.65)])
UPPER, LOWER = np.nonzero(TRUNK[:, 1] - TRUNK[:, 1, None] > 0.2)  # pairs of points whose distance tells the scale
FEWEST_POINTS = 6
VELOCITY_MEMORY_S = 0.5  # in full view; the edge of an occluder drags the flow along
GROWTH_TRUST, MAX_GROWTH = 0.7, 0.6  # a share of what is measured; of the height, in a second


@dataclass(frozen=True, slots=True)
class GreyFrame:
    grey: Picture
    scale: float  # its pixels for each of the picture's
    time: float


def grey_frame(frame: Frame) -> GreyFrame:
    grey, scale = to_grey(frame.picture), 1.0
    while max(grey.shape) > MAX_SIDE:
        grey, scale = halve(grey), scale / 2
    return GreyFrame(grey, scale, frame.time)


def halve(grey: Picture) -> Picture:
    width, height = size_of(grey)
    return resize(grey, (max(width // 2, 1), max(height // 2, 1)))


def thumbnail(frame: GreyFrame) -> Picture:
    return halve(halve(frame.grey))


def changes(before: Picture, after: Picture) -> Picture:
    """1 where two thumbnails differ by more than noise."""
    return np.asarray(cv2.threshold(cv2.absdiff(before, after), STIR, 1, cv2.THRESH_BINARY)[1])


def follow(before: Picture, after: Picture, points: Points) -> Points:
    """Where the points went; NaN for those that were lost."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, points, np.empty_like(points), winSize=WINDOW, maxLevel=2, criteria=STOP
    )
    return np.where(found.reshape(-1, 1), moved, np.float32("nan"))


@dataclass(frozen=True, slots=True)
class Carried:
    boxes: Floats  # NaN where lost, for good
    velocity: Floats  # (N, 2) pixels a second; NaN until it has been measured

    @classmethod
    def of(cls, boxes: Floats, earlier: "Carried | None" = None) -> "Carried":
        """Each box takes over the velocity of the earlier one in its place."""
        velocity = np.full((len(boxes), 2), np.nan)
        if earlier:
            new, old = same_people(boxes, earlier.boxes)
            velocity[new] = earlier.velocity[old]
        return cls(boxes, velocity)


def carry(before: GreyFrame, after: GreyFrame, carried: Carried) -> Carried:
    """Moves and scales each box by the median flow of its trunk. Behind somebody, it keeps its velocity."""
    known = np.flatnonzero(~np.isnan(carried.boxes[:, 0]))
    if not len(known):
        return carried
    boxes, velocity, seconds = carried.boxes[known], carried.velocity[known], max(after.time - before.time, 1e-3)
    points = boxes[:, None, :2] + TRUNK * boxes[:, None, 2:]
    small = (points * before.scale).astype(np.float32).reshape(-1, 2)
    steps = (follow(before.grey, after.grey, small) - small).reshape(points.shape) / before.scale
    visible = ~_hidden(points, boxes)
    clear = np.count_nonzero(visible, axis=1) >= FEWEST_POINTS
    coasting = ~clear & ~np.isnan(velocity[:, 0])
    steps[~visible & (clear | coasting)[:, None]] = np.nan
    step = np.where(coasting[:, None], velocity * seconds, _median(steps))
    growth = _median((steps[:, LOWER, 1] - steps[:, UPPER, 1]) / (points[:, LOWER, 1] - points[:, UPPER, 1]))
    growth = GROWTH_TRUST * np.nan_to_num(growth).clip(-MAX_GROWTH * seconds, MAX_GROWTH * seconds)[:, None]
    moved = Carried(carried.boxes.copy(), carried.velocity.copy())
    moved.boxes[known, :2] += step - growth * boxes[:, 2:] * TRUNK.mean(0)
    moved.boxes[known, 2:] *= 1 + growth
    kept = np.where(np.isnan(velocity), 0, np.exp(-seconds / VELOCITY_MEMORY_S * visible.mean(1, keepdims=True) ** 2))
    moved.velocity[known] = kept * np.nan_to_num(velocity) + (1 - kept) * step / seconds
    return moved


def _hidden(points: Floats, boxes: Floats) -> Flags:
    """Which of each person's points lie on somebody who stands nearer to the camera."""
    low, high = boxes[:, :2], boxes[:, :2] + boxes[:, 2:]
    behind, before = np.nonzero((shared_area(boxes, boxes) > 0) & (high[:, 1] > high[:, 1, None]))
    hidden = np.zeros(points.shape[:2], bool)
    inside = (points[behind] > low[before, None]) & (points[behind] < high[before, None])
    np.logical_or.at(hidden, behind, inside.all(2))
    return hidden


def _median(values: Floats) -> Floats:
    """Along the second axis, of those that are not NaN. np.nanmedian takes five times as long."""
    ordered = np.sort(values, axis=1)  # NaN sorts last
    count = np.count_nonzero(~np.isnan(ordered), axis=1, keepdims=True)
    middle = np.concatenate([(count - 1) // 2, count // 2], axis=1)
    return np.asarray(np.take_along_axis(ordered, middle, axis=1).mean(1))
