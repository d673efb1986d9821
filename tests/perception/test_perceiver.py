import itertools
import threading
from collections import Counter
from concurrent.futures import wait

import cv2
import numpy as np
import pytest

from groupwatch.errors import GroupwatchError
from groupwatch.perception import scheduler
from groupwatch.perception.geometry import iou, shared_area
from groupwatch.perception.perceiver import open_perceiver
from groupwatch.records import Frame
from groupwatch.settings.networks import Networks
from groupwatch.settings.optics import Optics
from groupwatch.tracking.tracker import Tracker
from tests.perception.scenes import FPS, Stage, texture
from tests.rig import until

STANDER = (500, 100, 40, 120)


def walker(index, y=60):
    return 20 + 3 * index, y, 40, 120


class CountingPose:
    """Everyone faces the camera."""

    def __init__(self):
        self.turns = Counter()

    def keypoints(self, picture, boxes):
        self.turns.update(boxes[:, 1].round(-1).tolist())
        keypoints = np.ones((len(boxes), 17, 4))
        keypoints[:, 1::2, 0] = 2
        return keypoints


def test_flow_carries_boxes_between_answers_that_come_on_a_fixed_schedule():
    stage = Stage()
    with stage.perceiver(live=False) as perceiver:
        seen = [perceiver.perceive(stage.frame(index, walker(index))) for index in range(60)]
        assert perceiver.detector_fps == pytest.approx(5)
        assert perceiver.detection_age_s == pytest.approx(5 / FPS)

    assert [index for index, found in enumerate(seen) if found.fresh] == list(range(0, 60, 6))
    np.testing.assert_allclose([found.boxes[0] for found in seen], [walker(index) for index in range(60)], atol=1)


def test_live_a_slow_first_answer_holds_up_no_later_frame_and_is_asked_for_once():
    stage, release = Stage(), threading.Event()
    stage.before_answering = release.wait
    with stage.perceiver(live=True) as perceiver:
        meanwhile = [perceiver.perceive(stage.frame(index, walker(index))) for index in range(2 * FPS)]
        assert meanwhile == [None] * len(meanwhile) and len(stage.asked) == 1
        release.set()
        wait([perceiver._pending.answer])

        found = perceiver.perceive(stage.frame(2 * FPS, walker(2 * FPS)))

        assert found.fresh
        np.testing.assert_allclose(found.boxes, [walker(2 * FPS)], atol=4)


def test_live_a_late_answer_is_carried_to_the_present_and_holds_up_no_frame():
    stage, release = Stage(), threading.Event()
    with stage.perceiver(live=True) as perceiver:
        perceiver.perceive(stage.frame(0, STANDER))
        stage.before_answering = release.wait
        frames = [stage.frame(index, STANDER, walker(index)) for index in range(1, 27)]
        meanwhile = []
        for frame in frames[:-1]:
            meanwhile.append(perceiver.perceive(frame))
            until(lambda: not perceiver._pending or len(stage.asked) == 2)  # or a newer frame would take its turn
        release.set()
        wait([perceiver._pending.answer])
        found = perceiver.perceive(frames[-1])

        assert all(len(early.boxes) == 1 and not early.fresh for early in meanwhile)
        assert found.fresh
        assert perceiver.detection_age_s == pytest.approx(20 / FPS)
        np.testing.assert_allclose(found.boxes, [STANDER, walker(26)], atol=2)


def test_a_hung_detector_is_an_error(monkeypatch):
    stage, release = Stage(), threading.Event()
    with stage.perceiver(live=True) as perceiver:
        perceiver.perceive(stage.frame(0, STANDER))
        monkeypatch.setattr(scheduler, "HUNG_S", 0.0)
        stage.before_answering = release.wait
        perceiver.perceive(stage.frame(6, STANDER))
        until(lambda: len(stage.asked) == 2)
        with pytest.raises(GroupwatchError, match="have not answered"):
            perceiver.perceive(stage.frame(7, STANDER))
        release.set()


def test_a_new_resolution_or_a_gap_is_answered_at_once():
    stage = Stage()
    with stage.perceiver(live=True) as perceiver:
        perceiver.perceive(stage.frame(0, STANDER))
        stage.background = stage.background[:200, :320]
        smaller = perceiver.perceive(stage.frame(1, walker(0)))
        later = perceiver.perceive(stage.frame(100, walker(50)))

    assert (smaller.size, smaller.boxes.tolist()) == ((320, 200), [list(walker(0))])
    assert later.boxes.tolist() == [list(walker(50))]


def test_the_detector_rests_in_an_empty_scene_and_wakes_for_the_first_person():
    stage = Stage()
    with stage.perceiver(live=False) as perceiver:
        for index in range(5 * FPS):
            perceiver.perceive(stage.frame(index))
        assert len(stage.asked) == 3
        assert len(perceiver.perceive(stage.frame(5 * FPS, (300, 100, 10, 30))).boxes) == 1


def test_pose_keeps_to_its_budget_and_serves_those_who_stand_first():
    stage, pose = Stage(), CountingPose()
    with stage.perceiver(live=False, pose=pose, pose_rate=3) as perceiver:
        for index in range(4 * FPS):
            found = perceiver.perceive(stage.frame(index, STANDER, walker(index), walker(index, y=220)))

    assert pose.turns.total() <= 3 * 5
    assert pose.turns[100] > max(pose.turns[60], pose.turns[220]) > 1
    assert found.facing[0] == 270


@pytest.fixture
def turn_takes(monkeypatch):
    """Sets the time that the scheduler measures for an answer."""

    def take(seconds):
        clock = itertools.count(step=seconds / 2)  # it is read at the request, and before and after the turn
        monkeypatch.setattr(scheduler, "monotonic", lambda: next(clock))
        monkeypatch.setattr(scheduler.Scheduler, "check_alive", lambda self: None)

    return take


def test_work_is_shed_in_the_stated_order_and_comes_back(turn_takes):
    stage, pose, done = Stage(), CountingPose(), []
    turn_takes(0.1)
    with stage.perceiver(live=False, pose=pose, pose_rate=2) as perceiver:
        for period, level in enumerate([0, 0, 1, 2, 3, 0]):
            perceiver.limit(level, 0.75)
            pose.turns.clear()
            stage.asked.clear()
            for index in range(120 * period, 120 * period + 120):
                perceiver.perceive(stage.frame(index, STANDER))
            done.append((pose.turns.total(), len(stage.asked), stage.asked[-1]))

    poses, answers, pixels = zip(*done[1:], strict=True)
    assert poses == pytest.approx((7, 2, 2, 2, 7), abs=1)
    assert answers == (20, 20, 10, 10, 20)
    assert np.divide(pixels, pixels[0]) == pytest.approx((1, 1, 1, 0.5, 1))


def test_a_slower_machine_asks_for_fewer_pixels_and_at_last_for_fewer_poses(turn_takes):
    done = []
    for seconds in 0.1, 0.2, 0.5:
        stage, pose = Stage(), CountingPose()
        turn_takes(seconds)
        with stage.perceiver(live=False, pose=pose, pose_rate=2) as perceiver:
            perceiver.limit(0, 0.75)
            for index in range(4 * FPS):
                perceiver.perceive(stage.frame(index, STANDER))
        done.append((stage.asked[-1] * seconds / 100_000, pose.turns.total()))

    answer_s, poses = zip(*done, strict=True)
    assert answer_s == pytest.approx([0.195] * 3)
    assert poses[0] == poses[1] > 2 * poses[2]


def test_a_detector_that_rests_is_not_late_but_one_that_is_waited_for_is():
    stage, release = Stage(), threading.Event()
    with stage.perceiver(live=True) as perceiver:
        for index in range(FPS + 1):
            perceiver.perceive(stage.frame(index))
        assert (perceiver.detection_age_s, perceiver.detection_delay_s) == (1, 0)
        stage.before_answering = release.wait
        for index in range(FPS + 1, 2 * FPS + 2):
            perceiver.perceive(stage.frame(index, walker(index)))
        assert perceiver.detection_delay_s == pytest.approx(1)
        release.set()


def test_the_focus_is_on_people_and_on_changes_and_now_and_then_on_everything():
    stage = Stage()
    with stage.perceiver(live=False) as perceiver:
        for index in range(11 * FPS):
            perceiver.perceive(stage.frame(index, STANDER, *[(100, 200, 30, 90)] * (index >= 60)))

    assert [index for index, focus in enumerate(stage.focuses) if focus.regions is None] == [0, 50]
    before, at_arrival = (shared_area(np.array([STANDER, (100, 200, 30, 90)]), f.regions) for f in stage.focuses[9:11])
    assert before.max(1).tolist() == [40 * 120, 0]
    assert at_arrival.max(1) == pytest.approx([40 * 120, 30 * 90], rel=0.1)


def test_walkers_set_the_scale_and_a_change_where_nobody_is_known_starts_a_search():
    stage, receptionist = Stage(), (450, 20, 120, 300)
    with stage.perceiver(live=False) as perceiver:
        for index in range(4 * FPS):
            people = [receptionist, *[walker(index)] * (index < FPS), *[(300, 250, 10, 30)] * (index >= 3 * FPS)]
            perceiver.perceive(stage.frame(index, *people))

    assert stage.focuses[-1].person_height == pytest.approx(120, abs=2)
    assert [focus.searching for focus in stage.focuses[14:17]] == [False, True, False]


def test_flow_steadies_boxes_that_jitter():
    stage, rng, errors = Stage(), np.random.default_rng(0), []
    with stage.perceiver(live=False) as perceiver:
        for index in range(5 * FPS):
            frame = stage.frame(index, walker(index))
            stage.truth[id(frame.picture)][1][:] += rng.normal(0, 4, 4)
            errors.append(perceiver.perceive(frame).boxes[0] - walker(index))
    assert np.std(errors[FPS:]) < 2.5


def test_flow_carries_the_scale_of_someone_who_comes_nearer():
    stage, body = Stage(), texture(60, 180, seed=1)
    with stage.perceiver(live=False, detector_rate=0.5) as perceiver:
        perceiver.perceive(stage.frame(0, (300, 100, 40, 120)))
        for index in range(1, 31):
            frame, (width, height) = stage.frame(index), (40 + index // 3, 120 + index)
            frame.picture[100 : 100 + height, 300 : 300 + width] = cv2.resize(body, (width, height))
            found = perceiver.perceive(frame)
    assert not found.fresh and found.boxes[0, 3] > 135


def test_flow_does_not_hand_a_box_to_someone_who_passes_in_front():
    stage = Stage()
    with stage.perceiver(live=False, detector_rate=0.5) as perceiver:
        for index in range(50):
            found = perceiver.perceive(stage.frame(index, (100, 60, 40, 120), (10 + 4 * index, 50, 60, 180)))
    np.testing.assert_allclose(found.boxes[0], (100, 60, 40, 120), atol=12)


def infrared(picture):
    return np.repeat(picture[..., 1:2] // 3, 3, axis=2)


def flash(picture):
    return picture // 8 + 220


@pytest.mark.parametrize(
    "lights",
    [(np.copy, flash, infrared), (np.copy, infrared, infrared), (infrared, np.zeros_like, np.copy)],
    ids=["with a flash", "at once", "back to colour"],
)
def test_people_keep_their_ids_when_the_light_changes(lights):
    stage, tracker, ids = Stage(), Tracker(Optics()), set()
    with stage.perceiver(live=False) as perceiver:
        for index in range(4 * FPS):
            stage.light = lights[(index >= 60) + (index >= 70)]
            blinded = stage.light in (flash, np.zeros_like)
            frame = stage.frame(index, *([] if blinded else [STANDER, walker(index), walker(index, y=220)]))
            detections = perceiver.perceive(frame)
            people = tracker.step(frame.time, detections)
            ids |= set(people.ids)

    assert ids == set(people.ids) == {1, 2, 3}
    assert np.linalg.norm(detections.appearance, axis=1) == pytest.approx(1)


def test_the_default_networks_tell_which_way_is_up(sample_frames):
    with open_perceiver(Networks(backend="onnxruntime", pose_rate=0), live=False) as perceiver:
        turned = [np.ascontiguousarray(np.rot90(frame.picture)) for frame in sample_frames[:10] * 2]
        for second, picture in enumerate(turned):
            perceiver.perceive(Frame(second + 1, second, 0, picture))
    assert perceiver.missing_rotation == 90


def test_the_default_networks_find_the_people_of_the_sample_and_always_the_same(sample_frames):
    runs = []
    for _ in range(2):
        with open_perceiver(Networks(backend="onnxruntime"), live=False) as perceiver:
            runs.append([perceiver.perceive(frame) for frame in sample_frames[:12]])
    first, last = runs[0][0], runs[0][-1]

    overlap = iou(np.array([[252.0, 219, 34, 90], [498, 157, 32, 77], [638, 239, 48, 84]]), first.boxes)
    rightward, _, leftward = first.facing[overlap.argmax(1)]
    assert overlap.max(1).min() > 0.6
    assert np.cos(np.radians(rightward)) > 0.5 > -0.5 > np.cos(np.radians(leftward))
    assert not last.lifeless[last.scores > 0.8].any()
    np.testing.assert_array_equal(last.boxes, runs[1][-1].boxes)
    np.testing.assert_array_equal(last.facing, runs[1][-1].facing)


def test_pictures_of_any_shape_are_taken():
    with open_perceiver(Networks(backend="onnxruntime", input_size=256), live=False) as perceiver:
        for index, (width, height) in enumerate([(1, 1), (3, 900), (4000, 5), (1081, 1921)]):
            for moment in (0, 0.1, 0.3):
                found = perceiver.perceive(Frame(1, index + moment, 0, np.full((height, width, 3), 90, np.uint8)))
            assert found.size == (width, height)
