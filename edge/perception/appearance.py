"""What a person wears, as colour histograms of the upper and the lower body."""

import cv2
import numpy as np

from edge.perception.geometry import cut
from edge.records import Floats, Picture

PATCH = (12, 32)
BODY = np.array([0.2, 0.12, 0.6, 0.78])  # within the box: the rest is mostly background
BINS = (6, 4, 4)  # lightness and the two colour axes; hue would be noise on dark and grey clothes
RANGES = (0, 256, 104, 152, 104, 152)
COLUMNS = 2 * int(np.prod(BINS))


def appearance(picture: Picture, boxes: Floats) -> Floats:
    """Unit vectors. Square roots make their dot product the Bhattacharyya coefficient."""
    histograms = np.zeros((len(boxes), 2, COLUMNS // 2))
    for halves, (x, y, w, h) in zip(histograms, boxes, strict=True):
        patch = cv2.cvtColor(cut(picture, BODY * (w, h, w, h) + (x, y, 0, 0), PATCH), cv2.COLOR_BGR2YCrCb)
        patch[..., 1:] = patch[..., 1:].clip(RANGES[2], RANGES[3] - 1)
        for histogram, half in zip(halves, np.split(patch, 2), strict=True):
            histogram[:] = cv2.calcHist([half], [0, 1, 2], None, BINS, RANGES).ravel()
    return np.sqrt(histograms.reshape(-1, COLUMNS) / (PATCH[0] * PATCH[1]))
