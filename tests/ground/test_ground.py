import dataclasses

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from groupwatch.activity.weights import load_weights
from groupwatch.core import Core
from groupwatch.ground import Ground
from groupwatch.preview.ground_map import STEP, walked
from groupwatch.settings.optics import Optics
from groupwatch.tracking.tracker import Tracker
from tests.rig.pinhole import Camera, Crowd

MOUNTED = Camera(height=6, pitch=25, field_of_view=80)
MARKS = np.array([(-2, 9), (2, 9), (0, 12), (-2, 14), (1, 15)], float)


def watch(camera, crowd=None, tracker=None, start=0, seconds=120, also=(), tilt=lambda time: 0):
    tracker, crowd, random = tracker or Tracker(Optics()), crowd or Crowd(), np.random.default_rng(0)
    for time in np.arange(start, start + seconds, 0.1):
        boxes = dataclasses.replace(camera, pitch=camera.pitch + tilt(time)).boxes(*crowd.at(time))
        tracker.step(time, camera.detect(np.concatenate([boxes, np.reshape(also, (-1, 4))]), random))
    return tracker


def locate(ground, camera, boxes):
    return ground.locate(np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]], camera.size)


def distance_error(ground, camera, marks=MARKS):
    return np.median(np.abs(pdist(locate(ground, camera, camera.boxes(marks))) / pdist(marks) - 1))


@pytest.mark.parametrize("camera", [MOUNTED, Camera(3, 10, 50), Camera(9, 38, 70)], ids=str)
def test_the_camera_is_learnt_from_passers_by_alone(camera):
    assert Ground(Optics()).status().settled == 0
    ground = watch(camera).ground
    status = ground.status()
    assert (status.settled, status.bumps) == (1, 0)
    assert status.pitch == pytest.approx(camera.pitch, abs=3)
    assert status.mounting_height == pytest.approx(camera.height, rel=0.08)
    assert distance_error(ground, camera) < 0.06


@pytest.mark.parametrize("camera", [Camera(4.5, 26, 59), Camera(9, 30, 65)], ids=str)
def test_the_first_fit_is_already_near_for_a_camera_far_from_the_usual(camera):
    tracker, boxes = Tracker(Optics()), camera.boxes([(x, y) for x in (-2, 1) for y in (10, 13, 17, 22)])
    for time in np.arange(0, 2, 0.1):
        tracker.step(time, camera.detect(boxes))
    assert distance_error(tracker.ground, camera) < 0.15


def test_field_of_view_and_height_sharpen_it():
    wide = Camera(5, 25, 105)
    guessed = watch(wide, seconds=15).ground
    told = watch(wide, tracker=Tracker(Optics(105, 5)), seconds=15).ground
    assert distance_error(told, wide) < 0.04 < 0.1 < distance_error(guessed, wide)


def test_children_and_seated_people_do_not_bend_it():
    seated = MOUNTED.boxes([(-6, 10), (6, 10), (7, 16)], 1.2)
    ground = watch(MOUNTED, Crowd(children=0.25), also=seated).ground
    assert ground.status().bumps == 0
    assert distance_error(ground, MOUNTED) < 0.08
    child, adult = locate(ground, MOUNTED, MOUNTED.boxes([(1, 12), (1, 12)], np.array([1.15, 1.7])))
    assert child == pytest.approx(adult, abs=0.4)


def test_boxes_that_the_bottom_edge_cuts_off_are_not_learnt_from_and_still_placed():
    camera = Camera(3, 12, 65)
    ground = watch(camera, Crowd(middle=(0, 7), reach=1.5, stay=6)).ground
    assert distance_error(ground, camera) < 0.08
    whole = camera.boxes([(0.5, 3.6)])
    cut = camera.detect(whole).boxes
    assert cut[0, 3] < 0.7 * whole[0, 3]
    assert locate(ground, camera, cut)[0] == pytest.approx((0.5, 3.6), abs=1)


@pytest.mark.parametrize("degrees", [-8, -4, 8])
def test_a_bumped_camera_is_noticed_and_learnt_again(degrees):
    tracker, bumped = watch(MOUNTED), dataclasses.replace(MOUNTED, pitch=MOUNTED.pitch + degrees)
    assert distance_error(tracker.ground, bumped) > 0.06
    watch(bumped, tracker=tracker, start=120, seconds=60)
    assert tracker.ground.status().bumps == 1
    assert distance_error(tracker.ground, bumped) < 0.06


def test_a_ceiling_camera_that_looks_straight_down_gives_sensible_metres():
    camera = Camera(6, 90, 90)
    ground = watch(camera, Crowd(middle=(0, 0), reach=1.5, stay=6)).ground
    assert ground.status().pitch > 70
    assert distance_error(ground, camera, np.array([(-2, 1), (2, 1), (0, 0), (1, -1.5), (-1, -1)], float)) < 0.25


def test_a_handheld_camera_is_never_settled_and_falls_back_on_stature():
    camera = Camera(1.6, 2, 65)
    ground = watch(camera, tilt=lambda time: 3 * np.sin(time) + np.sin(4 * time), seconds=60).ground
    assert ground.status().settled < 1
    for pitch in (-1, 2, 5):
        assert distance_error(ground, dataclasses.replace(camera, pitch=pitch)) < 0.2


def test_a_few_strollers_do_not_move_the_field_of_view():
    camera, tracker = Camera(1.7, 3, 65), Tracker(Optics())
    for time in np.arange(0, 20, 0.1):
        tracker.step(time, camera.detect(camera.boxes([(x, 16 - 0.55 * time) for x in (-1, 0, 1)])))
    assert tracker.ground.status().field_of_view == pytest.approx(65, abs=10)


def test_what_was_learnt_is_kept_for_the_next_run_at_any_resolution():
    resumed = Ground(Optics())
    resumed.load(watch(MOUNTED).ground.dump())
    assert resumed.status().settled == 1
    assert distance_error(resumed, dataclasses.replace(MOUNTED, size=(640, 360))) < 0.06


VERSION_1 = b'{"version":1,"strides":[[7,1.5,[[0.1,0.0,0.03,0.08],[0.15,0.01,0.03,0.08]]]]}'


def test_version_1_of_the_stored_form_opens():
    ground = Ground(Optics())
    ground.load(VERSION_1)
    assert ground.dump() == VERSION_1.replace(b"[[7,", b"[[-1,")


@pytest.mark.parametrize(
    "stored",
    [
        b"",
        VERSION_1[:-9],
        VERSION_1.replace(b'n":1', b'n":2'),
        VERSION_1.replace(b"0.08", b"0"),
        VERSION_1.replace(b"0.15", b"1e300"),
        VERSION_1.replace(b"[[7,", b"[[%d," % 10**19),
    ],
)
def test_a_damaged_store_is_refused_and_changes_nothing(stored):
    ground = Ground(Optics())
    with pytest.raises(ValueError):
        ground.load(stored)
    assert ground.status() == Ground(Optics()).status()


def test_a_head_tells_how_tall_an_adult_stands_there_unless_the_camera_is_at_eye_level():
    boxes = MOUNTED.boxes(MARKS)
    heads = boxes[:, :2] + boxes[:, 2:] * (0.5, 0)
    ground = watch(MOUNTED, seconds=30).ground
    assert ground.standing_height(heads, MOUNTED.size) == pytest.approx(boxes[:, 3], rel=0.08)
    assert np.isnan(Ground(Optics()).standing_height(heads, MOUNTED.size)).all()
    eye_level = watch(Camera(1.7, 3, 65), seconds=30).ground
    assert np.isnan(eye_level.standing_height(heads, MOUNTED.size)).all()


def test_a_refit_does_not_move_people_who_stand():
    camera, core, crowd = Camera(5, 25, 100), Core(Optics(), load_weights(None)), Crowd(middle=(0, 9), every=0.7)
    standing, places, speeds = camera.boxes([(-8, 12), (7, 13)]), [], []
    for time in np.arange(0, 60, 0.125):
        walkers = camera.boxes(*crowd.at(time - 8))
        people, _ = core.step(time, camera.detect(np.concatenate([standing, walkers])))
        places.append(people.position[:2])
        speeds.append(people.speed[:2])
    places, speeds = np.array(places[5:]), np.array(speeds[5:])
    assert np.linalg.norm(places[-1] - places[0], axis=1).min() > 2
    assert np.linalg.norm(np.diff(places, axis=0), axis=2).max() / 0.125 < 0.6
    assert speeds.max() < 0.1
    assert np.sort(places[-1], axis=0) == pytest.approx(locate(core.tracker.ground, camera, standing), abs=0.5)


def test_a_refit_leaves_no_trail_on_the_map():
    steps = np.array([(time, 1, (0, 10 + 0.3 * time), 0) for time in (0, 1, 2)], STEP)
    assert walked(steps, 3, np.array([0, 10.9])) == pytest.approx(np.tile((0, 10.9), (4, 1)))
    steps["speed"] = 0.3
    assert walked(steps, 3, np.array([0, 10.9]))[-1] == pytest.approx((0, 10))


@pytest.mark.parametrize("fps", [5, 7, 15, 30])
def test_a_new_walker_has_no_speed_until_it_is_known(fps):
    tracker = watch(MOUNTED, seconds=20)
    times = np.arange(0, 1.5, 1 / fps)
    speeds = np.concatenate([tracker.step(30 + t, MOUNTED.detect(MOUNTED.boxes([(1.3 * t, 12)]))).speed for t in times])
    assert np.isnan(speeds[0])
    assert speeds[~np.isnan(speeds)] == pytest.approx(1.3, abs=0.45)
    assert not np.isnan(speeds[round(0.6 * fps) :]).any()
