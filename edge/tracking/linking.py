"""Gives a lost person's id back to the young track that they have come back as."""

import math

import numpy as np

from edge.kernel import kernel
from edge.records import Floats, Ints
from edge.tracking.hypergraph import Candidates, choose
from edge.tracking.table import HISTORY_SLOTS, Track, Tracks

WINDOW_S = 1.5  # a track is young for this long
BASE = 3.0
LEAST_MERIT = -3.5
SURE = 1.8  # log-odds at which a link is made without waiting to see the young track move
PATIENCE_S = 0.38
RENAMING = 1.4  # the log-odds that it takes to change an id that has been published
PLACE_SPREAD = 0.15  # box heights
PLACE_DRIFT = 0.052  # box heights a second
FLAT = 0.24
STATURE_SPREAD = 0.089
STATURE_DRIFT = 0.022
PACE_SPREAD = 0.23  # box heights a second
COURSE = 1.1
VAGUENESS = 0.92
DOUBT = 0.72
APPEARANCE = 15.0
USUAL_LIKENESS = 0.8
FACING = 1.3


def link(tracks: Tracks, time: float) -> Ints:
    """Makes the links that are clear. Returns the rows of young tracks that should wait for theirs."""
    candidates = _candidates(tracks, time)
    if not len(candidates.owners):
        return candidates.claims
    return _join(tracks, candidates, *choose(tracks, candidates, time), time)


@kernel
def _candidates(tracks: Tracks, time: float) -> Candidates:
    young = [row for row, track in enumerate(tracks) if time - track["born"] < WINDOW_S and not track["missed"]]
    owners, claims, merits = [0][:0], [0][:0], [0.0][:0]
    for row, lost in enumerate(tracks):
        for claim in young:
            if lost["id"] and lost["missed"] and lost["seen"] < tracks[claim]["born"]:
                merit = _merit(lost, tracks[claim], time)
                if merit > LEAST_MERIT:
                    owners.append(row)
                    claims.append(claim)
                    merits.append(merit)
    places = np.empty((len(claims), 2))
    for vertex, claim in enumerate(claims):
        places[vertex, 0], places[vertex, 1] = tracks[claim]["box"][0], tracks[claim]["box"][1]
    return Candidates(np.array(owners), np.array(claims), places, np.array(merits))


@kernel
def _merit(lost: Track, young: Track, time: float) -> float:
    gap, height = time - lost["seen"], young["box"][3]
    spread = math.hypot(PLACE_SPREAD, PLACE_DRIFT * gap * math.sqrt(lost["agility"][0]))
    merit = BASE - VAGUENESS * math.log(spread / PLACE_SPREAD) - DOUBT * min(lost["doubt"], 2.0)
    merit -= _misfit(math.log(height / lost["box"][3]), STATURE_SPREAD + STATURE_DRIFT * gap)
    for axis in range(2):
        scale = height * (math.hypot(FLAT, lost["steepness"]) if axis else 1.0)
        merit -= _misfit(young["box"][axis] - lost["box"][axis], spread * scale)
        # The young track should be moving the way that brought it here.
        bridge = (young["box"][axis] - lost["last_box"][axis]) / gap
        pace_spread = math.sqrt((PACE_SPREAD * scale) ** 2 + young["rate_variance"][axis])
        merit -= COURSE * _misfit(young["rate"][axis] - bridge, pace_spread)
        merit += FACING * young["facing"][axis] * lost["facing"][axis]
    likeness = 0.0
    for colour in range(len(young["appearance"])):
        likeness += young["appearance"][colour] * lost["appearance"][colour]
    return float(merit + (APPEARANCE * (likeness - USUAL_LIKENESS) if likeness > 0 else 0.0))


@kernel
def _misfit(difference: float, spread: float) -> float:
    return 3 * math.log1p((difference / spread) ** 2 / 5)


@kernel
def _join(tracks: Tracks, candidates: Candidates, chosen: Ints, odds: Floats, time: float) -> Ints:
    waiting = [0][:0]
    for place, vertex in enumerate(chosen):
        lost, young = tracks[candidates.owners[vertex]], tracks[candidates.claims[vertex]]
        patient = time - young["born"] < PATIENCE_S
        if odds[place] > (SURE if patient else 0.0) + (RENAMING if young["id"] else 0.0):
            _inherit(young, lost)
            for track in tracks:
                for slot, row in enumerate(track["companions"]):
                    if row == candidates.owners[vertex]:
                        track["companions"][slot] = candidates.claims[vertex]
        elif patient and odds[place] > WORTH_WAITING:
            waiting.append(candidates.claims[vertex])
    return np.array(waiting)


WORTH_WAITING = -0.35


@kernel
def _inherit(young: Track, lost: Track) -> None:
    """The young track takes the lost one's id and past. The past is bent to meet it, so that it shows no leap."""
    young["id"], young["born"], young["evidence"], lost["ended"] = lost["id"], lost["born"], lost["evidence"], True
    for slot in range(HISTORY_SLOTS):
        if young["history"][slot, 3] == 0:
            for column in range(6):
                young["history"][slot, column] = lost["history"][slot, column]
