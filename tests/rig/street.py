"""Scripted people before a mounted camera. It shares no code with the scenes that the weights were fitted on.

An actor is a function of time that gives their place in metres (a complex number: right, ahead) and the direction they
face on the ground (None for no facing) and perhaps their height, or None while they are away.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from groupwatch.activity.weights import load_weights
from groupwatch.core import Core
from groupwatch.records import Detections
from groupwatch.settings.optics import Optics
from tests.rig import pinhole


@dataclass(frozen=True)
class Camera(pinhole.Camera):
    fps: float = 15.0
    mirrored: bool = False
    on_video: bool = False  # the picture shows that the camera stands still, which boxes alone leave in doubt

    def film(self, actors, seconds):
        """Yields each frame's time, the numbers of the actors in it, and their detections."""
        rng = np.random.default_rng(1)
        statures = rng.normal(1.7, 0.05, len(actors))
        for time in np.arange(round(seconds * self.fps)) / self.fps:
            here = {number: pose for number, actor in enumerate(actors) if (pose := actor(time))}
            places = [(pose[0].real, pose[0].imag) for pose in here.values()]
            boxes = self.boxes(places, [pose[2] if pose[2:] else statures[k] for k, pose in here.items()])
            boxes += rng.normal(0, 0.01, boxes.shape) * boxes[:, 3:]
            facing = np.array(
                [math.degrees(cmath.phase(p[1] / p[0])) + 90 if p[1] else math.nan for p in here.values()]
            )
            facing += rng.normal(0, 20, len(facing))
            if self.mirrored:
                boxes[:, 0], facing = self.size[0] - boxes[:, 0] - boxes[:, 2], 180 - facing
            scores, motion = np.full(len(boxes), 0.9), np.eye(2, 3) if self.on_video else None
            yield float(time), list(here), Detections(self.size, boxes, scores, facing % 360, camera_motion=motion)

    def watch(self, actors, seconds, weights=None, optics=None):
        """Each new result, by its time."""
        core, told, last = Core(optics or Optics(), weights or load_weights(None)), {}, None
        for time, _, detections in self.film(actors, seconds):
            activity_result = core.step(time, detections)[1]
            if activity_result is not last:
                told[time] = last = activity_result
        return told


def standing(place, facing):
    return lambda time: (place, facing)


def moving(start, velocity, begins=0.0, lasts=math.inf):
    return lambda time: (start + velocity * (time - begins), velocity) if 0 <= time - begins < lasts else None


def queue(people, head=-2 + 12j):
    return [standing(head + 0.85 * place + 0.1j * (place % 2), -1) for place in range(people)]


def ring(people, centre=10j):
    outward = [cmath.exp(2j * math.pi * (place + 0.1) / people) for place in range(people)]
    return [standing(centre + 0.65 * direction, -direction) for direction in outward]


def dancers(people, facing):
    def dancer(place):
        def pose(time):
            step = 0.35 * math.sin(2.2 * time + place) + 0.2j * math.sin(1.3 * time)
            return 9j + 1.4 * (place - people / 2) + step, facing, 1.6 + 0.13 * math.sin(5 * time + 2 * place)

        return pose

    return [dancer(place) for place in range(people)]


def walkway(seconds, every=0.9):
    """Strangers who pass in both directions, between the camera and a queue."""
    rng = np.random.default_rng(2)
    walkers = []
    for begins in np.arange(-8, seconds, every):
        way, speed = rng.choice([-1, 1]), rng.uniform(1.0, 1.7)
        walkers.append(moving(-5 * way + 1j * rng.uniform(8, 10.5), way * speed, begins, 10 / speed))
    return walkers
