"""Pixels to metres: feeds the tracker's boxes to the plane learner, and keeps what it learnt between runs."""

import math
from typing import Annotated, Literal

import msgspec
import numpy as np

from calibration_free.fit import ASPECT_RATIO
from calibration_free.learner import PlaneLearner
from calibration_free.paths import steady
from calibration_free.plane import TOP_MARGIN, Plane
from calibration_free.strides import STRIDE
from groupwatch.kernel import kernel
from groupwatch.records import Flags, Floats, GroundStatus, Ints, People, Size
from groupwatch.settings.optics import Optics

EDGE_SHARE = 0.01  # a box that ends this near the picture's edge may have been cut by it
GLIDE_STEP_S = 0.09
MAX_DRIFT_SPEED = 0.3  # m/s at which a refit may move anybody
FAR_M = 20.0  # and faster in proportion, beyond this
CORNER_TO_CENTRE = np.eye(4) + np.eye(4, k=-2) / 2
Person = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
Box = tuple[float, float, float, float]


class StoredGround(msgspec.Struct, frozen=True):
    """The strides rather than the plane, so that a later release or a new setting can fit them anew."""

    version: Literal[1]
    strides: list[tuple[Person, float, tuple[Box, Box]]]  # person, seconds, boxes


class Ground:
    """Boxes are centre x, centre y, width and height in pixels."""

    def __init__(self, optics: Optics) -> None:
        self._learner = PlaneLearner(optics.field_of_view, optics.mounting_height)
        self._shown: Plane | None = None  # None while nobody is in view
        self._glided_at = 0.0

    def locate(self, boxes: Floats, size: Size, step_s: float | None = None) -> Floats:
        """Boxes (N, 4), or paths (N, K, 4) that go back by `step_s`, whose doubtful steps in depth are shortened."""
        position, doubts = _locate(self._learner.plane, boxes, size)
        position = position.reshape(*boxes.shape[:-1], 2)
        if step_s is not None:
            steady(position, doubts.reshape(boxes.shape), step_s)
        return position

    def place(self, boxes: Floats, size: Size) -> Floats:
        """Where to publish boxes (N, 4): on the plane that `glide` has reached, if that is called."""
        return _locate(self._shown or self._learner.plane, boxes, size)[0]

    def glide(self, time: float, people: People) -> None:
        """Follows the fitted plane so slowly that those who were just placed do not seem to step at a refit."""
        shown, fitted, elapsed = self._shown, self._learner.plane, time - self._glided_at
        if shown is None or shown is fitted or not len(people.ids):
            self._shown, self._glided_at = fitted if len(people.ids) else None, time
        elif elapsed >= GLIDE_STEP_S:
            self._shown, self._glided_at = fitted, time
            boxes, allowed, share = people.boxes @ CORNER_TO_CENTRE, MAX_DRIFT_SPEED * elapsed, 1.0
            before = _locate(shown, boxes, people.size)[0]
            while (drift := _drift(before, self.place(boxes, people.size))) > 1.2 * allowed:  # the way may be curved
                share *= allowed / drift
                self._shown = shown.toward(fitted, share)

    def sin_depression(self, boxes: Floats, size: Size) -> Floats:
        """Of the line of sight to the feet of boxes (N, 4): the pixels of a step ahead, over those of a step aside."""
        return self._learner.plane.camera.sin_depression(_normalised(np.ascontiguousarray(boxes), *size))

    def standing_height(self, heads: Floats, size: Size) -> Floats:
        """Pixels from the top of each head (N, 2) to the feet of an upright adult. NaN where the plane cannot say."""
        return self._learner.plane.standing_heights((heads - np.array(size) / 2) / size[0]) * size[0]

    @property
    def is_guess(self) -> bool:
        return not len(self._learner.strides)

    def learn(self, time: float, ids: Ints, boxes: Floats, seconds: float, sway: float, size: Size) -> None:
        """Each person's `boxes` (N, 2, 4) were seen `seconds` apart. `sway` is the camera's, in pixels."""
        whole = _clear_of_edges(boxes, size).all(axis=1)
        strides = np.zeros(whole.sum(), STRIDE)
        strides["person"], strides["time"], strides["seconds"] = ids[whole], time, seconds
        strides["boxes"] = _normalised(boxes[whole].reshape(-1, 4), *size).reshape(-1, 2, 4)
        self._learner.learn(strides, time, sway / size[0])

    def learn_at_a_glance(self, ids: Ints, boxes: Floats, size: Size) -> None:
        """From one box (N, 4) of each person, as if they had stood there for a second."""
        self.learn(self._learner.time, ids, np.stack((boxes, boxes), axis=1), 1.0, 0.0, size)

    def status(self) -> GroundStatus:
        learner, camera = self._learner, self._learner.plane.camera
        figures = learner.settled, math.degrees(camera.pitch), camera.height, camera.field_of_view
        settled, pitch, height, field_of_view = (round(figure, 2) for figure in figures)
        roll, distortion = round(math.degrees(camera.roll), 2), round(camera.distortion, 2)
        return GroundStatus(settled, pitch, height, field_of_view, learner.bumps, roll, distortion)

    def dump(self) -> bytes:
        strides = self._learner.strides
        columns = strides["person"].tolist(), strides["seconds"].tolist(), strides["boxes"].round(5).tolist()
        return msgspec.json.encode(StoredGround(1, list(zip(*columns, strict=True))))

    def load(self, stored: bytes) -> None:
        """Raises ValueError, and changes nothing, if `stored` is not what `dump` gave."""
        rows = msgspec.json.decode(stored, type=StoredGround).strides
        strides = np.array([(person, 0.0, seconds, boxes, 0.0) for person, seconds, boxes in rows], STRIDE)
        boxes = strides["boxes"]
        if np.any(strides["seconds"] < 0.01) or np.any(boxes[..., 2:] <= 0) or np.any(np.abs(boxes) > 100):
            raise ValueError("it holds impossible boxes")
        self._learner.resume(strides)


def _locate(plane: Plane, boxes: Floats, size: Size) -> tuple[Floats, Floats]:
    return plane.locate(_normalised(boxes.reshape(-1, 4), *size), -size[1] / size[0] / 2)


def _clear_of_edges(boxes: Floats, size: Size) -> Flags:
    room = np.array(size) * (0.5 - EDGE_SHARE) - np.abs(boxes[..., :2] - np.array(size) / 2)
    below_top = boxes[..., 1] - boxes[..., 3] / 2 > TOP_MARGIN * size[0]
    return np.asarray((room > boxes[..., 2:] / 2).all(axis=-1) & below_top)


@kernel
def _drift(before: Floats, after: Floats) -> float:
    """The most that anyone has moved. Far people count for less, or they would hold everybody back."""
    most = 0.0
    for row in range(len(before)):
        moved = math.hypot(after[row, 0] - before[row, 0], after[row, 1] - before[row, 1])
        most = max(most, moved / max(math.hypot(before[row, 0], before[row, 1]) / FAR_M, 1.0))
    return most


@kernel
def _normalised(boxes: Floats, width: int, height: int) -> Floats:
    """Boxes as the plane takes them, with the legs that the bottom edge has cut off guessed from the width."""
    normalised = np.empty((len(boxes), 4))
    for row in range(len(boxes)):
        x, y, w, h = boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]
        cut = min(2 - abs(y + h / 2 - height) / (EDGE_SHARE * height), 1.0)
        missing = cut * max(w / (1.2 * ASPECT_RATIO) - h, 0.0) if cut > 0 else 0.0
        normalised[row, 0], normalised[row, 1] = (x - width / 2) / width, (y + (missing - height) / 2) / width
        normalised[row, 2], normalised[row, 3] = w / width, (h + missing) / width
    return normalised
