"""A file run's progress bar."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import TextIO, cast

from tqdm import tqdm
from tqdm.contrib import DummyTqdmFile

from edge.preview.view import View

DELAY_S = 0.3  # a run that is over by then shows no bar


@contextlib.contextmanager
def progress_bar(frames: int | None) -> Iterator[Callable[[View], None]]:
    """Gives the function that moves it on. Log lines appear above the bar."""
    terminal = sys.stderr
    bar = tqdm(total=frames, unit=" frames", file=terminal, leave=False, delay=DELAY_S, dynamic_ncols=True)

    def advance(view: View) -> None:
        bar.update(view.frame - bar.n)

    with bar, contextlib.redirect_stderr(cast(TextIO, DummyTqdmFile(terminal))):
        yield advance
