"""A real mosquitto, and subscribers that remember what they hear."""

import getpass
import json
import signal
import socket
import subprocess
import time
from typing import NamedTuple

from paho.mqtt.client import CallbackAPIVersion, Client

from tests.rig import free_port, program_or_skip, until


class Mosquitto:
    """`url` is the listener under test. Subscribers use a second one, which is always open."""

    def __init__(self, folder):
        self.folder, self.port, self._open_port = folder, free_port(), free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self._program, self._process, self._subscribers = program_or_skip("mosquitto"), None, []
        folder.mkdir()

    def start(self, listener="allow_anonymous true"):
        settings = self.folder / "mosquitto.conf"
        settings.write_text(
            f"user {getpass.getuser()}\nper_listener_settings true\nlog_dest file {self.folder}/log\n"
            "max_queued_messages 1000000\n"
            f"listener {self.port} 127.0.0.1\n{listener}\n"
            f"listener {self._open_port} 127.0.0.1\nallow_anonymous true\n"
        )
        self._process = subprocess.Popen([self._program, "-c", settings], stderr=subprocess.DEVNULL)
        until(self._listens)
        return self

    def kill(self):
        self._process.kill()
        self._process.wait()

    def freeze(self):
        self._process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self._process.send_signal(signal.SIGCONT)

    def start_unseen_by(self, process):
        """The process finds the broker only once the subscribers are back."""
        process.send_signal(signal.SIGSTOP)
        known = [subscriber.subscriptions for subscriber in self._subscribers]
        self.start()
        until(lambda: all(s.subscriptions > count for s, count in zip(self._subscribers, known, strict=True)))
        process.send_signal(signal.SIGCONT)

    def subscribe(self, topic="#", qos=0):
        subscriber = Subscriber(self._open_port, topic, qos)
        self._subscribers.append(subscriber)
        return subscriber

    def log(self):
        return (self.folder / "log").read_text()

    def with_password(self, user, password):
        """The listener's settings for a login."""
        file = self.folder / "passwords"
        subprocess.run([program_or_skip("mosquitto_passwd"), "-c", "-b", file, user, password], check=True)
        return f"allow_anonymous false\npassword_file {file}"

    def certificate(self, name, host="127.0.0.1"):
        """A certificate that is its own authority, and its key."""
        files = self.folder / f"{name}.pem", self.folder / f"{name}.key"
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -addext"
        command = [program_or_skip("openssl"), *request.split(), f"subjectAltName=IP:{host}"]
        subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
        return files

    def close(self):
        if self._process:
            self.kill()
        for subscriber in self._subscribers:
            subscriber.client.disconnect()

    def _listens(self):
        assert self._process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._open_port)) == 0


class Heard(NamedTuple):
    topic: str
    payload: bytes
    retained: bool
    at: float
    qos: int


class Subscriber:
    """At QoS 0 mosquitto hands it each message before acknowledging that to the sender, so a kill hides nothing."""

    def __init__(self, port, topic, qos=0):
        self.heard, self.subscriptions = [], 0
        self.client = Client(CallbackAPIVersion.VERSION2)
        self.client.reconnect_delay_set(0.02, 0.02)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos)
        self.client.on_subscribe = self._count_subscription
        self.client.on_message = self._note
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        until(lambda: self.subscriptions)

    def raw(self, leaf):
        return [heard.payload for heard in list(self.heard) if heard.topic.endswith(f"/{leaf}")]

    def on(self, leaf, **fields):
        """The JSON payloads of a topic that have these values."""
        return matching(map(json.loads, self.raw(leaf)), fields)

    def _note(self, client, userdata, message):
        self.heard.append(Heard(message.topic, message.payload, message.retain, time.time(), message.qos))

    def _count_subscription(self, *_):
        self.subscriptions += 1


def matching(payloads, fields):
    return [payload for payload in payloads if fields.items() <= payload.items()]
