from dataclasses import replace
from datetime import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from groupwatch.events.records import Event
from groupwatch.settings.site import DEFAULT_RULES, Line, Rule, Zone
from tests.rig.scenes import NOBODY, Stage, assert_paired, doing

TILLS = {"tills": Zone(((0.4, 0), (1, 0), (1, 1), (0.4, 1)))}
QUEUE = doing("queuing", range(6))


def states(stage):
    return [alert.state for alert in stage.alerts()]


def test_a_long_queue_is_raised_with_a_sentence_and_cleared():
    raised, cleared = Stage(TILLS).play(100, QUEUE).play(20).alerts()
    assert (raised.rule, raised.size, raised.zones) == ("long-queue", 6, ("tills",))
    assert raised.message == "6 people have been queuing at tills for 30 s"
    assert (cleared.state, cleared.episode) == ("cleared", raised.episode)
    assert cleared.duration_s == pytest.approx(100, abs=3)


def test_a_rule_counts_those_who_run_anywhere_or_in_a_zone():
    actions = {1: "running", 2: "running", 3: "walking", 4: "running"}
    feet = {1: (100, 500), 2: (500, 500), 3: (600, 500), 4: (700, 500)}
    asked = {"three": (3, None), "four": (4, None), "two there": (2, "tills"), "three there": (3, "tills")}
    rules = {name: Rule("running", size, min_duration_s=2, zone=zone) for name, (size, zone) in asked.items()}
    stage = Stage(TILLS, rules=rules).play(4, replace(NOBODY, actions=actions), feet)
    assert {alert.rule: alert.message for alert in stage.alerts()} == {
        "three": "3 people have been running for 2 s",
        "two there": "2 people have been running at tills for 2 s",
    }
    stage.play(7, replace(NOBODY, actions=dict.fromkeys(actions, "walking")), feet)
    assert states(stage) == ["raised", "raised", "cleared", "cleared"]


@pytest.mark.parametrize(
    "changes",
    [{"activity": "talking"}, {"min_size": 7}, {"min_duration_s": 21}, {"min_confidence": 0.95}, {"zone": "exit"}],
)
def test_each_condition_can_hold_an_alert_back(changes):
    zones = TILLS | {"exit": Zone(((0, 0), (0.3, 0), (0, 1)))}
    met = {"activity": "queuing", "min_size": 6, "min_duration_s": 10, "min_confidence": 0.9, "zone": "tills"}
    stage = Stage(zones, rules={"met": Rule(**met), "unmet": Rule(**met | changes)}).play(20, QUEUE)
    assert [alert.rule for alert in stage.alerts()] == ["met"]


@pytest.mark.parametrize(
    ("hours", "now", "on"),
    [((9, 17), 9, True), ((9, 17), 17, False), ((22, 6), 23, True), ((22, 6), 5, True), ((22, 6), 12, False)],
)
def test_hours_of_the_day(hours, now, on):
    stage = Stage(rules={"r": Rule("queuing", hours=tuple(map(time, hours)))})
    stage.clock = time(now)
    assert states(stage.play(5, QUEUE)) == ["raised"] * on


def test_a_cooldown_delays_the_next_alert_but_does_not_lose_it():
    stage = Stage(rules={"r": Rule("queuing", cooldown_s=60)}).play(5, QUEUE).play(10).play(50, QUEUE)
    assert states(stage) == ["raised", "cleared"]
    assert states(stage.play(10, QUEUE)) == ["raised", "cleared", "raised"]


def test_someone_present_in_a_zone():
    stage = Stage(TILLS, rules={"r": Rule("present", zone="tills", min_duration_s=5)}).play(20, feet={1: (100, 500)})
    (raised,) = stage.play(7, feet={1: (700, 500)}).alerts()
    assert raised.message == "1 person has been present at tills for 5 s"


def test_a_lost_camera_ends_everything_and_raises_its_own_alert():
    stage = Stage(TILLS).play(40, QUEUE)
    ends = stage.monitor.step_without_camera(45, since=40)
    assert len(ends) == len(stage.news)
    assert {item.interrupted for item in ends} == {"camera_lost"}
    assert stage.monitor.counts().people == 0
    (raised,) = [alert for now in range(46, 100) for alert in stage.monitor.step_without_camera(now, since=40)]
    assert raised.message == "The camera has sent no picture for 10 s"
    stage.time = 99.1
    assert stage.play(1).alerts()[-1].message == "The camera is back after 59 s"


def test_new_settings_disturb_only_what_they_change():
    stage = Stage(TILLS, rules={"kept": Rule("queuing"), "gone": Rule("queuing")}).play(5, QUEUE)
    (cleared,) = stage.monitor.configure(TILLS, {}, {"kept": Rule("queuing"), "new": Rule("queuing")})
    assert (cleared.rule, cleared.interrupted) == ("gone", "settings_changed")
    stage.news.clear()
    assert [alert.rule for alert in stage.play(5, QUEUE).news] == ["new"]


ACTS = st.tuples(
    st.floats(0, 8),
    st.sampled_from(["queuing", "walking", "gathering", "chasing", "lose the camera", "reload"]),
    st.sets(st.integers(1, 9)),
    st.floats(0, 1),
)


@given(st.lists(ACTS, max_size=25))
@settings(max_examples=100, deadline=None, derandomize=True)
def test_whatever_happens_every_start_has_one_end(acts):
    rules = {**DEFAULT_RULES, "any": Rule("present", cooldown_s=0), "queue": Rule("queuing", cooldown_s=0)}
    lines = {"door": Line((0.5, 0), (0.5, 1))}
    stage = Stage(TILLS, lines, rules, fps=3)
    for seconds, what, people, share in acts:
        if what == "lose the camera":
            stage.time += 2 * seconds
            stage.news += stage.monitor.step_without_camera(stage.time, since=stage.time - 2 * seconds)
        elif what == "reload":
            stage.news += stage.monitor.configure(TILLS if share > 0.5 else {}, lines, rules if people else {})
        else:
            parties = sorted(people)[::2], sorted(people)[1::2]
            stage.play(seconds, doing(what, *parties, confidence=share), dict.fromkeys(people, (1000 * share, 500)))
    news = stage.news + stage.monitor.interrupt("stopped")
    assert_paired((item.episode, item.type if isinstance(item, Event) else item.state) for item in news)
    assert all(item.duration_s >= 0 for item in news)
