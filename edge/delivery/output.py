"""Files that results are written to."""

import logging
import queue
import sys
import threading
from pathlib import Path
from typing import BinaryIO

from edge.delivery.waiting import wait_while
from edge.errors import GroupwatchError
from edge.records import People

log = logging.getLogger(__name__)

STANDARD_OUTPUT = Path("-")
MOST_WAITING = 2000  # writes


class Output:
    """Writes at once, and fails if the disk does."""

    def __init__(self, path: Path, *, append: bool = False) -> None:
        self.path = path
        self.problem: str | None = None
        try:
            self._file: BinaryIO = sys.stdout.buffer if path == STANDARD_OUTPUT else path.open("ab" if append else "wb")
        except OSError as error:
            raise self._failure(error) from None

    def write(self, data: bytes, *, precious: bool = False) -> None:
        """What is precious is never left in a buffer or dropped."""
        try:
            self._file.write(data)
            if precious:
                self._file.flush()
        except OSError as error:
            raise self._failure(error) from None

    def close(self, deadline: float) -> None:
        try:
            self._file.flush() if self.path == STANDARD_OUTPUT else self._file.close()
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> Exception:
        if isinstance(error, BrokenPipeError):  # the reader has seen enough
            return error
        return GroupwatchError(f"cannot write {self.path}: {error.strerror}")


class BackgroundOutput(Output):
    """Writes from a thread, so that a slow or full disk does not hold up a live source. It reports in `problem`."""

    def __init__(self, path: Path, *, append: bool = False) -> None:
        super().__init__(path, append=append)
        self._waiting: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._reader_gone = False
        self._thread = threading.Thread(target=self._work, name="output", daemon=True)
        self._thread.start()

    def write(self, data: bytes, *, precious: bool = False) -> None:
        if self._reader_gone:
            raise BrokenPipeError
        if self._waiting.qsize() < MOST_WAITING * (10 if precious else 1):
            self._waiting.put(data)
        else:
            self._report(f"{self.path} is written too slowly, and has gaps")

    def close(self, deadline: float) -> None:
        self._waiting.put(None)
        wait_while(self._thread.is_alive, deadline)

    def _work(self) -> None:
        while True:
            data = self._waiting.get()
            try:
                super().close(0) if data is None else super().write(data, precious=True)
            except BrokenPipeError:
                self._reader_gone = True
            except GroupwatchError as error:
                self._report(f"{error}; it has gaps")
            if data is None:
                return

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem


def mot_rows(frame: int, people: People) -> bytes:
    """One frame in MOTChallenge format."""
    rows = zip(people.ids.tolist(), people.boxes.tolist(), strict=True)
    return b"".join(b"%d,%d,%.2f,%.2f,%.2f,%.2f,1,-1,-1,-1\n" % (frame, person, *box) for person, box in rows)
