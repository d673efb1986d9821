import datetime
import re
from pathlib import Path
from typing import get_args

import pytest

from groupwatch.errors import SettingsError
from groupwatch.labels import ACTIVITIES
from groupwatch.settings.delivery import BrokerAddress
from groupwatch.settings.file import load_cameras, load_settings
from groupwatch.settings.site import DEFAULT_RULES, Watched

REPOSITORY = Path(__file__).parents[2]
CLEAN = """camera = "Door"
weights = "fitted/weights"
[broker]
url = "mqtt://localhost"
protocol = "5"
[zones.Tills]
polygon = [[0, 0], [1, 0], [1, 1]]
[rules.night]
activity = "present"
zone = "Tills"
hours = ["22:00", "6:30"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, flags=None):
        (tmp_path / "settings.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "settings.toml", flags or {})

    return load


def test_a_clean_file(load, tmp_path):
    settings = load(CLEAN)
    assert (settings.camera, settings.weights) == ("Door", tmp_path / "fitted/weights")
    assert settings.rules["night"].hours == (datetime.time(22), datetime.time(6, 30))
    assert list(settings.rules) == [*DEFAULT_RULES, "night"]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("[broker]\nurl", "[Broker]\nURL").replace("[zones", "[ZONES").replace("present", "Present"),
        CLEAN.replace('"5"', "5").replace('"22:00"', "22:00:00"),
    ],
)
def test_other_spellings_give_the_same_settings(load, text):
    assert load(text) == load(CLEAN)


def test_a_flag_wins_over_the_file(load):
    settings = load(CLEAN, {"camera": "flag", "broker.url": "mqtt://flag"})
    assert (settings.camera, settings.broker.url, settings.broker.protocol) == ("flag", "mqtt://flag", "5")


def test_a_default_rule_is_changed_or_switched_off_by_its_name(load):
    rules = load("[rules.long-queue]\nmin_size = 3\n[rules.chasing]\nenabled = false").rules
    assert (rules["long-queue"].min_size, rules["long-queue"].min_duration_s) == (3, 30)
    assert "chasing" not in rules


def test_a_rule_can_watch_every_activity_and_no_other_word():
    others = {"road_crossing", "scattering", "present", "running", "camera_down"}
    assert set(get_args(Watched)) == {*ACTIVITIES, *others} - {"unnamed"}


def test_by_default_nothing_is_sent_or_served():
    settings = load_settings(None)
    assert not (settings.broker.url or settings.snapshots.enabled or settings.metrics.port or settings.record_dir)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('camera = "a"\n[broker', "settings.toml: Expected ']'"),
        ('camera = "a"\nsource = rtsp://x', "line 2"),
        ("[broker]\nurll = 'x'", "unknown key 'broker.urll'; did you mean 'url'?"),
        ("[optics]\nfield_of_view = 'wide'", "optics.field_of_view: Expected `float | null`, got `str`"),
        ("broker = 'mqtt://x'", "broker must be a table, as in [broker]"),
        ("[[zones]]\nname = 'a'", "zones must be a table, as in [zones.name]"),
        ("[zones.a]\npolygon = [[0, 0], [640, 0], [1, 1]]", "zones.a.polygon[1][0]: Expected `float` <= 1.0"),
        ("[zones.a]\npolygon = [[0, 0], [1, 1], [1, 0], [0, 1]]", "zones.a: the polygon crosses itself"),
        ("[masks.a]\npolygon = [[0, 0], [0.5, 0.5], [1, 1]]", "masks.a: the polygon has no area"),
        ("[lines.a]\nstart = [0, 0]\nend = [0, 0]", "lines.a: the line starts and ends at the same point"),
        ("[rules.a]\nactivity = 'queueing'", "rules.a.activity cannot be 'queueing'; did you mean 'queuing'?"),
        ("[rules.a]\nmin_size = 2", "rules.a needs an activity"),
        ("[rules.long_queue]\nmin_size = 2", "did you mean 'long-queue'?"),
        ("[lines.a]\nstart = [0, 0]\nend = [640, 0]", "shares of the picture from 0 to 1, not pixels"),
        ("[rules.long-queue]\nzone = 'till'", "rules.long-queue: there is no zone 'till'"),
        ("[rules.a]\nactivity = 'road_crossing'", "rules.a: road_crossing needs a zone with road = true"),
        ("[rules.chasing]\nhours = ['25:00', '26:00']", "rules.chasing.hours[0]"),
        ("[rules.chasing]\ncooldown_s = nan", "rules.chasing.cooldown_s"),
        ("[broker]\nprefix = 'a/#'", "prefix must be"),
        ("[broker]\nurl = 'mqtt://x'\nca_file = 'ca.pem'", "not mqtts://"),
        ("[broker]\nurl = 'http://u:secret@x'", "must look like"),
        ("state_dir = '~nobody-here/state'", "there is no home folder ~nobody-here"),
        ("record_dir = ''", "record_dir is empty"),
        ("source = ''", "source is empty"),
        ("[metrics]\naddress = '0.0.0.0:9100'", "metrics: address must be an IP address"),
        ("camera = ' '", "1 to 100 printable characters"),
        ('camera = "é"'.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_mistake_is_named_in_one_line(load, text, cause):
    with pytest.raises(SettingsError, match=re.escape(cause)) as failure:
        load(text)
    assert "\n" not in str(failure.value) and "secret" not in str(failure.value)


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("mqtt://host", BrokerAddress("host", 1883, False, None, None)),
        ("MQTTS://me@[::1]/", BrokerAddress("::1", 8883, True, "me", None)),
        ("mqtt://me:a@b:c/d#e?f%23 $g@host:1", BrokerAddress("host", 1, False, "me", "a@b:c/d#e?f%23 $g")),
        (
            "mqtt://me:a%40b%3Ac%2Fd%23e%3Ff%2523%20$g@host",
            BrokerAddress("host", 1883, False, "me", "a@b:c/d#e?f%23 $g"),
        ),
    ],
)
def test_broker_addresses(url, address):
    assert BrokerAddress.parse(url) == address


def test_every_example_in_the_docs_is_valid(tmp_path):
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")]
    examples = [block for page in pages for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert examples
    for example in examples:
        (tmp_path / "example.toml").write_text(example)
        load_cameras(tmp_path / "example.toml")


def test_the_installed_file_is_valid_with_its_examples_switched_on(load):
    text = (REPOSITORY / "systemd/settings.toml").read_text().replace("@NAME@", "door")
    assert load(text).broker.url is None
    assert "after-hours" in load(re.sub(r"(?m)^#(?=[\w\[])", "", text), {"camera": "second"}).rules
