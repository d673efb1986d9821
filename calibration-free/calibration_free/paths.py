"""Takes the doubt about depth out of people's motion.

A camera sees a step aside well, and a step along its line of sight badly. So the latter is believed as far as it is
sure, or as the step aside and an ordinary pace make it likely.
"""

import math

import numpy as np

from calibration_free.plane import BY_HEIGHT, JITTER_M, SHAPE, STEP_SPREAD, Floats, compiled

WINDOW_S = 0.4  # before and after a step, over which its speed is judged
WALKING_SPEED = 1.5  # m/s that are believed however unsure the scale is
MAX_SPEED = 9.0  # m/s
SHAPE_JITTER = 0.1  # in the logarithm of a box's width over its height
SPEED_TAIL = 3.0  # above a walk, a speed's odds fall with this power


@compiled
def steady(paths: Floats, doubts: Floats, step_s: float) -> None:
    """Shortens doubtful steps of paths (N, K, 2) in place. Each begins now, and stays there; NaN ends it."""
    reach, ranges = max(round(WINDOW_S / step_s), 1), np.empty(paths.shape[1])
    gains = np.empty_like(ranges)
    for row in range(len(paths)):
        path, known = paths[row], 0
        while known < len(path) and math.isfinite(path[known, 0]):
            ranges[known] = math.sqrt(path[known, 0] ** 2 + path[known, 1] ** 2) + 1e-9
            known += 1
        for step in range(1, known):
            new, old = max(step - reach, 0), min(step - 1 + reach, known - 1)
            seconds = (old - new) * step_s
            along = abs(ranges[new] - ranges[old]) / seconds
            square = ((path[new, 0] - path[old, 0]) ** 2 + (path[new, 1] - path[old, 1]) ** 2) / seconds**2
            jitter = (doubts[row, new, JITTER_M] ** 2 + doubts[row, old, JITTER_M] ** 2) / seconds**2
            belief = 1.0
            if along > WALKING_SPEED:
                belief = _belief(doubts[row, new], doubts[row, old], ranges[old] / ranges[new])
            gains[step] = _gain(along, max(square - along**2, 0.0), jitter, belief)
        steadied = ranges[0]
        for step in range(1, known):
            steadied += gains[step] * (ranges[step] - ranges[step - 1])
            path[step, 0] *= steadied / ranges[step]
            path[step, 1] *= steadied / ranges[step]


@compiled
def _belief(now: Floats, then: Floats, nearer: float) -> float:
    """From 0 to 1, in a fast step. A box that grows in height alone is someone who comes out from behind something."""
    narrower = math.log(then[SHAPE] / now[SHAPE]) * math.copysign(1.0, nearer - 1)
    unveiled = max(now[BY_HEIGHT], then[BY_HEIGHT]) * max(narrower - SHAPE_JITTER, 0.0) / abs(math.log(nearer))
    spread = max(now[STEP_SPREAD], then[STEP_SPREAD])
    return float(math.exp(-SPEED_TAIL * spread**2) * max(1 - unveiled, 0.0) ** 2)


@compiled
def _gain(along: float, aside_square: float, jitter_variance: float, belief: float) -> float:
    """The share of a speed along the line of sight that is kept. `belief` is in what exceeds the likely."""
    likely_square = WALKING_SPEED**2 + aside_square
    gain = 1 / (1 + jitter_variance / (likely_square + along**2 / 4))
    if (gain * along) ** 2 <= likely_square:
        return gain
    likely = math.sqrt(likely_square)
    return min(likely + (gain * along - likely) * belief, MAX_SPEED) / along
