"""Live sources against real servers on loopback, through FFmpeg and through GStreamer."""

import gc
import os
import shutil
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from edge.camera import feeds, ffmpeg, gstreamer
from edge.errors import GroupwatchError
from tests.camera import rig
from tests.camera.rig import PASSWORD
from tests.rig import free_port, until


@pytest.fixture(autouse=True)
def quick_time_outs(monkeypatch):
    for module in (ffmpeg, gstreamer, feeds):
        monkeypatch.setattr(module, "SILENCE_S", 1.0)
    monkeypatch.setattr(ffmpeg, "OPEN_S", 3.0)
    monkeypatch.setattr(feeds, "RETRY_S", (0.1, 0.3))


@pytest.fixture(params=["ffmpeg", "gstreamer"])
def decoder(request):
    if request.param == "gstreamer":
        request.getfixturevalue("real_gstreamer")
    return request.param


def next_frame(source, width=320):
    return until(lambda: (frame := source.read(0.1)) and frame.picture.shape[1] == width and frame, 15)


def next_problem(source, words=""):
    return until(lambda: not source.read(0.1) and words in (source.problem or "").lower() and source.problem, 15)


def test_a_camera_that_is_absent_dropped_or_back_at_another_size_is_picked_up(camera, decoder, opened):
    source = opened(camera.url(), decoder=decoder)
    assert next_problem(source).startswith(f"rtsp://127.0.0.1:{camera.port}: ")

    camera.start()
    first = next_frame(source)
    assert source.problem is None
    camera.close()
    next_problem(source)
    camera.start("160x120")
    later = next_frame(source, width=160)

    assert later.number > first.number
    assert later.time - first.time == pytest.approx(later.arrived - first.arrived)
    assert (source.problem, source.finished) == (None, False)


def test_a_frozen_camera_is_reported_and_picked_up_after_the_thaw(camera, decoder, opened):
    source = opened(camera.start().url(encoded=True), decoder=decoder, size=(160, 96))
    assert next_frame(source, width=160).picture.shape == (96, 160, 3)

    camera.freeze()
    until(lambda: not source.read(0.7))
    assert not any(source.read(0.5) for _ in range(3)), "a picture from before the freeze was passed off as new"
    next_problem(source, "no answer")  # by now it hangs in the next attempt to connect
    camera.thaw()

    assert next_frame(source, width=160)
    assert source.problem is None


def test_a_slow_reader_gets_the_newest_frame(camera, opened):
    source = opened(camera.start().url())
    before = next_frame(source)
    time.sleep(1)
    assert next_frame(source).number > before.number + 10


def test_a_corrupt_stream_keeps_going_in_silence(camera, opened, capfd):
    source = opened(camera.start("320x240", "-bsf:v", "noise=amount=3000").url())
    assert len({next_frame(source).number for _ in range(20)}) == 20
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(("mistake", "cause"), [({"password": f"x{PASSWORD}"}, "unauthorized"), ({"path": "x"}, "")])
def test_a_refusal_names_its_cause_and_no_password(camera, decoder, mistake, cause, opened, capfd, caplog, monkeypatch):
    monkeypatch.setenv("OPENCV_LOG_LEVEL", "DEBUG")
    caplog.set_level("DEBUG")
    source = opened(camera.start().url(**mistake), decoder=decoder)
    source.read(0.2)
    command_lines = subprocess.check_output(["ps", "-o", "args=", "--ppid", str(os.getpid())], text=True)

    shown = "".join([next_problem(source, cause), command_lines, caplog.text, *capfd.readouterr()])

    assert PASSWORD[:7] not in shown
    assert quote(PASSWORD[:7], safe="") not in shown


def test_a_thousand_failed_connections_leak_nothing(opened, monkeypatch):
    def resources():
        gc.collect()
        pages = int(Path("/proc/self/statm").read_text().split()[1])
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count(), pages * 4096

    attempts, open_stream = [], ffmpeg._open_stream
    monkeypatch.setattr(ffmpeg, "_open_stream", lambda address: attempts.append(1) or open_stream(address))
    monkeypatch.setattr(feeds, "RETRY_S", (0, 0))
    source = opened(f"rtsp://127.0.0.1:{free_port()}/door")
    next_problem(source, "refused")
    (files, threads, memory), start = resources(), len(attempts)

    until(lambda: len(attempts) > start + 1000, 60)

    files_after, threads_after, memory_after = resources()
    assert files_after <= files + 1
    assert threads_after <= threads
    assert memory_after < memory + 3e6


def test_a_backlog_ends_the_connection_but_a_camera_with_slow_time_stamps_does_not(monkeypatch):
    def watch(waiting_s, decoding_s):
        def packets():
            for stamp in range(100):
                clock.now += waiting_s
                yield SimpleNamespace(dts=stamp, time_base=0.04)

        for _ in ffmpeg._on_time(packets()):
            clock.now += decoding_s

    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(ffmpeg, "time", clock)
    watch(waiting_s=0.07, decoding_s=0.01)
    with pytest.raises(ffmpeg.CameraError, match="too slowly"):
        watch(waiting_s=0, decoding_s=0.08)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_an_http_camera_gives_frames(opened):
    url = f"http://127.0.0.1:{free_port()}/video"
    with subprocess.Popen(rig.ffmpeg("-f", "mpjpeg", "-listen", 1, url, live=True)) as server:
        try:
            assert next_frame(opened(url)).picture.shape == (240, 320, 3)
        finally:
            server.kill()


def test_a_missing_usb_camera_is_a_problem_and_not_an_error(opened):
    assert next_problem(opened("/dev/video987")) == "/dev/video987: No such file or directory"


@pytest.mark.parametrize("ending", ["", " ! appsink", " ! videoconvert ! video/x-raw,format=GRAY8 ! appsink"])
def test_a_pipeline_of_the_users_own_gives_colour_frames(ending, real_gstreamer, opened):
    source = opened(f"videotestsrc is-live=true ! video/x-raw,width=320,height=240{ending}")
    assert next_frame(source).picture.shape == (240, 320, 3)


def test_a_pipeline_that_cannot_start_names_the_cause_and_leaves_no_child(real_gstreamer, opened, monkeypatch):
    monkeypatch.setattr(gstreamer, "OPEN_S", 3.0)  # some releases of OpenCV wait on it for ever
    source = opened("csi://0")
    assert next_problem(source, "element") == 'csi://0: no element "nvarguscamerasrc"'
    source.close()
    children = ["ps", "-o", "args=", "--ppid", str(os.getpid())]
    until(lambda: "gstreamer_child" not in subprocess.check_output(children, text=True), 10)


def test_an_opencv_without_gstreamer_is_named(opened, monkeypatch):
    monkeypatch.setattr(gstreamer.cv2, "getBuildInformation", lambda: "GStreamer:   NO")
    with pytest.raises(GroupwatchError, match="needs an OpenCV with GStreamer"):
        opened("csi://0")
