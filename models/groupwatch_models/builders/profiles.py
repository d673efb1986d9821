"""What each family of networks expects of its picture, and what its answers are worth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.float64]  # centre, size and score, in input pixels

DETR_TRAINED_HEIGHT = 512  # it saw no picture much lower
DETR_SAG = np.array([1.2, 6.0, 0.0, -4.5])  # pixels in x, y, width and height, on a picture half as high
DETR_FEW, DETR_DOUBT, DETR_MAX_DOUBT = 7, 0.13, 2.0  # people; log-odds for each one more, and in all


@dataclass(frozen=True, slots=True)
class DetectorProfile:
    fit: Literal["stretch", "centre", "corner"]  # the last two keep the picture's shape, and pad
    score_scale: tuple[tuple[float, float], ...]  # its score and groupwatch's, where 0.1 is noise and 0.6 confident
    most_people: int = 100  # that it tells apart well in one picture
    debias: Callable[[Rows, int], None] | None = None  # in place, given the input's height


def _debias_detr(rows: Rows, input_height: int) -> None:
    """On a low picture its boxes are too short and too far down. In a crowd it doubts everyone, since COCO, from
    which it learnt, labels only a dozen people a picture."""
    rows[:, :4] -= DETR_SAG * np.clip(2 - 2 * input_height / DETR_TRAINED_HEIGHT, 0, 1.2) ** 2
    scores = rows[:, 4]
    odds = scores * np.exp(np.clip(DETR_DOUBT * (scores[scores > 0.5].sum() - DETR_FEW), 0, DETR_MAX_DOUBT))
    rows[:, 4] = odds / (odds + 1 - scores)


DETR = DetectorProfile("stretch", ((0, 0), (0.8, 0.1), (0.9, 0.25), (0.95, 0.5), (0.98, 0.8), (1, 0.95)), 12)
DEFAULT_DETR = replace(DETR, debias=_debias_detr)  # a user's may have been trained on other pictures
REAL_TIME_DETR = DetectorProfile("stretch", ((0, 0), (0.25, 0.1), (0.5, 0.6), (0.8, 0.9), (1, 1)))
YOLO = DetectorProfile("centre", ((0, 0), (0.05, 0.1), (0.3, 0.6), (0.8, 0.9), (1, 1)))
YOLOX = DetectorProfile("corner", ((0, 0), (0.1, 0.1), (0.5, 0.6), (1, 1)))

BLAZEPOSE_MARGIN, RTMPOSE_MARGIN = 1.3, 1.25  # the crop's size over the box's
