"""A frame's predictions and its match, in one compiled call."""

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.assignment import best_match
from groupwatch.tracking.association import add_group_term, add_second_chance, score_pairs
from groupwatch.tracking.external_ids import match_by_id
from groupwatch.tracking.kalman import measurement_variance, predict
from groupwatch.tracking.measurements import Measurements
from groupwatch.tracking.neighbours import couple_rates, update_group_prior
from groupwatch.tracking.pair_features import pair_features
from groupwatch.tracking.params import PackedParams
from groupwatch.tracking.stabilise import follow_boxes, follow_jerk, follow_picture, predict_pan
from groupwatch.tracking.table import Embeddings, State, Tracks


@kernel
def match_frame(
    tracks: Tracks, embeddings: Embeddings, measured: Measurements, motion: Floats, state: State, packed: PackedParams
) -> tuple[Ints, Floats]:
    """Each track's detection or -1, and each detection's variance. `motion` is the picture's, or empty.

    Solves once to learn how the camera and each person's neighbours have moved, and again knowing that.
    """
    now = state[0]
    time, seconds, count = now["time"], now["seconds"], len(measured.boxes)
    variance = measurement_variance(measured.boxes, measured.scores, now["measurement_noise"], packed)
    from_boxes = now["stabilisation"] and not len(motion)
    if now["group_prior"]:
        couple_rates(tracks, seconds, packed)
    predict(tracks, seconds, packed)
    if from_boxes:
        predict_pan(tracks, state, packed)
        follow_jerk(tracks, measured.boxes, state, packed)
    elif now["stabilisation"]:
        follow_picture(tracks, motion, state)
    pairs = pair_features(tracks, embeddings, measured, variance, now["shake"][0], now["shake"][1], time, packed)
    odds = score_pairs(pairs, len(tracks), count, packed)
    match = best_match(odds)
    if from_boxes and follow_boxes(tracks, match, measured.boxes, variance, state, packed):
        pairs = pair_features(tracks, embeddings, measured, variance, 0.0, 0.0, time, packed)
        odds = score_pairs(pairs, len(tracks), count, packed)
    if now["group_prior"]:
        update_group_prior(tracks, match, measured.boxes, packed)
        add_group_term(odds, tracks, measured.boxes, measured.facing, time, packed)
    if now["external_ids"]:
        return match_by_id(tracks, measured.ids, odds), variance
    add_second_chance(odds, tracks, packed)
    return best_match(odds), variance
