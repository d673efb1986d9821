import json

from tests.rig.program import SCRIPTED


def bench(groupwatch, scene, *words):
    groupwatch.show(scene)
    status = groupwatch.start("bench", "rtsp://127.0.0.1/scripted", "--seconds", 1.5, *words, command=SCRIPTED).wait(
        120
    )
    return status, groupwatch.printed()


def test_it_reports_each_stage_and_leaves_the_cameras_broker_and_state_alone(groupwatch, broker):
    subscriber = broker.subscribe()
    groupwatch.settings.write_text(f'state_dir = "state"\nrecord_dir = "state"\n[broker]\nurl = "{broker.url}"\n')
    result = json.loads(bench(groupwatch, "pair", "--json", "--config", groupwatch.settings)[1])
    assert list(result["stage_ms"]) == ["perception", "core", "events", "publishing"]
    assert (result["backend"], result["people"]["p50"]) == ("script", 2)
    assert not subscriber.heard
    assert not groupwatch.state.exists()


def test_a_missed_budget_is_named_and_fails(groupwatch):
    groupwatch.settings.write_text("[budgets]\ntracks_ms = 10\n")
    status, printed = bench(groupwatch, "slow", "--config", groupwatch.settings)
    assert status == 1
    assert "tracks were over budget" in printed


def test_stale_answers_fail_although_every_message_is_on_time(groupwatch):
    status, printed = bench(groupwatch, "stale")
    assert status == 1
    assert "the detector's answers miss their budget of 750 ms" in printed


def test_a_camera_that_is_away_fails_and_is_not_waited_for(groupwatch):
    assert bench(groupwatch, "unplugged") == (1, "")
    assert "it is unplugged" in groupwatch.log()
