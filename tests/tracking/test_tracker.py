import dataclasses
import itertools

import numpy as np
import pytest

from groupwatch.records import TRAIL_STEP_S, Detections
from groupwatch.settings.optics import Optics
from groupwatch.tracking.measurements import MAX_DETECTIONS
from groupwatch.tracking.tracker import ALL_CUES, Cues, Tracker
from tests.rig.pinhole import Camera, row_at

CAMERA = Camera()
KNOWN = Optics(CAMERA.field_of_view, CAMERA.height)


def follow(places, seconds=8, *, hidden=lambda time: (), times=None, cues=ALL_CUES, shift=lambda time: 0):
    """Plays `places(time)`. Returns, frame by frame, the time, the People, and each true person's row among them."""
    tracker, random, frames = Tracker(KNOWN, cues), np.random.default_rng(0), []
    for time in map(float, np.arange(0, seconds, 0.1) if times is None else times):
        boxes = CAMERA.boxes(places(time)) + shift(time) * np.array([1, 0.5, 0, 0])
        people = tracker.step(time, CAMERA.detect(np.delete(boxes, list(hidden(time)), axis=0), random))
        frames.append((time, people, [row_at(people, box) for box in boxes]))
    return tracker, frames


def ids_of(frames, person):
    return {int(people.ids[rows[person]]) for _, people, rows in frames if rows[person] is not None}


def all_ids(frames):
    return {int(who) for _, people, _ in frames for who in people.ids}


def crossing(time):
    return [(-5 + 1.2 * time, 11), (5 - 1.2 * time, 11.6), (3, 15)]


@pytest.mark.parametrize(
    "times",
    [np.arange(0, 8, 1 / 30), np.arange(0, 8, 0.1), np.cumsum(np.random.default_rng(1).uniform(0.08, 0.32, 40))],
    ids=["30 fps", "10 fps", "uneven 5 fps"],
)
def test_one_scene_gives_the_same_people_at_any_frame_rate(times):
    _, frames = follow(crossing, times=times, hidden=lambda time: [1] * (abs(time - 4.17) < 0.3))
    apart = [frame for frame in frames if abs(frame[0] - 4.17) > 0.5]
    assert [len(ids_of(apart, person)) for person in range(3)] == [1, 1, 1]
    assert len(all_ids(frames)) == 3
    speeds = np.median([people.speed[rows] for time, people, rows in frames if time > 5.5], axis=0)
    assert speeds == pytest.approx([1.2, 1.2, 0], abs=0.18)


def test_someone_who_passes_behind_another_is_shown_as_occluded_in_the_right_place():
    _, frames = follow(lambda time: [(0, 9), (-2 + 0.5 * time, 9.3)], hidden=lambda time: [1] * (3.7 < time < 4.3))
    assert len(all_ids(frames)) == 2
    for time, people, rows in frames[5:]:
        assert people.occluded[people.ids == max(ids_of(frames[:20], 1))].tolist() == [3.7 < time < 4.3]
        assert None not in rows


def test_someone_who_vanishes_in_plain_view_is_not_shown_for_long():
    _, frames = follow(lambda time: [(0, 9)], hidden=lambda time: [0] * (time > 3))
    assert not any(len(people.ids) for time, people, _ in frames if time > 3.3)


def test_someone_who_stands_behind_another_for_long_keeps_their_id():
    _, frames = follow(lambda time: [(0, 9), (0.05, 9.4)], 25, hidden=lambda time: [1] * (3 < time < 22))
    assert len(all_ids(frames)) == 2
    assert all(len(people.ids) == 2 for time, people, _ in frames if 1 < time < 4 or time > 22)


def test_someone_who_walks_behind_another_and_stops_there_is_still_shown():
    def places(time):
        return [(0, 9), (0.05 - 0.5 * np.logaddexp(0, 6 - 2 * time), 9.4)]

    _, frames = follow(places, 25, hidden=lambda time: [1] * (time > 3.5))
    assert len(all_ids(frames)) == 2
    x, _, width, _ = CAMERA.boxes(places(25))[1]
    for _, people, _ in frames[60:]:
        assert people.boxes[people.occluded, 0] == pytest.approx([x], abs=width / 4)


@pytest.mark.parametrize("speed", [0, 0.6])
@pytest.mark.parametrize("survivor", [0, 1])
def test_someone_who_was_seen_double_for_a_while_leaves_no_phantom(speed, survivor):
    def places(time):
        return [(-5 + speed * time, 11), (-4.8 + speed * time, 11)]

    _, frames = follow(places, 16, hidden=lambda time: [1] if time < 2 else [1 - survivor] * (time > 4))
    assert len(all_ids(frames)) == 2
    assert np.mean([len(people.ids) for time, people, _ in frames if time > 8]) < 1.05


def test_neighbours_tell_where_a_hidden_walker_has_stopped():
    def error(cues):
        def places(time):
            x = -5 + 1.3 * min(time, 4.2)
            return [(x, 10), (x + 0.9, 10), (x + 0.05, 10.4), *[(far, 25) for far in range(-9, 10, 3)]]

        tracker, frames = follow(places, 6.5, hidden=lambda time: [2] * (time > 4), cues=cues)
        trails, (who,) = tracker.trails(), ids_of(frames[30:40], 2)
        return abs(trails.boxes[trails.ids == who][0, 0, 0] - CAMERA.boxes(places(6.4))[2, 0])

    width = CAMERA.boxes([(0, 10)])[0, 2]
    assert error(Cues()) < width / 2 < 2 * width < error(Cues(group_prior=False, hypotheses=False))


@pytest.mark.parametrize(("cues", "ids"), [(Cues(), 1), (Cues(linking=False), 2)])
def test_linking_gives_back_the_id_of_someone_who_slowed_down_behind_a_pillar(cues, ids):
    def places(time):
        return [(-6 + 1.3 * min(time, 3) + 0.85 * max(time - 3, 0), 11)]

    _, frames = follow(places, 10, hidden=lambda time: [0] * (3 < time < 7), cues=cues)
    assert len(all_ids(frames)) == ids


def standing_row(time):
    return [(x, 14 + x % 2) for x in range(-4, 5)]


def test_a_shaking_camera_is_followed_from_the_boxes_alone():
    def error(cues):
        def shift(time):
            return 25 * np.sin(9 * time) * min(time, 1)

        _, frames = follow(standing_row, shift=shift, cues=cues)
        truth = CAMERA.boxes(standing_row(0))[:, 0].mean()
        return len(all_ids(frames)), np.mean([abs(p.boxes[:, 0].mean() - truth - shift(t)) for t, p, _ in frames[20:]])

    (ids, with_it), (_, without) = error(Cues()), error(Cues(stabilisation=False))
    assert ids == 9
    assert with_it < without / 2


@pytest.mark.parametrize("pixels", [-90, 110])
def test_a_jerk_of_the_camera_mixes_nobody_up(pixels):
    _, frames = follow(standing_row, 4, shift=lambda time: pixels * (time > 2))
    assert [len(ids_of(frames, person)) for person in range(9)] == [1] * 9


def test_a_pan_that_the_picture_shows_keeps_ids_and_is_no_motion():
    tracker, boxes = Tracker(KNOWN), CAMERA.boxes(standing_row(0)[2:5])
    for frame in range(40):
        pan = np.array([[1, 0, 90.0 * (frame in (20, 21, 22))], [0, 1, 0]])
        boxes[:, 0] += pan[0, 2]
        people = tracker.step(frame / 10, CAMERA.detect(boxes, camera_motion=pan))
        assert sorted(people.ids) == [1, 2, 3]
        assert frame < 5 or people.speed.max() < 0.05


@pytest.mark.parametrize(("cues", "kept"), [(Cues(), True), (Cues(appearance=False), False)])
def test_colours_tell_apart_two_people_who_meet_and_turn_back(cues, kept):
    tracker, ids = Tracker(KNOWN, cues), []
    for time in np.arange(0, 6, 0.2):
        boxes = CAMERA.boxes([(-0.7 * abs(time - 3), 11), (0.7 * abs(time - 3), 11)])
        if abs(time - 3) > 0.5:
            people = tracker.step(time, CAMERA.detect(boxes, appearance=np.array([[0.99, 0.14], [0.14, 0.99]])))
            ids.append(people.ids[people.boxes[:, 0].argsort()].tolist())
    assert (ids[0] == ids[-1]) == kept


@pytest.mark.parametrize("length", [2, 257, 4096])
def test_an_appearance_vector_of_any_length_counts_whole(length):
    """Only the last two components differ. Someone in the first row leaves early, so that the rows move up."""
    tracker, ids = Tracker(KNOWN), []
    appearance = np.pad([[0.6, 0.8], [0.99, 0.14], [0.14, 0.99]], ((0, 0), (length - 2, 0)))
    for time in np.arange(0, 12, 0.2):
        boxes = CAMERA.boxes([(6, 14), (-0.7 * min(abs(time - 9), 3), 11), (0.7 * min(abs(time - 9), 3), 11)])
        here = slice(int(time > 1), None)
        if abs(time - 9) > 0.5:
            people = tracker.step(time, CAMERA.detect(boxes[here], appearance=appearance[here]))
            ids.append(people.ids[people.boxes[:, 0].argsort()].tolist())
    assert ids[0][:2] == ids[-1] == [3, 2]


def test_appearance_may_change_its_length_or_be_absent():
    tracker, boxes = Tracker(KNOWN), CAMERA.boxes([(-2, 11), (2, 11)])
    for frame, length in enumerate([8, 8, 1000, None, 1000, 3, None, 600]):
        people = tracker.step(frame / 10, CAMERA.detect(boxes, appearance=length and np.eye(2, length)))
        assert people.ids.tolist() == [1, 2]
        assert people.boxes[:, 0] == pytest.approx(boxes[::-1, 0])


def frame_of(boxes, scores, **more):
    return Detections(
        CAMERA.size, np.array(boxes, float), np.array(scores, float), np.full(len(scores), np.nan), **more
    )


def test_weak_boxes_keep_a_track_but_begin_none():
    tracker = Tracker(KNOWN)
    for frame in range(60):
        boxes = [[100 + frame, 100, 40, 100], [600, 100, 40, 100]]
        people = tracker.step(frame / 10, frame_of(boxes, [0.9 if frame < 10 else 0.28, 0.28]))
        assert people.ids.tolist() == [1]
        assert not people.occluded[0]


def faint_walker(rate, *, found=lambda frame: True, fresh=lambda frame: True):
    """The times at which someone is published who never scores more than 0.45, and their ids."""
    tracker, random, shown = Tracker(KNOWN), np.random.default_rng(0), {}
    for frame in range(8 * rate):
        seen = CAMERA.detect(CAMERA.boxes([(-4 + frame / rate, 11)][: found(frame)]), random, fresh=fresh(frame))
        people = tracker.step(frame / rate, dataclasses.replace(seen, scores=seen.scores / 2))
        shown |= dict.fromkeys(people.ids.tolist(), frame / rate) | shown
    return shown


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_steady_faint_boxes_begin_a_track_in_about_the_same_time_at_any_rate(rate):
    assert faint_walker(rate) == {1: pytest.approx(1.4, abs=0.4)}
    assert list(faint_walker(rate, found=lambda frame: frame % 4 < 3)) == [1]


@pytest.mark.parametrize("rate", [2, 5, 30])
def test_a_faint_box_that_mostly_is_not_there_begins_no_track(rate):
    assert not faint_walker(rate, found=lambda frame: frame % 3 == 0)


def test_a_faint_box_that_flow_carries_is_no_new_evidence():
    assert not faint_walker(10, fresh=lambda frame: frame == 0)
    assert faint_walker(10, fresh=lambda frame: frame % 5 == 0) == faint_walker(2)


def test_a_steady_faint_box_on_a_part_of_somebody_begins_no_track():
    tracker = Tracker(KNOWN)
    for frame in range(60):
        people = tracker.step(frame / 10, frame_of([[100, 100, 40, 100], [105, 100, 30, 45]], [0.9, 0.45]))
    assert people.ids.tolist() == [1]


def test_boxes_that_flow_carried_begin_no_track_and_their_absence_is_no_miss():
    tracker = Tracker(KNOWN)
    tracker.step(0, frame_of([[100, 100, 40, 100]], [0.9]))
    people = tracker.step(0.1, frame_of([[600, 100, 40, 100]], [0.9], fresh=False))
    assert (people.ids.tolist(), people.occluded.tolist()) == ([1], [False])


def test_broken_boxes_are_counted_and_never_tracked():
    broken = [
        [9, 9, 0, 50],
        [9, 9, 20, -5],
        [np.nan, 9, 20, 50],
        [9, 9, np.inf, 50],
        [5000, 9, 20, 50],
        [9, -99, 20, 50],
    ]
    tracker = Tracker(KNOWN)
    people = tracker.step(0, frame_of([*broken, [9, 9, 20, 50], [300, 9, 20, 50]], [0.9] * 6 + [np.nan, 0.9]))
    assert people.boxes.tolist() == [[300, 9, 20, 50]]
    assert (tracker.malformed, tracker.surplus) == (7, 0)


def test_past_the_limit_the_weakest_are_dropped_and_counted():
    boxes = [[30 * (k % 40), 40 * (k // 40), 14, 34] for k in range(MAX_DETECTIONS + 100)]
    tracker = Tracker(KNOWN)
    people = tracker.step(0, frame_of(boxes, np.linspace(0.8, 0.99, len(boxes))))
    assert sorted(people.boxes.tolist()) == sorted(boxes[100:])
    assert tracker.surplus == 100


def test_two_hundred_people_keep_their_ids():
    tracker, random = Tracker(Optics()), np.random.default_rng(0)
    grid = np.array([[20 + 55 * (k % 20), 10 + 68 * (k // 20), 22, 56] for k in range(200)], float)
    for frame in range(60):
        people = tracker.step(frame / 15, CAMERA.detect(grid + np.array([2 * frame, 0, 0, 0]), random))
    assert people.ids.tolist() == list(range(1, 201))


def test_passers_by_leave_nothing_behind():
    tracker = Tracker(Optics())
    for frame in range(4000):
        place = frame // 4 % 16
        people = tracker.step(frame / 2, frame_of([[20 + 300 * (place % 4), 10 + 170 * (place // 4), 30, 80]], [0.9]))
    assert people.ids[-1] == 1000
    assert len(tracker.trails().ids) < 6


def test_the_order_of_the_detections_does_not_matter():
    one, other, random = Tracker(KNOWN), Tracker(KNOWN), np.random.default_rng(0)
    for time in np.arange(0, 8, 0.1):
        seen = CAMERA.detect(CAMERA.boxes(crossing(time)), random)
        a, b = one.step(time, seen), other.step(time, dataclasses.replace(seen, boxes=seen.boxes[::-1]))
        assert (a.ids.tolist(), a.boxes.tolist()) == (b.ids.tolist(), b.boxes.tolist())


def test_trails_reach_back_in_even_steps_and_bridge_a_gap():
    times = list(itertools.accumulate([0.03, 0.11, 0.06] * 20))
    tracker, _ = follow(lambda time: [(-3 + 1.2 * time, 11)], times=times, hidden=lambda time: [0] * (2 < time < 3))
    trails = tracker.trails()
    x = trails.position[0, :, 0]
    known = np.isfinite(x)
    assert known.sum() == pytest.approx(trails.age[0] / TRAIL_STEP_S, abs=1.5)
    assert x[known] == pytest.approx(-3 + 1.2 * (times[-1] - TRAIL_STEP_S * np.arange(known.sum())), abs=0.25)


def test_facing_is_measured_or_else_the_way_someone_walks():
    tracker = Tracker(KNOWN)
    for time in np.arange(0, 3, 0.1):
        seen = CAMERA.detect(CAMERA.boxes([(-5, 11), (1.5 - time / 2, 14), (2 - time * 0.8, 10), (5, 11)]))
        people = tracker.step(time, dataclasses.replace(seen, facing=np.array([90, 10, np.nan, np.nan])))
    order = people.boxes[:, 0].argsort()
    assert people.facing[order] == pytest.approx([90, 180, 10, np.nan], abs=12, nan_ok=True)
    trails = tracker.trails()
    sight_line = trails.position[order[0], 0] / np.linalg.norm(trails.position[order[0], 0])
    assert trails.facing[order[0], 0] == pytest.approx(sight_line, abs=0.01)


def test_a_mannequin_has_a_track_but_no_trail():
    tracker = Tracker(KNOWN)
    people = tracker.step(0, CAMERA.detect(CAMERA.boxes([(0, 9), (2, 9)]), lifeless=np.array([True, False])))
    assert tracker.trails().ids.tolist() == people.ids[~people.lifeless].tolist() != people.ids.tolist()


@pytest.mark.parametrize(("fps", "lifeless", "at_once"), [(2, False, True), (2, True, False), (10, False, False)])
def test_between_slow_answers_one_fair_box_begins_a_track(fps, lifeless, at_once):
    tracker = Tracker(Optics())
    tracker.step(0, Detections((640, 480), np.empty((0, 4)), np.empty(0), np.empty(0)))
    box, flags = np.array([[300.0, 200, 40, 100]]), np.array([lifeless])
    people = tracker.step(1 / fps, Detections((640, 480), box, np.array([0.6]), np.array([np.nan]), lifeless=flags))
    assert len(people.ids) == at_once
