"""Robust normal equations for residuals that share an unknown offset with the others of their group."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calibration_free.plane import Floats, compiled

Groups = NDArray[np.intp]  # numbered from 0

CAUCHY_SCALE = 2.0  # standard deviations at which a residual, or a whole group that lies low, counts half
HIGH_CAUCHY_SCALE = 4.0  # for a group that lies high: there are children, but no giants
ROUNDS = 4


class Normal(NamedTuple):
    hessian: Floats
    gradient: Floats
    cost: float


def grouped_normal(
    residuals: Floats, jacobian: Floats, precision: Floats, group: Groups, offset_spread: float
) -> Normal:
    """The offsets are integrated out, so a group tells no more about a common level than one of its residuals."""
    weights, offsets, totals, cost = _weigh(residuals, precision, group, offset_spread)
    weighted = jacobian * weights[:, None]
    shared = _sums(weighted, group, len(totals))
    hessian = weighted.T @ jacobian - (shared.T / totals) @ shared
    return Normal(hessian, (residuals - offsets[group]) @ weighted, cost)


@compiled
def _weigh(
    residuals: Floats, precision: Floats, group: Groups, offset_spread: float
) -> tuple[Floats, Floats, Floats, float]:
    """Each residual's weight, each group's offset and total weight, and the cost."""
    groups = group.max() + 1
    weights, offsets, totals, sums = precision.copy(), np.zeros(groups), np.empty(groups), np.empty(groups)
    for _ in range(ROUNDS):
        for one in range(groups):
            totals[one], sums[one] = 1 / (offset_spread**2 + (offsets[one] / _scale(offsets[one])) ** 2), 0.0
        for row, one in enumerate(group):
            totals[one] += weights[row]
            sums[one] += weights[row] * residuals[row]
        for one in range(groups):
            offsets[one] = sums[one] / totals[one]
        for row, one in enumerate(group):
            weight = precision[row] / (1 + precision[row] * ((residuals[row] - offsets[one]) / CAUCHY_SCALE) ** 2)
            totals[one] += weight - weights[row]
            weights[row] = weight
    cost = 0.0
    for row in range(len(group)):
        cost += CAUCHY_SCALE**2 * math.log(precision[row] / weights[row]) if weights[row] else 0.0
    for offset in offsets:
        cost += _scale(offset) ** 2 * math.log1p((offset / offset_spread / _scale(offset)) ** 2)
    return weights, offsets, totals, cost


@compiled
def _scale(offset: float) -> float:
    return HIGH_CAUCHY_SCALE if offset > 0 else CAUCHY_SCALE


@compiled
def _sums(rows: Floats, group: Groups, groups: int) -> Floats:
    sums = np.zeros((groups, rows.shape[1]))
    for row, one in enumerate(group):
        for column in range(rows.shape[1]):
            sums[one, column] += rows[row, column]
    return sums
