import numpy as np
import pytest

from groupwatch.camera.timestamps import LiveClock

TAKEN = np.arange(1, 1500) / 25
JITTER = np.random.default_rng(0).exponential(0.05, len(TAKEN))


def arrivals(delays):
    return np.maximum.accumulate(TAKEN + delays) + 1e-6 * np.arange(len(TAKEN))


def times(stamps, arrived):
    clock = LiveClock(0)
    return np.array([clock.time(stamp, at) for stamp, at in zip(stamps, arrived, strict=True)])


@pytest.mark.parametrize(
    "delays",
    [JITTER, -TAKEN % 0.5, np.where(TAKEN > 20, 24 - TAKEN, 0).clip(0), (3 - TAKEN).clip(0)],
    ids=["jitter", "bursts", "a stall", "a backlog at the start"],
)
def test_the_network_does_not_change_the_steps(delays):
    assert np.diff(times(TAKEN + 777, arrivals(delays))) == pytest.approx(0.04)


@pytest.mark.parametrize(
    "stamps",
    [TAKEN + 9000 * (np.arange(len(TAKEN)) % 14 == 13), TAKEN + 3600 * (TAKEN > 20), TAKEN % 7, 0 * TAKEN, TAKEN // 1],
    ids=["strays", "a jump", "restarts", "stuck", "whole seconds"],
)
def test_arrival_times_stand_in_for_unsound_timestamps(stamps):
    assert np.diff(times(stamps, TAKEN)) == pytest.approx(0.04)


@pytest.mark.parametrize("rate", [0.5, 25 / 30, 2])
def test_a_clock_that_runs_at_the_wrong_rate_is_given_up(rate):
    found = times(rate * TAKEN, arrivals(JITTER))
    assert found[-1] - found[250] == pytest.approx(TAKEN[-1] - TAKEN[250], rel=0.02)


def test_a_camera_that_slows_down_in_a_still_scene_is_believed():
    taken = np.cumsum([0.04] * 100 + [1] * 20 + [0.04] * 100)
    assert np.diff(times(taken, taken + JITTER[:220] / 20)) == pytest.approx(np.diff(taken))


@pytest.mark.parametrize("fps", [16, 12.5, 5])
def test_a_drop_in_the_rate_that_the_timestamps_hide_is_found_within_a_second_and_for_good(fps):
    taken = np.where(TAKEN < 20, TAKEN, 20 + (TAKEN - 20) * 25 / fps)
    found = times(TAKEN, np.maximum.accumulate(taken + JITTER / 5 + np.where(taken > 35, 36.2 - taken, 0).clip(0)))
    later = taken > 21.2
    assert (found[later][10:] - found[later][:-10]).min() > 0.9 * 10 / fps
    assert found[-1] == pytest.approx(taken[-1], abs=1)


@pytest.mark.parametrize("delays", [JITTER, -TAKEN % 0.1, np.interp(TAKEN, (20, 20.01, 23), (0, 2, 0))])
def test_without_timestamps_a_rush_of_frames_is_spread_out_and_no_time_is_gained(delays):
    found = times([None] * len(TAKEN), arrivals(delays))
    assert (found[110:] - found[100:-10]).min() > 0.6 * 0.4
    assert found[-1] == pytest.approx(TAKEN[-1], abs=0.5)


def test_timestamps_still_count_when_a_slow_network_catches_up():
    found = times(TAKEN, arrivals(np.interp(TAKEN, (20, 22, 25), (0, 2, 0))))
    assert np.diff(found).min() > 0.9 * 0.04
