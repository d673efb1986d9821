import shutil
import subprocess
from contextlib import ExitStack, closing

import pytest

from edge.camera import gstreamer
from edge.camera.source import open_source
from edge.settings.video import Video
from tests.camera.rig import RtspCamera

SYSTEM_PYTHON = "/usr/bin/python3"


@pytest.fixture
def opened():
    """Opens sources, and closes them after the test."""
    with ExitStack() as sources:
        yield lambda source, pace="live", **settings: sources.enter_context(
            closing(open_source(str(source), pace, Video(**settings)))
        )


@pytest.fixture
def camera(tmp_path):
    """Yet to be started."""
    if not (shutil.which("mediamtx") and shutil.which("ffmpeg")):
        pytest.skip("needs mediamtx and ffmpeg")
    with closing(RtspCamera(tmp_path)) as camera:
        yield camera


@pytest.fixture(scope="session")
def system_has_gstreamer():
    probe = "import cv2; assert cv2.VideoCapture('videotestsrc ! appsink', cv2.CAP_GSTREAMER).read()[0]"
    return shutil.which(SYSTEM_PYTHON) and subprocess.run([SYSTEM_PYTHON, "-c", probe]).returncode == 0


@pytest.fixture
def real_gstreamer(system_has_gstreamer, monkeypatch):
    """pip's OpenCV has no GStreamer, so the child runs on the system's Python and OpenCV, as it does on a Jetson."""
    if not system_has_gstreamer:
        pytest.skip("needs Debian's python3-opencv and GStreamer's plug-ins")
    monkeypatch.setattr(gstreamer, "CHILD", [SYSTEM_PYTHON, *gstreamer.CHILD[1:]])
    monkeypatch.setattr(gstreamer, "require_support", lambda: None)
