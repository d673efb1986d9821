"""Runs the tracking stages for each frame: predict, match, correct, recover."""

import math
from dataclasses import dataclass

import numpy as np

from groupwatch.ground import CORNER_TO_CENTRE, Ground
from groupwatch.kernel import kernel
from groupwatch.records import TRAIL_STEP_S, Detections, Floats, People, Size, Trails
from groupwatch.settings.optics import Optics
from groupwatch.tracking import legs, lifecycle, neighbours, readout
from groupwatch.tracking.history import History
from groupwatch.tracking.hypotheses import apply_hypotheses
from groupwatch.tracking.linking import link
from groupwatch.tracking.matching import match_frame
from groupwatch.tracking.measurements import Measurements, screen
from groupwatch.tracking.occlusion import hold_occluded
from groupwatch.tracking.params import DEFAULT_PARAMS, TrackerParams
from groupwatch.tracking.table import MAX_TRACKS, STATE, TRACK, Embeddings, Tracks
from groupwatch.tracking.update import update_tracks

REVIEW_S = 0.19  # a little under a fifth of a second, so that rounding never skips a frame at 5 or 10 fps
STRIDE_S = 1.5
VELOCITY_AGES = np.linspace(0, 1, 6)
STRIDE_AGES = np.array([0, STRIDE_S])
NO_MOTION = np.empty((0, 3))
SETTLED = 0.5  # of the ground plane, from which it may tell how tall people are


@dataclass(frozen=True)
class Cues:
    """What the tracker draws on. Turning one off shows what it earns."""

    neighbours: bool = True  # the social graph, and with it the group prior and the hypergraphs' formation terms
    group_prior: bool = True
    linking: bool = True
    hypotheses: bool = True
    hold_occluded: bool = True
    stabilisation: bool = True
    appearance: bool = True


ALL_CUES = Cues()


class Tracker:
    def __init__(self, optics: Optics, cues: Cues = ALL_CUES, params: TrackerParams = DEFAULT_PARAMS) -> None:
        self.ground = Ground(optics)
        self.malformed = 0  # detections with no area, NaN, another's id, or outside the picture
        self._screened_out = 0
        self._cues = cues
        self._packed = params.packed()
        self._table = np.zeros(MAX_TRACKS, TRACK)
        self._tracks: Tracks = self._table[:0]
        self._embeddings: Embeddings = np.zeros((MAX_TRACKS, 0), np.float32)
        self._external_ids = False
        self._history = History()
        self._state = np.zeros(1, STATE)
        self._now = now = self._state[0]
        now["measurement_noise"], now["detected_at"] = params.initial_measurement_noise, -math.inf
        now["group_prior"], now["stabilisation"] = cues.group_prior, cues.stabilisation
        self._size: Size = (0, 0)
        self._next_id = 1
        self._time = self._reviewed_at = self._learnt_at = -math.inf

    def step(self, time: float, detections: Detections) -> People:
        measured, malformed, surplus = screen(detections, self._cues.appearance)
        self.malformed += malformed
        self._screened_out += surplus
        time, packed, state = max(float(time), self._time), self._packed, self._state
        seconds, self._time = min(time - self._time, lifecycle.MAX_COVERED_S), time
        self._now["time"], self._now["seconds"] = time, seconds
        self._forget_what_no_longer_holds(detections, measured, seconds)
        tracks, embeddings, history = self._tracks, self._embeddings, self._history
        history.advance(tracks, time)
        motion, fresh = detections.camera_motion, bool(detections.fresh)
        motion = NO_MOTION if motion is None else np.ascontiguousarray(motion, float)
        match, variance = match_frame(tracks, embeddings, measured, motion, state, packed)
        count = update_tracks(self._table, embeddings, measured, match, variance, fresh, history.slot, state, packed)
        if count > len(tracks):
            self._take_in(count)
        self._recover()
        self._tracks = self._table[: lifecycle.prune(self._tracks, embeddings, time, *self._size, packed)]
        return readout.people(self._tracks, self.ground, self._size, packed)

    def trails(self) -> Trails:
        tracks, history = self._tracks, self._history
        return readout.trails(tracks, history, self.ground, self._size, self._time, self._sway, self._packed)

    def locate_trails(self, boxes: Floats) -> Floats:
        """Where the boxes of earlier trails lie on the plane as it is known now."""
        return self.ground.locate(boxes @ CORNER_TO_CENTRE, self._size, TRAIL_STEP_S)

    @property
    def surplus(self) -> int:
        """Detections that were dropped because a frame, or the table, held too many."""
        return self._screened_out + int(self._now["surplus"])

    @property
    def _sway(self) -> float:
        return math.sqrt(self._now["tilt_square"])

    def _forget_what_no_longer_holds(self, detections: Detections, measured: Measurements, seconds: float) -> None:
        external_ids = detections.ids is not None if len(detections.scores) else self._external_ids
        if detections.size != self._size or seconds > lifecycle.MAX_GAP_S or external_ids != self._external_ids:
            self._size, self._external_ids, self._tracks = detections.size, external_ids, self._table[:0]
            self._now["picture_height"], self._now["external_ids"] = self._size[1], external_ids
        if measured.appearance.size and measured.appearance.shape[1] != self._embeddings.shape[1]:
            self._embeddings = np.zeros((MAX_TRACKS, measured.appearance.shape[1]), np.float32)

    def _take_in(self, count: int) -> None:
        """The tracks that have just been spawned."""
        first, self._tracks = len(self._tracks), self._table[:count]
        self._relate_to_plane(self._tracks[first:])
        if self._external_ids:
            for row in range(first, count):
                self._confirm(row, self._tracks["published_id"][row])

    def _confirm(self, row: int, published_id: int) -> None:
        self._tracks["id"][row], self._tracks["published_id"][row] = self._next_id, published_id
        self._next_id += 1

    def _recover(self) -> None:
        """Links young tracks to lost ones before they get an id of their own, and places those still hidden."""
        tracks, packed, due = self._tracks, self._packed, self._time - self._reviewed_at >= REVIEW_S
        confirmable = lifecycle.confirmable(tracks, packed)
        if due or len(confirmable):
            linking = self._cues.linking and not self._external_ids
            waiting = link(tracks, self._embeddings, self._time, packed).tolist() if linking else []
            for row in confirmable.tolist():
                if not tracks["id"][row] and row not in waiting:
                    self._confirm(row, self._next_id)
        self._history.record(tracks)
        if due:
            self._reviewed_at = self._time
            if self._cues.hypotheses:
                apply_hypotheses(tracks, self._time, packed)
            if self._cues.hold_occluded:
                hold_occluded(tracks, self._time, packed)
            self._project_to_ground()
            if self._cues.neighbours:
                neighbours.find_neighbours(tracks, packed)

    def _project_to_ground(self) -> None:
        """Puts the tracks on the ground, and now and then lets the ground learn from them."""
        tracks = self._tracks
        if self._time - self._learnt_at >= STRIDE_S:
            self._learnt_at = self._time
            clear = (tracks["id"] > 0) & ~tracks["missed"] & ~tracks["lifeless"] & ~tracks["legs_hidden"]
            rows = np.flatnonzero(clear & (tracks["first_seen"] < self._time - STRIDE_S - TRAIL_STEP_S))
            strides = self._history.sample(tracks, rows, STRIDE_AGES)[0][:, ::-1]
            self.ground.learn(self._time, tracks["id"][rows], strides, STRIDE_S, self._sway, self._size)
        self._relate_to_plane(tracks)
        boxes = self._history.sample(tracks, np.arange(len(tracks)), VELOCITY_AGES)[0]
        _follow_paths(tracks, self.ground.locate(boxes, self._size, VELOCITY_AGES[1]))

    def _relate_to_plane(self, tracks: Tracks) -> None:
        """How steeply each is seen, and how tall they should be."""
        rows, heads = legs.heads_without_feet(tracks, self._size[1], self._packed)
        known = len(rows) and self.ground.status().settled >= SETTLED
        heights = self.ground.standing_height(heads, self._size) if known else np.full(len(rows), np.nan)
        legs.complete_by_plane(tracks, rows, heights, self._packed)
        tracks["sin_depression"] = self.ground.sin_depression(tracks["box"], self._size)


@kernel
def _follow_paths(tracks: Tracks, paths: Floats) -> None:
    """Takes each position from its path (N, VELOCITY_AGES, 2), and the velocity of a line through the known part."""
    for row, track in enumerate(tracks):
        known = 1
        while known < len(VELOCITY_AGES) and math.isfinite(paths[row, known, 0]):
            known += 1
        middle = VELOCITY_AGES[known - 1] / 2
        for axis in range(2):
            moment, square = 0.0, 1e-3
            for sample in range(known):
                moment += (middle - VELOCITY_AGES[sample]) * paths[row, sample, axis]
                square += (middle - VELOCITY_AGES[sample]) ** 2
            track["position"][axis], track["velocity"][axis] = paths[row, 0, axis], moment / square
