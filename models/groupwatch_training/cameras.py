"""Virtual cameras: lifts a clip onto the ground, and films the ground again from elsewhere."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d

from calibration_free.plane import STATURE_M, focal_of
from groupwatch.activity.motion import Vectors
from groupwatch.labels import ACTIONS, ACTIVITIES
from groupwatch.records import Floats, Size
from groupwatch.settings.optics import Optics
from groupwatch_training.clips import MAX_WALKING_SPEED, Clip, Rows

ASSUMED_FIELD_OF_VIEW = 55.0
SIZES = ((640, 480), (720, 480), (1280, 720), (1920, 1080))
MIN_VISIBLE = 0.35  # of a box that the picture's edge cuts


@dataclass(frozen=True, slots=True)
class VirtualCamera:
    spot: complex  # on the ground, under the camera
    turn: complex  # multiplies an offset from the spot into metres right (real) and ahead (imaginary)
    height: float
    pitch: float  # radians below the horizontal
    focal: float  # pixels
    size: Size

    def project(self, ground: Vectors, elevation: Floats | float) -> tuple[Floats, Floats, Floats]:
        """Pixel column, pixel row and depth."""
        relative, drop = (ground - self.spot) * self.turn, self.height - elevation
        depth = np.maximum(relative.imag * np.cos(self.pitch) + drop * np.sin(self.pitch), 1e-3)
        down = drop * np.cos(self.pitch) - relative.imag * np.sin(self.pitch)
        return (
            self.size[0] / 2 + self.focal * relative.real / depth,
            self.size[1] / 2 + self.focal * down / depth,
            depth,
        )

    def locate(self, boxes: Floats) -> Vectors:
        """Where these people stand. Those whose feet are above the horizon are put far off."""
        right = (boxes[:, 0] + boxes[:, 2] / 2 - self.size[0] / 2) / self.focal
        down = (boxes[:, 1] + boxes[:, 3] - self.size[1] / 2) / self.focal
        depth = self.height / np.maximum(np.sin(self.pitch) + down * np.cos(self.pitch), 0.02)
        ahead = np.cos(self.pitch) - down * np.sin(self.pitch)
        return np.asarray(self.spot + depth * (right + 1j * ahead) / self.turn)

    def as_learnt(self, rng: Generator) -> Optics:
        """What a unit knows of this camera after a while, which a short clip leaves it no time to learn."""
        field_of_view = 2 * np.degrees(np.arctan(self.size[0] / 2 / self.focal))
        return Optics(float(field_of_view * rng.normal(1, 0.1)), float(self.height * rng.normal(1, 0.04)))


def lifted(clip: Clip) -> Clip:
    """The clip with everyone on the ground, and with facing as an angle on the ground.

    Without true positions, depth comes from the height of the boxes, which suits a camera at eye level. Of each box
    only its height remains, as a share of the person's stature: that keeps the dips and leaps of a dance.
    """
    rows = clip.rows
    ground, height = rows.ground, along_tracks(rows, rows.boxes[:, 3], 0.6 * clip.fps)
    if np.isnan(ground).any():
        focal = clip.size[0] * focal_of(ASSUMED_FIELD_OF_VIEW)
        bearing = (rows.boxes[:, 0] + rows.boxes[:, 2] / 2 - clip.size[0] / 2) / focal
        ground = focal * STATURE_M / height * (bearing + 1j)
        rows = _without_false_paces(rows, ground, clip.fps)
    facing = rows.facing + np.degrees(np.angle(ground)) - 90
    return replace(clip, rows=rows._replace(ground=ground, facing=facing, boxes=rows.boxes / height[:, None]))


def aim(ground: Vectors, rng: Generator) -> VirtualCamera:
    """A camera on any side, from eye level to 10 m up, that has most of these positions in its picture, or many."""
    middle = complex(np.median(ground.real), np.median(ground.imag))
    radius = min(float(np.quantile(np.abs(ground - middle), 0.9)) + 1.5, 12.0)
    height = rng.uniform(1.5, 2.5) if rng.random() < 0.15 else 2.5 * 4 ** rng.random()
    field_of_view = rng.uniform(45, 90)
    away = max(radius / np.tan(np.radians(field_of_view / 2)), radius + 0.7 * height + 1) * rng.uniform(0.8, 1.5)
    ahead, size = np.exp(2j * np.pi * rng.random()), SIZES[rng.integers(len(SIZES))]
    pitch = np.arctan2(height - 0.9, away) + np.radians(field_of_view) * rng.uniform(-0.08, 0.18)
    return VirtualCamera(middle - away * ahead, 1j / ahead, height, pitch, size[0] * focal_of(field_of_view), size)


def guess(clip: Clip, rng: Generator) -> VirtualCamera:
    """One of the mounted cameras before which the clip's people would look as tall as they do."""
    height, focal = rng.uniform(2.5, 7), clip.size[0] * focal_of(ASSUMED_FIELD_OF_VIEW)
    boxes = clip.rows.boxes[:: 1 + len(clip.rows.boxes) // 100]

    def error(camera: VirtualCamera) -> float:
        ground = camera.locate(boxes)
        heights = camera.project(ground, 0.0)[1] - camera.project(ground, STATURE_M)[1]
        return float(np.abs(heights / boxes[:, 3] - 1).mean())

    return min((VirtualCamera(0, 1, height, pitch, focal, clip.size) for pitch in np.arange(0, 0.9, 0.01)), key=error)


def filmed(rows: Rows, camera: VirtualCamera, rng: Generator) -> Rows:
    """Lifted people as this camera sees them, with statures and builds drawn by chance."""
    people, person = np.unique(rows.person, return_inverse=True)
    stature = rng.normal(STATURE_M, 0.08, len(people))[person] * rows.boxes[:, 3]
    foot_x, foot_y, depth = camera.project(rows.ground, 0.0)
    head_x, head_y, _ = camera.project(rows.ground, stature)
    width = camera.focal * rng.uniform(0.5, 0.8, len(people))[person] / depth
    corner, whole = np.column_stack(((foot_x + head_x - width) / 2, head_y)), np.column_stack((width, foot_y - head_y))
    low, high = np.clip(corner, 0, camera.size), np.clip(corner + whole, 0, camera.size)
    facing = rows.facing + 90 - np.degrees(np.angle(rows.ground - camera.spot))
    inside = (
        (depth > 1.5) & (whole[:, 1] > 0.03 * camera.size[1]) & ((high - low).prod(1) > MIN_VISIBLE * whole.prod(1))
    )
    return rows._replace(boxes=np.hstack((low, high - low)), facing=facing).take(inside)


def along_tracks(rows: Rows, values: Floats, sigma: float, order: int = 0) -> Floats:
    """Each person's values smoothed over `sigma` frames; with order 1, their change from frame to frame."""
    smoothed = np.empty_like(values)
    by_person = np.argsort(rows.person, kind="stable")
    for track in np.split(by_person, np.flatnonzero(np.diff(rows.person[by_person])) + 1):
        margin = [(round(3 * sigma), round(3 * sigma))] + [(0, 0)] * (values.ndim - 1)
        carried_on = np.pad(values[track], margin, "reflect", reflect_type="odd")  # so that a trend keeps its slope
        smoothed[track] = gaussian_filter1d(carried_on, sigma, axis=0, order=order)[margin[0][0] :][: len(track)]
    return smoothed


def _without_false_paces(rows: Rows, ground: Vectors, fps: float) -> Rows:
    """Takes the labels off walkers who race and joggers who stroll: the camera panned, and a mounted one will not."""
    speed = np.hypot(*along_tracks(rows, np.column_stack((ground.real, ground.imag)), 0.3 * fps, order=1).T) * fps
    racing = ~rows.action[:, ACTIONS.index("running")] & (speed > MAX_WALKING_SPEED)
    walking, jogging = (rows.activity[:, ACTIVITIES.index(name)] for name in ("walking", "jogging"))
    strolling = ~walking & jogging & (speed < 1.7)
    doubtful = (racing | strolling)[:, None]
    return rows._replace(action=rows.action | doubtful, activity=rows.activity | doubtful)


def smooth_noise(shape: tuple[int, ...], steps: float, rng: Generator) -> Floats:
    """Noise with a standard deviation of 1, which changes over so many steps of the first axis."""
    steps, margin = max(steps, 0.3), round(3 * steps)
    smooth = gaussian_filter1d(rng.normal(size=(shape[0] + 2 * margin, *shape[1:])), steps, axis=0)
    return np.asarray(smooth[margin : margin + shape[0]] * np.sqrt(2 * np.sqrt(np.pi) * steps))
