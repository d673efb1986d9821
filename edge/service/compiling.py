"""Gets the compiled loops ready before the first frame, and says so when that means a wait."""

import logging

from numba.core import event

from edge.activity.weights import Weights
from edge.core import warm_up

log = logging.getLogger(__name__)


class _Announcer(event.Listener):
    """Numba calls it only for what its cache lacks."""

    _announced = False

    def on_start(self, event: object) -> None:
        if not self._announced:
            self._announced = True
            log.info("compiling for this machine; this takes a minute or so, once")

    def on_end(self, event: object) -> None:
        pass


def compile_kernels(weights: Weights) -> None:
    """Not to be interrupted: an exception inside Numba's compiler can crash it."""
    with event.install_listener("numba:compile", _Announcer()):
        warm_up(weights)
