"""What the stages hand to each other. Arrays are columns with a row per person; no receiver changes them.

Boxes are x, y, width and height in pixels from the top left. Facing is in degrees as it looks in the picture: 0 right,
90 away from the camera, 180 left, 270 toward it. The ground is in metres right of and ahead of the spot under the
camera. NaN means unknown.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Picture = NDArray[np.uint8]  # (height, width, 3), BGR
Size = tuple[int, int]  # width, height

TRAIL_STEP_S = 0.1
TRAIL_SAMPLES = 51


@dataclass(frozen=True, slots=True)
class Frame:
    number: int  # from 1, skipped frames included
    time: float  # seconds from the start of the source; never goes back
    arrived: float  # on the monotonic clock
    picture: Picture


@dataclass(frozen=True, slots=True)
class Detections:
    """What perception saw in one frame."""

    size: Size
    boxes: Floats  # (N, 4)
    scores: Floats  # (N,) 0.6 and more is confident, under 0.1 is noise
    facing: Floats  # (N,)
    # (N, D) unit vectors, whose dot product is the likeness. All zeros: the light has changed, so forget the old.
    appearance: Floats | None = None
    lifeless: Flags | None = None  # (N,) the pixels have never changed: a poster or a mannequin
    camera_motion: Floats | None = None  # (2, 3) similarity from the last frame's pixels to this one's
    fresh: bool = True  # False when the detector gave no new answer and optical flow carried the boxes
    # (N,) from a tracker of the user's own, in any order. They then decide who is who, and are the ids that are
    # published. A box with a negative id has not been confirmed, and is left out.
    ids: Ints | None = None


@dataclass(frozen=True, slots=True)
class People:
    """The tracks that are published for one frame."""

    size: Size
    ids: Ints  # (N,) rising from row to row; a newcomer's is the highest only if our own tracker gave it
    boxes: Floats  # (N, 4)
    occluded: Flags  # (N,) the box is inferred
    facing: Floats  # (N,)
    position: Floats  # (N, 2) on the ground
    speed: Floats  # (N,) m/s
    lifeless: Flags  # (N,)


@dataclass(frozen=True, slots=True)
class Trails:
    """The recent past of every living track, hidden ones included, on the ground plane as it is known now.

    Sample k lies k * TRAIL_STEP_S before now, whatever the frame rate. Samples from before a track began are NaN.
    """

    ids: Ints  # (N,) rising from row to row
    age: Floats  # (N,) seconds since first seen
    unseen: Floats  # (N,) seconds since last seen
    placed: Flags  # (N,) among this frame's People
    position: Floats  # (N, TRAIL_SAMPLES, 2) on the ground; inferred while hidden
    boxes: Floats  # (N, TRAIL_SAMPLES, 4) in the present picture
    facing: Floats  # (N, TRAIL_SAMPLES, 2) unit vectors on the ground; zeros where none was measured
    sway: float  # pixels by which the view has lately moved up and down; next to none for a mounted camera
    mounting_height: float = 4.0  # metres, as far as it has been learnt


@dataclass(frozen=True, slots=True)
class GroundStatus:
    """The camera as it was learnt from the people before it."""

    settled: float  # from 0, a guess, to 1
    pitch: float  # degrees below the horizontal
    mounting_height: float  # metres
    field_of_view: float  # degrees from left to right
    bumps: int  # how often it was found to have been moved
    roll: float = 0.0  # degrees by which the horizon falls toward the right
    distortion: float = 0.0  # 0 for straight lines, about 1 for a fisheye of 100 degrees


@dataclass(frozen=True, slots=True)
class Group:
    id: int  # never reused
    members: tuple[int, ...]  # rising; two or more
    activity: str | None  # None if no word fits
    confidence: float


@dataclass(frozen=True, slots=True)
class Interaction:
    a: int
    b: int
    kind: str


@dataclass(frozen=True, slots=True)
class Scene:
    activity: str | None  # None with nobody there, or if no word fits
    confidence: float | None
    members: tuple[int, ...]  # those who take part


@dataclass(frozen=True, slots=True)
class ActivityResult:
    """Who is together and what they do. Renewed a few times a second; the same object stands in between."""

    actions: Mapping[int, str]  # by track id
    groups: tuple[Group, ...]
    interactions: tuple[Interaction, ...]
    scene: Scene
