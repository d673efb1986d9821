"""FAKE_GPU_FAULT names the failures to act out. It is an environment variable so that child processes see it."""

import itertools
import os

_runs = itertools.count()


def fault(name):
    return name in os.environ.get("FAKE_GPU_FAULT", "").split()


def stall_s():
    """How long the next run is held up. The first never is, so that the service starts."""
    return 10 if fault("stall") and next(_runs) else 0
