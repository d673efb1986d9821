"""The state folder, and the ground plane that is kept in it."""

import logging
import os
import threading
from pathlib import Path
from time import monotonic

from edge.delivery import topics
from edge.errors import GroupwatchError
from edge.files import set_aside
from edge.ground import Ground
from edge.settings.file import Settings

log = logging.getLogger(__name__)

SAVE_STEP_S = 600.0


def state_folder(settings: Settings) -> Path:
    """Where a camera keeps its state."""
    if folder := settings.state_dir or os.environ.get("STATE_DIRECTORY"):
        return Path(folder)
    home = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    return home / "groupwatch" / f"camera-{topics.level(settings.camera)}"


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise GroupwatchError(f"cannot make the folder {folder}: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise GroupwatchError(f"cannot write in the folder {folder}")


class GroundKeeper:
    def __init__(self, folder: Path, ground: Ground) -> None:
        self.loaded: bytes | None = None
        self._path, self._ground = folder / "ground.json", ground
        self._saved_at = monotonic()
        self._writing = threading.Lock()
        try:
            stored = self._path.read_bytes()
            ground.load(stored)
            self.loaded = stored
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            set_aside(self._path, str(error))

    def save_now_and_then(self) -> None:
        if monotonic() - self._saved_at >= SAVE_STEP_S:
            self._saved_at = monotonic()
            threading.Thread(target=self._write, args=[self._ground.dump()], daemon=True).start()

    def save(self) -> None:
        self._write(self._ground.dump())

    def _write(self, stored: bytes) -> None:
        draft = self._path.with_suffix(".draft")
        try:
            with self._writing:
                with draft.open("wb") as file:
                    file.write(stored)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self._path)
        except OSError as error:
            log.warning("cannot save the ground plane in %s: %s", self._path, error.strerror)
