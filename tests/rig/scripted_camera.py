"""groupwatch with a script in place of the camera and the networks. The file `scene` says what they do."""

import os
import sys
import time
from pathlib import Path

import numpy as np

from groupwatch.activity.weights import load_weights
from groupwatch.camera.address import parse
from groupwatch.camera.feeds import Camera
from groupwatch.camera.link import CameraError
from groupwatch.camera.source import open_source
from groupwatch.cli import main
from groupwatch.core import warm_up
from groupwatch.errors import NetworksError
from groupwatch.logs import subject
from groupwatch.records import Detections
from groupwatch.service import run, unit

SIZE = 640, 480
FPS = 15
PICTURE = np.random.default_rng(0).integers(0, 256, (SIZE[1], SIZE[0], 3), np.uint8)


def scene():
    """One of several cameras may have a scene of its own."""
    own = Path(f"scene-{subject.get()}")
    return (own if own.exists() else Path("scene")).read_text()


def pictures(link):
    while scene() != "unplugged":
        if scene() == "between key frames":
            link.count_packet()
        else:
            yield None, PICTURE
        time.sleep(1 if scene() == "time lapse" else 1 / FPS)
    raise CameraError("it is unplugged")


def open_scripted(name, pace, settings):
    """A file stays a file."""
    address = parse(name)
    return open_source(name, pace, settings) if address.kind == "file" else Camera(address, pictures)


class Networks:
    backend, detector_fps, detection_age_s, missing_rotation = "script", FPS, 0.0, 0
    detector_detail = 1.0

    @property
    def detection_delay_s(self):
        return 1.0 if scene() == "stale" else 0.0

    def __init__(self, settings, live):
        with Path("loads").open("a") as loads:
            loads.write("loaded\n")
        while scene() == "building":
            time.sleep(0.05)

    def perceiver(self, live):
        return self

    def perceive(self, frame):
        while scene() == "hung":
            time.sleep(0.05)
        if scene() == "broken":
            raise NetworksError("the GPU has failed")
        if scene() == "faulty":
            raise ZeroDivisionError
        boxes = np.array(getattr(self, scene(), self.empty)(frame.time), float).reshape(-1, 4)
        return Detections(
            SIZE, boxes, np.full(len(boxes), 0.9), np.full(len(boxes), np.nan), camera_motion=np.eye(2, 3)
        )

    def empty(self, now):
        return []

    def pair(self, now):
        return [[280, 200, 50, 140], [340, 200, 50, 140]]

    def slow(self, now):
        time.sleep(0.05)
        return []

    def pacing(self, now):
        """Six people, each walking to and fro across the middle."""
        return [[300 + 60 * np.sin(2.5 * now + k), 75 * k, 25, 65] for k in range(6)]

    def limit(self, shed, budget_s):
        pass

    def close(self):
        pass


def restart_always():
    """As systemd does, but forking saves the imports. Returns in the service, whose id is in the file `pid`."""
    warm_up(load_weights(None))
    while child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if status >= 0:
            sys.exit(status)
    Path("pid").write_text(str(os.getpid()))


if __name__ == "__main__":
    run.NO_CAMERA_S, unit.HUNG_S, unit.RESTART_S = 1.0, 6.0, 0.5
    run.open_source = open_scripted
    run.SharedNetworks = Networks
    if "RESTART" in os.environ:
        restart_always()
        os._exit(main())  # libraries' exit handlers would wait for threads that the fork left behind
    sys.exit(main())
