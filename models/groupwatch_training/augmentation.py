"""Shows each clip in many ways, so that the model learns what people do and not how they were filmed."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from groupwatch.labels import ACTIVITIES, EXERCISE_ACTIVITIES
from groupwatch_training import cameras, synthetic
from groupwatch_training.clips import Clip, Rows, label_mask, scene_by_majority

MAX_EXCERPT_S = 60.0


def augment(clip: Clip, rng: Generator) -> Clip:
    """An excerpt at another pace, through its own camera or a virtual one, perhaps among other people."""
    clip = replace(clip, fps=clip.fps * rng.uniform(0.87, 1.15))
    has_positions = not np.isnan(clip.rows.ground).any()
    excerpt = _excerpt(clip, rng)
    footfall = has_positions and clip.collection != synthetic.COLLECTION
    if footfall:
        excerpt = _crowded(excerpt, _excerpt(clip, rng)) if rng.random() < 0.3 else _thinned(excerpt, rng)
    if not len(excerpt.rows.frame):
        return excerpt
    if has_positions or (not clip.fixed and rng.random() < 0.4):
        excerpt = _refilmed(excerpt, not footfall and rng.random() < 0.3, rng)
    elif not clip.fixed:
        excerpt = _shaken(excerpt, rng.random() if rng.random() < 0.4 else 0, rng)
    elif rng.random() < 0.6:
        camera = cameras.guess(excerpt, rng)
        strangers = synthetic.passers_by(camera.locate(excerpt.rows.boxes), excerpt.frames, clip.fps, rng)
        excerpt = _joined(excerpt, cameras.filmed(strangers, camera, rng))
    return _mirrored(excerpt) if rng.random() < 0.5 else excerpt


def _refilmed(clip: Clip, beside_walkway: bool, rng: Generator) -> Clip:
    """Through a virtual camera, which is nearly always a fixed one."""
    clip = clip if clip.collection == synthetic.COLLECTION else cameras.lifted(clip)
    camera = cameras.aim(clip.rows.ground, rng)
    if beside_walkway:
        clip = _joined(clip, synthetic.passers_by(clip.rows.ground, clip.frames, clip.fps, rng))
    driven = rng.random() < 0.04 and not _contains(clip, *EXERCISE_ACTIVITIES)
    rows = cameras.filmed(_driven_past(clip, rng) if driven else clip.rows, camera, rng)
    scene = scene_by_majority(rows, clip.frames) if clip.fixed else clip.scene
    optics = camera.as_learnt(rng) if rng.random() < 0.6 else clip.optics
    clip = replace(clip, size=camera.size, rows=rows, scene=scene, fixed=not driven, optics=optics)
    return _shaken(clip, rng.uniform(1, 3), rng) if driven else clip


def _excerpt(clip: Clip, rng: Generator) -> Clip:
    """Starts anywhere in the first quarter or, in a long clip, anywhere at all: new tracks must be understood too."""
    length = round(MAX_EXCERPT_S * clip.fps)
    skipped = int(rng.integers(max(clip.frames // 4, clip.frames - length) + 1))
    rows = clip.rows.take((clip.rows.frame > skipped) & (clip.rows.frame <= skipped + length))
    scene = clip.scene[skipped : skipped + length + 1]
    pairs = {frame: clip.pairs[frame + skipped] for frame in range(len(scene)) if frame + skipped in clip.pairs}
    return replace(clip, rows=rows._replace(frame=rows.frame - skipped), scene=scene, pairs=pairs)


def _crowded(clip: Clip, other: Clip) -> Clip:
    """Two excerpts at once."""
    rows, offset = other.rows.take(other.rows.frame <= clip.frames), synthetic.FIRST_EXTRA_ID
    strangers = rows._replace(person=rows.person + offset, group=np.where(rows.group < 0, -1, rows.group + offset))
    together = _joined(clip, strangers)
    return together if len(together.rows.frame) < 30 * clip.frames else clip


def _joined(clip: Clip, strangers: Rows) -> Clip:
    rows = Rows._make(map(np.concatenate, zip(clip.rows, strangers, strict=True))).in_order()
    return replace(clip, rows=rows, scene=scene_by_majority(rows, clip.frames))


def _thinned(clip: Clip, rng: Generator) -> Clip:
    groups, group = np.unique(clip.rows.group, return_inverse=True)
    return replace(clip, rows=clip.rows.take((rng.random(len(groups)) < rng.uniform(0.15, 1.2))[group]))


def _contains(clip: Clip, *activities: str) -> bool:
    """Whether somebody is known to do one of these."""
    return not clip.rows.activity[:, ~label_mask(ACTIVITIES, *activities)].any(1).all()


def _driven_past(clip: Clip, rng: Generator) -> Rows:
    """From a vehicle everyone seems to race. It comes by again every few seconds."""
    rows, lap = clip.rows, round(rng.uniform(3, 6) * clip.fps)
    way = 8 ** rng.uniform(0.2, 1) * np.exp(2j * np.pi * rng.random()) * (rows.frame % lap - lap / 2) / clip.fps
    return rows._replace(ground=rows.ground - way)


def _shaken(clip: Clip, strength: float, rng: Generator) -> Clip:
    """Shake, and a slow sway. A strength of 1 is an unsteady hand."""
    # A chase raises an alert, and only a steady camera can tell one from its own motion.
    strength *= 0.25 if _contains(clip, "chasing") else 1
    shift = np.zeros((clip.frames + 1, 2))
    for seconds, share in ((0.12, 0.007), (1.0, 0.025)):
        noise = cameras.smooth_noise(shift.shape, seconds * clip.fps, rng)
        shift += noise * share * strength * rng.uniform(0.5, 1.5) * clip.size[0] * np.array([1.0, 0.6])
    boxes = clip.rows.boxes + np.pad(shift[clip.rows.frame], ((0, 0), (0, 2)))
    return replace(clip, rows=clip.rows._replace(boxes=boxes))


def _mirrored(clip: Clip) -> Clip:
    boxes = clip.rows.boxes.copy()
    boxes[:, 0] = clip.size[0] - boxes[:, 0] - boxes[:, 2]
    return replace(clip, rows=clip.rows._replace(boxes=boxes, facing=180 - clip.rows.facing))
