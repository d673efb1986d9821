"""A camera above flat ground, and where a person's box puts them on it.

Boxes here are centre x, centre y, width and height, in picture widths from the picture's centre. That makes a plane
hold for every resolution of one view. A spread is a standard deviation, of the logarithm if it has no unit.

Kernels that call one another stay in this file, because Numba renews its cache only when a kernel's own file changes.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STATURE_M = 1.7
GIRTH_M = 0.5  # all that is left of a box's height from straight above
BOX_HEIGHT_SPREAD = 0.08  # of one box about an adult's: statures and the detector's errors together
JITTER = 0.02  # box heights by which a box's height and its feet waver
OUTLIER_SIGMAS = 2.0
TOP_MARGIN = 0.03  # a box that begins this near the top may have been cut by it, or by a caption there
CUT_SPREAD = 0.7  # of such a box's height
MIN_DEPTH_M = 0.3
MAX_BENDING = 0.7  # of distortion times the radius squared; the model would fold over at 1
MAX_STANDING_SPREAD = 0.25  # of a height that is told from the head alone

JITTER_M, STEP_SPREAD, BY_HEIGHT, SHAPE = range(4)  # the columns of `Plane.locate`'s doubts

compiled = njit(cache=True, error_model="numpy", fastmath={"arcp", "contract"})
inlined = njit(error_model="numpy", inline="always")  # so that a loop over boxes can use vector instructions


def focal_of(field_of_view: float) -> float:
    return 0.5 / math.tan(math.radians(field_of_view) / 2)


class Camera(NamedTuple):
    pitch: float  # radians below the horizontal
    height: float  # metres
    focal: float  # picture widths, of the straightened picture
    roll: float  # radians by which the horizon falls toward the right
    distortion: float  # of the division model: 0 for a pinhole, about 1 for a fisheye of 100 degrees
    thickness: float  # metres that a box gains as it is seen more from above: a stride's length, a detector's margin

    @property
    def field_of_view(self) -> float:
        return math.degrees(2 * math.atan(0.5 / self.focal))

    def compare(self, boxes: Floats) -> Floats:
        """Boxes (N, 4) against an adult at their feet, as three rows.

        The logarithm of how much taller each is; the share of a stature that shows there, 0.3 from above; and the
        radians by which its feet lie lower than its height says.
        """
        compared: Floats = _compare(boxes, self)
        return compared

    def sin_depression(self, boxes: Floats) -> Floats:
        sines: Floats = _sin_depression(boxes, self)
        return sines


class Plane(NamedTuple):
    """A camera, and how well it is known."""

    camera: Camera
    wobble: float  # radians by which the pitch may be off at any one moment
    horizon_covariance: Floats  # (3, 3) of the fit's error in radians, which is linear in 1, x and y
    depth_spread: float  # of a step ahead, against a step aside

    def locate(self, boxes: Floats, top: float = -math.inf) -> tuple[Floats, Floats]:
        """For boxes (N, 4), metres right of and ahead of the spot under the camera. `top` is the picture's edge.

        Also the doubts (N, 4) along the line of sight: the metres of jitter, the spread of a step's length, how far
        the depth rests on the box's height, and its width over that height.
        """
        located: tuple[Floats, Floats] = _locate(boxes, top, *self)
        return located

    def standing_heights(self, heads: Floats) -> Floats:
        """How tall an adult's box is whose top is at `heads` (N, 2). NaN where heads are too near the horizon."""
        heights: Floats = _standing_heights(heads, self.camera, self.wobble, self.horizon_covariance)
        return heights

    def toward(self, other: "Plane", share: float) -> "Plane":
        camera = Camera(*(a + share * (b - a) for a, b in zip(self.camera, other.camera, strict=True)))
        return Plane(
            camera,
            self.wobble + share * (other.wobble - self.wobble),
            self.horizon_covariance + share * (other.horizon_covariance - self.horizon_covariance),
            other.depth_spread,
        )


@compiled
def _locate(
    boxes: Floats, top: float, camera: Camera, wobble: float, covariance: Floats, depth_spread: float
) -> tuple[Floats, Floats]:
    """The feet tell the depth well for a high and steady camera, the box's height for a low or shaking one.

    Each counts by its precision. Faults make people seem too far off: a child or a cut box by its height, someone on
    a stair or near the horizon by their feet. So where the two disagree beyond chance, the farther counts for less.
    """
    sin, cos, turn = math.sin(camera.pitch), math.cos(camera.pitch), _turn(camera)
    count, flat, terms = len(boxes), boxes.ravel(), _terms(covariance)
    position, doubts = np.empty(2 * count), np.empty(4 * count)  # flat, since only a fixed stride is vectorised
    for row in range(count):
        x, y, w, h = flat[4 * row], flat[4 * row + 1], flat[4 * row + 2], flat[4 * row + 3]
        aside, middle, magnified = _straighten(x, y, camera, turn, sin, cos)
        tall = h * magnified
        down, ahead, extent = _ray_to_feet(middle, tall, sin, cos, camera.thickness)
        by_height, by_feet = _nearness(tall, extent, sin), down / camera.height  # both are one over the depth
        cut = min(max(3 * (1 - (y - h / 2 - top) / TOP_MARGIN), 0.0), 1.0)
        height_variance = (BOX_HEIGHT_SPREAD**2 + (cut * CUT_SPREAD) ** 2) * by_height**2
        feet_jitter = (wobble**2 + (JITTER * tall) ** 2) / camera.height**2
        feet_variance = feet_jitter + _horizon_variance(x, y, terms) / camera.height**2
        excess = max((by_feet - by_height) ** 2 - OUTLIER_SIGMAS**2 * (height_variance + feet_variance), 0.0)
        height_variance += excess * (by_feet > by_height)
        feet_variance += excess * (by_feet <= by_height)
        trust = height_variance / (height_variance + feet_variance)  # in the feet
        nearness = max(by_height + trust * (by_feet - by_height), by_height / 2)
        depth = 1 / nearness
        position[2 * row], position[2 * row + 1] = aside * (depth - STATURE_M * sin / 2), depth * ahead
        jitter = math.sqrt(trust**2 * feet_jitter + ((1 - trust) * JITTER * by_height) ** 2)
        flatness = min(abs(ahead), 1.0)  # from above, no direction is less sure than another
        doubts[4 * row + JITTER_M] = flatness * jitter * depth**2
        doubts[4 * row + STEP_SPREAD] = flatness * math.sqrt(depth_spread**2 + 4 * trust * feet_variance * depth**2)
        doubts[4 * row + BY_HEIGHT], doubts[4 * row + SHAPE] = 1 - trust, w / h
    return position.reshape(count, 2), doubts.reshape(count, 4)


@compiled
def _compare(boxes: Floats, camera: Camera) -> Floats:
    sin, cos, turn, compared = math.sin(camera.pitch), math.cos(camera.pitch), _turn(camera), np.empty((3, len(boxes)))
    for row in range(len(boxes)):
        _, middle, magnified = _straighten(boxes[row, 0], boxes[row, 1], camera, turn, sin, cos)
        tall = boxes[row, 3] * magnified
        down, _, extent = _ray_to_feet(middle, tall, sin, cos, camera.thickness)
        # Feet above the horizon get a tiny height that still falls with the row, so that a fit can climb back.
        depth = 2 * camera.height / (down + math.sqrt(down**2 + 1e-4))
        compared[0, row] = math.log(tall * max(depth - STATURE_M * sin, MIN_DEPTH_M) / extent)
        compared[1, row] = extent / STATURE_M
        compared[2, row] = down - camera.height * _nearness(tall, extent, sin)
    return compared


@compiled
def _sin_depression(boxes: Floats, camera: Camera) -> Floats:
    sin, cos, turn, sines = math.sin(camera.pitch), math.cos(camera.pitch), _turn(camera), np.empty(len(boxes))
    for row in range(len(boxes)):
        feet = _straighten(boxes[row, 0], boxes[row, 1] + boxes[row, 3] / 2, camera, turn, sin, cos)[1]
        sines[row] = abs(sin + feet * cos) / math.sqrt(1 + feet**2)
    return sines


@compiled
def _standing_heights(heads: Floats, camera: Camera, wobble: float, covariance: Floats) -> Floats:
    sin, cos, turn = math.sin(camera.pitch), math.cos(camera.pitch), _turn(camera)
    above, heights = camera.height - STATURE_M, np.full(len(heads), np.nan)
    for row in range(len(heads)):
        x, y = heads[row, 0], heads[row, 1]
        head = _straighten(x, y, camera, turn, sin, cos)[1]
        down = sin + head * cos
        depth = above / down if down else 0.0
        if depth < MIN_DEPTH_M:
            continue
        feet = (head * depth + STATURE_M * cos) / (depth + STATURE_M * sin)
        tall = _extent(feet, sin, cos, camera.thickness) / depth
        middle = y + tall * camera.focal / 2
        variance = (wobble**2 + _horizon_variance(x, middle, _terms(covariance))) / down**2
        if variance + (BOX_HEIGHT_SPREAD * STATURE_M / above) ** 2 < MAX_STANDING_SPREAD**2:
            heights[row] = tall / _straighten(x, middle, camera, turn, sin, cos)[2]
    return heights


@inlined
def _turn(camera: Camera) -> complex:
    """Multiplies a point into focal lengths with the horizon level. The sides stay put, whatever the distortion."""
    return complex(math.cos(camera.roll), -math.sin(camera.roll)) * ((1 - camera.distortion / 4) / camera.focal)


@inlined
def _straighten(
    x: float, y: float, camera: Camera, turn: complex, sin: float, cos: float
) -> tuple[float, float, float]:
    """A point as a level pinhole would show it, in focal lengths, and the factor on a person's height there."""
    bending = camera.distortion * (x * x + y * y)
    stretch = 1 / (1 - min(bending, MAX_BENDING))
    point = complex(x, y) * turn * stretch
    ahead = cos - point.imag * sin
    lean = point.real * sin * ahead / (ahead**2 + (GIRTH_M / STATURE_M) ** 2)  # a head lies farther out than its feet
    body = complex(-lean, 1.0) * turn.conjugate()
    radial = 2 * camera.distortion / (1 + bending) if bending < MAX_BENDING else 0.0  # squeezed more along the radius
    shown = body.imag - radial * y * (body.real * x + body.imag * y)
    return point.real, point.imag, stretch * (turn.real**2 + turn.imag**2) / max(shown, 0.1 * turn.real)


@inlined
def _terms(covariance: Floats) -> tuple[float, ...]:
    return covariance[0, 0], covariance[1, 1], covariance[2, 2], covariance[0, 1], covariance[0, 2], covariance[1, 2]


@inlined
def _horizon_variance(x: float, y: float, terms: tuple[float, ...]) -> float:
    return terms[0] + x * x * terms[1] + y * y * terms[2] + 2 * (x * terms[3] + y * terms[4] + x * y * terms[5])


@inlined
def _ray_to_feet(middle: float, tall: float, sin: float, cos: float, thickness: float) -> tuple[float, float, float]:
    """Metres down and ahead per metre of depth, and the extent. From above, the feet lie in a box's middle."""
    feet = middle + tall / 2 * STATURE_M * (cos - middle * sin) / _extent(middle, sin, cos, thickness)
    return sin + feet * cos, cos - feet * sin, _extent(feet, sin, cos, thickness)


@inlined
def _nearness(tall: float, extent: float, sin: float) -> float:
    """One over the depth at which an adult looks so tall."""
    return 1 / max(STATURE_M * sin + extent / tall, MIN_DEPTH_M)


@inlined
def _extent(row: float, sin: float, cos: float, thickness: float) -> float:
    """The metres of a person that show up and down the picture, at a row in focal lengths."""
    upright, down = STATURE_M * abs(cos - row * sin), max(sin + row * cos, 0.0)
    return math.sqrt(max(upright * (upright + 2 * thickness * down), 0.0) + (GIRTH_M * sin) ** 2)
