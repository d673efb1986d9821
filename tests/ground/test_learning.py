"""The learner alone, fed strides as the tracker would, so that hours take a moment."""

import dataclasses

import msgspec
import numpy as np
import pytest
from scipy.spatial.distance import pdist

from calibration_free.strides import MAX_STRIDES
from groupwatch.ground import Ground, StoredGround
from groupwatch.settings.optics import Optics
from tests.rig.pinhole import Camera

MOUNTED = Camera(6, 25, 80)


@dataclasses.dataclass(frozen=True)
class Fisheye(Camera):
    """An equidistant lens, which is not the model that is fitted, turned by `roll` degrees."""

    roll: float = 0.0

    def boxes(self, places, statures=1.7):
        places, (sin, cos) = np.reshape(places, (-1, 2)), (f(np.radians(self.pitch)) for f in (np.sin, np.cos))
        focal, ends = self.size[0] / np.radians(self.field_of_view), []
        for below in (self.height, self.height - np.asarray(statures)):
            ray, depth = places[:, 0] + 1j * (below * cos - places[:, 1] * sin), places[:, 1] * cos + below * sin
            ends.append(focal * np.arctan2(abs(ray), depth) * np.exp(1j * (np.angle(ray) + np.radians(self.roll))))
        scale, middle = focal / np.hypot(np.hypot(*places.T), self.height - 0.85), np.mean(ends, axis=0)
        extent = np.c_[0.65 * scale, np.hypot((ends[0] - ends[1]).imag, 0.5 * sin * scale)]
        return np.c_[np.c_[middle.real, middle.imag] + np.array(self.size) / 2 - extent / 2, extent]


def centred(boxes):
    return np.c_[boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]


def teach(
    ground, camera, people, start=0, every=1.5, at_once=1, area=((-9, 6), (9, 20)), headings=(0, 360), sway=0, tall=1.7
):
    """People who each walk four strides, from anywhere in an area. Returns the time at the end."""
    random = np.random.default_rng(int(start))
    for batch in range(people // at_once):
        heading = np.radians(random.uniform(*headings, at_once))
        step = 1.5 * random.normal(1.25, 0.15, (at_once, 1)) * np.c_[np.cos(heading), np.sin(heading)]
        place, statures = random.uniform(*area, (at_once, 2)), random.normal(tall, 0.08, at_once)
        boxes = np.stack([centred(camera.boxes(place + (k - 2) * step, statures)) for k in range(5)], axis=1)
        boxes += random.normal(0, 0.008, boxes.shape) * boxes[..., 3:]
        ids = int(10 * start) + batch * at_once + np.arange(at_once)
        for k in range(4):
            ground.learn(start + (batch + k / 4) * every, ids, boxes[:, k : k + 2], 1.5, sway, camera.size)
    return start + people // at_once * every


def learnt(camera, people, optics=None, **options):
    teach(ground := Ground(optics or Optics()), camera, people, **options)
    return ground


def distance_error(ground, camera, marks):
    return np.abs(pdist(ground.locate(centred(camera.boxes(marks)), camera.size)) / pdist(marks) - 1).max()


@pytest.mark.parametrize("field_of_view", [None, 110])
def test_a_wide_lens_and_a_roll_are_learnt_out_to_the_corners(field_of_view):
    camera = Fisheye(4, 28, 110, roll=4)
    ground = learnt(camera, 400, Optics(field_of_view), at_once=10, area=((-12, 3), (12, 14)))
    status = ground.status()
    assert status.distortion > 0.8
    assert status.roll == pytest.approx(4, abs=1)
    assert status.field_of_view == pytest.approx(110, abs=8)
    for corner in ((-8, 7), (7, 7), (0, 4), (0, 12)):
        assert distance_error(ground, camera, corner + np.array([(0, 0), (1.5, 0), (0, 1.5)])) < 0.12


def test_straight_lines_are_not_bent():
    assert abs(learnt(MOUNTED, 200, at_once=10).status().distortion) < 0.06


def test_it_is_not_settled_while_everyone_walks_across_a_long_lens():
    camera = Camera(5, 8, 40)
    ground = learnt(camera, 300, at_once=10, area=((-6, 22), (6, 34)), headings=(-2, 2))
    assert ground.status().settled < 0.3
    teach(ground, camera, 300, start=100, at_once=10, area=((-6, 22), (6, 34)))
    assert ground.status().settled > 0.6
    assert ground.status().field_of_view == pytest.approx(40, abs=6)


def test_one_person_who_paces_about_for_long_does_not_settle_it():
    ground, turns = Ground(Optics()), np.arange(400) * 0.4
    boxes = centred(MOUNTED.boxes(np.c_[4 * np.cos(turns), 12 + 4 * np.sin(turns)], 1.95))
    for k in range(399):
        ground.learn(1.5 * k, np.array([1]), boxes[None, k : k + 2], 1.5, 0, MOUNTED.size)
    assert ground.status().settled < 0.7


def test_a_rush_through_one_corner_does_not_push_out_the_rest_of_the_picture():
    ground = Ground(Optics())
    teach(ground, MOUNTED, 100, at_once=10, area=((-9, 8), (-4, 20)))
    teach(ground, MOUNTED, 3000, start=100, at_once=100, area=((4, 10), (6, 12)))
    strides = msgspec.json.decode(ground.dump(), type=StoredGround).strides
    assert len(strides) < 1.1 * MAX_STRIDES
    assert len({person for person, _, boxes in strides if boxes[0][0] < 0}) > 90
    assert ground.status().bumps == 0


@pytest.mark.parametrize(
    ("degrees", "people", "every", "sway"), [(6, 40, 1.5, 0), (-6, 60, 15, 0), (-6, 40, 1.5, 40), (2.5, 150, 1.5, 0)]
)
def test_a_bump_is_noticed_after_hours(degrees, people, every, sway):
    """Tilted up, it makes people too short. Unless it was seen to move, they could be children for five minutes."""
    ground, bumped = Ground(Optics()), dataclasses.replace(MOUNTED, pitch=MOUNTED.pitch + degrees)
    time = teach(ground, bumped, 1, start=teach(ground, MOUNTED, 1000, every=600, at_once=50), sway=sway)
    teach(ground, bumped, people, start=time, every=every)
    assert ground.status().bumps == 1
    assert distance_error(ground, bumped, np.array([(-2, 9), (2, 9), (0, 12)])) < 0.12


@pytest.mark.parametrize("tall", [1.15, 1.45])
def test_a_class_of_children_does_not_undo_what_was_learnt_in_hours(tall):
    ground = Ground(Optics())
    time = teach(ground, MOUNTED, 1000, every=600, at_once=50)
    for _ in range(2):
        time = teach(ground, MOUNTED, 30, start=teach(ground, MOUNTED, 30, start=time, tall=tall), every=20)
    assert ground.status().bumps == 0
    assert distance_error(ground, MOUNTED, np.array([(-2, 9), (2, 9), (0, 12)])) < 0.06


def test_a_mounted_camera_keeps_its_plane_when_people_make_it_seem_to_sway():
    ground = Ground(Optics())
    time = teach(ground, MOUNTED, 60)
    teach(ground, MOUNTED, 10, start=teach(ground, MOUNTED, 15, start=time, sway=40))
    assert (ground.status().settled, ground.status().bumps) == (1, 0)


def speeds(ground, camera, boxes):
    """From each box to the next, which is a fifth of a second older."""
    return np.hypot(*np.diff(ground.locate(centred(boxes)[None], camera.size, 0.2)[0], axis=0).T) / 0.2


@pytest.mark.parametrize("people", [0, 3, 60])
@pytest.mark.parametrize("caption", [0, 15, 60])
def test_a_walker_who_comes_in_from_under_the_top_edge_or_a_caption_is_no_runner(people, caption):
    camera = Camera(6.5, 35, 55, (640, 480))
    ground = learnt(camera, people, area=((-3, 7), (3, 14)))
    boxes = camera.boxes([(0, ahead) for ahead in np.arange(12, 30, 0.26)])
    hidden = np.maximum(caption - boxes[:, 1], 0)
    boxes += np.outer(hidden, (0, 1, 0, -1))
    each_second = np.convolve(speeds(ground, camera, boxes[boxes[:, 3] > hidden / 2]), np.ones(5) / 5)
    assert each_second.max() < (2 if people == 60 else 4)


@pytest.mark.parametrize("camera", [MOUNTED, Camera(1.7, 3, 65)], ids=str)
@pytest.mark.parametrize("way", [(1, 0), (0, 1)])
def test_a_sprinter_is_one_in_any_direction(camera, way):
    boxes = camera.boxes((0, 10) + 6 * 0.2 * np.outer(np.arange(6), way))
    assert speeds(learnt(camera, 60), camera, boxes).mean() == pytest.approx(6, rel=0.2)
    assert speeds(Ground(Optics()), camera, boxes).mean() > 3.5
