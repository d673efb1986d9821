"""The thread that owns the outbox: it stores each letter, then passes it on."""

import queue
import threading
from collections.abc import Callable
from time import monotonic

from edge.delivery.link import Link
from edge.delivery.outbox import Letter, Outbox, Parcel
from edge.delivery.waiting import wait_while

WINDOW = 50  # parcels in the link's hands
MOST_WAITING = 10_000  # posts, while the disk is busy
DELAY_KEPT_S = 30.0


class Courier:
    def __init__(self, outbox: Outbox, link: Link | None, on_stored: Callable[[Letter], None]) -> None:
        self.outbox = outbox
        self._link, self._on_stored = link, on_stored
        self._inbox: queue.SimpleQueue[list[Letter] | Parcel | None] = queue.SimpleQueue()
        self._busy_since: float | None = None
        self._last_write = 0.0, 0.0  # when it began and ended
        self._posted = self._handled = self._turned_away = 0
        self._thread = threading.Thread(target=self._work, name="courier", daemon=True)
        if link:
            link.on_acknowledged = self._inbox.put
        self._inbox.put([])  # sends off what an earlier boot left
        self._thread.start()

    @property
    def waiting(self) -> int:
        return self._posted - self._handled + (self.outbox.waiting if self._link else 0)

    @property
    def lost(self) -> int:
        return self.outbox.lost + self._turned_away

    @property
    def delay_s(self) -> float:
        """How long the disk has lately kept letters waiting."""
        (began, ended), busy_since, now = self._last_write, self._busy_since, monotonic()
        return max(ended - began if now - ended < DELAY_KEPT_S else 0, now - busy_since if busy_since else 0)

    def post(self, letters: list[Letter]) -> None:
        """Never blocks."""
        if not self._thread.is_alive():
            raise RuntimeError("the outbox's thread has failed")
        if self._inbox.qsize() >= MOST_WAITING:
            self._turned_away += len(letters)
        else:
            self._posted += len(letters)
            self._inbox.put(letters)

    def wait_for_room(self) -> None:
        wait_while(lambda: self._inbox.qsize() > MOST_WAITING // 2 and self._thread.is_alive())

    def close(self, deadline: float) -> None:
        self._inbox.put(None)
        wait_while(self._thread.is_alive, deadline)

    def _work(self) -> None:
        handed = 0
        while True:
            items = [self._inbox.get()]
            items += [self._inbox.get() for _ in range(self._inbox.qsize())]
            acknowledged = [item for item in items if isinstance(item, Parcel)]
            letters = [letter for item in items if isinstance(item, list) for letter in item]
            self._busy_since = began = monotonic()
            self.outbox.update(letters, acknowledged)
            self._busy_since = None
            if letters:
                self._last_write = began, monotonic()
            for letter in letters:
                self._on_stored(letter)
            self._handled += len(letters)
            if None in items:
                return self.outbox.close()
            if self._link:
                parcels = self.outbox.take(WINDOW - handed + len(acknowledged))
                handed += len(parcels) - len(acknowledged)
                self._link.send_surely(parcels)
