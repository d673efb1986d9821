"""A Kalman filter per axis of each box, in continuous time, that learns its measurement and process noise."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.geometry import span_overlap
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Track, Tracks


@kernel
def measurement_variance(boxes: Floats, scores: Floats, noise: Floats, packed: PackedParams) -> Floats:
    """For each axis of each box. `noise` is that of a clear and confident box, in its heights."""
    params: TrackerParams = packed[0]
    variance = np.empty_like(boxes)
    for row in range(len(boxes)):
        x, y, w, h = boxes[row]
        overlap = 0.0
        for other in range(len(boxes)):
            across = span_overlap(x - boxes[other, 0], w, boxes[other, 2])
            if across > 0 and other != row and scores[other] > params.overlap_min_score:
                overlap = max(overlap, across * span_overlap(y - boxes[other, 1], h, boxes[other, 3]) / (w * h))
        weakness = max(params.full_score - scores[row], 0)
        scale = h * (1 + params.weak_score_noise * weakness) * (1 + params.overlap_noise * overlap)
        for axis in range(4):
            variance[row, axis] = (scale * noise[axis]) ** 2
    return variance


@kernel
def shared_rate(tracks: Tracks) -> float:
    """How the visible tracks drift in x, as far as they agree: in a pan."""
    flow, square, count = 0.0, 0.0, 0
    for track in tracks:
        if track["id"] and not track["missed"]:
            flow, square, count = flow + track["rate"][0], square + track["rate"][0] ** 2, count + 1
    return flow / (count + 1) * flow**2 / (count * square) if square > 0 else 0.0


@kernel
def initiate(track: Track, box: Floats, variance: Floats, params: TrackerParams) -> None:
    track["width"] = box[2]
    for axis in range(4):
        track["box"][axis] = track["last_box"][axis] = track["whole_box"][axis] = box[axis]
        track["box_variance"][axis] = variance[axis]
        track["rate_variance"][axis] = (params.initial_rate_spread[axis] * box[3]) ** 2
        track["noise_scale"][axis] = 1.0


@kernel
def predict(tracks: Tracks, seconds: float, packed: PackedParams) -> None:
    params: TrackerParams = packed[0]
    for track in tracks:
        height = track["box"][3]
        foreshortening = params.rate_noise_at_eye_level**2 + track["sin_depression"] ** 2
        for axis in range(4):
            noise_scale, rate_variance = track["noise_scale"][axis], track["rate_variance"][axis]
            if track["missed"]:
                track["rate"][axis] *= math.exp(-seconds * noise_scale / params.rate_decay_s[axis])
            scale = noise_scale * height**2 * seconds
            added = params.rate_noise[axis] ** 2 * scale * (foreshortening if axis == 1 else 1.0)
            carried = seconds * (2 * track["covariance"][axis] + seconds * (rate_variance + added / 3))
            track["box"][axis] += track["rate"][axis] * seconds
            track["box_variance"][axis] += params.box_noise[axis] ** 2 * scale + carried
            track["covariance"][axis] += seconds * (rate_variance + added / 2)
            track["rate_variance"][axis] += added
        for axis in range(2, 4):
            track["box"][axis] = max(track["box"][axis], track["last_box"][axis] / 2)


@kernel
def correct(
    tracks: Tracks, match: Ints, boxes: Floats, variance: Floats, noise: Floats, learn: bool, packed: PackedParams
) -> None:
    """Moves each track toward its detection, `match[track]`, and adapts `noise` and the track's own noise scale.

    Large innovations that alternate in sign are the detector's noise; those that keep it are the person's motion.
    """
    params: TrackerParams = packed[0]
    limit = params.outlier_sigmas
    for row, track in enumerate(tracks):
        if match[row] < 0:
            continue
        for axis in range(4):
            innovation = _update(track, axis, boxes[match[row], axis], variance[match[row], axis], limit)
            excess = min(innovation**2, limit**2) / params.expected_innovation_square - 1
            product = 0.0 if track["missed"] else min(max(innovation * track["innovation"][axis], -limit), limit)
            abruptness = params.noise_scale_excess_weight * excess + product - params.expected_innovation_product
            scale = track["noise_scale"][axis] * math.exp(params.noise_scale_rate * abruptness)
            track["noise_scale"][axis] = min(max(scale, params.min_noise_scale), params.max_noise_scale)
            if learn and not track["legs_hidden"]:
                learnt = noise[axis] * math.exp(params.measurement_noise_rate * (excess - product / 2))
                noise[axis] = min(max(learnt, params.min_measurement_noise), params.max_measurement_noise)
            track["innovation"][axis], track["last_box"][axis] = innovation, boxes[match[row], axis]


@kernel
def update_covariance(track: Track, axis: int, variance: float) -> None:
    """What a measurement with this variance does to the filter's uncertainty."""
    total = track["box_variance"][axis] + variance
    track["rate_variance"][axis] -= track["covariance"][axis] ** 2 / total
    track["covariance"][axis] *= variance / total
    track["box_variance"][axis] *= variance / total


@kernel
def _update(track: Track, axis: int, measured: float, variance: float, outlier_sigmas: float) -> float:
    """Returns the innovation in standard deviations."""
    innovation, box_variance = measured - track["box"][axis], track["box_variance"][axis]
    normalised = innovation / math.sqrt(box_variance + variance)
    variance *= max(1.0, abs(normalised) / outlier_sigmas)
    track["box"][axis] += innovation * box_variance / (box_variance + variance)
    track["rate"][axis] += innovation * track["covariance"][axis] / (box_variance + variance)
    update_covariance(track, axis, variance)
    return float(normalised)
