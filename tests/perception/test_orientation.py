import numpy as np
import pytest

from groupwatch.perception.detector import Found
from groupwatch.perception.orientation import OrientationCheck


class CornerDetector:
    """Finds as many people as `by_corner` says for the corner that is brightest, clockwise from the top left."""

    def __init__(self, by_corner):
        self.by_corner, self.shapes = by_corner, []

    def find(self, picture, focus=None, max_pixels=None):
        self.shapes.append(picture.shape)
        picture = picture[picture.any((1, 2))][:, picture.any((0, 2))]
        count = self.by_corner[picture[[0, 0, -1, -1], [0, -1, -1, 0], 0].argmax()]
        return Found(np.ones((count, 4)), np.full(count, 0.9), None)


def watch(by_corner, turns):
    upright = np.full((90, 160, 3), 50, np.uint8)
    upright[:30, :30] = 250
    picture, detector = np.rot90(upright, turns), CornerDetector(by_corner)
    check, found = OrientationCheck(), detector.find(picture)
    for time in range(600):
        check.update(detector, picture, time, found, 1)
    assert set(detector.shapes) == {picture.shape}
    return check.missing_rotation, len(detector.shapes) - 1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_rotation_that_finds_most_people_is_named(turns):
    assert watch([7, 0, 3, 0], turns)[0] == 90 * turns


@pytest.mark.parametrize("by_corner", [[7, 0, 3, 0], [6, 7, 8, 6]], ids=["upright", "from straight above"])
def test_a_camera_that_is_right_is_checked_once(by_corner):
    assert watch(by_corner, 0) == (0, 3)


def test_several_certain_and_tall_people_need_no_trial():
    detector, check = CornerDetector([0, 0, 0, 0]), OrientationCheck()
    found = Found(np.tile([0.0, 0, 40, 100], (4, 1)), np.full(4, 0.9), None)
    check.update(detector, np.ones((90, 160, 3), np.uint8), 0, found, 1)
    assert not detector.shapes


def test_a_scene_without_people_is_checked_ever_less_often():
    missing, runs = watch([0, 0, 0, 0], 1)
    assert missing == 0
    assert runs < 50
