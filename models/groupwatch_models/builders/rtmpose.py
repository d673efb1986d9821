"""RTMPose as a user brings it: a score for every half pixel along each axis, for each keypoint."""

from pathlib import Path

from groupwatch_models.builders.foreign import Foreign
from groupwatch_models.builders.graph import IMAGENET_MEAN, IMAGENET_SPREAD, floats, ints

KEYPOINTS = 17  # its larger skeletons begin with COCO's


def adapt_pose(path: Path) -> tuple[bytes, tuple[int, int], bool]:
    """The wrapped file, the height and width of its crops, and whether it takes several at once."""
    network = Foreign(path, (256, 192))
    graph, sides = network.graph, [2 * network.width, 2 * network.height]
    samples = network.probe({})
    names = ["simcc_x", "simcc_y"] if {"simcc_x", "simcc_y"} <= samples.keys() else list(samples)
    shapes = [samples[name].shape for name in names]
    if [shape[2:] for shape in shapes] != [(side,) for side in sides] or shapes[0][1] < KEYPOINTS:
        raise network.refusal("it is not RTMPose; a network that finds boxes and keypoints at once is a detector")
    outputs = network.feed({network.picture.name: graph.normalised_input(IMAGENET_MEAN, IMAGENET_SPREAD)})
    (x_score, x), (y_score, y) = (graph.largest(outputs[name], 1, axis=2) for name in names)
    place = graph.op("Mul", graph.join(graph.to_float(x), graph.to_float(y)), floats(0.5))
    keypoints = graph.join(place, graph.op("Min", x_score, y_score))
    keypoints = graph.op("Slice", keypoints, ints([0]), ints([KEYPOINTS]), ints([1]))
    content = network.finish(keypoints, ["crops" if network.takes_batches else 1, KEYPOINTS, 3])
    return content, (network.height, network.width), network.takes_batches
