"""From the installer to a subscriber, on aarch64 with JetPack 6's Python."""

import shutil
import subprocess

import pytest

from groupwatch_models import store
from tests.jetson.orin import PIP, Orin
from tests.perception.toy_networks import stocked
from tests.rig import REPOSITORY, program_or_skip, until

FRAMES = 14
# Emulated, one answer of the detector takes longer than the service allows a GPU that hangs.
PATIENT_MAIN = """
from groupwatch.cli import main
from groupwatch.perception import scheduler
scheduler.HUNG_S = 3600
exit(main())
"""


@pytest.fixture(scope="module")
def orin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orin")
    yield Orin(folder)
    shutil.rmtree(folder)  # over a gigabyte


@pytest.fixture(scope="module")
def installed(orin):
    """What the installer said. The detector's input is small, since emulation is slow."""
    cache = stocked(orin.root / "var/cache/groupwatch", "detr", "blazepose")
    (orin.root / "etc/groupwatch").mkdir()
    for name, more in ("gpu", ""), ("cpu", 'backend = "onnxruntime"'):
        settings = f'camera = "{name}"\n[networks]\nfolder = "{cache}"\ninput_size = 384\ndetector_rate = 1\n{more}'
        (orin.root / f"etc/groupwatch/{name}.toml").write_text(settings)
    done = orin.run(REPOSITORY / "systemd/install.sh", "gpu")
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_new_environment_begins_with_jetpacks_pip(orin):
    assert orin.run(orin.python, "-m", "ensurepip", "--version").stdout == f"pip {PIP}\n"


def test_the_installer_keeps_jetpacks_opencv_and_checks_the_engines_on_the_cpu(orin, installed):
    code = "import cv2, numpy, platform; print(platform.machine(), cv2.__version__, numpy.__version__[0])"

    assert orin.run(orin.root / "opt/groupwatch/current/bin/python", "-c", code).stdout == "aarch64 4.8.0 1\n"
    assert installed.count("runs in FP16, and agrees with onnxruntime") == 2
    assert not (orin.root / "var/cache/groupwatch" / store.ORIGINALS["sample"].name).exists()


def test_onnxruntime_as_its_makers_ship_it_aborts_here(orin, installed, tmp_path):
    """Or the other tests would prove nothing about offline cores."""
    python = orin.root / "opt/groupwatch/current/bin/python"
    assert orin.run(python, "-m", "pip", "install", "--no-deps", "--target", tmp_path, "onnxruntime").returncode == 0

    assert "Assertion" in orin.run(python, "-c", "import onnxruntime", env={"PYTHONPATH": str(tmp_path)}).stderr


@pytest.mark.parametrize(("camera", "backend"), [("cpu", "onnxruntime"), ("gpu", "tensorrt")])
def test_a_video_goes_through_the_real_networks_to_a_broker(camera, backend, orin, installed, broker, tmp_path):
    video, subscriber = tmp_path / "start.avi", broker.subscribe()
    cut = [program_or_skip("ffmpeg"), "-v", "error", "-i", store.sample_video(), "-frames:v", str(FRAMES), "-c", "copy"]
    subprocess.run([*cut, video], check=True)
    flags = "--config", orin.root / f"etc/groupwatch/{camera}.toml", "--broker", broker.url

    done = orin.run(orin.root / "opt/groupwatch/current/bin/python", "-c", PATIENT_MAIN, "run", video, *flags)

    assert done.returncode == 0, done.stderr
    assert "building" not in done.stderr
    until(lambda: subscriber.raw("availability")[-1:] == [b"offline"])
    assert subscriber.on("status", backend=backend)
    last = subscriber.on(f"{camera}/tracks")[-1]
    assert last["frame"] == FRAMES and 3 <= len(last["tracks"]) <= 6
    assert any(track["action"] == "walking" and 0.5 < (track["speed"] or 0) < 3 for track in last["tracks"])
    assert any(track["facing"] is not None for track in last["tracks"])
