"""A pinhole camera above flat ground, and where a person's box puts them on it.

Boxes here are centre x, centre y, width and height, in picture widths from the picture's centre. That makes a plane
hold for every resolution of one view.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STATURE_M = 1.7
GIRTH_M = 0.5  # all that is left of a box's height from straight above
STATURE_SPREAD = 0.08  # of the logarithm, the detector's errors included
FOOT_SPREAD = 0.02  # box heights
MIN_DEPTH_M = 0.3
MAX_STANDING_SPREAD = 0.25  # of the logarithm of a height that is told from the head alone


def focal_of(field_of_view: float) -> float:
    return 0.5 / math.tan(math.radians(field_of_view) / 2)


class Plane(NamedTuple):
    pitch: float  # radians below the horizontal
    height: float  # metres
    focal: float  # picture widths
    pitch_spread: float  # radians by which the pitch may be wrong at any one moment

    @property
    def field_of_view(self) -> float:
        return math.degrees(2 * math.atan(0.5 / self.focal))

    def locate(self, boxes: Floats) -> Floats:
        """Metres right of and ahead of the spot under the camera, for boxes of shape (..., 4).

        The feet tell the depth well for a high and steady camera, the box's height for a low or shaking one. Each
        counts by its precision.
        """
        position: Floats = _locate(np.ascontiguousarray(boxes).reshape(-1, 4), *self)
        return position.reshape(*boxes.shape[:-1], 2)

    def predict_heights(self, boxes: Floats) -> tuple[Floats, Floats]:
        """How tall each box would be if it held an adult, and the share of them that is seen: 0.3 from above."""
        flat = np.ascontiguousarray(boxes).reshape(-1, 4)
        heights, shares = _predict_heights(flat, self.pitch, self.height, self.focal)
        return heights.reshape(boxes.shape[:-1]), shares.reshape(boxes.shape[:-1])

    def standing_heights(self, heads: Floats) -> Floats:
        """How tall an adult's box is whose top is at `heads` (N, 2). NaN where heads are too near the horizon."""
        sin, cos, row = math.sin(self.pitch), math.cos(self.pitch), heads[:, 1] / self.focal
        down, above = sin + row * cos, self.height - STATURE_M
        with np.errstate(all="ignore"):
            depth = above / down
            ahead = depth * (cos - row * sin) / (depth + STATURE_M * sin)
            spread = np.hypot(self.pitch_spread / down, STATURE_SPREAD * STATURE_M / np.float64(above))
            heights = self.focal * np.hypot(STATURE_M * ahead, GIRTH_M * sin) / depth
        return np.where((depth > MIN_DEPTH_M) & (spread < MAX_STANDING_SPREAD), heights, np.nan)


@njit(cache=True, error_model="numpy")
def _locate(boxes: Floats, pitch: float, height: float, focal: float, pitch_spread: float) -> Floats:
    sin, cos, position = math.sin(pitch), math.cos(pitch), np.empty((len(boxes), 2))
    for row in range(len(boxes)):
        tall = boxes[row, 3] / focal
        down, ahead = _ray_to_feet(boxes[row, 1] / focal, tall, sin, cos)
        by_height = 1 / (STATURE_M * sin + _extent(ahead, sin) / tall)  # both are one over the depth
        by_feet = down / height
        height_variance = (STATURE_SPREAD * by_height) ** 2
        feet_variance = (pitch_spread**2 + (FOOT_SPREAD * tall) ** 2) / height**2
        inverse_depth = by_height + (by_feet - by_height) * height_variance / (height_variance + feet_variance)
        depth = 1 / max(inverse_depth, by_height / 3)
        position[row, 0], position[row, 1] = boxes[row, 0] / focal * (depth - STATURE_M * sin / 2), depth * ahead
    return position


@njit(cache=True, error_model="numpy")
def _predict_heights(boxes: Floats, pitch: float, height: float, focal: float) -> tuple[Floats, Floats]:
    sin, cos, heights, shares = math.sin(pitch), math.cos(pitch), np.empty(len(boxes)), np.empty(len(boxes))
    for row in range(len(boxes)):
        down, ahead = _ray_to_feet(boxes[row, 1] / focal, boxes[row, 3] / focal, sin, cos)
        # Feet above the horizon get a tiny height that still falls with the row, so that a fit can climb back.
        down = (down + math.sqrt(down**2 + 1e-4)) / 2
        extent = _extent(ahead, sin)
        heights[row] = focal * extent / max(height / down - STATURE_M * sin, MIN_DEPTH_M)
        shares[row] = extent / STATURE_M
    return heights, shares


@njit(cache=True, error_model="numpy")
def _ray_to_feet(middle: float, tall: float, sin: float, cos: float) -> tuple[float, float]:
    """Metres down and ahead per metre of depth. From above, the feet move from a box's bottom to its middle."""
    ahead = cos - middle * sin
    feet = middle + tall / 2 * STATURE_M * ahead / _extent(ahead, sin)
    return sin + feet * cos, cos - feet * sin


@njit(cache=True, error_model="numpy")
def _extent(ahead: float, sin: float) -> float:
    """The metres of a person that show up and down the picture."""
    return math.sqrt((STATURE_M * ahead) ** 2 + (GIRTH_M * sin) ** 2)
