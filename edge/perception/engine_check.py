"""Compares an engine with onnxruntime on a picture with people. An FP16 engine can build cleanly and see nobody."""

from contextlib import closing
from pathlib import Path

import av
import numpy as np

from edge.perception.cpu import CpuSession
from edge.perception.detector import Detector, DetectorNetwork, Found
from edge.perception.geometry import iou
from edge.perception.pose import Pose, PoseNetwork
from edge.perception.session import Network, Session
from edge.records import Floats, Picture

# Three people walk through this part of the sample video's first frame, at these boxes within it.
SCENE = np.s_[100:400, 230:730]
PEOPLE = np.array([[22.0, 119, 34, 90], [268, 57, 32, 77], [408, 139, 48, 84]])

SAME_BOX_IOU, SAME_SCORE = 0.8, 0.25
SAME_KEYPOINTS = 0.05  # as a share of their spread


def disagreement(network: Network, session: Session, sample: Path) -> str | None:
    with av.open(str(sample)) as video:
        picture: Picture = np.ascontiguousarray(next(video.decode(video=0)).to_ndarray(format="bgr24")[SCENE], np.uint8)
    with closing(CpuSession(network, threads=2)) as reference:
        if isinstance(network, PoseNetwork):
            return _compare_keypoints(*(Pose(network, one).keypoints(picture, PEOPLE) for one in (reference, session)))
        assert isinstance(network, DetectorNetwork)
        return _compare_people(*(Detector(network, one).find(picture) for one in (reference, session)))


def _compare_people(expected: Found, found: Found) -> str | None:
    """By matching, since rows change places. Doubtful detections may come and go."""
    same = (iou(expected.boxes, found.boxes) >= SAME_BOX_IOU) & (
        np.abs(expected.scores[:, None] - found.scores) <= SAME_SCORE
    )
    missed, invented = np.sum(~same.any(1) & (expected.scores >= 0.6)), np.sum(~same.any(0) & (found.scores >= 0.6))
    return f"it misses {missed} and invents {invented} people, beside onnxruntime" if missed or invented else None


def _compare_keypoints(expected: Floats, found: Floats) -> str | None:
    error = np.median(np.abs(found - expected)[..., :2]) / (expected[..., :2].std() + 1e-9)
    return None if error <= SAME_KEYPOINTS else "its keypoints differ from onnxruntime's"
