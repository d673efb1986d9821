"""The service against a real mosquitto."""

import json
import os
import random
import re
import signal
import socket
import sys
import time
from pathlib import Path

import jinja2
import pytest

from tests.rig import until
from tests.rig.scenes import BUSY, EVERYWHERE, SOMEONE, assert_nothing_lost, write_walkers

PASSWORD = "a@b:c/d#e?f%23 $g"


def stop(process):
    process.terminate()
    assert process.wait(5) == 0


def test_each_topic_has_its_promised_qos_and_retention(groupwatch, broker, tmp_path):
    subscriber = broker.subscribe(qos=2)
    groupwatch.settings.write_text(f"{SOMEONE}[broker]\nurl = '{broker.url}'\nprefix = 'site/floor'")
    replay = "replay", write_walkers(tmp_path / "d.csv"), "--fps", 10, "--size", "640x480"
    groupwatch(*replay, "--config", groupwatch.settings)
    until(lambda: subscriber.raw("availability") == [b"online", b"offline"])
    root, retained = f"site/floor/{socket.gethostname()}/", {"status", "counts", "availability"}
    promised = {("tracks", 0), ("groups", 0), ("events", 1), ("alerts", 1), *((leaf, 1) for leaf in retained)}
    assert {(heard.topic.removeprefix(root), heard.qos) for heard in subscriber.heard} == promised

    newcomer = broker.subscribe()
    newcomer.client.publish("last", "after all that is retained")
    until(lambda: newcomer.heard and newcomer.heard[-1].topic == "last")
    assert {heard.topic.removeprefix(root) for heard in newcomer.heard[:-1]} == retained


def test_a_broker_that_starts_late_gets_the_events_but_no_old_tracks(groupwatch, mosquitto):
    subscriber = mosquitto.start().subscribe()
    mosquitto.kill()
    service = groupwatch.serve("--broker", mosquitto.url, settings=BUSY)
    groupwatch.awaits("events", type="zone.entered")
    assert "cannot be reached" in groupwatch.awaits("status", state="degraded")["problems"][0]
    last_offline = groupwatch.wrote("tracks")[-1]["frame"]
    mosquitto.start_unseen_by(service)
    assert until(lambda: subscriber.on("tracks"))[0]["frame"] >= last_offline
    until(lambda: subscriber.on("status", state="running"))
    stop(service)
    assert assert_nothing_lost(groupwatch, subscriber) >= 3


def test_twenty_broker_kills_lose_no_event(groupwatch, mosquitto):
    subscriber, dice = mosquitto.start().subscribe(), random.Random(0)
    settings = f"{BUSY}[broker]\nprotocol = '5'"
    service = groupwatch.serve("--broker", mosquitto.url, scene="pacing", settings=settings)
    groupwatch.awaits("events")
    for _ in range(20):
        time.sleep(dice.uniform(0, 0.1))
        mosquitto.kill()
        known = len(subscriber.raw("availability"))
        mosquitto.start_unseen_by(service)
        until(lambda known=known: b"online" in subscriber.raw("availability")[known:])
    stop(service)
    assert_nothing_lost(groupwatch, subscriber)
    assert len(groupwatch.wrote("events", type="line.crossed")) > 20


def test_twenty_crashes_lose_no_event_and_leave_none_open(groupwatch, broker):
    subscriber, dice = broker.subscribe(), random.Random(0)
    supervisor = groupwatch.serve("--broker", broker.url, scene="pacing", settings=BUSY, env={"RESTART": "always"})
    for life in range(1, 21):
        until(lambda life=life: groupwatch.wrote("tracks", seq=1)[life - 1 :])
        time.sleep(dice.uniform(0, 1))
        if life == 20:
            groupwatch.show("empty")
        os.kill(int((groupwatch.folder / "pid").read_text()), signal.SIGKILL)
    until(lambda: groupwatch.wrote("tracks", seq=1)[20:])
    assert b"offline" in subscriber.raw("availability")

    newcomer = broker.subscribe()
    until(lambda: newcomer.on("counts", people=0) and newcomer.raw("availability") == [b"online"])
    assert not any(newcomer.on("counts")[0]["rules"].values())
    assert not [heard for heard in newcomer.heard if heard.retained and heard.topic.endswith(("alerts", "events"))]
    os.kill(int((groupwatch.folder / "pid").read_text()), signal.SIGTERM)
    assert supervisor.wait(5) == 0
    assert assert_nothing_lost(groupwatch, subscriber) > 20
    assert subscriber.on("events", interrupted="crashed") and subscriber.on("alerts", interrupted="crashed")


def test_a_frozen_broker_is_noticed_and_found_again(groupwatch, broker):
    subscriber = broker.subscribe()
    service = groupwatch.serve("--broker", broker.url, scene="pacing", settings=f"{BUSY}[broker]\nkeepalive_s = 1")
    until(lambda: subscriber.on("tracks"))
    broker.freeze()
    groupwatch.awaits("status", state="degraded")
    frame = groupwatch.wrote("tracks")[-1]["frame"]
    broker.thaw()
    until(lambda: subscriber.on("tracks")[-1]["frame"] > frame and subscriber.raw("availability")[-1] == b"online")
    stop(service)
    assert_nothing_lost(groupwatch, subscriber)


def test_a_stop_on_a_stalled_link_is_prompt_and_its_ends_come_later(groupwatch, broker):
    subscriber = broker.subscribe()
    service = groupwatch.serve("--broker", broker.url, settings=BUSY)
    until(lambda: subscriber.on("alerts"))
    broker.freeze()
    stop(service)
    assert groupwatch.wrote("alerts", state="cleared", interrupted="stopped")
    broker.thaw()
    groupwatch.serve("--broker", broker.url, scene="empty")
    assert_nothing_lost(groupwatch, subscriber)


def test_two_cameras_do_not_collide_and_names_stay_inside_the_prefix(groupwatch, broker):
    subscriber = broker.subscribe()
    services = [groupwatch.serve("--broker", broker.url, camera=name) for name in ("a", "a/+#")]
    until(lambda: subscriber.on("tracks", camera="a")[5:] and subscriber.on("tracks", camera="a/+#")[5:])
    assert groupwatch("status", "--broker", broker.url, "--camera", "a/+#", status=None).stdout.startswith("a/+#  ")
    for service in services:
        stop(service)
    assert {heard.topic.rsplit("/", 1)[0] for heard in subscriber.heard} == {"groupwatch/a", "groupwatch/a%2F%2B%23"}
    assert broker.log().count(" as groupwatch:") == 2
    assert groupwatch("status", "--broker", broker.url, status=1).stdout == "a     offline\na/+#  offline\n"


def test_home_assistant_is_told_again_after_its_birth_and_a_broker_restart(groupwatch, broker):
    subscriber = broker.subscribe()
    name = 'it\'s "{{ 1 }}" é'
    settings = f"[home_assistant]\nenabled = true\n[zones.{json.dumps(name)}]\n{EVERYWHERE}{BUSY}"
    groupwatch.serve("--broker", broker.url, settings=settings)
    until(lambda: any(counts["zones"][name]["people"] == 2 for counts in subscriber.on("counts")))
    states = {}
    for component in subscriber.on("config")[0]["components"].values():
        latest = subscriber.on(component["state_topic"].rsplit("/", 1)[1])[-1]
        template = jinja2.Template(component["value_template"], undefined=jinja2.StrictUndefined)
        states[component["name"]] = template.render(value_json=latest)
    expected = {"People": "2", f"People at {name}": "2", "someone": "ON", "chasing": "OFF", "Queue wait": "None"}
    assert expected.items() <= states.items()

    subscriber.client.publish("homeassistant/status", "online")
    until(lambda: len(subscriber.raw("config")) == len(subscriber.raw("availability")) == 2)
    broker.kill()
    newcomer = broker.start().subscribe()
    until(lambda: all(map(newcomer.raw, ["config", "availability", "counts", "status"])))


def test_home_assistant_loses_the_entities_of_what_was_removed_also_across_restarts(groupwatch, broker):
    subscriber, enabled = broker.subscribe(), "[home_assistant]\nenabled = true\n"

    def withdrawn(count):
        """In the discovery message of this number."""
        components = until(lambda: subscriber.on("config")[count - 1 :])[0]["components"]
        return {key.rsplit("_", 1)[0]: component for key, component in components.items() if len(component) == 1}

    sensor, rule = {"platform": "sensor"}, {"rule_someone": {"platform": "binary_sensor"}}
    service = groupwatch.serve("--broker", broker.url, settings=enabled + BUSY)
    assert withdrawn(1) == {}
    groupwatch.settings.write_text(enabled + BUSY.removesuffix(SOMEONE))
    service.send_signal(signal.SIGHUP)
    assert withdrawn(2) == rule
    stop(service)
    service = groupwatch.serve("--broker", broker.url, settings=enabled)
    assert withdrawn(3) == rule | {"zone_all": sensor, "in_middle": sensor, "out_middle": sensor}
    stop(service)
    groupwatch.serve("--broker", broker.url, settings=enabled + BUSY.removesuffix(SOMEONE))
    assert withdrawn(4) == rule


def test_a_snapshot_goes_with_an_alert_only_when_asked_for(groupwatch, broker):
    subscriber = broker.subscribe()
    rule = '[rules."a/b"]\nactivity = "present"\nmin_duration_s = 1\n'
    for camera, settings in (("plain", rule), ("asked", f"{rule}[snapshots]\nenabled = true")):
        groupwatch.serve("--broker", broker.url, camera=camera, settings=settings)
        until(lambda camera=camera: subscriber.on("alerts", camera=camera))
    topic = "groupwatch/asked/snapshots/a%2Fb"
    assert [alert["snapshot"] for alert in subscriber.on("alerts")] == [None, topic]
    pictures = until(lambda: [heard for heard in subscriber.heard if heard.payload.startswith(b"\xff\xd8")])
    assert [picture.topic for picture in pictures] == [topic]


def test_a_message_that_the_broker_refuses_is_kept(groupwatch, mosquitto):
    (rights := mosquitto.folder / "rights").write_text(
        "topic groupwatch/door/status\ntopic groupwatch/door/availability\n"
    )
    mosquitto.start(f"allow_anonymous true\nacl_file {rights}")
    service = groupwatch.serve("--broker", mosquitto.url, settings=f"{SOMEONE}[broker]\nprotocol = '5'")
    until(lambda: "refuses messages on groupwatch/door/" in groupwatch.log())
    stop(service)
    mosquitto.kill()
    subscriber = mosquitto.start().subscribe()
    groupwatch.serve("--broker", mosquitto.url, scene="empty")
    assert assert_nothing_lost(groupwatch, subscriber) >= 1


def test_a_replay_publishes_every_frame_or_as_few_as_asked(groupwatch, broker, tmp_path):
    subscriber = broker.subscribe()
    replay = "replay", write_walkers(tmp_path / "d.csv"), "--fps", 10, "--size", "640x480", "--broker", broker.url
    groupwatch(*replay, "--camera", "all")
    groupwatch.settings.write_text("[broker]\nmax_rate = 2")
    groupwatch(*replay, "--camera", "few", "--config", groupwatch.settings)
    until(lambda: subscriber.raw("few/availability") == [b"online", b"offline"])
    assert [message["frame"] for message in subscriber.on("all/tracks")] == list(range(1, 121))
    assert len(subscriber.on("few/groups")) == pytest.approx(24, abs=1)


def test_tls_checks_both_sides(groupwatch, mosquitto):
    (server, server_key), (client, client_key) = mosquitto.certificate("server"), mosquitto.certificate("client")
    mosquitto.start(
        f"allow_anonymous true\ncertfile {server}\nkeyfile {server_key}\ncafile {client}\nrequire_certificate true"
    )
    url = f"mqtts://127.0.0.1:{mosquitto.port}"
    assert "certificate that fails" in groupwatch("test-alert", "--broker", url, status=1).stderr

    groupwatch.settings.write_text(trusting := f"[broker]\nurl = '{url}'\nca_file = '{server}'\n")
    assert "the broker" in groupwatch("test-alert", "--config", groupwatch.settings, status=1).stderr
    misnamed = "--config", groupwatch.settings, "--broker", url.replace("127.0.0.1", "localhost")
    assert "mismatch" in groupwatch("test-alert", *misnamed, status=1).stderr

    subscriber = mosquitto.subscribe()
    service = groupwatch.serve(settings=f"{BUSY}{trusting}certificate_file = '{client}'\nkey_file = '{client_key}'")
    until(lambda: subscriber.on("tracks") and subscriber.on("events"))
    stop(service)
    assert_nothing_lost(groupwatch, subscriber)


def test_a_password_with_punctuation_works_from_every_place(groupwatch, mosquitto, tmp_path, monkeypatch):
    subscriber = mosquitto.start(mosquitto.with_password("me", PASSWORD)).subscribe()
    host = f"127.0.0.1:{mosquitto.port}"
    groupwatch("test-alert", "--broker", f"mqtt://me:{PASSWORD}@{host}")
    (tmp_path / "broker-password").write_bytes(f"{PASSWORD}\r\n".encode())
    groupwatch.settings.write_text("[broker]\npassword_file = 'broker-password'")
    groupwatch("test-alert", "--broker", f"mqtt://me@{host}", "--config", groupwatch.settings)
    assert "no password is set" in groupwatch("test-alert", "--broker", f"mqtt://me@{host}", status=1).stderr
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    groupwatch("test-alert", "--broker", f"mqtt://me@{host}")
    until(lambda: len(subscriber.on("alerts", test=True, state="raised")) == 3)


def test_a_wrong_password_is_explained_and_never_shown(groupwatch, mosquitto):
    mosquitto.start(mosquitto.with_password("me", PASSWORD))
    groupwatch.serve("--verbose", "--broker", f"mqtt://me:hunter2@127.0.0.1:{mosquitto.port}")
    assert "check the user, the password" in groupwatch.awaits("status", state="degraded")["problems"][0]
    assert "hunter2" not in groupwatch.log() + str(groupwatch.wrote("status"))


def test_watch_follows_some_cameras_through_a_broker_restart(groupwatch, broker):
    watcher = groupwatch.start("watch", "--broker", broker.url, "--camera", "a", "--camera", "b/c")
    until(lambda: "watching" in groupwatch.log())
    broker.kill()
    subscriber = broker.start().subscribe()
    until(lambda: groupwatch.log().count("watching") == 2)
    groupwatch("test-alert", "--broker", broker.url, "--camera", "a")
    repeat = until(lambda: subscriber.raw("alerts"))[0]
    for payload in (repeat, b"nonsense"):
        subscriber.client.publish("groupwatch/a/alerts", payload, qos=1).wait_for_publish(30)
    for camera in ("other", "b/c"):
        groupwatch("test-alert", "--broker", broker.url, "--camera", camera)
    until(lambda: "b/c" in groupwatch.printed())
    assert [line[10:] for line in groupwatch.printed().splitlines()] == [
        f"{camera}  ALERT test: This is a test alert from {camera}" for camera in ("a", "b/c")
    ]
    stop(watcher)


def test_the_script_in_the_docs_rings_for_a_long_queue(groupwatch, broker):
    page = (Path(__file__).parents[2] / "docs/subscribing.md").read_text()
    script = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    groupwatch.start(script.replace('"localhost", 1883', f'"127.0.0.1", {broker.port}'), command=[sys.executable, "-c"])
    until(lambda: "as queue-bell" in broker.log())
    any_pair = "[rules.long-queue]\nactivity = 'present'\nmin_size = 2\nmin_duration_s = 0"
    groupwatch.serve("--broker", broker.url, settings=any_pair)
    assert until(groupwatch.printed).startswith("door 2 people have been present for 0 s")
