"""The service's connection to the broker. One thread does all the talking, and reconnects for ever."""

import contextlib
import logging
import random
import select
import socket
import ssl
import threading
from collections import deque
from collections.abc import Callable, Iterable
from time import monotonic, sleep

from paho.mqtt.client import Client
from paho.mqtt.reasoncodes import ReasonCode

from edge.delivery.client import Login
from edge.delivery.outbox import Parcel
from edge.delivery.waiting import wait_while

log = logging.getLogger(__name__)

IN_FLIGHT = 10  # unacknowledged messages; no common broker allows fewer
FRESH_KEPT = 64
SEND_BUFFER = 64 * 1024  # left alone, the kernel would hold megabytes of stale tracks on a stalled link
FIRST_RETRY_S, LAST_RETRY_S = 0.4, 4.0
REFUSED_RETRY_S = 10.0


class Link:
    """Any thread may send. Only `wait_for_room`, `wait_for_broker` and `close` block."""

    def __init__(self, login: Login, root: str, birth_topic: str | None) -> None:
        """`online` on the birth topic has everything retained sent again."""
        self.connected = False
        self.problem: str | None = None
        self.late = 0
        self.on_acknowledged: Callable[[Parcel], None] = lambda parcel: None
        self._login, self._root, self._birth_topic = login, root, birth_topic
        self._fresh: deque[tuple[str, bytes, float]] = deque()
        self._parcels: deque[Parcel] = deque()
        self._retained = {f"{root}/availability": b"online"}
        self._closing = False
        self._alarm, self._bell = socket.socketpair()
        self._bell.setblocking(False)
        self._thread = threading.Thread(target=self._keep_connected, name="link", daemon=True)

        # Of the present connection.
        self._in_flight: dict[int, Parcel | None] = {}  # by message id, in order; None for a retained message
        self._told: dict[str, bytes] = {}
        self._refused: list[Parcel] = []
        self._resume_at = 0.0

    def start(self) -> None:
        self._thread.start()

    def send_fresh(self, topic: str, payload: bytes, deadline: float) -> None:
        """At QoS 0, unless the monotonic clock passes the deadline first."""
        if self.connected and len(self._fresh) < FRESH_KEPT:
            self._fresh.append((topic, payload, deadline))
            self._ring()
        elif self.connected:
            self.late += 1

    def send_surely(self, parcels: Iterable[Parcel]) -> None:
        """At QoS 1 and in order, again after each reconnection, until `on_acknowledged` is called."""
        self._parcels.extend(parcels)
        self._ring()

    def retain(self, topic: str, payload: bytes) -> None:
        """The newest payload of each topic is sent now, and again after each reconnection."""
        self._retained[topic] = payload
        self._ring()

    def wait_for_broker(self) -> None:
        """Until the first attempt to connect has succeeded or failed."""
        wait_while(lambda: not self.connected and self.problem is None)

    def wait_for_room(self) -> None:
        wait_while(lambda: self.connected and len(self._fresh) > FRESH_KEPT // 2)

    def close(self, deadline: float) -> None:
        """Says offline. If the link is stalled, the will says it later."""
        self._retained[f"{self._root}/availability"] = b"offline"
        self._closing = True
        self._ring()
        wait_while(lambda: self.connected, deadline)

    def _ring(self) -> None:
        with contextlib.suppress(OSError):  # it is ringing already, or the thread has ended
            self._bell.send(b"\0")

    def _keep_connected(self) -> None:
        pause = FIRST_RETRY_S
        with self._alarm, self._bell:
            while not self._closing:
                problem = self._login.explain(self._converse())
                unacknowledged = [*self._refused, *filter(None, self._in_flight.values())]
                self._parcels.extendleft(reversed(unacknowledged))
                self._in_flight, self._told, self._refused = {}, {}, []
                pause = FIRST_RETRY_S if self.connected else min(2 * pause, LAST_RETRY_S)
                self.connected = False
                self._fresh.clear()
                if not self._closing:
                    self._report(problem)
                    sleep(pause * random.uniform(0.5, 1))  # a fleet must not return all at once

    def _converse(self) -> OSError | ReasonCode | None:
        """One connection from start to end. Returns why it ended, if that is known."""
        answers: list[ReasonCode] = []
        # The name lasts over restarts, so that the broker drops a dead connection and its will before the new "online".
        client = self._login.client(self._root.replace("/", ":"))
        client.will_set(f"{self._root}/availability", b"offline", qos=1, retain=True)
        client.max_inflight_messages_set(IN_FLIGHT)
        client.on_connect = lambda client, _, flags, reason, properties: answers.append(reason)
        client.on_publish = lambda client, _, mid, reason, properties: self._on_published(mid, reason)
        client.on_message = lambda client, _, message: self._told.clear() if message.payload == b"online" else None
        try:
            self._login.connect(client)
            while isinstance(wire := client.socket(), socket.socket):
                self._exchange(client, wire)
        except OSError as error:
            return error
        except Exception:  # whatever a broker sends, this thread must go on
            log.exception("the connection to the broker has failed")
        return next((answer for answer in answers if answer.is_failure), None)

    def _exchange(self, client: Client, wire: socket.socket) -> None:
        decrypted = isinstance(wire, ssl.SSLSocket) and wire.pending()
        writers = [wire] if client.want_write() else []
        readable, writable, _ = select.select([wire, self._alarm], writers, [], 0 if decrypted else 0.5)
        if self._alarm in readable:
            self._alarm.recv(4096)
        if decrypted or wire in readable:
            client.loop_read()
        if writable:
            client.loop_write()
        if client.loop_misc() or not client.is_connected():
            return
        if not self.connected:
            self._on_connected(client, wire)
        closing = self._closing  # read first, so that "offline" is among what is sent below
        self._send_what_waits(client)
        if closing and not (self._in_flight or self._fresh or client.want_write()):
            client.disconnect()

    def _send_what_waits(self, client: Client) -> None:
        if self._refused and not self._in_flight and monotonic() >= self._resume_at:
            self._parcels.extendleft(reversed(self._refused))
            self._refused = []
        for topic, payload in self._retained.copy().items():
            if self._told.get(topic) is not payload and len(self._in_flight) < IN_FLIGHT:
                self._told[topic] = payload
                self._in_flight[client.publish(topic, payload, qos=1, retain=True).mid] = None
        while self._parcels and not self._refused and len(self._in_flight) < IN_FLIGHT:
            parcel = self._parcels.popleft()
            self._in_flight[client.publish(parcel.topic, parcel.payload, qos=1).mid] = parcel
        while self._fresh and (monotonic() > self._fresh[0][2] or not client.want_write()):
            topic, payload, deadline = self._fresh.popleft()
            if monotonic() > deadline:
                self.late += 1
            else:
                client.publish(topic, payload)

    def _on_connected(self, client: Client, wire: socket.socket) -> None:
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._birth_topic:
            client.subscribe(self._birth_topic)
        self.connected, self.problem = True, None
        log.info("connected to the broker %s", self._login.address)

    def _on_published(self, mid: int, reason: ReasonCode) -> None:
        if (parcel := self._in_flight.pop(mid, None)) is None:
            return
        if reason.is_failure:
            self._refused.append(parcel)
            self._resume_at = monotonic() + REFUSED_RETRY_S
            self._report(f"the broker refuses messages on {parcel.topic} ({reason}); check its access rules")
        else:
            self.problem = self.problem if self._refused else None
            self.on_acknowledged(parcel)

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
