"""How far the default networks' FP16 engines drift from their FP32 ones. It needs a GPU.

python benchmarks/half_precision.py VIDEO...
"""

import sys
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edge.perception import gpu
from edge.perception.detector import Detector
from edge.perception.geometry import iou
from edge.perception.networks import choose_networks
from edge.perception.pose import Pose, facing
from edge.settings.networks import Networks

EVERY = 3  # frames
CONFIDENT, SAME_PERSON_IOU = 0.6, 0.5


def pictures(path):
    video = cv2.VideoCapture(path)
    while (picture := video.read()[1]) is not None:
        yield picture


def drift(picture, detectors, poses):
    """For each person whom FP32 is confident of: the overlap of the two boxes, and the change in score and facing."""
    full, half = (detector.find(picture) for detector in detectors)
    confident = full.scores >= CONFIDENT
    if not confident.any():
        return np.empty((0, 3))
    boxes = full.boxes[confident]
    overlap = iou(boxes, half.boxes)
    before, after = (facing(pose.keypoints(picture, boxes)) for pose in poses)
    turn = np.where(np.isnan(before) == np.isnan(after), np.abs((after - before + 180) % 360 - 180), 180)
    return np.c_[overlap.max(1), np.abs(half.scores[overlap.argmax(1)] - full.scores[confident]), turn]


def main():
    with ExitStack() as stack:

        def both(kind, network):
            sessions = (gpu.GpuSession(network, gpu.build(network, half)) for half in (False, True))
            return [kind(network, stack.enter_context(closing(session))) for session in sessions]

        detectors, poses = map(both, (Detector, Pose), choose_networks(Networks(), on_gpu=True))
        print(gpu.platform())
        print("| video | people | lost | box IoU, p50 / p1 | change of score, p50 / p99 | of facing, p50 / p99 |")
        print("|---" * 6 + "|")
        for path in sys.argv[1:]:
            rows = [drift(picture, detectors, poses) for picture in islice(pictures(path), 0, None, EVERY)]
            overlap, score, turn = np.concatenate(rows).T
            print(
                f"| {Path(path).stem} | {len(overlap)} | {np.sum(overlap < SAME_PERSON_IOU)} |",
                "{:.3f} / {:.3f} |".format(*np.percentile(overlap, [50, 1])),
                "{:.3f} / {:.3f} |".format(*np.percentile(score, [50, 99])),
                "{:.1f}° / {:.1f}° |".format(*np.nanpercentile(turn, [50, 99])),
            )


if __name__ == "__main__":
    main()
