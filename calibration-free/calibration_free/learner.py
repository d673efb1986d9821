"""Keeps the ground plane up to date as people pass, and starts again when the camera is bumped."""

import math

import numpy as np

from calibration_free.bumps import BumpWatch
from calibration_free.fit import camera_of, camera_prior, initial_guess, refine
from calibration_free.plane import STATURE_M, Floats
from calibration_free.posterior import plane_of, settledness
from calibration_free.strides import STRIDE, Sampler, Strides, thinned

MOVING_SWAY = 0.01  # picture widths, past which the view seems to move
MOVING_MEMORY_S = 10.0  # older strides are then of another view
MAX_STEADY_S = 300.0  # of credit, which stillness earns and sway spends
MAX_HANDHELD_M = 2.5
JOLT_AFTER_S = 60.0  # of calm, after which a sway may be a bump
MAX_STEP_S = 5.0  # a gap between frames shows no steadiness
FEW_PEOPLE = 10  # with fewer, the fit may be stuck at a wrong camera
JUDGING_PEOPLE = 25  # with fewer, it may be that of a family of children, and cannot tell a bump
REFIT_SHARE = 0.1  # of the strides that must be new
MIN_WOBBLE = 0.002  # radians
RESUMING_FITS = 3  # each weighs the walkers by the doubts of the one before
USUAL_BOX = np.array([0.0, 0.0, 0.04, 0.1])


class PlaneLearner:
    def __init__(self, field_of_view: float | None = None, mounting_height: float | None = None) -> None:
        self._prior = self._posterior = camera_prior(field_of_view, mounting_height)
        self._sampler, self._bump_watch = Sampler(), BumpWatch()
        self.time = self._steady_s = self._calm_s = 0.0
        self._jolted = False
        self._people = self._unfitted = 0
        self.strides: Strides = np.empty(0, STRIDE)
        self.plane = plane_of(self._prior, USUAL_BOX, MIN_WOBBLE)
        self.settled = 0.0  # from 0, a guess, to 1
        self.bumps = 0

    def learn(self, strides: Strides, time: float, sway: float = 0.0) -> None:
        """Takes in new strides. `sway` is how far the view has lately wandered up and down, in picture widths."""
        moving = self._is_moving(time, sway > MOVING_SWAY)
        if moving:
            self._sampler.meet_again()
        strides, first = self._sampler.pick(strides, time)
        if not len(strides):
            return
        self.strides = np.concatenate([self.strides, strides])
        self._unfitted += len(strides)
        if moving:
            self._forget_before(time - MOVING_MEMORY_S)
        elif first.any() and self._people >= JUDGING_PEOPLE:
            since = self._bump_watch.judge(strides["boxes"][first, 1], self.plane.camera, time)
            if since < math.inf:
                self._forget_before(since)
                self._sampler.meet_again()
                self._people, self.bumps = 0, self.bumps + 1
        if self._unfitted >= REFIT_SHARE * len(self.strides):
            self._refit(sway if moving else 0.0)

    def resume(self, strides: Strides) -> None:
        """Goes on from the strides of an earlier run, whose people and times mean nothing now."""
        people, person = np.unique(strides["person"], return_inverse=True)
        self.strides = strides.copy()
        self.strides["person"], self.strides["time"] = -1 - person, -math.inf
        self.strides["rank"] = np.array([self._sampler.rank(self.time) for _ in people])[person]
        if len(strides):
            for _ in range(RESUMING_FITS):
                self._refit(0.0)
        self._steady_s = MAX_STEADY_S * (self._people >= FEW_PEOPLE)

    def _is_moving(self, time: float, swaying: bool) -> bool:
        """People who move as one make a mounted camera seem to sway. It has stood still for long, or hangs high."""
        elapsed, self.time = min(time - self.time, MAX_STEP_S), time
        self._steady_s = min(max(self._steady_s + (-elapsed if swaying else elapsed), 0.0), MAX_STEADY_S)
        if self._jolted and not swaying:
            self._sampler.meet_again()
            self._bump_watch.suspect()
        self._jolted = swaying and (self._jolted or self._calm_s > JOLT_AFTER_S)
        self._calm_s = 0.0 if swaying else self._calm_s + elapsed
        return swaying and not self._steady_s and not (self.plane.camera.height > MAX_HANDHELD_M and self.settled > 0.5)

    def _forget_before(self, time: float) -> None:
        self.strides = self.strides[self.strides["time"] >= time]
        self._bump_watch, self._unfitted = BumpWatch(), len(self.strides)

    def _refit(self, sway: float) -> None:
        self.strides, self._unfitted = thinned(self.strides), 0
        starts = [self._posterior.mean]
        if self._people < FEW_PEOPLE or sway:
            starts.append(initial_guess(self._prior, self.strides))
        fits = [refine(start, self._prior, self.strides, self.plane, paced=not sway) for start in starts]
        self._posterior = min(fits, key=lambda fit: fit.cost)
        self._people = len(np.unique(self.strides["person"]))
        boxes = self.strides["boxes"].reshape(-1, 4)
        typical = np.median(boxes, axis=0)
        self.plane = plane_of(self._posterior, typical, self._wobble(boxes, typical, sway))
        self.settled = min(settledness(self._posterior, self.plane, typical), self._people / FEW_PEOPLE)

    def _wobble(self, boxes: Floats, typical: Floats, sway: float) -> float:
        """The sway, and the error in pitch that would explain how each person's height wavers."""
        camera = camera_of(self._posterior.mean)
        wavering = np.median(np.abs(np.diff(camera.compare(boxes)[0].reshape(-1, 2))))
        below_horizon = typical[3] / camera.focal * camera.height / STATURE_M
        return max(MIN_WOBBLE, math.hypot(wavering * min(below_horizon, 0.3), sway / camera.focal))
