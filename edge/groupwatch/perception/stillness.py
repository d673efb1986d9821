"""Tells posters and mannequins from people who stand still: their pixels never change.

Every spot at which someone is detected has an account of calm. Time pays into it and each visible change draws on it;
in credit, the spot is lifeless. Whoever is there from the start begins at zero, so the first sway makes them a person.
Whoever was seen to arrive begins deep in debt, and counts however still they stand.
"""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from groupwatch.perception.geometry import cut, iou, resize, shared_area, size_of, to_grey
from groupwatch.records import Flags, Floats, Picture

Patch = NDArray[np.float32]

PATCH = (12, 24)  # coarse enough to average out sensor noise and compression
MAX_SIDE = 960
CHANGE = 9.0  # grey levels: noise and compression reach 6, and a second of standing 14 or more
CHANGE_COST_S = 10.0
MAX_CALM_S, MAX_DEBT_S, ARRIVAL_DEBT_S = 120.0, 60.0, 1800.0
PROVEN_S = 2.0  # with this much calm, a change while someone passes is put down to them
SAME_SPOT_IOU = 0.6
EARLIER_PICTURES, EARLIER_EVERY_S = 3, 10.0  # whoever is in none of them has arrived
REMEMBERED_S = 30.0  # at a time, for as long as the spot still looks alike
ALIKE = 0.8  # correlation
MAX_SPOTS = 1000
MAX_STEP_S = 2.5  # calm is earned only under the detector's eye, and not through a gap


@dataclass(slots=True)
class _Spot:
    box: Floats  # stays put, so that the detector's jitter is not taken for life
    patch: Patch
    calm: float
    first_seen: float
    last_seen: float
    kept_until: float = 0.0

    def keep(self, time: float) -> None:
        """A walker leaves a spot at every step, so a spot is remembered only for as long as it was in use."""
        self.kept_until = time + min(time - self.first_seen, REMEMBERED_S)


class Stillness:
    def __init__(self) -> None:
        self._spots: list[_Spot] = []
        self._earlier: deque[tuple[float, Picture]] = deque(maxlen=EARLIER_PICTURES)

    def lifeless(self, picture: Picture, time: float, boxes: Floats) -> Flags:
        scale = min(1, MAX_SIDE / max(size_of(picture)))
        width, height = (max(round(side * scale), 1) for side in size_of(picture))
        grey, boxes = resize(to_grey(picture), (width, height)), boxes * scale
        if not self._earlier or time - self._earlier[-1][0] >= EARLIER_EVERY_S:
            self._earlier.append((time, grey))
        spots = self._find_spots(grey, time, boxes)
        living = boxes[[spot.calm < 0 for spot in spots]]
        for spot, passed_by in zip(spots, shared_area(boxes, living).sum(1) > 0, strict=True):
            if not (passed_by and spot.calm > PROVEN_S):
                _settle(spot, _patch(grey, spot.box), time)
            spot.last_seen = time
            spot.keep(time)
        self._forget_vacated(grey, time)
        return np.array([spot.calm >= 0 for spot in spots], bool)

    def _forget_vacated(self, grey: Picture, time: float) -> None:
        """Someone whom the detector misses is still there while their pixels are."""
        for spot in self._spots:
            if spot.kept_until < time < spot.last_seen + ARRIVAL_DEBT_S and _alike(_patch(grey, spot.box), spot.patch):
                spot.keep(time)
        self._spots = [spot for spot in self._spots if time <= spot.kept_until][-MAX_SPOTS:]

    def _find_spots(self, grey: Picture, time: float, boxes: Floats) -> list[_Spot]:
        matches = iou(boxes, np.reshape([spot.box for spot in self._spots], (-1, 4))) >= SAME_SPOT_IOU
        spots = []
        for box, matching in zip(boxes, matches, strict=True):
            if matching.any():
                oldest = matching.argmax()  # a poster's own, rather than the one that a passer-by just left there
                spots.append(self._spots[oldest])
                matches[:, oldest] = False
                continue
            patch = _patch(grey, box)
            before = [earlier for _, earlier in self._earlier if earlier is not grey]
            arrived = bool(before) and all(_differs(patch, _patch(earlier, box)) for earlier in before)
            spots.append(_Spot(box, patch, -ARRIVAL_DEBT_S if arrived else 0, time, time))
            self._spots.append(spots[-1])
        return spots


def _settle(spot: _Spot, patch: Patch, time: float) -> None:
    spot.calm = min(spot.calm + min(time - spot.last_seen, MAX_STEP_S), MAX_CALM_S)
    if _differs(patch, spot.patch):
        spot.patch = patch
        spot.calm = min(spot.calm, max(spot.calm - CHANGE_COST_S, -MAX_DEBT_S))


def _patch(grey: Picture, box: Floats) -> Patch:
    fine = cut(grey, box, (2 * PATCH[0], 2 * PATCH[1])).astype(np.float32)
    return np.asarray(cv2.pyrDown(fine), np.float32).ravel()


def _alike(patch: Patch, other: Patch) -> bool:
    a, b = patch - patch.mean(), other - other.mean()
    return bool(a @ b > ALIKE * np.sqrt((a @ a) * (b @ b)))


def _differs(patch: Patch, other: Patch) -> bool:
    """In more than brightness and contrast, and in more than a speck."""
    a, b = patch - patch.mean(), other - other.mean()
    gain = np.clip((a @ b) / (b @ b + 1), 0.25, 4)
    return bool(np.count_nonzero(np.abs(a - gain * b) > CHANGE) >= 3)
