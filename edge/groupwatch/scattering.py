"""Tells when a crowd suddenly runs: most of those who were here and calm no longer are, and runners came from them.

A stampede breaks tracks, and the detector loses many who sprint. So people are counted rather than followed, and a
runner whose track is new stands in for a calm person who was lost nearby.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from groupwatch.kernel import kernel
from groupwatch.labels import SCATTERING
from groupwatch.records import TRAIL_STEP_S, Floats, Ints, Scene, Trails

PACE_SAMPLES, MIN_PACE_SAMPLES = 8, 3  # steps of a trail over which a pace is measured

# Running is told from the site's usual walk, so that a brisk place or a stretched plane does not seem to run.
RUN_OVER_WALK = 1.55
MIN_RUN, MAX_RUN = 1.8, 2.8  # m/s
MIN_WALK, USUAL_WALK = 0.7, 1.25
WALK_RATE = 0.002  # m/s by which each look moves the estimate of the median walk

# The calm before, in seconds ago.
CALM_FROM_S, CALM_UNTIL_S, MIN_CALM_S = 8.0, 3.0, 1.5
MIN_CROWD = 6
MAX_RUNNING_BEFORE = 0.12  # share of all paces

# The run.
RUN_S = 1.0
MIN_RUNNING = 0.25  # share of all paces, which must also pass the share of the crowd that is still calm
HURRY = 0.85  # share of a run from which someone is calm no more
MIN_STARTLED, MIN_STARTLED_SHARE = 4, 0.25  # runners who came from the crowd
REACH_M, REACH_SPEED = 2.0, 3.0  # from where someone was lost to where they are found, and per second between
HOLD_S = 3.0  # after the last sign of it

# A pan that was not taken out of the trails.
PAN_SAMPLES = 5  # of a trail, against as many before them
MIN_PAN_WITNESSES = 3
MAX_PAN_SCATTER = 1.8  # times that of the quiet moments
MAX_PAN_SHARE = 0.05  # or else this share of the change itself, for boxes without noise


class Look(NamedTuple):
    time: float
    ids: Ints  # of all living tracks
    boxes: Floats  # their trails in the picture
    unseen: Floats
    position: Floats
    pace: Floats  # m/s; NaN for those who are hidden or too new
    calm: int
    running: int


class ScatteringDetector:
    def __init__(self, locate: Callable[[Floats], Floats]) -> None:
        """`locate` puts the boxes of trails on the ground plane as it is known now."""
        self._locate = locate
        self._looks: deque[Look] = deque()
        self._walk = USUAL_WALK
        self._scene: Scene | None = None
        self._until = -math.inf

    def update(self, time: float, trails: Trails, stabilised: bool) -> Scene | None:
        """The scene while it scatters. `stabilised` says that the picture has lately told the camera's own motion."""
        pace, calm, running, brisker = _paces(trails.position, trails.unseen, self._run, self._walk)
        self._walk += WALK_RATE * brisker
        position = trails.position[:, 0].copy()
        self._looks.append(Look(time, trails.ids, trails.boxes, trails.unseen, position, pace, calm, running))
        while self._looks[0].time < time - CALM_FROM_S:
            self._looks.popleft()
        if self._judge(time) and (stabilised or not _is_pan(trails.boxes[trails.unseen == 0])):
            # The plane may have been refitted since the calm, so the verdict must also stand on one plane.
            self._looks = deque(map(self._placed_anew, self._looks))
            if scene := self._judge(time):
                self._scene, self._until = scene, time + HOLD_S
        return self._scene if time < self._until else None

    @property
    def _run(self) -> float:
        return min(max(RUN_OVER_WALK * self._walk, MIN_RUN), MAX_RUN)

    def _placed_anew(self, look: Look) -> Look:
        position = self._locate(look.boxes)
        pace, calm, running, _ = _paces(position, look.unseen, self._run, self._walk)
        return look._replace(position=position[:, 0].copy(), pace=pace, calm=calm, running=running)

    def _judge(self, time: float) -> Scene | None:
        now = [look for look in self._looks if look.time > time - RUN_S]
        if (running := _running_share(now)) < MIN_RUNNING:
            return None
        before = [look for look in self._looks if look.time <= time - CALM_UNTIL_S]
        if not before or before[-1].time - before[0].time < MIN_CALM_S or _running_share(before) > MAX_RUNNING_BEFORE:
            return None
        crowd = np.median([look.calm for look in before])
        still_calm = np.mean([np.sum(look.pace < HURRY * self._run) for look in now])
        if crowd < MIN_CROWD or still_calm > running * crowd:
            return None
        startled, lost = self._startled(len(before))
        if len(startled) < max(MIN_STARTLED, MIN_STARTLED_SHARE * crowd):
            return None
        return Scene(SCATTERING.name, float(1 - still_calm / crowd), tuple(sorted(startled | lost)))

    def _startled(self, calm_looks: int) -> tuple[set[int], set[int]]:
        """The runners who came from the crowd, and those of the crowd who have been lost without one."""
        crowd: set[int] = set()
        runners: set[int] = set()
        first: dict[int, tuple[Look, int]] = {}
        last: dict[int, tuple[Look, int]] = {}
        for number, look in enumerate(self._looks):
            for row in np.flatnonzero(np.isfinite(look.pace)).tolist():
                person, runs = int(look.ids[row]), look.pace[row] >= self._run
                first.setdefault(person, (look, row))
                last[person] = look, row
                if number < calm_looks and not runs:
                    crowd.add(person)
                elif number >= calm_looks and runs:
                    runners.add(person)
        startled, latest = runners & crowd, self._looks[-1]
        lost = {person for person in crowd - runners if last[person][0] is not latest}
        for runner in sorted(runners - crowd):
            found = first[runner]
            # Someone who has walked out of the picture has no track left, and so no heir.
            near = [(_detour(last[person], found), person) for person in lost if person in found[0].ids]
            if near and min(near)[0] <= REACH_M:
                lost.remove(min(near)[1])
                startled.add(runner)
        return startled, lost.intersection(latest.ids.tolist())


def _running_share(looks: list[Look]) -> float:
    return sum(look.running for look in looks) / max(sum(look.running + look.calm for look in looks), 1)


def _detour(lost: tuple[Look, int], found: tuple[Look, int]) -> float:
    """The metres between two sightings that a run does not explain."""
    seconds = found[0].time - lost[0].time
    metres = math.dist(lost[0].position[lost[1]], found[0].position[found[1]])
    return metres - REACH_SPEED * min(seconds, 1.0) if seconds > 0 else math.inf


def _is_pan(boxes: Floats) -> bool:
    """A pan speeds everyone up by the same pixels at the same moment. People who flee differ in when and how fast."""
    centres = boxes[..., :2] + boxes[..., 2:] / 2
    steps = centres[:, :-PAN_SAMPLES] - centres[:, PAN_SAMPLES:]
    changes = steps[:, :-PAN_SAMPLES] - steps[:, PAN_SAMPLES:]
    changes = changes[:, np.isfinite(changes[..., 0]).sum(axis=0) >= MIN_PAN_WITNESSES]
    if not changes.size:
        return False
    shared = np.nanmedian(changes, axis=0)
    size, scatter = np.hypot(*shared.T), np.nanmedian(np.linalg.norm(changes - shared, axis=2), axis=0)
    allowed = np.maximum(MAX_PAN_SCATTER * np.quantile(scatter, 0.3), MAX_PAN_SHARE * size)
    return bool(size**2 @ (allowed - scatter) > 0)


@kernel
def _paces(position: Floats, unseen: Floats, run: float, walk: float) -> tuple[Floats, int, int, float]:
    """Each pace; how many are calm and how many run; and from -1 to 1, whether most walk faster than `walk`."""
    pace, calm, running, walkers, brisker = np.full(len(position), np.nan), 0, 0, 0, 0
    for row in range(len(position)):
        steps = 0
        while steps < PACE_SAMPLES and math.isfinite(position[row, steps + 1, 0]):
            steps += 1
        if unseen[row] or steps < MIN_PACE_SAMPLES:
            continue
        right, ahead = position[row, 0, 0] - position[row, steps, 0], position[row, 0, 1] - position[row, steps, 1]
        pace[row] = math.hypot(right, ahead) / (steps * TRAIL_STEP_S)
        calm, running = calm + (pace[row] < run), running + (pace[row] >= run)
        if MIN_WALK < pace[row] < MAX_RUN:
            walkers, brisker = walkers + 1, brisker + (1 if pace[row] > walk else -1)
    return pace, calm, running, brisker / max(walkers, 1)
