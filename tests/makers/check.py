"""groupwatch's decoding against what export.py recorded. It is run by name, never by default:

MAKERS=FOLDER pytest tests/makers/check.py
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from groupwatch.perception.cpu import CpuSession
from groupwatch.perception.detector import NOISE, SAME_PERSON_IOU, Detector
from groupwatch.perception.geometry import iou
from groupwatch.perception.networks import choose_networks
from groupwatch.perception.pose import Pose
from groupwatch.settings.networks import Networks

FOLDER = Path(os.environ["MAKERS"])
COMPARED = 15


def recorded(name):
    record = dict(np.load(FOLDER / f"{name}.npz"))
    corners = record["corners"].clip(0, record["picture"].shape[1::-1] * 2).astype(float)
    record["boxes"] = np.c_[corners[:, :2], corners[:, 2:] - corners[:, :2]]
    visible = (record["boxes"][:, 2:] >= 1).all(1)  # random weights also put boxes outside the picture
    return {key: values if key == "picture" else values[visible] for key, values in record.items()}


def assert_same_people(network, record):
    """The best of ours are among theirs, and the best of theirs are ours or were suppressed by one of ours."""
    own_scores = replace(network.profile, score_scale=((0, NOISE), (1, NOISE + 1)), debias=None)
    found = Detector(replace(network, profile=own_scores), CpuSession(network, 1)).find(record["picture"])
    count = min(COMPARED, int(np.sum(record["scores"] > 0.25)))
    assert count >= 2
    overlap = iou(found.boxes, record["boxes"])
    same = (overlap > 0.98) & (np.abs(found.scores[:, None] - NOISE - record["scores"]) < 0.005)
    assert same[:count].any(1).all()
    assert overlap[:, np.argsort(-record["scores"])[:count]].max(0).min() > SAME_PERSON_IOU - 0.02
    if "keypoints" in record:
        ours, theirs = found.keypoints[:count], record["keypoints"][same[:count].argmax(1)]
        np.testing.assert_allclose(ours[..., 2], theirs[..., 2], atol=0.01)
        np.testing.assert_allclose(
            ours[..., 0].clip(0, 640), theirs[..., 0], atol=0.5
        )  # the padding is above and below


@pytest.mark.parametrize("name", sorted({path.stem for path in FOLDER.glob("*.npz")} - {"rtmpose"}))
def test_a_detector_finds_what_its_makers_find(name, tmp_path):
    network, _ = choose_networks(Networks(detector=FOLDER / f"{name}.onnx", folder=tmp_path, pose_rate=0), on_gpu=False)
    assert_same_people(network, recorded(name))


def test_the_default_detector_finds_what_transformers_finds():
    network, _ = choose_networks(Networks(input_size=554, pose_rate=0), on_gpu=True)  # FP32, at 640 by 480
    assert_same_people(network, recorded("detr"))


def test_rtmpose_finds_the_keypoints_that_rtmlib_finds():
    record, (_, network) = recorded("rtmpose"), choose_networks(Networks(pose=FOLDER / "rtmpose.onnx"), on_gpu=False)
    boxes = record["boxes"]

    keypoints = Pose(network, CpuSession(network, 1)).keypoints(record["picture"], boxes)

    step = 1.25 * np.maximum(boxes[:, 2] / 192, boxes[:, 3] / 256)
    in_picture = (keypoints[..., :2] - (96, 128)) * step[:, None, None] + (boxes[:, :2] + boxes[:, 2:] / 2)[:, None]
    np.testing.assert_allclose(in_picture, record["keypoints"], atol=1)
