"""How boxes overlap, hide each other and leave the picture."""

from groupwatch.kernel import kernel
from groupwatch.records import Floats

LEVEL_FEET = 0.03  # box heights by which someone's feet may be higher, and they still in front


@kernel
def span_overlap(apart: float, ours: float, theirs: float) -> float:
    """The overlap of two spans whose centres are `apart`."""
    return max(min((ours + theirs) / 2 - abs(apart), ours, theirs), 0.0)


@kernel
def covered_share(box: Floats, front: Floats, aside: float) -> float:
    """How much of `box`, moved `aside`, another hides. Whoever's feet are lower in the picture is in front."""
    across = span_overlap(box[0] + aside - front[0], box[2], front[2])
    if across == 0 or front[1] + front[3] / 2 <= box[1] + box[3] * (0.5 - LEVEL_FEET):
        return 0.0
    return float(across * span_overlap(box[1] - front[1], box[3], front[3]) / (box[2] * box[3]))


@kernel
def iou(a: Floats, b: Floats) -> float:
    shared = span_overlap(a[0] - b[0], a[2], b[2]) * span_overlap(a[1] - b[1], a[3], b[3])
    return float(shared / (a[2] * a[3] + b[2] * b[3] - shared))


@kernel
def nested_share(a: Floats, b: Floats) -> float:
    """How much of the smaller box lies in the larger."""
    shared = span_overlap(a[0] - b[0], a[2], b[2]) * span_overlap(a[1] - b[1], a[3], b[3])
    return float(shared / min(a[2] * a[3], b[2] * b[3]))


@kernel
def inside_share(box: Floats, width: int, height: int) -> float:
    """The share of a person that is in the picture. The upper half of them is enough."""
    across = span_overlap(box[0] - width / 2, box[2], width) / box[2]
    return float(min(across, 2 * span_overlap(box[1] - height / 2, box[3], height) / box[3]))
