"""What the files in the state folder have in common."""

import contextlib
import logging
from pathlib import Path

log = logging.getLogger(__name__)


def set_aside(path: Path, reason: str) -> None:
    """Keeps a file that cannot be read for someone to look at, and frees its name."""
    aside = path.with_name(f"{path.name}.damaged")
    log.warning("%s cannot be read (%s); it is kept as %s, and a new one is started", path, reason, aside.name)
    with contextlib.suppress(OSError):  # a read-only disk shows at the next write
        path.replace(aside)
