"""Turns the settings into ONNX files and their input shapes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.errors import GroupwatchError
from edge.perception.detector import STRIDE, DetectorNetwork
from edge.perception.pose import PoseNetwork
from edge.settings.networks import Networks
from groupwatch_models import store
from groupwatch_models.builders import habits

SHORTEST_SIDE = 128
POSE_BATCH = 16


def choose_networks(settings: Networks, on_gpu: bool) -> tuple[DetectorNetwork, PoseNetwork | None]:
    with store_errors():
        detector = _own_detector(settings.detector, settings) if settings.detector else _detr(settings, on_gpu)
        if settings.pose_rate == 0 or (detector.finds_keypoints and not settings.pose):
            return detector, None
        if settings.pose:
            return detector, _own_pose(settings.pose, settings)
        return detector, _pose(store.pose(settings.folder), (256, 256), habits.BLAZEPOSE_MARGIN)


@contextmanager
def store_errors() -> Iterator[None]:
    try:
        yield
    except store.StoreError as error:
        raise GroupwatchError(str(error)) from error


def _detr(settings: Networks, on_gpu: bool) -> DetectorNetwork:
    side = settings.input_size
    height, width, longest = (round(side * share / STRIDE) * STRIDE for share in (3 / 4, 4 / 3, 3 / 2))
    path = store.detector(settings.folder, int8=not on_gpu)
    smallest, largest = (1, SHORTEST_SIDE, SHORTEST_SIDE, 3), (1, longest, longest, 3)
    return DetectorNetwork(path, smallest, (1, height, width, 3), largest, habits.DETR)


def _own_detector(path: Path, settings: Networks) -> DetectorNetwork:
    from groupwatch_models.builders.detectors import adapt_detector  # onnx is slow to import

    adapted = adapt_detector(path, settings.detector_family)
    shape, file = (1, *adapted.height_and_width, 3), _keep(adapted.content, "detector", settings)
    return DetectorNetwork(file, shape, shape, shape, adapted.habits, adapted.finds_keypoints)


def _own_pose(path: Path, settings: Networks) -> PoseNetwork:
    from groupwatch_models.builders.rtmpose import adapt_pose

    content, height_and_width, takes_batches = adapt_pose(path)
    most = POSE_BATCH if takes_batches else 1
    return _pose(_keep(content, "pose", settings), height_and_width, habits.RTMPOSE_MARGIN, most)


def _pose(path: Path, height_and_width: tuple[int, int], margin: float, most: int = POSE_BATCH) -> PoseNetwork:
    smallest, usual, largest = ((count, *height_and_width, 3) for count in (1, min(4, most), most))
    return PoseNetwork(path, smallest, usual, largest, margin)


def _keep(content: bytes, job: str, settings: Networks) -> Path:
    return store.network(settings.folder, f"{job}-{store.digest(content)}", lambda: content)
