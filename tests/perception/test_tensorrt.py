"""The TensorRT path: against the strict fake as versions 10.3 and 11, and against the real thing where it imports."""

import importlib.util
import logging
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest

import edge.perception
from edge import jetson
from edge.errors import GroupwatchError
from edge.perception.engines import build_engines
from edge.perception.geometry import iou
from edge.perception.perceiver import open_perceiver
from edge.settings.networks import Networks
from groupwatch_models import store
from tests.perception.toy_networks import toy_yolo

MODULES = ("edge.perception.gpu", "tensorrt", "pycuda", "pycuda.driver")
REAL = pytest.param(
    "real",
    marks=[pytest.mark.hardware, pytest.mark.skipif(not importlib.util.find_spec("tensorrt"), reason="needs TensorRT")],
)
every_tensorrt = pytest.mark.parametrize("tensorrt", ["10.3.0", "11.4.0.106", REAL], indirect=True)


def forget_modules():
    vars(edge.perception).pop("gpu", None)
    for name in MODULES:
        sys.modules.pop(name, None)


@pytest.fixture
def tensorrt(request, monkeypatch, caplog):
    version = getattr(request, "param", "10.3.0")
    caplog.set_level(logging.INFO)
    if version == "real":
        yield version
        return
    real_modules = {name: sys.modules[name] for name in MODULES if name in sys.modules}
    monkeypatch.syspath_prepend(Path(__file__).with_name("fake_nvidia"))
    monkeypatch.setenv("FAKE_TENSORRT", version)
    forget_modules()
    yield version
    left_pushed = importlib.import_module("pycuda.driver").pushed
    forget_modules()
    sys.modules.update(real_modules)
    assert not left_pushed


@pytest.fixture
def small(tensorrt, folder, tmp_path):
    return Networks(backend="tensorrt", folder=folder, detector=toy_yolo(tmp_path / "yolo.onnx"), pose_rate=0)


def perceive(settings, frames):
    with closing(open_perceiver(settings, live=False)) as perceiver:
        return perceiver.backend, [perceiver.perceive(frame) for frame in frames]


def builds(caplog):
    reasons = [message.partition(": ")[2] for message in caplog.messages if message.startswith("building")]
    caplog.clear()
    return reasons


@every_tensorrt
def test_the_default_networks_see_the_same_people_as_on_the_cpu(tensorrt, folder, sample_frames, caplog):
    backend, [found] = perceive(Networks(backend="tensorrt", folder=folder, input_size=512), sample_frames[:1])
    _, [expected] = perceive(Networks(backend="onnxruntime", input_size=512), sample_frames[:1])

    assert backend == "tensorrt"
    sure = expected.scores > 0.8
    overlap = iou(expected.boxes[sure], found.boxes)
    assert sure.sum() >= 3
    assert overlap.max(1).min() > 0.75
    turn = (found.facing[overlap.argmax(1)] - expected.facing[sure] + 180) % 360 - 180
    assert np.nanmedian(np.abs(turn)) < 25
    assert tensorrt == "real" or caplog.text.count("runs in FP16, and agrees") == 2


@every_tensorrt
def test_a_second_start_builds_nothing(small, sample_frames, caplog):
    build_engines(small)
    assert builds(caplog) == ["there is none yet"]

    _, [found] = perceive(small, sample_frames[:1])

    assert builds(caplog) == []
    np.testing.assert_allclose(found.boxes, [[336, 168, 96, 240]])


def test_frames_allocate_nothing_and_closing_frees_everything(small, sample_frames):
    with closing(open_perceiver(small, live=False)) as perceiver:
        cuda = sys.modules["pycuda.driver"]
        before = cuda.counts["allocations"]
        assert all(perceiver.perceive(frame).fresh for frame in sample_frames[:5])
        assert cuda.counts["allocations"] == before
    assert not cuda.memory


def test_a_foreign_or_damaged_engine_is_built_again_once_with_the_reason(small, caplog):
    build_engines(small)
    [path] = small.folder.glob("*.engine")
    sound = path.read_bytes()
    label = msgspec.json.decode(sound.partition(b"\n")[0]) | {"digest": store.digest(b"no plan")}
    for damaged, reason in [
        (sound.replace(b"10.3.0", b"10.0.1", 1), "it was built for TensorRT 10.0.1 on Orin"),
        (sound[:-100], "its file is damaged"),
        (b"", "its file cannot be read"),
        (msgspec.json.encode(label) + b"\nno plan", "TensorRT could not load the engine: Serialization"),
    ]:
        path.write_bytes(damaged)
        caplog.clear()
        perceive(small, [])
        perceive(small, [])
        [given] = builds(caplog)
        assert given.startswith(reason)


@pytest.mark.parametrize(
    ("tensorrt", "fault", "reason"),
    [("10.3.0", "fp16-overflows", "answered with NaN"), ("11.4.0.106", "fp16-blind", "it misses 1 ")],
    indirect=["tensorrt"],
)
def test_fp16_that_disagrees_gives_way_to_fp32(small, fault, reason, sample_frames, monkeypatch, caplog):
    monkeypatch.setenv("FAKE_GPU_FAULT", fault)

    _, [found] = perceive(small, sample_frames[:1])

    assert len(found.boxes) == 1
    assert reason in caplog.text
    assert "runs in FP32" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("no-device", "no CUDA-capable device"),
        ("parse", "UNSUPPORTED_NODE"),
        ("build", "out of memory"),
        ("builder-crash", "the builder crashed"),
        ("blind", "it misses 1 "),
    ],
)
def test_a_failed_build_names_its_cause_and_leaves_no_engine(small, fault, cause, monkeypatch):
    monkeypatch.setenv("FAKE_GPU_FAULT", fault)

    with pytest.raises(GroupwatchError, match=cause):
        build_engines(msgspec.structs.replace(small, precision="fp32"))

    assert not [*small.folder.glob("*.engine"), *small.folder.glob(".*")]


def test_a_failing_gpu_is_an_error_and_not_an_empty_scene(small, sample_frames, monkeypatch):
    for fault, cause in ("illegal-address", "illegal memory access"), ("enqueue", "could not run the engine"):
        monkeypatch.delenv("FAKE_GPU_FAULT", raising=False)
        with closing(open_perceiver(small, live=True)) as perceiver:
            monkeypatch.setenv("FAKE_GPU_FAULT", fault)
            with pytest.raises(GroupwatchError, match=cause):
                perceiver.perceive(sample_frames[0])
    monkeypatch.setenv("FAKE_GPU_FAULT", "out-of-memory")
    with pytest.raises(GroupwatchError, match="OutOfMemory"):
        open_perceiver(small, live=True)


def test_a_jetson_without_tensorrt_stops_and_does_not_use_the_cpu(tensorrt, monkeypatch):
    monkeypatch.setattr(jetson, "RELEASE_FILE", Path(__file__))
    monkeypatch.setitem(sys.modules, "tensorrt", None)

    with pytest.raises(GroupwatchError, match=r"TensorRT cannot be used.*onnxruntime"):
        open_perceiver(Networks(), live=True)
