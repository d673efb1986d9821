"""Measures the range of each activation of DETR's backbone, which INT8 needs and users should not have to wait for.

    python -m groupwatch_models.builders.calibrate PICTURE... > models/groupwatch_models/manifests/detr-ranges.json

The shipped ranges come from twelve photographs of OpenCV's samples/data, which docs/networks.md names.
"""

import json
import sys
from collections.abc import Iterable

import cv2
import numpy as np
import onnx
import onnxruntime
from safetensors.numpy import load

from groupwatch_models import store
from groupwatch_models.builders import detr
from groupwatch_models.builders.graph import INPUT

CLIPPED_SHARE = 1e-5  # a few outliers would otherwise take most of the 256 levels


def measure(weights: detr.Weights, paths: Iterable[str]) -> detr.Ranges:
    model = detr.build(weights)
    names = [node.output[0] for node in model.graph.node if node.output[0].startswith(detr.ACTIVATION)]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
    low, high = np.zeros(len(names)), np.zeros(len(names))
    for path in paths:
        picture = cv2.resize(np.asarray(cv2.imread(path)), (512, 384))
        activations = session.run(names, {INPUT: picture[None]})
        ends = np.array([np.quantile(values, [CLIPPED_SHARE, 1 - CLIPPED_SHARE]) for values in activations])
        low, high = np.minimum(low, ends[:, 0]), np.maximum(high, ends[:, 1])
    return {
        name.removeprefix(detr.ACTIVATION): (round(least, 4), round(most, 4))
        for name, least, most in zip(names, low.tolist(), high.tolist(), strict=True)
    }


if __name__ == "__main__":
    ranges = measure(load(store.original(None, "detr")), sys.argv[1:])
    print(json.dumps(ranges).replace("], ", "],\n "))
