"""Keeps events and alerts in SQLite until the broker has them, and remembers which episodes are open."""

import logging
import sqlite3
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge.errors import GroupwatchError
from edge.files import set_aside

log = logging.getLogger(__name__)

FORMAT = 1
KEPT_IN_MEMORY = 10_000  # letters, while the disk takes none

TABLES = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE letters (number INTEGER PRIMARY KEY, topic TEXT NOT NULL, payload BLOB NOT NULL);
CREATE TABLE open_episodes (episode TEXT PRIMARY KEY, last_told BLOB NOT NULL);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Letter(NamedTuple):
    """An event or an alert, as JSON."""

    topic: str
    payload: bytes
    episode: str
    open: bool  # whether the episode goes on after this letter


class Parcel(NamedTuple):
    """A letter on its way."""

    number: int | None  # None if the disk never took it
    topic: str
    payload: bytes


class Outbox:
    """For one thread at a time. When the disk fails it says so in `problem`, works from memory and keeps trying."""

    def __init__(self, path: Path | None, limit: int, *, delivers: bool = True) -> None:
        """With no path nothing outlasts the process. Unless it `delivers`, only the open episodes are kept."""
        self.problem: str | None = None
        self.lost = 0
        self._path, self._limit, self._delivers = path, limit, delivers
        self._database: sqlite3.Connection | None = None
        self._stored = 0
        self._last = 0  # the last number given to a letter; never goes back, even when the file is replaced
        self._taken = 0  # the last number handed out
        self._unstored: deque[Parcel] = deque()
        self._unstored_taken = 0
        self._acknowledged: list[int] = []
        self._open: dict[str, bytes] = {}
        self._open_stored: dict[str, bytes] = {}
        self.update([], [])
        if self.problem and "locked" in self.problem:
            raise GroupwatchError(f"another groupwatch is using {path}; give each camera its own state folder")
        self.left_open = list(self._open.values())  # the last that was told of each episode that a crash cut short

    @property
    def waiting(self) -> int:
        return max(self._stored - len(self._acknowledged), 0) + self.only_in_memory

    @property
    def only_in_memory(self) -> int:
        return len(self._unstored) + self._unstored_taken

    def update(self, letters: Sequence[Letter], acknowledged: Sequence[Parcel]) -> None:
        """Adds and removes in one transaction, which has reached the disk when this returns."""
        for letter in letters:
            if self._delivers:
                self._unstored.append(Parcel(None, letter.topic, letter.payload))
            if letter.open:
                self._open[letter.episode] = letter.payload
            else:
                self._open.pop(letter.episode, None)
        self._acknowledged += [parcel.number for parcel in acknowledged if parcel.number is not None]
        self._unstored_taken -= sum(parcel.number is None for parcel in acknowledged)
        try:
            self._write()
        except sqlite3.DatabaseError as error:
            self._fail(error)
        while len(self._unstored) > KEPT_IN_MEMORY:
            self._unstored.popleft()
            self.lost += 1

    def take(self, count: int) -> list[Parcel]:
        """The oldest that have not been taken yet. They stay until they are acknowledged."""
        query = "SELECT number, topic, payload FROM letters WHERE number > ? ORDER BY number LIMIT ?"
        try:
            rows = self._database.execute(query, (self._taken, count)).fetchall() if self._database else []
        except sqlite3.DatabaseError as error:
            self._fail(error)
            rows = []
        self._taken = rows[-1][0] if rows else self._taken
        unstored = [self._unstored.popleft() for _ in range(min(count - len(rows), len(self._unstored)))]
        self._unstored_taken += len(unstored)
        return [*map(Parcel._make, rows), *unstored]

    def close(self) -> None:
        if self._database:
            self._database.close()

    def _write(self) -> None:
        database = self._database or self._connect()
        with database:
            rows = ((self._last + k, *parcel[1:]) for k, parcel in enumerate(self._unstored, 1))
            database.executemany("INSERT INTO letters VALUES (?, ?, ?)", rows)
            gone = database.executemany("DELETE FROM letters WHERE number = ?", zip(self._acknowledged)).rowcount
            stored = self._stored + len(self._unstored) - gone
            # Past the limit the oldest go, so that no start is left without its end.
            oldest = "SELECT number FROM letters WHERE number > ? ORDER BY number LIMIT ?"
            excess = self._taken, max(stored - self._limit, 0)
            dropped = database.execute(f"DELETE FROM letters WHERE number IN ({oldest})", excess).rowcount
            ended = self._open_stored.keys() - self._open.keys()
            database.executemany("DELETE FROM open_episodes WHERE episode = ?", zip(ended))
            database.executemany("REPLACE INTO open_episodes VALUES (?, ?)", self._changed_episodes())
        changed = bool(self._unstored or gone or self._open != self._open_stored)
        self._last += len(self._unstored)
        self._unstored.clear()
        self._acknowledged.clear()
        self._stored, self.lost = stored - dropped, self.lost + dropped
        self._open_stored = dict(self._open)
        if changed:
            self.problem = None

    def _changed_episodes(self) -> list[tuple[str, bytes]]:
        return [(episode, told) for episode, told in self._open.items() if self._open_stored.get(episode) is not told]

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._path or "", timeout=1, check_same_thread=False)
        try:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = FULL")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(TABLES)
            elif version != FORMAT:
                raise sqlite3.DatabaseError(f"it has format {version}, and this groupwatch reads {FORMAT}")
            self._stored, last = database.execute("SELECT count(*), ifnull(max(number), 0) FROM letters").fetchone()
            self._last = max(self._last, last)
            self._open_stored = dict(database.execute("SELECT * FROM open_episodes ORDER BY rowid"))
        except sqlite3.DatabaseError:
            database.close()
            raise
        self._open = self._open_stored | self._open
        self._database = database
        return database

    def _fail(self, error: sqlite3.DatabaseError) -> None:
        if isinstance(error, sqlite3.OperationalError) or self._path is None:  # the disk's fault, not the file's
            problem = f"the outbox {self._path or ''} cannot be written ({error}); events are kept in memory only"
            if problem != self.problem:
                log.warning("%s", problem)
            self.problem = problem
            return
        self.close()
        self.lost += self._stored
        self._database, self._stored, self._open_stored = None, 0, {}
        self._acknowledged.clear()
        set_aside(self._path, str(error))
        self._path.with_name(f"{self._path.name}-wal").unlink(missing_ok=True)
