"""Scripted scenes through the real tracker and the shipped weights."""

import cmath
from collections import Counter

import numpy as np
import pytest

from groupwatch.activity.features import FeatureExtractor
from groupwatch.activity.pairs import NEIGHBOURS, find_pairs
from groupwatch.activity.recogniser import Recogniser
from groupwatch.activity.weights import load_weights
from groupwatch.core import Core
from groupwatch.records import TRAIL_SAMPLES, Trails
from groupwatch.settings.optics import Optics
from tests.rig.street import Camera, dancers, moving, queue, ring, standing, walkway

SPOKES = [cmath.exp(1j * angle) for angle in (0.2, 1.9, 3.3, 4.9)]
SCENES = {  # actors, seconds, and the commonest interaction
    "queuing": (queue(6), 8, "standing_in_a_row"),
    "talking": (ring(3), 8, "facing_each_other"),
    "waiting": ([standing(x + 10j, -1j) for x in (-1.5, -0.6, 0.4, 1.3)], 8, "standing_side_by_side"),
    "walking": ([moving(x + 16j, -1.3j) for x in (-0.7, 0, 0.7)], 6, "walking_side_by_side"),
    "jogging": ([moving(-5 + 20j + x * (0.7 + 0.7j), 2 - 2j) for x in (-0.9, 0, 0.9)], 5, "running_side_by_side"),
    "chasing": ([moving(x + 20j, 4.0) for x in (-10, -7)], 4, "running_in_file"),
    "dancing": (dancers(4, facing=-1j), 8, "dancing_together"),
    "gathering": ([moving(13j + 6 * spoke, -1.1 * spoke) for spoke in SPOKES], 4.5, "approaching"),
    "crossing": (
        [moving(x + y * 1j, -x / 3.5) for x, y in ((-4.5, 10), (-4.5, 10.7), (4.5, 12), (4.5, 12.7))],
        5,
        None,
    ),
}


def commonest(values):
    return Counter(values).most_common(1)[0][0]


def after(seconds, told):
    return [activity_result for time, activity_result in told.items() if time >= seconds]


@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("activity", SCENES)
def test_each_activity_is_found_at_any_frame_rate(activity, fps):
    actors, seconds, interaction = SCENES[activity]
    told = after(1.5, Camera(fps=fps).watch(actors, seconds))
    assert commonest(it.scene.activity for it in told) == activity
    if interaction:
        assert commonest(pair.kind for it in told for pair in it.interactions) == interaction


def test_people_who_talked_and_go_their_ways_are_a_dismissal():
    def guest(spoke):
        return lambda time: (13j + spoke * (0.7 + 1.2 * max(time - 6, 0)), spoke if time > 6 else -spoke)

    told = after(7.5, Camera().watch([guest(spoke) for spoke in SPOKES], 10))
    assert commonest(it.scene.activity for it in told) == "dismissal"
    assert not told[-1].groups


@pytest.mark.parametrize("camera", [Camera(height=3, pitch=12), Camera(height=7, pitch=32)], ids=["3 m", "7 m"])
def test_a_queue_beside_a_busy_walkway_is_one_group_that_lasts(camera):
    told = after(5, camera.watch([*queue(6), *walkway(30)], 30))
    queues = [[group for group in it.groups if group.activity == "queuing"] for it in told]
    assert np.mean([[len(group.members) for group in found] == [6] for found in queues]) > 0.9
    assert len({group.id for found in queues for group in found}) == 1
    strangers = [sum(len(group.members) for group in it.groups) - 6 for it in told]
    assert np.mean(strangers) < 0.25 * np.mean([len(it.actions) - 6 for it in told])


def test_two_conversations_are_two_groups():
    told = after(2, Camera().watch([*ring(2, -1.8 + 10j), *ring(3, 1.8 + 11j)], 8))
    assert {tuple(sorted(len(group.members) for group in it.groups)) for it in told} == {(2, 3)}


def test_conversations_back_to_back_are_told_apart():
    told = after(3, Camera(height=6, pitch=30).watch([*ring(3, -2 + 10j), *ring(4, 10j), *ring(2, 2.1 + 10j)], 8))
    assert commonest(tuple(sorted(len(group.members) for group in it.groups)) for it in told) == (2, 3, 4)


@pytest.mark.parametrize(("activity", "way"), [("gathering", -1), ("dismissal", 1)])
def test_one_who_joins_or_leaves_a_conversation_makes_the_scene(activity, way):
    def visitor(time):
        gone = max(way * (time - 8), 0)
        return 0.8 + 10j + 1.1 * gone, way if gone else -1

    told = Camera().watch([*ring(4)[1:], visitor], 11)
    during = [it for time, it in told.items() if 1 < way * (time - 8) < 3]
    assert commonest((it.scene.activity, len(it.scene.members)) for it in during) == (activity, 4)
    assert commonest(group.activity for it in during for group in it.groups) == "talking"


@pytest.mark.parametrize("heading", [1, 1j, -1j, -0.7 + 0.7j])
def test_one_walker_is_never_said_to_run(heading):
    told = Camera(fps=10).watch([moving(12j - 4 * heading, 1.3 * heading)], 6).values()
    assert {action for it in told for action in it.actions.values()} <= {"walking", "standing"}
    assert commonest(it.scene.activity for it in told) == "walking"


@pytest.mark.parametrize("heading", [1, 1j, -1j, -0.7 + 0.7j])
def test_sprinters_run_in_any_direction_under_a_slow_detector(heading):
    runners = [moving(17j + (2j * lane - 7) * heading, 4.5 * heading) for lane in (-1, 0, 1)]
    told = after(1.2, Camera(height=7, pitch=25, fps=4, on_video=True).watch(runners, 3))
    assert np.mean([action == "running" for it in told for action in it.actions.values()]) > 0.9


def test_no_word_fits_a_fight():
    def fighter(side):
        def pose(time):
            knot = 10j + 1.1 * np.sin(1.1 * time) + 0.7j * np.sin(0.8 * time)
            outward = cmath.exp(1j * (side + 1.3 * np.sin(0.9 * time)))
            return knot + outward * (0.55 + 0.3 * np.sin(2.6 * time + side)), -outward, 1.6 + 0.08 * np.sin(4 * time)

        return pose

    told = after(3, Camera().watch([fighter(0), fighter(np.pi)], 10))
    assert commonest(group.activity for it in told for group in it.groups) is None
    assert commonest(it.scene.activity for it in told) is None


@pytest.mark.parametrize("heading", [1, -1j])
def test_two_who_run_briskly_abreast_are_no_chase(heading):
    runners = [moving(20j + (side * 1j - 8) * heading, 3.4 * heading) for side in (0, 0.9)]
    known = Optics(field_of_view=65, mounting_height=4)  # two runners alone do not tell how fast they come nearer
    assert commonest(it.scene.activity for it in after(1.5, Camera().watch(runners, 5, optics=known))) == "jogging"


@pytest.mark.parametrize("speed", [3, 6])
def test_people_whom_the_camera_is_driven_past_are_not_running(speed):
    core, scenes = Core(Optics(), load_weights(None)), []
    passed = [moving(x + (13 + x % 3) * 1j, -speed) for x in np.arange(-8, 8 * speed + 8, 2.6)]
    for time, _, seen in Camera(height=2.5, pitch=6).film(passed, 8):
        seen.boxes[:, 1] += 25 * np.sin(2.5 * time) + 6 * np.sin(11 * time)  # the road is uneven
        scenes.append(core.step(time, seen)[1].scene.activity)
    assert not {"chasing", "jogging"} & set(scenes[30:])


@pytest.mark.parametrize("facing", [None, -1j, 1])
def test_dancing_is_found_whatever_the_facing(facing):
    assert commonest(it.scene.activity for it in after(2, Camera().watch(dancers(4, facing), 8))) == "dancing"


def test_people_without_a_facing_are_not_taken_for_dancers():
    told = after(1, Camera().watch([standing(x + 10j, None) for x in range(-2, 3)], 15))
    assert "dancing" not in {it.scene.activity for it in told}


@pytest.mark.parametrize("other", [Camera(mirrored=True), Camera(size=(640, 360))], ids=["mirrored", "smaller"])
def test_a_mirror_or_another_picture_size_gives_the_same_answers(other):
    actors = [*queue(4), *ring(3, 3 + 15j), *walkway(8, every=2.5)]

    def without_ids(told):
        groups = sorted((len(group.members), group.activity) for group in told.groups)
        return sorted(told.actions.values()), groups, sorted(it.kind for it in told.interactions), told.scene.activity

    for one, two in zip(Camera().watch(actors, 8).values(), other.watch(actors, 8).values(), strict=True):
        assert without_ids(one) == without_ids(two)
        assert one.scene.confidence == pytest.approx(two.scene.confidence, abs=0.01)


def random_trails(people, rng):
    """Wild ones: people on one spot, leaps, single samples, nobody in view."""
    position = rng.normal(0, rng.choice([0, 0.1, 5]), (people, TRAIL_SAMPLES, 2)).cumsum(1) + rng.integers(
        3, size=(people, 1, 2)
    )
    boxes, facing = (
        rng.uniform(5, 300, (people, TRAIL_SAMPLES, 4)),
        rng.integers(-1, 2, (people, TRAIL_SAMPLES, 2)) * 0.7,
    )
    length = rng.integers(1, TRAIL_SAMPLES + 1, people)
    unborn = np.arange(TRAIL_SAMPLES) >= length[:, None]
    position[unborn], boxes[unborn], facing[unborn] = np.nan, np.nan, 0
    unseen = rng.choice([0.0, 0.0, 1.0, 20.0], people)
    ids = np.sort(rng.choice(60, people, replace=False)) + 1
    return Trails(ids, length / 10, unseen, unseen < 2, position, boxes, facing, rng.choice([0.0, 3.0, 1e4]))


def test_any_trails_give_a_sound_activity_result():
    rng, recogniser = np.random.default_rng(0), Recogniser(load_weights(None))
    for step in range(200):
        trails = random_trails(rng.choice([0, 1, 2, 3, 40]), rng)
        told = recogniser.update(step / 3, trails)
        members, placed = [member for group in told.groups for member in group.members], set(trails.ids[trails.placed])
        assert set(trails.ids[trails.age > 1].tolist()) <= set(told.actions) <= set(trails.ids.tolist())
        assert len(members) == len(set(members)) and set(members) <= set(trails.ids.tolist())
        assert all(len(g.members) > 1 and placed & set(g.members) and 0 <= g.confidence <= 1 for g in told.groups)
        assert all(pair.a < pair.b and {pair.a, pair.b} <= placed for pair in told.interactions)
        assert set(told.scene.members) <= placed
        assert 0 <= told.scene.confidence <= 1 if told.scene.activity else told.scene.confidence is None
        assert len(placed) > 1 or told.scene.activity in (None, "walking", "waiting", "jogging")


def test_no_feature_depends_on_the_width_of_a_box():
    trails = random_trails(6, np.random.default_rng(3))
    before = FeatureExtractor().extract(0, trails)
    trails.boxes[..., 0] -= 10
    trails.boxes[..., 2] += 20
    for one, two in zip(before.graph, FeatureExtractor().extract(0, trails).graph, strict=True):
        assert one == pytest.approx(two, abs=1e-4)


def test_each_person_is_paired_with_their_nearest():
    place = np.random.default_rng(0).uniform(0, 12, (40, 2)) @ [1, 1j]
    nearest = np.abs(place[:, None] - place).argsort(1)[:, 1 : NEIGHBOURS + 1]
    expected = sorted({(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row})
    assert list(map(tuple, find_pairs(place).tolist())) == expected
