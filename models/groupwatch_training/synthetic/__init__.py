"""Synthetic clips, made up on the ground, for what the filmed clips lack: true speeds, crowds, many formations."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from groupwatch.activity.motion import Vectors
from groupwatch.labels import ACTIVITIES
from groupwatch_training.clips import Clip, Rows, scene_by_majority
from groupwatch_training.synthetic import moving, standing
from groupwatch_training.synthetic.actors import IN_TRANSIT, Actors, Scenario, direction, either, to_rows

COLLECTION = "staged"
FPS = 15.0
FIRST_EXTRA_ID = 200_000_000  # above any id of a clip

SCENARIOS: tuple[tuple[Scenario, float], ...] = (  # with their seconds
    (standing.queue, 12),
    (standing.waiting, 10),
    (standing.talking, 12),
    (standing.meeting, 20),
    (standing.visit, 12),
    (standing.party, 12),
    (standing.dancing, 10),
    (standing.scuffle, 8),
    (standing.lingering, 10),
    (moving.walking, 10),
    (moving.pausing, 14),
    (moving.strolling, 12),
    (moving.concourse, 12),
    (moving.jogging, 10),
    (moving.chasing, 7),
    (moving.sprinting, 9),
    (standing.queue, 14),
    (standing.party, 14),
    (standing.party, 10),
    (standing.visit, 10),
    (standing.visit, 11),
    (moving.pausing, 14),
    (moving.walking, 10),
    (moving.strolling, 10),
    (moving.jogging, 10),
    (moving.chasing, 7),
)
_BYSTANDERS = (standing.talking, standing.talking, standing.waiting, moving.walking)


def make_clip(number: int, rng: Generator) -> Clip:
    """A lifted clip of one scene, at times with other people near it. The kinds of scene take turns."""
    scenario, seconds = SCENARIOS[number % len(SCENARIOS)]
    time = np.arange(round(seconds * FPS))[:, None] / FPS
    cast = scenario(time, rng)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        cast.append(_beside(cast, _BYSTANDERS[rng.integers(len(_BYSTANDERS))](time, rng)[0], rng))
    rows = to_rows(cast, 0, FPS, rng).in_order()
    return Clip(COLLECTION, str(number), FPS, (0, 0), rows, scene_by_majority(rows, len(time)))


def passers_by(ground: Vectors, frames: int, fps: float, rng: Generator) -> Rows:
    """Lifted people on a walkway beside these positions."""
    along = direction(rng)
    seen = ground / along
    kerb = np.median(seen.real) + 1j * (np.quantile(seen.imag, 0.9) + rng.uniform(0.5, 2.5))
    time = np.arange(max(frames, 2))[:, None] / fps
    rows = to_rows(moving.walkway(time, kerb * along, along, rng), FIRST_EXTRA_ID, fps, rng)
    return rows.take(rows.frame <= frames)


def _beside(present: list[Actors], actors: Actors, rng: Generator) -> Actors:
    """The actors turned by chance, and moved out from the middle until strangers have room."""
    others = np.nan_to_num(np.hstack([each.path for each in present])[::5, :, None])
    turn, outward = direction(rng), direction(rng)
    path, room = (actors.path - actors.path.mean()) * turn + others.mean(), 1.1 * 3 ** rng.random()
    while np.quantile(np.abs(others - path[::5, None]).min((1, 2)), 0.2) < room:
        path = path + 0.3 * outward
    activity = either(actors.activity[..., ACTIVITIES.index("walking")], IN_TRANSIT, actors.activity)
    return replace(actors, path=path, gaze=actors.gaze * turn, activity=activity)
