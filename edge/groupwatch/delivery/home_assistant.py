"""Home Assistant's device discovery: one device per camera, fed by the counts and status topics."""

import hashlib
import json
import re
from pathlib import Path
from typing import Literal

import msgspec

from groupwatch import __version__, names
from groupwatch.files import StateFile
from groupwatch.settings.file import Settings

MAX_REMEMBERED = 2000  # components; the settings allow about 800 at once

Component = dict[str, str]


class Announced(msgspec.Struct):
    """Home Assistant keeps a component that is merely left out, so each is remembered in order to withdraw it."""

    version: Literal[1]
    platforms: dict[str, str]  # by the component's key, the latest last


class Discovery:
    def __init__(self, settings: Settings, state_dir: Path | None) -> None:
        self._root = names.topic_root(settings.broker.prefix, settings.camera)
        self._device = _identifier(self._root)
        self.topic = f"{settings.home_assistant.prefix}/device/{self._device}/config"
        self.birth_topic = f"{settings.home_assistant.prefix}/status"
        self._platforms: dict[str, str] = {}
        self._file = StateFile(state_dir / "home-assistant.json") if state_dir else None
        if self._file:
            self._file.load(
                lambda stored: self._platforms.update(msgspec.json.decode(stored, type=Announced).platforms)
            )

    def announce(self, settings: Settings) -> bytes:
        """The message that gives the device these settings' components, and no others."""
        components = {
            key: component | {"unique_id": f"{self._device}_{key}"}
            for key, component in (self._measures(settings) | self._diagnostics()).items()
        }
        self._remember(components)
        withdrawals = {key: {"platform": platform} for key, platform in self._platforms.items()}
        device = {"identifiers": [self._device], "name": settings.camera, "model": "groupwatch"}
        message = {
            "device": device | {"sw_version": __version__},
            "origin": {"name": "groupwatch", "sw_version": __version__},
            "availability_topic": f"{self._root}/availability",
            "qos": 1,
            "components": withdrawals | components,
        }
        return json.dumps(message).encode()

    def _remember(self, components: dict[str, Component]) -> None:
        gone = [(key, platform) for key, platform in self._platforms.items() if key not in components]
        present = [(key, component["platform"]) for key, component in components.items()]
        self._platforms = dict((gone + present)[-MAX_REMEMBERED:])
        if self._file:
            self._file.save_in_background(msgspec.json.encode(Announced(1, self._platforms)))

    def _measures(self, settings: Settings) -> dict[str, Component]:
        def sensor(name: str, value: str, **more: str) -> Component:
            return _component(name, f"{self._root}/counts", value, **more)

        seconds = {"device_class": "duration", "unit_of_measurement": "s"}
        measured = {"state_class": "measurement"}
        found = {
            "people": sensor("People", "value_json.people", **measured),
            "groups": sensor("Groups", "value_json.groups", **measured),
            "activity": sensor("Activity", "value_json.activity or ('other' if value_json.people else 'nobody')"),
            "queue_length": sensor(
                "Queue length", "value_json.queues[0].length if value_json.queues else 0", **measured
            ),
            "queue_wait": sensor("Queue wait", "value_json.queues[0].wait_s if value_json.queues else none", **seconds),
        }
        for zone in settings.zones:
            people = f"value_json.zones[{_quoted(zone)}].people"
            found[f"zone_{_identifier(zone)}"] = sensor(f"People at {zone}", people, **measured)
        for line in settings.lines:
            for way in ("in", "out"):
                count = f"value_json.lines[{_quoted(line)}]['{way}']"
                found[f"{way}_{_identifier(line)}"] = sensor(f"{line} {way}", count, state_class="total_increasing")
        for rule in settings.rules:
            state = f"'ON' if value_json.rules[{_quoted(rule)}] else 'OFF'"
            found[f"rule_{_identifier(rule)}"] = sensor(rule, state, platform="binary_sensor")
        return found

    def _diagnostics(self) -> dict[str, Component]:
        def sensor(name: str, field: str, **more: str) -> Component:
            return _component(name, f"{self._root}/status", f"value_json.{field}", entity_category="diagnostic", **more)

        return {
            "state": sensor("State", "state"),
            "fps": sensor("Frame rate", "fps", unit_of_measurement="fps"),
            "age": sensor("Delay", "age_ms.p99", device_class="duration", unit_of_measurement="ms"),
            "outbox": sensor("Outbox", "outbox"),
            "temperature": sensor("Temperature", "temperature_c", device_class="temperature", unit_of_measurement="°C"),
        }


def _component(name: str, topic: str, value: str, **more: str) -> Component:
    return {"platform": "sensor", "name": name, "state_topic": topic, "value_template": f"{{{{ {value} }}}}"} | more


def _identifier(name: str) -> str:
    """Readable where it can be, and different for different names."""
    return f"{re.sub(r'[^a-zA-Z0-9-]+', '_', name)}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def _quoted(name: str) -> str:
    """As a string in a Jinja template."""
    return json.dumps(name, ensure_ascii=False)
