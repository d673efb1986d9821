"""A pinhole camera above flat ground, and where a person's box puts them on it.

Boxes here are centre x, centre y, width and height, in picture widths from the picture's centre. That makes a plane
hold for every resolution of one view.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STATURE_M = 1.7
GIRTH_M = 0.5  # all that is left of a box's height from straight above
STATURE_SPREAD = 0.08  # of the logarithm, the detector's errors included
FOOT_SPREAD = 0.02  # box heights
NEAREST_M = 0.3


def focal_of(field_of_view: float) -> float:
    return 0.5 / math.tan(math.radians(field_of_view) / 2)


@dataclass(frozen=True, slots=True)
class Plane:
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
        sin = math.sin(self.pitch)
        down, ahead = self._ray_to_feet(boxes)
        tall = boxes[..., 3] / self.focal
        by_height = 1 / (STATURE_M * sin + self._extent(ahead) / tall)
        feet_variance = (self.pitch_spread**2 + (FOOT_SPREAD * tall) ** 2) / self.height**2
        height_variance = (STATURE_SPREAD * by_height) ** 2
        trust = height_variance / (height_variance + feet_variance)
        depth = 1 / np.maximum(by_height + trust * (down / self.height - by_height), by_height / 3)
        position = np.empty((*boxes.shape[:-1], 2))
        position[..., 0] = boxes[..., 0] / self.focal * (depth - STATURE_M * sin / 2)
        position[..., 1] = depth * ahead
        return position

    def expected_height(self, boxes: Floats) -> Floats:
        """How tall each box would be if it held an adult standing where its feet are."""
        down, ahead = self._ray_to_feet(boxes)
        # Feet above the horizon get a tiny height that still falls with the row, so that a fit can climb back.
        down = 0.5 * (down + np.hypot(down, 0.01))
        depth = np.maximum(self.height / down - STATURE_M * math.sin(self.pitch), NEAREST_M)
        return self.focal * self._extent(ahead) / depth

    def foreshortening(self, boxes: Floats) -> Floats:
        """How much of a standing person's height the camera sees: 1 from the side, about 0.3 from straight above."""
        return self._extent(self._ray_to_feet(boxes)[1]) / STATURE_M

    def _extent(self, ahead: Floats) -> Floats:
        return np.hypot(STATURE_M * ahead, GIRTH_M * math.sin(self.pitch))

    def _ray_to_feet(self, boxes: Floats) -> tuple[Floats, Floats]:
        """Metres down and ahead per metre of depth. From above, the feet move from a box's bottom to its middle."""
        sin, cos = math.sin(self.pitch), math.cos(self.pitch)
        middle = boxes[..., 1] / self.focal
        ahead = cos - middle * sin
        row = middle + boxes[..., 3] * (0.5 * STATURE_M / self.focal) * ahead / self._extent(ahead)
        return sin + row * cos, cos - row * sin
