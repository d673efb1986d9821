"""What the files in the state folder have in common."""

import contextlib
import logging
import os
import threading
from collections.abc import Callable
from pathlib import Path

log = logging.getLogger(__name__)


class StateFile:
    """A small file that is replaced whole. The service can do without it, so its failures are only logged."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content = b""
        self._writing = threading.Lock()

    def load(self, adopt: Callable[[bytes], object]) -> bytes | None:
        """Returns the content, if there is any and `adopt` raises no ValueError at it."""
        try:
            adopt(content := self._path.read_bytes())
            return content
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            set_aside(self._path, str(error))
        return None

    def save(self, content: bytes) -> None:
        self._content = content
        self._write()

    def save_in_background(self, content: bytes) -> None:
        """For the frame loop. A slow disk then holds up nothing but the exit."""
        self._content = content
        threading.Thread(target=self._write, name="saving", daemon=False).start()

    def _write(self) -> None:
        draft = self._path.with_suffix(".draft")
        try:
            with self._writing:
                with draft.open("wb") as file:
                    file.write(self._content)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self._path)
        except OSError as error:
            log.warning("cannot save %s: %s", self._path, error.strerror)


def set_aside(path: Path, reason: str) -> None:
    """Keeps a file that cannot be read for someone to look at, and frees its name."""
    aside = path.with_name(f"{path.name}.damaged")
    log.warning("%s cannot be read (%s); it is kept as %s, and a new one is started", path, reason, aside.name)
    with contextlib.suppress(OSError):  # a read-only disk shows at the next write
        path.replace(aside)
