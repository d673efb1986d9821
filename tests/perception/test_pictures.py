"""What is read from the pixels: camera motion, appearance and lifelessness."""

import cv2
import numpy as np
import pytest

from groupwatch.perception import flow
from groupwatch.perception.appearance import appearance
from groupwatch.perception.camera_motion import CameraMotion
from groupwatch.perception.stillness import Stillness
from groupwatch.records import Frame
from tests.perception.scenes import texture

NOBODY = np.empty((0, 4))
SPOT = np.array([[100.0, 80, 34, 90]])


def grey_frame(picture):
    return flow.grey_frame(Frame(1, 0, 0, picture))


def as_filmed(picture, rng, gain=1.0):
    noisy = cv2.add(picture * np.float32(gain), 5 * rng.standard_normal(picture.shape, np.float32), dtype=cv2.CV_8U)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR)


def test_a_fixed_camera_gives_exactly_the_identity_while_people_pass(sample_frames):
    camera, rng = CameraMotion(), np.random.default_rng(0)
    motions = [camera.step(grey_frame(as_filmed(frame.picture, rng)), frame.time, NOBODY) for frame in sample_frames]
    assert all(np.array_equal(motion, np.eye(2, 3)) for motion in motions[1:])


@pytest.mark.parametrize(("pixels", "degrees"), [(0.1, 0), (6, 0), (1, 0.2)])
def test_slow_and_fast_camera_motion_add_up_to_the_truth(pixels, degrees):
    camera, scene, total = CameraMotion(), texture(1280, 720, seed=0), np.eye(3)
    for index in range(31):
        true = cv2.getRotationMatrix2D((640, 360), degrees * index, 1) + np.array([0, 0, pixels * index]) * [[1], [0]]
        picture = cv2.warpAffine(scene, true, (1280, 720), borderMode=cv2.BORDER_REFLECT)
        if (motion := camera.step(grey_frame(picture), index / 30, NOBODY)) is not None:
            total = np.vstack([motion, (0, 0, 1)]) @ total
    np.testing.assert_allclose(total[:2] @ (400, 300, 1), true @ (400, 300, 1), atol=2 if pixels >= 1 else 1)


def test_a_blank_picture_tells_nothing_of_the_camera():
    camera, blank = CameraMotion(), grey_frame(np.zeros((360, 640, 3), np.uint8))
    assert [camera.step(blank, time, NOBODY) for time in (0, 1)] == [None, None]


def test_a_person_looks_more_like_themselves_than_like_the_others(sample_frames):
    people = np.array([[252.0, 219, 34, 90], [498, 157, 32, 77], [638, 239, 48, 84]])
    before = appearance(sample_frames[0].picture, people)
    after = appearance(as_filmed(sample_frames[0].picture, np.random.default_rng(0)), people + np.array([2, -2, 0, 3]))
    np.testing.assert_allclose(np.linalg.norm(before, axis=1), 1)
    assert (before @ after.T).argmax(1).tolist() == [0, 1, 2]


class Shop:
    """A corner of the sample's square, into which a figure cut from the sample is pasted, filmed twice a second."""

    def __init__(self, frames):
        self.empty, self.figure = frames[0].picture[300:540, :320], frames[0].picture[219:309, 252:286]
        self.stillness, self.rng = Stillness(), np.random.default_rng(0)

    def look(self, time, places, gain=1.0, missed=False):
        picture = self.empty.copy()
        for x in places:
            picture[80:170, x : x + 34] = self.figure
        boxes = SPOT + np.array([[x - 100, 0, 0, 0] for x in places if not missed]).reshape(-1, 4)
        jitter = self.rng.normal(0, 1, boxes.shape)
        return self.stillness.lifeless(as_filmed(picture, self.rng, gain), time, boxes + jitter).tolist()


def test_a_poster_stays_lifeless_through_noise_light_changes_and_passers_by(sample_frames):
    shop = Shop(sample_frames)
    for step in range(400):
        gain = (1 + 0.15 * np.sin(step / 20)) * (0.6 if 150 < step < 300 else 1)
        passer = [step % 40 * 14] if step > 10 and step % 40 < 20 else []
        assert shop.look(step / 2, [100, *passer], gain)[0], step


def test_someone_who_stands_there_from_the_start_counts_from_their_first_sway(sample_frames):
    shop = Shop(sample_frames)
    verdicts = [shop.look(step / 2, [100 + (step + 6) // 8 % 2 * 2])[0] for step in range(120)]
    assert not any(verdicts[2:])


def test_someone_who_arrives_counts_however_still_they_stand(sample_frames):
    shop = Shop(sample_frames)
    shop.look(0, [])
    assert not any(shop.look(time, [min(20 * time, 100)])[0] for time in range(1, 610, 2))


@pytest.mark.parametrize("gap_s", [35, 300])
@pytest.mark.parametrize("watched", [True, False], ids=["missed by the detector", "the camera is away"])
@pytest.mark.parametrize("path", [[20, 60, 100, 100, 100], [100, 102, 100, 102, 100]], ids=["walked in", "was there"])
def test_nobody_turns_lifeless_through_a_gap(path, watched, gap_s, sample_frames):
    shop = Shop(sample_frames)
    for time, x in enumerate(path):
        shop.look(time, [x])
    for time in range(5, 5 + gap_s * watched, 2):
        shop.look(time, [100], missed=True)
    assert not any(shop.look(gap_s + time, [100])[0] for time in range(5, 15))


def test_the_spots_that_walkers_leave_are_forgotten(sample_frames):
    shop = Shop(sample_frames)
    for step in range(200):
        shop.look(step / 2, [step * 14 % 280])
    assert len(shop.stillness._spots) < 4
