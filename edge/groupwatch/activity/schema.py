"""Names every row and column of the weights, so that those fitted with fewer labels or features still fit."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from groupwatch.activity import inputs, ssvm
from groupwatch.activity.cues import CUES
from groupwatch.activity.gnn import Signature
from groupwatch.activity.names import Names, indices
from groupwatch.labels import ACTIVITIES, GROUP_ACTIVITIES
from groupwatch.records import Floats, Ints

NEVER = -1e4  # the bias of a label that was not fitted
CONFIDENCE_INPUTS = ("log_odds", *CUES)
UNFITTED_DISSENT = -2.5  # where the weights lack this cue: a group that differs from a crowd around it is often chance


class UnknownNameError(Exception):
    """The weights rest on a label or a feature that this version lacks."""


@dataclass(frozen=True, slots=True)
class Schema:
    """As a weights file stores it."""

    networks: dict[str, Signature]
    ssvm: Names
    group_confidence: Names
    scene_confidence: Names
    confidence_inputs: Names = ("log_odds", "bias", "smallness")  # up to version 3, which left them unsaid

    def axes(self) -> dict[str, tuple[Names, ...]]:
        """For each tensor, the names along each of its axes."""
        axes: dict[str, tuple[Names, ...]] = {
            f"{name}.{depth}": layer
            for name, signature in self.networks.items()
            for depth, layer in enumerate(signature.layer_axes())
        }
        return axes | {
            "ssvm": (self.ssvm,),
            "group_confidence": (self.group_confidence, self.confidence_inputs),
            "scene_confidence": (self.scene_confidence, self.confidence_inputs),
        }

    def labels(self) -> set[str]:
        return set(chain.from_iterable(signature.labels for signature in self.networks.values()))


SCHEMA = Schema(inputs.SIGNATURES, ssvm.PARAMETERS, GROUP_ACTIVITIES, ACTIVITIES, CONFIDENCE_INPUTS)


def align(tensors: dict[str, Floats], stored: Schema) -> dict[str, Floats]:
    """Tensors that were fitted with `stored`, laid out for SCHEMA. Checks every shape, because the kernels do not.

    A feature that they lack is ignored, and a label that they lack is never chosen.
    """
    aligned, axes, stored_axes = _unfitted(), SCHEMA.axes(), stored.axes()
    if odd := (tensors.keys() ^ stored_axes.keys()) or (tensors.keys() ^ axes.keys()):
        raise ValueError(f"it {'holds' if min(odd) in tensors else 'lacks'} {min(odd)!r}")
    for name, tensor in tensors.items():
        shape = tuple(map(len, stored_axes[name]))
        if tensor.shape != shape or not np.isfinite(tensor).all():
            raise ValueError(f"{name} should be {' x '.join(map(str, shape))} finite numbers")
    for name, present in axes.items():
        aligned[name][np.ix_(*map(_positions, present, stored_axes[name]))] = tensors[name]
    return aligned


def _positions(present: Names, stored: Names) -> Ints:
    if unknown := set(stored) - set(present):
        raise UnknownNameError(min(unknown))
    return indices(present, stored)


def _unfitted() -> dict[str, Floats]:
    tensors = {name: np.zeros(tuple(map(len, axes))) for name, axes in SCHEMA.axes().items()}
    for name, signature in SCHEMA.networks.items():
        tensors[f"{name}.{signature.depth}"][-1] = NEVER
    tensors["ssvm"][[name.startswith("bias:") for name in SCHEMA.ssvm]] = NEVER
    tensors["group_confidence"][:, CONFIDENCE_INPUTS.index("dissent")] = UNFITTED_DISSENT
    return tensors
