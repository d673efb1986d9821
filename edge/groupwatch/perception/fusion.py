"""Steadies the detector's boxes with the last answer's, as optical flow has carried them to the same frame.

Flow is precise over a short time, but drifts. The detector never drifts, but its boxes jitter.
"""

import numpy as np

from groupwatch.records import Floats

MEMORY_S = np.array([0.4, 0.4, 0.7, 0.5])  # time constants with which x, y, width and height follow the detector
MAX_JUMP = 0.2  # heights; after a larger one, it is the flow that has gone astray


def steadied(found: Floats, carried: Floats, seconds: float) -> Floats:
    """Row by row, the boxes of one person, `seconds` after the last answer."""
    found, carried = _centred(found), _centred(carried)
    near = (np.abs(found - carried) < MAX_JUMP * found[:, 3:]).all(1, keepdims=True)
    boxes = found + near * np.exp(-seconds / MEMORY_S) * (carried - found)
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, 2:]])


def _centred(boxes: Floats) -> Floats:
    return np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]])
