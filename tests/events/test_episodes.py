from dataclasses import replace

import numpy as np
import pytest

from groupwatch.events import activities
from groupwatch.records import Scene
from tests.rig.scenes import NOBODY, Stage, doing

PAIR = 1, 2


@pytest.mark.parametrize("fps", [5, 10, 30])
def test_an_activity_has_one_start_and_one_end(fps):
    stage = Stage(fps=fps).play(1).play(20, doing("talking", PAIR)).play(20)
    started, ended = stage.events("activity")
    assert (started.type, started.activity, started.members, started.group) == ("activity.started", "talking", PAIR, 1)
    assert (ended.type, ended.episode) == ("activity.ended", started.episode)
    assert started.since == pytest.approx(1, abs=0.01)
    assert started.duration_s < 3
    assert ended.duration_s == pytest.approx(20, abs=0.7)


def test_a_flicker_is_not_told():
    stage = Stage()
    for _ in range(20):
        stage.play(0.3, doing("chasing", PAIR)).play(4)
    assert stage.news == []


def test_a_doubtful_activity_is_not_told():
    assert Stage().play(60, doing("talking", PAIR, confidence=0.2)).events("activity") == []


def test_five_minutes_of_wavering_give_one_start_one_alert_and_one_end():
    stage, random = Stage(), np.random.default_rng(1)
    while stage.time < 300:
        stage.play(random.uniform(1, 3), doing("queuing", range(6), confidence=random.uniform(0.6, 0.8)))
        stage.play(random.uniform(0.3, 1), doing("waiting", range(6), confidence=0.4))
    stage.play(600)
    assert stage.types("activity") == ["activity.started", "activity.ended"]
    assert [(alert.rule, alert.state) for alert in stage.alerts()] == [
        ("long-queue", "raised"),
        ("long-queue", "cleared"),
    ]


def test_an_episode_outlives_a_new_group_id_and_a_complete_change_of_people():
    stage = Stage()
    for front in range(10):
        stage.play(3, doing("queuing", range(front, front + 3), first_id=front))
    assert stage.types("activity") == ["activity.started"]


def test_separate_groups_have_separate_episodes():
    started = Stage().play(5, doing("talking", PAIR, (3, 4))).events("activity")
    assert [(event.group, event.members) for event in started] == [(1, PAIR), (2, (3, 4))]


@pytest.mark.parametrize("activity", ["gathering", "dismissal", "crossing"])
def test_what_groups_do_with_each_other_is_one_episode(activity):
    (started,) = Stage().play(5, doing(activity, PAIR, (3, 4), (5,))).events("activity")
    assert (started.activity, started.group, started.members) == (activity, None, (1, 2, 3, 4, 5))


def test_a_gap_between_frames_is_no_evidence():
    stage = Stage()
    stage.play(0.1)
    stage.time += 1000
    assert stage.play(0.1, doing("chasing", PAIR)).news == []


def test_an_activity_that_resumes_in_time_is_the_same_episode():
    stage = Stage().play(5, doing("talking", PAIR)).play(activities.ENDED_S - 1).play(5, doing("talking", PAIR))
    assert stage.types("activity") == ["activity.started"]


def test_a_group_tells_only_of_changes_that_last():
    stage = Stage().play(5, doing("walking", PAIR)).play(1, doing("walking", (1, 2, 9))).play(5, doing("walking", PAIR))
    stage.play(5, doing("walking", (1, 2, 3))).play(10, NOBODY)
    assert [(event.type, event.members) for event in stage.events("group")] == [
        ("group.formed", PAIR),
        ("group.changed", (1, 2, 3)),
        ("group.ended", (1, 2, 3)),
    ]
    assert len({event.episode for event in stage.events("group")}) == 1


def test_a_queue_has_its_length_and_its_measured_wait():
    """One person joins and one is served every 10 s, so in a queue of four each waits 40 s."""
    stage = Stage().play(5, doing("queuing", range(4)))
    assert stage.monitor.counts().queues[0].wait_s is None
    for front in range(12):
        stage.play(10, doing("queuing", range(front, front + 4)))
    (queue,) = stage.monitor.counts().queues
    assert queue.length == 4
    assert queue.wait_s == pytest.approx(40, abs=1)
    assert queue.longest_wait_s == pytest.approx(40, abs=1)
    assert stage.play(20).monitor.counts().queues == []


def test_an_activity_soon_ends_when_its_people_surely_do_something_else():
    stage = Stage().play(5, doing("gathering", PAIR)).play(2.5, doing("talking", PAIR))
    assert [event.activity for event in stage.events("activity.ended")] == ["gathering"]


def test_an_activity_rests_before_it_starts_again():
    stage = Stage().play(5, doing("talking", PAIR)).play(2, doing("walking", PAIR)).play(4, doing("talking", PAIR))
    talks = [event.type for event in stage.events("activity") if event.activity == "talking"]
    assert talks == ["activity.started", "activity.ended"]
    assert stage.play(2, doing("talking", PAIR)).events("activity.started")[-1].activity == "talking"


def test_a_group_is_told_as_soon_whatever_the_rest_of_the_picture_does():
    busy = replace(doing("queuing", range(4)), scene=Scene("walking", 0.9, tuple(range(10, 30))))
    assert [event.activity for event in Stage().play(3, busy).events("activity")] == ["queuing"]


def test_a_group_that_no_word_fits_forms_but_starts_no_activity():
    (event,) = Stage().play(10, doing(None, PAIR)).news
    assert (event.type, event.activity) == ("group.formed", None)


def test_scattering_starts_at_once_and_only_once():
    running = replace(NOBODY, scene=Scene("scattering", 0.9, tuple(range(8))))
    stage = Stage().play(1).play(0.1, running)
    assert stage.types("activity") == ["activity.started"]
    assert stage.play(30).types("activity") == ["activity.started", "activity.ended"]
