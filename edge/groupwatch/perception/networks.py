"""Turns the settings into ONNX files and their input shapes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from groupwatch.errors import GroupwatchError, SettingsError
from groupwatch.perception.child import run_in_child
from groupwatch.perception.detector import STRIDE, DetectorNetwork
from groupwatch.perception.pose import PoseNetwork
from groupwatch.settings.networks import Networks
from groupwatch_models import store
from groupwatch_models.builders import profiles

MIN_SIDE = 128
POSE_BATCH = 16

Adapted = TypeVar("Adapted")


def choose_networks(settings: Networks, on_gpu: bool) -> tuple[DetectorNetwork, PoseNetwork | None]:
    with store_errors():
        detector = _own_detector(settings.detector, settings, on_gpu) if settings.detector else _detr(settings, on_gpu)
        if settings.pose_rate == 0 or (detector.finds_keypoints and not settings.pose):
            return detector, None
        if settings.pose:
            return detector, _own_pose(settings.pose, settings, on_gpu)
        return detector, _pose(store.pose(settings.folder), (256, 256), profiles.BLAZEPOSE_MARGIN)


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except store.StoreError as error:
        raise GroupwatchError(str(error)) from error


def _detr(settings: Networks, on_gpu: bool) -> DetectorNetwork:
    side = settings.input_size
    height, width, longest = (round(side * share / STRIDE) * STRIDE for share in (3 / 4, 4 / 3, 3 / 2))
    shapes = (1, MIN_SIDE, MIN_SIDE, 3), (1, height, width, 3), (1, longest, longest, 3)
    path = store.detector(settings.folder, "detr" if on_gpu else "detr-int8")
    if on_gpu and settings.precision == "int8":
        return DetectorNetwork(
            store.detector(settings.folder, "detr-qdq"), *shapes, profiles.DEFAULT_DETR, float_path=path
        )
    return DetectorNetwork(path, *shapes, profiles.DEFAULT_DETR, frugal=not on_gpu)


def _own_detector(path: Path, settings: Networks, on_gpu: bool) -> DetectorNetwork:
    from groupwatch_models.builders.detectors import adapt_detector  # onnx is slow to import

    adapted = _adapt(partial(adapt_detector, path, settings.detector_family), on_gpu)
    if on_gpu and settings.precision == "int8" and not adapted.quantised:
        raise SettingsError(f'precision = "int8" needs a detector with Q/DQ nodes, and {path} has none')
    shape, file = (1, *adapted.height_and_width, 3), _keep(adapted.content, "detector", settings)
    return DetectorNetwork(file, shape, shape, shape, adapted.profile, adapted.finds_keypoints)


def _own_pose(path: Path, settings: Networks, on_gpu: bool) -> PoseNetwork:
    from groupwatch_models.builders.rtmpose import adapt_pose

    content, height_and_width, takes_batches = _adapt(partial(adapt_pose, path), on_gpu)
    most = POSE_BATCH if takes_batches else 1
    return _pose(_keep(content, "pose", settings), height_and_width, profiles.RTMPOSE_MARGIN, most)


def _adapt(adapter: Callable[[], Adapted], on_gpu: bool) -> Adapted:
    """An adapter tries the network on onnxruntime, which a service on TensorRT never loads."""
    return run_in_child(adapter, "the process that examines the network") if on_gpu else adapter()


def _pose(path: Path, height_and_width: tuple[int, int], margin: float, most: int = POSE_BATCH) -> PoseNetwork:
    smallest, usual, largest = ((count, *height_and_width, 3) for count in (1, min(4, most), most))
    return PoseNetwork(path, smallest, usual, largest, margin)


def _keep(content: bytes, job: str, settings: Networks) -> Path:
    return store.network(settings.folder, f"{job}-{store.digest(content)}", lambda: content)
