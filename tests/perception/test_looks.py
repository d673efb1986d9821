"""How the detector's pixels are shared out. The network here finds white rectangles."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from groupwatch.perception.cpu import CpuSession
from groupwatch.perception.detector import Detector, DetectorNetwork
from groupwatch.perception.geometry import iou, same_people
from groupwatch.perception.looks import SURVEY, Focus
from groupwatch.perception.networks import choose_networks
from groupwatch.settings.networks import Networks
from groupwatch_models.builders.profiles import DETR, YOLO

ANY_SHAPE = DetectorNetwork(Path(), (1, 128, 128, 3), (1, 480, 864, 3), (1, 960, 960, 3), DETR, frugal=True)
FIXED = DetectorNetwork(Path(), *[(1, 480, 640, 3)] * 3, YOLO)


class RectangleFinder:
    def __init__(self):
        self.inputs, self.heights = [], []

    def batch(self, shape):
        return np.zeros(shape, np.uint8)

    def run(self, batch):
        boxes = cv2.connectedComponentsWithStats((batch[0, ..., 0] > 127).astype(np.uint8))[2][1:, :4]
        self.inputs.append(batch.shape[1:3])
        self.heights += boxes[:, 3].tolist()
        return np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:], np.ones(len(boxes))][None]


def scene(count, height, seed, size=(1920, 1080)):
    """People on a grid, so that none touch."""
    rng, cell = np.random.default_rng(seed), np.array([height, 2 * height])
    grid = np.divide(size, cell).astype(int)
    corners = np.c_[np.unravel_index(rng.choice(grid.prod(), count, replace=False), grid)] * cell
    boxes = np.c_[corners + rng.integers(0, cell // 2, (count, 2)), np.tile([height * 2 // 5, height], (count, 1))]
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    for box in boxes:
        cv2.rectangle(picture, box, (255, 255, 255), cv2.FILLED)
    return picture, boxes.astype(float)


def focus_on(boxes, crowding=0.0):
    margins = 0.2 * boxes[:, 3:]
    return Focus(np.c_[boxes[:, :2] - margins, boxes[:, 2:] + 2 * margins], boxes, boxes[0, 3], crowding)


@pytest.mark.parametrize("network", [ANY_SHAPE, FIXED], ids=["any shape", "fixed"])
@pytest.mark.parametrize("seed", range(12))
def test_everyone_is_found_once_and_in_place_however_the_picture_is_squeezed_and_split(network, seed):
    picture, boxes = scene([1, 5, 20, 45][seed % 4], [60, 90, 130][seed % 3], seed)
    found = Detector(network, session := RectangleFinder()).find(picture, focus_on(boxes))
    assert network is ANY_SHAPE or len(session.inputs) == 1
    assert len(found.boxes) == len(boxes)
    assert iou(boxes, found.boxes).max(1).min() > (0.8 if network is ANY_SHAPE else 0.7)


def test_a_few_small_people_are_seen_larger_on_fewer_pixels():
    (picture, boxes), focused, plain = scene(3, 60, 0), RectangleFinder(), RectangleFinder()
    pixels = [Detector(ANY_SHAPE, s).find(picture, f).pixels for s, f in ((focused, focus_on(boxes)), (plain, SURVEY))]
    assert min(focused.heights) > 1.8 * max(plain.heights)
    assert pixels[0] < pixels[1] / 2


def test_large_people_are_seen_smaller_only_by_a_slow_network_that_searches_for_nobody():
    (picture, boxes), heights = scene(8, 260, 0), []
    for frugal, searching in (True, False), (True, True), (False, False):
        session, focus = RectangleFinder(), replace(focus_on(boxes), searching=searching)
        Detector(replace(ANY_SHAPE, frugal=frugal), session).find(picture, focus)
        heights.append(min(session.heights))
    assert 1.4 * heights[0] < heights[1] == heights[2]


def test_people_who_overlap_get_more_pixels():
    picture, boxes = scene(8, 130, 0)
    apart, close = (Detector(ANY_SHAPE, RectangleFinder()).find(picture, focus_on(boxes, c)).pixels for c in (0, 0.6))
    assert close > 2 * apart


def test_someone_large_is_found_outside_the_focus_too():
    picture, boxes = scene(1, 130, 0)
    cv2.rectangle(picture, newcomer := (100, 300, 200, 500), (255, 255, 255), cv2.FILLED)
    found = Detector(ANY_SHAPE, RectangleFinder()).find(picture, focus_on(boxes))
    assert iou(np.array([newcomer], float), found.boxes).max() > 0.7


@pytest.mark.parametrize(("max_pixels", "looks"), [(np.inf, 4), (400_000, 2), (150_000, 1), (1, 1)])
def test_a_crowd_is_split_into_as_many_tiles_as_can_be_paid_for(max_pixels, looks):
    (picture, boxes), session = scene(45, 90, 0), RectangleFinder()
    found = Detector(ANY_SHAPE, session).find(picture, focus_on(boxes), max_pixels)
    assert len(session.inputs) == looks
    assert 70_000 < found.pixels == np.prod(session.inputs, axis=1).sum() < max(1.1 * max_pixels, 100_000)
    assert (found.detail == 1) == (max_pixels == np.inf)


@pytest.mark.parametrize("height", [150, 250, 400])
def test_someone_near_is_not_cut_in_two_by_a_border_between_tiles(height):
    small = [(100 + 50 * step + 1000 * (step >= 7), 300, 24, 60) for step in range(14)]
    boxes, picture = np.array([*small, (900, 200, 0.4 * height, height)], int), scene(0, 60, 0)[0]
    for box in boxes:
        cv2.rectangle(picture, box, (255, 255, 255), cv2.FILLED)
    session = RectangleFinder()
    found = Detector(ANY_SHAPE, session).find(picture, focus_on(boxes.astype(float)))
    assert len(session.inputs) > 1 and len(found.boxes) == 15
    assert iou(boxes[-1:], found.boxes).max() > 0.9


def test_people_on_one_spot_or_outside_the_picture_can_be_split():
    picture, _ = scene(0, 90, 0)
    for x in 500, -300, 2500:
        crowd = np.tile([x, 200.0, 40, 100], (40, 1))
        assert not len(Detector(ANY_SHAPE, RectangleFinder()).find(picture, focus_on(crowd)).boxes)


def test_detr_puts_people_in_the_same_place_on_a_small_input(sample_frames):
    network, _ = choose_networks(Networks(pose_rate=0), on_gpu=False)
    detector, picture = Detector(network, CpuSession(network, 2)), sample_frames[0].picture[130:380, 200:700]
    large, small = (detector.find(picture, SURVEY, pixels).boxes[:3] for pixels in (np.inf, 1))
    here, there = same_people(large, small)
    assert len(here) == 3 and abs(np.mean(small[there, 1] - large[here, 1])) < 3
