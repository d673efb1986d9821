"""A real RTSP camera on loopback: ffmpeg feeds a test pattern to mediamtx."""

import base64
import hashlib
import json
import signal
import socket
import subprocess
from urllib.parse import quote

from tests.rig import free_port, until

PASSWORD = "a@bc/d#e?f%23 $g"  # mediamtx refuses any password with a colon; test_address.py covers those


def ffmpeg(*arguments, size="320x240", fps=25, seconds=None, live=False):
    """The command that encodes a test pattern."""
    pattern = f"testsrc2=size={size}:rate={fps}" + (f":duration={seconds}" if seconds else "")
    return ["ffmpeg", "-v", "quiet", "-nostdin", *["-re"] * live, "-f", "lavfi", "-i", pattern, *map(str, arguments)]


class RtspCamera:
    def __init__(self, folder):
        self.port, self._settings, self._processes = free_port(), folder / "mediamtx.yml", []
        hashed = base64.b64encode(hashlib.sha256(PASSWORD.encode()).digest()).decode()
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": f"sha256:{hashed}", "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False) | {
            "logLevel": "error",
            "rtspTransports": ["tcp"],
            "rtspAddress": f"127.0.0.1:{self.port}",
            "authInternalUsers": users,
            "paths": {"door": {}},
        }
        self._settings.write_text(json.dumps(settings))

    def url(self, password=PASSWORD, path="door", encoded=False):
        return f"rtsp://admin:{quote(password, safe='') if encoded else password}@127.0.0.1:{self.port}/{path}"

    def start(self, size="320x240", *more):
        self._processes.append(subprocess.Popen(["mediamtx", self._settings], cwd=self._settings.parent))
        until(self._listens, 10)
        encode = ["-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", 10, *more]
        publish = ["-rtsp_transport", "tcp", "-f", "rtsp", f"rtsp://127.0.0.1:{self.port}/door"]
        self._processes.append(subprocess.Popen(ffmpeg(*encode, *publish, size=size, live=True)))
        return self

    def freeze(self):
        self._processes[0].send_signal(signal.SIGSTOP)

    def thaw(self):
        self._processes[0].send_signal(signal.SIGCONT)

    def close(self):
        while self._processes:
            with self._processes.pop() as process:
                process.kill()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
