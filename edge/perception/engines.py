"""Builds TensorRT engines once, and keeps only those that agree with onnxruntime.

An engine file is a line of JSON that says what it was built for, and then TensorRT's plan.
"""

import logging
import multiprocessing
from collections.abc import Callable
from contextlib import closing
from multiprocessing.connection import Connection
from pathlib import Path

import msgspec

from edge.errors import GroupwatchError
from edge.perception.detector import DetectorNetwork
from edge.perception.engine_check import disagreement
from edge.perception.networks import choose_networks, store_errors
from edge.perception.pose import PoseNetwork
from edge.perception.session import Network, Session
from edge.settings.networks import Networks
from groupwatch_models import store

FORMAT = 1

log = logging.getLogger(__name__)


class _Label(msgspec.Struct):
    format: int
    platform: str
    precision: str  # as built, which is FP32 where FP16 disagreed
    digest: str


def build_engines(settings: Networks) -> None:
    prepare(settings)
    log.info("the engines are ready in %s", settings.folder or store.default_folder())


def prepare(settings: Networks) -> tuple[DetectorNetwork, PoseNetwork | None, Callable[[Network], Session]]:
    """The networks, each with a sound engine, and the way to open them."""
    from edge.perception import gpu

    platform = gpu.platform()  # without a GPU, fail before anything is fetched
    detector, pose = choose_networks(settings, on_gpu=True)
    for network in filter(None, (detector, pose)):
        if reason := _fault(network, settings, platform):
            _build(network, settings, platform, reason)

    def open_session(network: Network) -> Session:
        path = _engine_path(network, settings)
        try:
            return gpu.GpuSession(network, _read(path)[1])
        except gpu.UnusableEngineError as error:
            _build(network, settings, platform, str(error))
            return gpu.GpuSession(network, _read(path)[1])

    return detector, pose, open_session


def _engine_path(network: Network, settings: Networks) -> Path:
    """The ONNX file's name already holds its digest."""
    shapes = store.digest(msgspec.json.encode([network.smallest, network.usual, network.largest]))[:8]
    return network.path.with_suffix(f".{shapes}.{settings.precision}.engine")


def _read(path: Path) -> tuple[_Label, bytes]:
    with path.open("rb") as file:
        return msgspec.json.decode(file.readline(), type=_Label), file.read()


def _fault(network: Network, settings: Networks, platform: str) -> str | None:
    """Why the engine must be built, if it must."""
    try:
        label, plan = _read(_engine_path(network, settings))
    except FileNotFoundError:
        return "there is none yet"
    except (OSError, ValueError, msgspec.DecodeError):
        return "its file cannot be read"
    if (label.format, label.platform) != (FORMAT, platform):
        return f"it was built for {label.platform}, and this is {platform}"
    if label.digest != store.digest(plan):
        return "its file is damaged"
    log.info("%s runs in %s", network.name, label.precision.upper())
    return None


def _build(network: Network, settings: Networks, platform: str, reason: str) -> None:
    name, path = network.name, _engine_path(network, settings)
    with store_errors(), store.scratch_in(path.parent):
        sample = store.sample_video(settings.folder)
        log.info("building the engine for %s, which takes minutes: %s", name, reason)
        precision, outcome = settings.precision, _in_child(network, settings.precision == "fp16", sample)
        if isinstance(outcome, str) and precision == "fp16":
            log.warning("%s is built again in FP32, because in FP16 %s", name, outcome)
            precision, outcome = "fp32", _in_child(network, False, sample)
        if isinstance(outcome, str):
            raise GroupwatchError(f"no engine for {name}: {outcome}")
        label = _Label(FORMAT, platform, precision, store.digest(outcome))
        store.write(path, msgspec.json.encode(label) + b"\n" + outcome)
    log.info("%s runs in %s, and agrees with onnxruntime", name, precision.upper())


def _in_child(network: Network, half: bool, sample: Path) -> bytes | str:
    """A plan, or why there is none. The builder can crash, and does not give back all its memory."""
    spawn = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    ours, theirs = spawn.Pipe(duplex=False)
    child = spawn.Process(target=_build_and_check, args=(network, half, sample, theirs), daemon=True)
    with ours:
        with theirs:
            child.start()
        try:
            outcome: bytes | str = ours.recv()
        except EOFError:
            child.join()
            outcome = f"the builder crashed with status {child.exitcode}, perhaps for want of memory"
        finally:
            child.kill()
            child.join()
    return outcome


def _build_and_check(network: Network, half: bool, sample: Path, parent: Connection) -> None:
    from edge.perception import gpu

    try:
        plan = gpu.build(network, half)
        with closing(gpu.GpuSession(network, plan)) as session:
            outcome = disagreement(network, session, sample) or plan
    except GroupwatchError as error:
        outcome = str(error)
    parent.send(outcome)
