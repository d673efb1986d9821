"""Spoils labelled boxes the way a detector and a pose network would."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from groupwatch.perception.geometry import covered
from groupwatch.records import Detections, Floats, Ints
from groupwatch_training.cameras import along_tracks, smooth_noise
from groupwatch_training.clips import Clip


@dataclass(frozen=True, slots=True)
class DetectorNoise:
    """The defaults are an ordinary unit's."""

    fps: float = 15.0
    jitter: float = 0.015  # of each edge, as a share of the box's height
    wobble: float = 0.005  # the same, but slow
    misses: float = 0.03
    facing_blur: float = 25.0  # degrees
    facing_flips: float = 0.05
    facing_given: float = 0.7  # share of the detections that have one
    facing_lingers_s: float = 0.15  # errors and gaps last longer where the pose network runs seldom
    faceless: float = 0.0  # share of the people who never have one
    invents_facing: bool = True  # where the labels have none
    ghosts: float = 0.0  # false detections for each person
    cut_short: float = 0.0  # share of the time for which the legs are hidden, so that the box ends higher
    answers_per_s: float | None = None  # optical flow carries the boxes in between; None is an answer for each frame
    flow_slips: float = 0.0  # share of the carried boxes that hold on to the background instead

    @staticmethod
    def draw(rng: Generator) -> "DetectorNoise":
        noise = DetectorNoise(
            fps=rng.choice([5, 5, 7.5, 7.5, 10, 10, 15, 15, 15, 30]),
            jitter=rng.uniform(0.005, 0.025),
            wobble=0.035 * rng.random() ** 2,
            misses=rng.uniform(0, 0.08),
            facing_blur=rng.uniform(10, 35),
            facing_flips=rng.uniform(0, 0.1),
            facing_given=rng.choice([0, 0.1, 0.3, 0.5, 0.7, 0.7, 0.7, 0.9, 1]),
            facing_lingers_s=rng.choice([0.1, 0.15, 0.5, 1.0]),
            faceless=rng.choice([0, 0, 0, 0.2, 0.6]),
            cut_short=rng.choice([0, 0, 0.02, 0.08]),
        )
        if rng.random() < 0.35:  # a slow detector on video
            return replace(noise, answers_per_s=rng.uniform(2, 5), flow_slips=rng.uniform(0, 0.2), facing_lingers_s=1.0)
        return noise


def simulate_detections(clip: Clip, noise: DetectorNoise, rng: Generator) -> Iterator[tuple[int, Detections]]:
    """Each frame that the unit processes, with its detections."""
    rows = clip.rows

    def correlated(seconds: float, columns: int) -> Floats:
        values = np.empty((len(rows.frame), columns))
        values[np.argsort(rows.person, kind="stable")] = smooth_noise(values.shape, seconds * clip.fps, rng)
        return values

    jitter = (correlated(0.04, 4) * noise.jitter + correlated(0.4, 4) * noise.wobble) * rows.boxes[:, 3:]
    if noise.cut_short:
        cover = correlated(0.5, 1)[:, 0]
        jitter[:, 3] -= np.clip(cover - np.quantile(cover, 1 - noise.cut_short), 0, 0.3) * rows.boxes[:, 3]
    blur, flip, gap = correlated(noise.facing_lingers_s, 3).T
    facing = (_with_invented_facing(clip, rng) if noise.invents_facing else rows.facing) + noise.facing_blur * blur
    facing += 180 * (flip > np.quantile(flip, 1 - noise.facing_flips))
    facing[gap >= np.quantile(gap, noise.facing_given)] = np.nan
    people, person = np.unique(rows.person, return_inverse=True)
    facing[(rng.random(len(people)) < noise.faceless)[person]] = np.nan
    starts = np.searchsorted(rows.frame, np.arange(clip.frames + 2))
    flow, answered = None, -np.inf
    for frame in range(1, clip.frames + 1, max(round(clip.fps / noise.fps), 1)):
        here = slice(starts[frame], starts[frame + 1])
        if flow and noise.answers_per_s and frame - answered < clip.fps / noise.answers_per_s - 0.5:
            yield frame, flow.carry(rows.person[here], rows.boxes[here], rng)
            continue
        boxes = rows.boxes[here]
        hidden = covered(boxes, boxes)
        chance = rng.random((2, len(boxes)))
        left, top, right, bottom = jitter[here].T * (1 + hidden)
        boxes = boxes + np.column_stack((left, top, right - left, bottom - top))
        scores = 0.97 - 0.1 * chance[0] - 0.5 * hidden
        found = (chance[1] > noise.misses) & (hidden < 0.7 + 0.1 * chance[0]) & (boxes[:, 2:] > 1).all(1)
        columns = boxes[found], scores[found], np.where(hidden < 0.55, facing[here] % 360, np.nan)[found]
        if noise.ghosts:
            columns = _with_ghosts(*columns, noise.ghosts, rng)
        answer = Detections(clip.size, *columns)
        if noise.answers_per_s:
            flow, answered = _Flow(answer, rows.person[here][found], rows.boxes[here][found], noise, rng), frame
        yield frame, answer


class _Flow:
    """Carries an answer's boxes on. They keep their size, score and facing, and lag and drift until the next."""

    def __init__(self, answer: Detections, people: Ints, truth: Floats, noise: DetectorNoise, rng: Generator) -> None:
        self._answer, self._people, self._began = answer, people, _trunks(truth)
        self._grip = rng.normal(0.95, 0.1, (len(people), 1)) * (rng.random((len(people), 1)) > noise.flow_slips)

    def carry(self, people: Ints, truth: Floats, rng: Generator) -> Detections:
        _, held, now = np.intersect1d(self._people, people, return_indices=True)
        answer, boxes = self._answer, self._answer.boxes[held]
        boxes[:, :2] += self._grip[held] * (_trunks(truth[now]) - self._began[held])
        boxes[:, :2] += rng.normal(0, 0.004, (len(held), 2)) * boxes[:, 3:]
        return Detections(answer.size, boxes, answer.scores[held], answer.facing[held], fresh=False)


def _trunks(boxes: Floats) -> Floats:
    return np.asarray(boxes[:, :2] + boxes[:, 2:] * (0.5, 0.3))


def _with_ghosts(
    boxes: Floats, scores: Floats, facing: Floats, share: float, rng: Generator
) -> tuple[Floats, Floats, Floats]:
    """Weak doubles, a few widths beside somebody, for one frame."""
    ghosts = boxes[rng.random(len(boxes)) < share]
    ghosts[:, 0] += rng.normal(0, 3 * ghosts[:, 2])
    weak, unknown = rng.uniform(0.15, 0.6, len(ghosts)), np.full(len(ghosts), np.nan)
    return np.concatenate((boxes, ghosts)), np.concatenate((scores, weak)), np.concatenate((facing, unknown))


def _with_invented_facing(clip: Clip, rng: Generator) -> Floats:
    """A pose network gives everyone a facing, so its absence from the labels must not show."""
    rows = clip.rows
    if not np.isnan(rows.facing).any():
        return rows.facing
    centres = rows.boxes[:, 0] + rows.boxes[:, 2] / 2
    sideways = along_tracks(rows, centres, 0.3 * clip.fps, order=1) * clip.fps / rows.boxes[:, 3]
    people, person = np.unique(rows.person, return_inverse=True)
    resting = rng.uniform(0, 360) + rng.normal(0, rng.choice([15, 180]), len(people))[person]
    invented = np.where(np.abs(sideways) > 0.35, np.where(sideways > 0, 0, 180), resting)
    return np.where(np.isnan(rows.facing), invented, rows.facing)
