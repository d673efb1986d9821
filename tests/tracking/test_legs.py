import numpy as np
import pytest

from groupwatch.settings.optics import Optics
from groupwatch.tracking.tracker import Tracker
from tests.rig.pinhole import Camera, Crowd

FPS = 10
CAMERAS = [Camera(2.6, 16), Camera(3.5, 24), Camera(6.0, 38)]
COUNTER_AT = 6.0  # metres ahead


def play(camera, boxes_at, seconds, *, settled):
    """What is published in each frame. Passers-by have `settled` the ground plane before, or nobody has."""
    tracker, random = Tracker(Optics()), np.random.default_rng(0)
    crowd = Crowd(middle=(0, 8), reach=1.5, every=0.7, stay=5.0)
    for time in np.arange(0, 20 * settled, 0.2):
        tracker.step(time, camera.detect(camera.boxes(*crowd.at(time)), random))
    times = np.arange(0, seconds, 1 / FPS)
    return {round(time, 1): tracker.step(30 + time, camera.detect(boxes_at(time), random)) for time in times}


def behind_counter(camera, place, counter_height, share=1.0):
    """The box of someone at `place`, less a `share` of what the counter would hide."""
    (x, y, w, h), edge = camera.boxes([place])[0], camera.boxes([(0, COUNTER_AT)], counter_height)[0, 1]
    return np.array([x, y, w, h - share * max(y + h - edge, 0)])


def ids(frames):
    return {int(who) for people in frames.values() for who in people.ids}


def height_errors(camera, frames, place, begins, ends):
    """The published height over the true one, less one."""
    shown = [(time, people) for time, people in frames.items() if begins <= time < ends]
    return np.array([people.boxes[0, 3] / camera.boxes([place(time)])[0, 3] - 1 for time, people in shown])


@pytest.mark.parametrize("fading_s", [0.01, 1.0], ids=["at once", "gradually"])
@pytest.mark.parametrize("counter_height", [0.8, 1.0, 1.2])
@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: f"{camera.height} m")
def test_someone_who_stands_behind_a_counter_keeps_their_id_and_their_feet(camera, counter_height, fading_s):
    def place(time):
        return -3 + min(time, 3) + max(time - 7, 0), COUNTER_AT + 0.3

    def box(time):
        return behind_counter(camera, place(time), counter_height, np.clip(min(time - 2, 8 - time) / fading_s, 0, 1))

    frames = play(camera, box, 10, settled=False)
    assert len(ids(frames)) == 1
    assert np.abs(height_errors(camera, frames, place, 3.2, 7)).max() < 0.12
    assert np.abs(height_errors(camera, frames, place, 8.6, 10)).max() < 0.05


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("camera", CAMERAS[:2], ids=lambda camera: f"{camera.height} m")
def test_someone_who_walks_up_to_a_counter_is_placed_at_it(camera, settled):
    def place(time):
        return 0.5, COUNTER_AT + max(6 - time, 0.2)

    frames = play(camera, lambda time: behind_counter(camera, place(time), 1.1), 9, settled=settled)
    assert len(ids(frames)) == 1
    assert np.abs(height_errors(camera, frames, place, 6.5, 9)).max() < 0.15


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: f"{camera.height} m")
def test_someone_first_seen_behind_a_counter_keeps_their_id_and_is_placed_once_the_plane_is_known(camera, settled):
    def place(time):
        return max(time - 3, 0), COUNTER_AT + 0.2

    frames = play(camera, lambda time: behind_counter(camera, place(time), 1.1, time < 4), 6, settled=settled)
    assert len(ids(frames)) == 1
    assert np.abs(height_errors(camera, frames, place, 0 if settled else 4, 6)).max() < 0.12
    assert max(people.speed.max() for time, people in frames.items() if time >= 4) < 1.6


@pytest.mark.parametrize("who", ["child", "seated", "sits down"])
@pytest.mark.parametrize("camera", CAMERAS, ids=lambda camera: f"{camera.height} m")
def test_children_and_seated_people_are_not_stretched(camera, who):
    def box(time):
        if who == "child":
            return camera.boxes([(time / 2, 7)], 1.05)[0]
        seated = 1.0 if who == "seated" else np.clip(time - 2, 0, 1)
        x, y, w, h = camera.boxes([(0, 7)], 1.7 - 0.45 * seated)[0]
        wide = camera.boxes([(0, 7)])[0, 2] * (1 + 0.1 * seated)
        return np.array([x + (w - wide) / 2, y, wide, h])

    frames = play(camera, box, 7, settled=True)
    assert len(ids(frames)) == 1
    assert max(people.boxes[0, 3] / box(time)[3] for time, people in frames.items()) < 1.1
