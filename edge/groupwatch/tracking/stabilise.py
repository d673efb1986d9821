"""Takes the camera's own motion out of the tracks: from the picture, or else from how all the boxes move at once."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.geometry import iou
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import State, Tracks

MAX_STILL_SHAKE = 0.25  # square pixels
SWAY_MEMORY_S = 3.0
MIN_WITNESSES, MAX_WITNESSES = 4, 8  # tracks by which a jerk is judged


@kernel
def follow_picture(tracks: Tracks, motion: Floats, state: State) -> None:
    for axis in range(2):
        state[0]["shake"][axis] = state[0]["pan"][axis] = 0.0
    _warp(tracks, motion)
    _note_tilt(state, motion[1, 2])


@kernel
def predict_pan(tracks: Tracks, state: State, packed: PackedParams) -> None:
    params: TrackerParams = packed[0]
    pan, seconds = state[0]["pan"], state[0]["seconds"]
    for axis in range(2):
        pan[axis] *= math.exp(-seconds / params.pan_memory_s)
        _shift(tracks, axis, pan[axis] * seconds)
    _note_tilt(state, pan[1] * seconds)


@kernel
def follow_jerk(tracks: Tracks, boxes: Floats, state: State, packed: PackedParams) -> None:
    """When nobody is where they should be, looks for the one shift that puts them all back on a box."""
    params: TrackerParams = packed[0]
    witnesses, count = np.empty((MAX_WITNESSES, 4)), 0
    for track in tracks:
        if track["id"] and not track["missed"] and count < MAX_WITNESSES:
            for axis in range(4):
                witnesses[count, axis] = track["box"][axis]
            count += 1
    if count < MIN_WITNESSES or state[0]["seconds"] > params.jerk_max_s:
        return
    as_predicted = _mean_iou(witnesses[:count], boxes, 0.0, 0.0)
    if as_predicted > params.jerk_max_iou:
        return
    best, right, down = as_predicted + params.jerk_min_gain, 0.0, 0.0
    for witness in witnesses[:MIN_WITNESSES]:
        for box in boxes:
            x, y = box[0] - witness[0], box[1] - witness[1]
            alike = abs(box[3] - witness[3]) < params.jerk_height_error * witness[3]
            if alike and math.hypot(x, y) < params.max_gate * witness[3]:
                fit = _mean_iou(witnesses[:count], boxes, x, y)
                if fit > best:
                    best, right, down = fit, x, y
    _shift(tracks, 0, right)
    _shift(tracks, 1, down)
    state[0]["tilt"] += down


@kernel
def _mean_iou(witnesses: Floats, boxes: Floats, right: float, down: float) -> float:
    """Of each witness, shifted, with the box that fits best."""
    total, shifted = 0.0, np.empty(4)
    for witness in witnesses:
        shifted[0], shifted[1], shifted[2], shifted[3] = witness[0] + right, witness[1] + down, witness[2], witness[3]
        most = 0.0
        for row in range(len(boxes)):
            if abs(boxes[row, 0] - shifted[0]) < shifted[2]:
                most = max(most, iou(shifted, boxes[row]))
        total += most
    return total / len(witnesses)


@kernel
def _note_tilt(state: State, pixels: float) -> None:
    now = state[0]
    kept = math.exp(-now["seconds"] / SWAY_MEMORY_S)
    now["tilt"] = kept * now["tilt"] + pixels
    now["tilt_square"] = kept * now["tilt_square"] + (1 - kept) * now["tilt"] ** 2


@kernel
def _warp(tracks: Tracks, motion: Floats) -> None:
    zoom = math.hypot(motion[0, 0], motion[1, 0])
    if zoom == 1 and motion[0, 2] == 0 and motion[1, 2] == 0:
        return
    for track in tracks:
        _warp_box(track["box"], motion, zoom)
        _warp_box(track["last_box"], motion, zoom)
        _warp_box(track["whole_box"], motion, zoom)
        for past in track["history"]:
            _warp_box(past, motion, zoom)


@kernel
def _warp_box(box: Floats, motion: Floats, zoom: float) -> None:
    x, y = box[0], box[1]
    for axis in range(2):
        box[axis] = motion[axis, 0] * x + motion[axis, 1] * y + motion[axis, 2]
        box[axis + 2] *= zoom


@kernel
def _shift(tracks: Tracks, axis: int, pixels: float) -> None:
    """Leaves the history alone: to the boxes, a crowd that sets off together looks just like a pan."""
    for track in tracks:
        track["box"][axis] += pixels
        track["last_box"][axis] += pixels
        track["whole_box"][axis] += pixels


@kernel
def follow_boxes(
    tracks: Tracks, match: Ints, boxes: Floats, variance: Floats, state: State, packed: PackedParams
) -> bool:
    """Shifts the tracks by the innovation that they share. Returns whether that is enough to change a match.

    The shake is the covariance between different people's innovations, so for a fixed camera it fades to nothing.
    """
    params: TrackerParams = packed[0]
    shake, pan, seconds, pixels = state[0]["shake"], state[0]["pan"], state[0]["seconds"], 0.0
    for axis in range(2):
        weights = weight_squares = moves = move_squares = 0.0
        for row, track in enumerate(tracks):
            if match[row] >= 0 and not (track["missed"] or track["legs_hidden"]):
                total_variance = track["box_variance"][axis] + variance[match[row], axis]
                innovation = boxes[match[row], axis] - track["box"][axis]
                outlier = params.shake_outlier_sigmas**2 * (total_variance + 4 * shake[axis])
                weight = 1 / total_variance / (1 + innovation**2 / outlier)
                weights, weight_squares = weights + weight, weight_squares + weight**2
                moves, move_squares = moves + weight * innovation, move_squares + (weight * innovation) ** 2
        pixels = 0.0
        if weights**2 > 1.01 * weight_squares:
            shared = (moves**2 - move_squares) / (weights**2 - weight_squares)
            rate = -math.expm1(-seconds / params.shake_memory_s)
            shake[axis] = max(shake[axis] + (shared - shake[axis]) * rate, 0.0)
            pixels = moves * shake[axis] / (1 + shake[axis] * weights)
            pan[axis] += params.pan_gain * pixels / max(seconds, 0.02)
            _shift(tracks, axis, pixels)
    state[0]["tilt"] += pixels
    return bool(shake[0] + shake[1] > MAX_STILL_SHAKE)
