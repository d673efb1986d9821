"""GStreamer pipelines, each run in a child process.

Plug-ins print to standard output, quote passwords, leak and sometimes never return. A child's output can be kept to
itself, and a child can be killed.
"""

import re
import socket
import struct
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np

from edge.camera.address import Address
from edge.camera.link import OPEN_S, SILENCE_S, USUAL_SIZE, CameraError
from edge.errors import GroupwatchError
from edge.records import Picture
from edge.settings.video import Video

CHILD = [sys.executable, "-E", str(Path(__file__).with_name("gstreamer_child.py"))]
SINK = "videoconvert ! video/x-raw,format=BGR ! appsink drop=true max-buffers=1 sync=false"

_LEAD_INS = (
    "reported: ",  # OpenCV, for an element
    "Error opening bin: ",
    '(?=no (?:element|property) ")',  # GStreamer's parser
    r"^Error generated\. \S+ \S+ ",  # NVIDIA's camera daemon
)
_CAUSE = re.compile(f"(?:{'|'.join(_LEAD_INS)})(.*)")


def require_support() -> None:
    if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
        raise GroupwatchError(
            f"this source needs an OpenCV with GStreamer, and the one in {Path(cv2.__file__).parent} has none: "
            "uninstall pip's OpenCV, so that the system's is used"
        )


def pipeline(address: Address, settings: Video, hardware: bool) -> str:
    if address.kind == "pipeline":
        return address.target if "appsink" in address.target else f"{address.target} ! {SINK}"
    if address.kind == "csi":
        mode = "width={},height={},framerate={}/1".format(*settings.size or USUAL_SIZE, settings.fps)
        head = f"nvarguscamerasrc sensor-id={address.target} ! video/x-raw(memory:NVMM),{mode},format=NV12"
        return f"{head} ! nvvidconv ! video/x-raw,format=BGRx ! {SINK}"
    # The URL is percent-encoded, so it holds no quote or backslash that could end the string.
    head = f'rtspsrc location="{address.target}" protocols=tcp latency=100 ! application/x-rtp,media=video ! decodebin'
    scaler = "nvvidconv ! video/x-raw,format=BGRx" if hardware else "videoscale ! video/x-raw"
    size = ",width={},height={}".format(*settings.size) if settings.size else ""
    return f"{head} ! {scaler}{size} ! {SINK}"


def pictures(description: str) -> Generator[Picture, None, None]:
    """One run of a pipeline."""
    ours, theirs = socket.socketpair()
    with ours, theirs:
        child = subprocess.Popen(
            CHILD, stdin=theirs.fileno(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        )
        theirs.close()
        causes: deque[str] = deque(maxlen=4)
        listener = threading.Thread(target=_listen, args=(child, causes), name="gstreamer", daemon=True)
        listener.start()
        with child:
            try:
                ours.sendall(description.encode())  # not an argument, which `ps` would show
                ours.shutdown(socket.SHUT_WR)
                yield from _receive(ours)
                ending = "the pipeline ended"
            except OSError:
                ending = "no answer"
            finally:
                child.kill()
                listener.join()
    raise CameraError(causes[0] if causes else ending)


def _receive(connection: socket.socket) -> Generator[Picture, None, None]:
    connection.settimeout(OPEN_S)
    with connection.makefile("rb") as stream:
        while len(header := stream.read(8)) == 8:
            picture = np.empty((*struct.unpack("II", header), 3), np.uint8)
            if stream.readinto(picture.data) < picture.size:
                return
            connection.settimeout(SILENCE_S)
            yield picture


def _listen(child: "subprocess.Popen[str]", causes: deque[str]) -> None:
    for line in child.stdout or ():
        if cause := _CAUSE.search(line):
            causes.append(cause[1].strip())
