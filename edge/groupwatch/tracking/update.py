"""What a frame's match does to the table, in one compiled call."""

from groupwatch.kernel import kernel
from groupwatch.records import Floats, Ints
from groupwatch.tracking.kalman import correct
from groupwatch.tracking.legs import complete_boxes
from groupwatch.tracking.lifecycle import observe, spawn, update_facing
from groupwatch.tracking.measurements import Measurements
from groupwatch.tracking.neighbours import update_offsets
from groupwatch.tracking.params import PackedParams, TrackerParams
from groupwatch.tracking.table import Embeddings, State, Tracks


@kernel
def update_tracks(
    table: Tracks,
    embeddings: Embeddings,
    measured: Measurements,
    match: Ints,
    variance: Floats,
    fresh: bool,
    slot: int,
    state: State,
    packed: PackedParams,
) -> int:
    """Returns the number of tracks, which was that of `match`. `slot` is the history's newest."""
    params: TrackerParams = packed[0]
    now, count = state[0], len(match)
    time, seconds = now["time"], now["seconds"]
    complete_boxes(table[:count], match, measured.boxes, now["picture_height"], time, seconds, packed)
    learn = fresh and seconds < params.measurement_noise_max_step_s
    correct(table[:count], match, measured.boxes, variance, now["measurement_noise"], learn, packed)
    if fresh:
        match = spawn(table, embeddings, match, measured, variance, state, packed)
        observe(table[: len(match)], embeddings, match, measured, time, time - now["detected_at"], packed)
        now["detected_at"] = time
    update_facing(table[: len(match)], match, measured.facing, slot, seconds, packed)
    update_offsets(table[: len(match)], seconds, packed)
    return len(match)
