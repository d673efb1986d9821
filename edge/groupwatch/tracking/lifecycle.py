"""When a track is spawned, confirmed and pruned, and what it remembers of its detections."""

import math

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.geometry import covered_share, inside_share, iou, nested_share
from groupwatch.tracking.kalman import initiate, shared_rate
from groupwatch.tracking.measurements import Measurements
from groupwatch.tracking.params import DEFAULT_PARAMS, PackedParams, TrackerParams
from groupwatch.tracking.table import BLANK, MAX_NEIGHBOURS, Embeddings, State, Track, Tracks

MAX_GAP_S = 5.0
MAX_COVERED_S = 60.0  # someone who stays behind another is waited for longer
FAINT_SCORE = DEFAULT_PARAMS.faint_score  # for those who check an input


@kernel
def spawn(
    table: Tracks,
    embeddings: Embeddings,
    match: Ints,
    measured: Measurements,
    variance: Floats,
    state: State,
    packed: PackedParams,
) -> Ints:
    """Begins a track for each detection that has none and may be somebody new. Returns the longer match."""
    params: TrackerParams = packed[0]
    now, count = state[0], len(match)
    longer, taken = np.empty(count + len(variance), np.int64), np.zeros(len(variance), np.bool_)
    for row, column in enumerate(match):
        longer[row] = column
        if column >= 0:
            taken[column] = True
    drift = shared_rate(table[:count]) if now["stabilisation"] else 0.0
    for column, score in enumerate(measured.scores):
        box = measured.boxes[column]
        if taken[column] or not (now["external_ids"] or _may_be_new(box, score, table[:count], params)):
            continue
        if count == len(table):
            now["surplus"] += 1
            continue
        table[count], embeddings[count], longer[count] = BLANK[0], 0.0, column
        track = table[count]
        track["first_seen"], track["rate"][0] = now["time"], drift
        track["published_id"] = measured.ids[column] if now["external_ids"] else 0
        initiate(track, box, variance[column], params)
        count += 1
    return longer[:count]


@kernel
def _may_be_new(box: Floats, score: float, tracks: Tracks, params: TrackerParams) -> bool:
    """A faint box on a track is mostly a part of that person, or a double."""
    if score < params.min_spawn_score:
        return False
    if score < params.faint_score:
        for track in tracks:
            there = track["exposed_s"] < params.hold_max_exposed_s
            if there and nested_share(box, track["box"]) > params.faint_max_nested:
                return False
    return True


@kernel
def observe(
    tracks: Tracks,
    embeddings: Embeddings,
    match: Ints,
    measured: Measurements,
    time: float,
    waited: float,
    packed: PackedParams,
) -> None:
    """Takes in a fresh answer of the detector, `waited` seconds after the one before."""
    params: TrackerParams = packed[0]
    waited = waited if waited <= MAX_GAP_S else 0.0  # all tracks are new then
    news = min(waited / params.score_memory_s, 1.0)  # answers in quick succession repeat each other's errors
    light_changed = measured.appearance.size > 0 and not measured.appearance.any()
    for row, track in enumerate(tracks):
        if light_changed:
            embeddings[row] = 0
        if track["missed"] and match[row] >= 0:
            track["gap"][0], track["gap"][1] = track["last_seen"], time
        track["missed"] = match[row] < 0
    for row, track in enumerate(tracks):
        column = match[row]
        if column < 0:
            exposed = 1 - _cover(track["box"], row, match, measured.boxes) / params.explained_cover
            track["exposed_s"] = max(track["exposed_s"] + waited * exposed, 0.0)
            if track["id"]:
                abruptness = max((track["noise_scale"][2] + track["noise_scale"][3]) / 2, 1.0)
                track["evidence"] *= math.exp(-waited * abruptness / params.evidence_memory_s)
            else:
                faint = track["score"] < params.faint_score
                track["evidence"] -= news * params.faint_miss_evidence if faint else params.miss_evidence
            continue
        score = measured.scores[column]
        track["last_seen"], track["exposed_s"], track["lifeless"] = time, 0.0, measured.lifeless[column]
        track["max_iou"] = 0.0 if track["id"] else _max_iou(track, tracks)
        track["evidence"] = _evidence_after(track, score, news, params)
        track["score"] += (params.score_rate if track["score"] else 1.0) * (score - track["score"])
        if measured.appearance.shape[1]:
            covered = _cover(track["box"], row, match, measured.boxes) > params.appearance_max_cover
            if not (covered and embeddings[row].any()):
                _update_embedding(embeddings[row], measured.appearance[column], params.appearance_rate)


@kernel
def _evidence_after(track: Track, score: float, news: float, params: TrackerParams) -> float:
    """A high score counts at once. For a tentative track a faint one counts too, by how long it has lasted."""
    gain = score - params.neutral_score
    if track["id"]:
        return float(min(max(track["evidence"] + gain, 0.0), params.max_evidence))
    first = news**2 * params.slow_evidence * (score >= params.faint_score and not track["lifeless"])
    steady = (news * params.steady_evidence if track["score"] else first) * (score - params.steady_score)
    duplicate = max(track["max_iou"] - params.duplicate_iou, 0.0)
    return float(min(track["evidence"] + max(gain, 0.0) + steady - duplicate, params.max_evidence))


@kernel
def update_facing(tracks: Tracks, match: Ints, facing: Floats, slot: int, seconds: float, packed: PackedParams) -> None:
    params: TrackerParams = packed[0]
    kept = math.exp(-seconds / params.facing_memory_s)
    for row, track in enumerate(tracks):
        known = match[row] >= 0 and (facing[match[row], 0] != 0 or facing[match[row], 1] != 0)
        for axis in range(2):
            track["facing"][axis] *= kept
            if known:
                track["facing"][axis] += params.facing_rate * (facing[match[row], axis] - track["facing"][axis])
                track["history"][slot, 4 + axis] += facing[match[row], axis]


@kernel
def confirmable(tracks: Tracks, packed: PackedParams) -> Ints:
    """The rows of the tentative tracks that have earned an id."""
    params: TrackerParams = packed[0]
    rows = [0][:0]
    for row, track in enumerate(tracks):
        proven = track["evidence"] >= params.confirm_evidence + params.duplicate_evidence * track["max_iou"]
        if proven and not track["id"] and not track["missed"]:
            rows.append(row)
    return np.array(rows)


@kernel
def prune(tracks: Tracks, embeddings: Embeddings, time: float, width: int, height: int, packed: PackedParams) -> int:
    """Closes the table up over the tracks that have ended, and returns how many are left."""
    moved_to, count = np.full(len(tracks), -1), 0
    for row, track in enumerate(tracks):
        if not _has_ended(track, time, width, height, packed[0]):
            moved_to[row] = count
            if count < row:
                tracks[count] = track
                for component in range(embeddings.shape[1]):
                    embeddings[count, component] = embeddings[row, component]
            count += 1
    for track in tracks[:count]:
        for slot in range(MAX_NEIGHBOURS):
            if track["neighbours"][slot] >= 0:
                track["neighbours"][slot] = moved_to[track["neighbours"][slot]]
    return count


@kernel
def _has_ended(track: Track, time: float, width: int, height: int, params: TrackerParams) -> bool:
    unseen = time - track["last_seen"]
    if track["ended"] or unseen > MAX_COVERED_S:
        return True
    if not track["id"]:
        overdue = track["missed"] and unseen > params.tentative_wait_s
        return bool(overdue or track["evidence"] < -params.prune_evidence)
    gone = unseen > MAX_GAP_S and track["exposed_s"] > params.prune_exposed_s
    return bool(gone or (track["missed"] and inside_share(track["box"], width, height) < params.prune_inside))


@kernel
def _cover(box: Floats, row: int, match: Ints, boxes: Floats) -> float:
    """How much of a track lies behind the detections of the others."""
    clear = 1.0
    for other, column in enumerate(match):
        if column >= 0 and other != row and abs(boxes[column, 0] - box[0]) < (boxes[column, 2] + box[2]) / 2:
            clear *= 1 - covered_share(box, boxes[column], 0.0)
    return 1 - clear


@kernel
def _max_iou(track: Track, tracks: Tracks) -> float:
    most = 0.0
    for other in tracks:
        if other["id"] and not other["missed"]:
            most = max(most, iou(track["box"], other["box"]))
    return most


@kernel
def _update_embedding(embedding: Embeddings, appearance: Floats, rate: float) -> None:
    square = 0.0
    for component in range(len(appearance)):
        embedding[component] += rate * (appearance[component] - embedding[component])
        square += embedding[component] ** 2
    if square:
        for component in range(len(appearance)):
            embedding[component] /= math.sqrt(square)
