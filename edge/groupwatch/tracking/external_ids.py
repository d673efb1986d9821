"""Association by the ids from a tracker of the user's own."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.assignment import best_match
from groupwatch.tracking.table import Tracks


@kernel
def match_by_id(tracks: Tracks, ids: Ints, odds: Floats) -> Ints:
    """Each track's detection, or -1. `odds`, which is used up, is our own view: minus infinity outside the gate.

    It ends a track whose id turns up outside the gate: the id has passed to somebody else, who must not inherit the
    trail. It also ends one whose person has come back under a new id, or it would linger as hidden behind them.
    """
    match = np.full(len(tracks), -1)
    for row, track in enumerate(tracks):
        for column in range(len(ids)):
            if track["published_id"] == ids[column]:
                if odds[row, column] > -math.inf:
                    match[row], odds[:, column] = column, -math.inf
                else:
                    track["ended"] = True
                odds[row] = -math.inf
    for row, column in enumerate(best_match(odds)):
        tracks[row]["ended"] |= column >= 0
    return match
