"""Pixels to metres: feeds the tracker's boxes to the plane learner, and keeps what it learnt between runs."""

from typing import Annotated, Literal

import msgspec
import numpy as np

from calibration_free.fit import ASPECT_RATIO, STRIDE
from calibration_free.learner import PlaneLearner
from groupwatch.kernel import kernel
from groupwatch.records import Flags, Floats, GroundStatus, Ints, Size
from groupwatch.settings.optics import Optics

EDGE_SHARE = 0.01  # a box that ends this near the picture's edge may have been cut by it
Person = Annotated[int, msgspec.Meta(ge=-(2**62), le=2**62)]
Box = tuple[float, float, float, float]


class StoredGround(msgspec.Struct, frozen=True):
    """The strides rather than the plane, so that a later release or a new setting can fit them anew."""

    version: Literal[1]
    strides: list[tuple[Person, float, tuple[Box, Box]]]  # person, seconds, boxes


class Ground:
    """Boxes are centre x, centre y, width and height in pixels, of any shape (..., 4)."""

    def __init__(self, optics: Optics) -> None:
        self._learner = PlaneLearner(optics.field_of_view, optics.mounting_height)

    def locate(self, boxes: Floats, size: Size) -> Floats:
        return self._learner.plane.locate(_normalised(boxes.reshape(-1, 4), *size).reshape(boxes.shape))

    def sin_depression(self, boxes: Floats, size: Size) -> Floats:
        """Of the line of sight to the feet: the pixels that a step ahead takes, over those of a step aside."""
        plane = self._learner.plane
        feet = (boxes[..., 1] + boxes[..., 3] / 2 - size[1] / 2) / size[0]
        return np.abs(np.sin(plane.pitch + np.arctan(feet / plane.focal)))

    def standing_height(self, heads: Floats, size: Size) -> Floats:
        """Pixels from the top of each head (N, 2) to the feet of an upright adult. NaN where the plane cannot say."""
        return self._learner.plane.standing_heights((heads - np.array(size) / 2) / size[0]) * size[0]

    def learn(self, time: float, ids: Ints, boxes: Floats, seconds: float, sway: float, size: Size) -> None:
        """Each person's `boxes` (N, 2, 4) were seen `seconds` apart. `sway` is the camera's, in pixels."""
        whole = _clear_of_edges(boxes, size).all(axis=1)
        strides = np.empty(whole.sum(), STRIDE)
        strides["person"], strides["time"], strides["seconds"] = ids[whole], time, seconds
        strides["boxes"] = _normalised(boxes[whole].reshape(-1, 4), *size).reshape(-1, 2, 4)
        self._learner.learn(strides, sway / size[0])

    def status(self) -> GroundStatus:
        learner, plane = self._learner, self._learner.plane
        figures = learner.settled, float(np.degrees(plane.pitch)), plane.height, plane.field_of_view
        settled, pitch, height, field_of_view = (round(figure, 2) for figure in figures)
        return GroundStatus(settled, pitch, height, field_of_view, learner.bumps)

    def dump(self) -> bytes:
        strides = self._learner.strides
        columns = strides["person"].tolist(), strides["seconds"].tolist(), strides["boxes"].round(5).tolist()
        return msgspec.json.encode(StoredGround(1, list(zip(*columns, strict=True))))

    def load(self, stored: bytes) -> None:
        """Raises ValueError, and changes nothing, if `stored` is not what `dump` gave."""
        rows = msgspec.json.decode(stored, type=StoredGround).strides
        strides = np.array([(person, 0.0, seconds, boxes) for person, seconds, boxes in rows], STRIDE)
        boxes = strides["boxes"]
        if np.any(strides["seconds"] < 0.01) or np.any(boxes[..., 2:] <= 0) or np.any(np.abs(boxes) > 100):
            raise ValueError("it holds impossible boxes")
        self._learner.resume(strides)


def _clear_of_edges(boxes: Floats, size: Size) -> Flags:
    room = np.array(size) * (0.5 - EDGE_SHARE) - np.abs(boxes[..., :2] - np.array(size) / 2)
    return np.asarray((room > boxes[..., 2:] / 2).all(axis=-1))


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
