"""The slow half of perception: everything that is done only to the frames that the detector sees."""

from dataclasses import dataclass

import numpy as np

from groupwatch.perception.appearance import COLUMNS, Lighting, appearance
from groupwatch.perception.attention import Attention
from groupwatch.perception.detector import Detector
from groupwatch.perception.flow import GreyFrame
from groupwatch.perception.fusion import steadied
from groupwatch.perception.geometry import covered, same_people, size_of
from groupwatch.perception.orientation import OrientationCheck
from groupwatch.perception.pose import Pose, facing
from groupwatch.perception.stillness import Stillness
from groupwatch.records import Detections, Flags, Floats, Frame, Ints, Size

LIKELY, SURE = 0.45, 0.75  # the scores from which someone is worth a pose, and tells how large people are
STANDING_SPEED = 0.25  # heights a second
STANDING_FIRST = 4.0  # a walker faces the way they walk, so waits this much longer for a turn
POSE_EVERY_S = 1.0  # at most, for someone who walks
MAX_COVERED = 0.5
FACING_HOLDS_S = (1.25, 4.0)  # walking, standing
BUSY_S = 1.5  # questions follow each other faster only while someone is there or the picture changes


@dataclass(frozen=True, slots=True)
class InferenceRequest:
    frame: Frame
    grey_frame: GreyFrame
    expected: Floats | None  # the last answer's boxes carried to this frame, NaN where lost; None after a gap
    pose_rate: float
    max_pixels: float
    orientation: OrientationCheck  # the camera's, to be brought up to date
    live: bool = False


@dataclass(frozen=True, slots=True)
class Answer:
    detections: Detections
    pixels: int  # that the detector was given
    detail: float = 1.0  # the scale at which it saw people, over the one that was wanted
    seconds: float = 0.0  # from the request, other cameras' turns included


class KeyframeProcessor:
    def __init__(self, detector: Detector, pose: Pose | None) -> None:
        self._detector, self._pose = detector, pose
        self._lighting = Lighting()
        self._forget_the_view((0, 0))
        self._forget_the_people()

    def _forget_the_view(self, size: Size) -> None:
        self._size, self._stillness, self._attention = size, Stillness(), Attention()

    def _forget_the_people(self) -> None:
        self._boxes: Floats = np.empty((0, 4))
        self._likely: Flags = np.empty(0, bool)
        self._facing: Floats = np.empty(0)
        self._posed_at: Floats = np.empty(0)
        self._time = -np.inf
        self._poses_in_hand = 0.0

    def answer(self, request: InferenceRequest) -> Answer:
        picture, time, size = request.frame.picture, request.frame.time, size_of(request.frame.picture)
        if size != self._size:
            self._forget_the_view(size)
        if request.expected is None:
            self._forget_the_people()
        carried = self._boxes if request.expected is None else request.expected
        expected = np.where(np.isnan(carried), self._boxes, carried)
        focus = self._attention.focus(request.grey_frame, size, time, expected, expected[self._likely])
        found = self._detector.find(picture, focus, request.max_pixels)
        if time - self._time < BUSY_S:
            request.orientation.update(self._detector, picture, time, found, request.max_pixels)

        new, old = same_people(found.boxes, carried)
        boxes, likely = found.boxes.copy(), found.scores >= LIKELY
        boxes[new] = steadied(boxes[new], carried[old], time - self._time)
        self._hand_on_facing(len(boxes), new, old)
        moved = np.full(len(boxes), np.nan)  # flow tells that better than the detector's boxes
        moved[new] = np.linalg.norm(carried[old, :2] - self._boxes[old, :2], axis=1) / boxes[new, 3]
        standing, walking = (side(moved, STANDING_SPEED * (time - self._time)) for side in (np.less, np.greater))
        if self._pose:
            self._renew_facing(self._pose, boxes, likely, standing, request)
        elif found.keypoints is not None:
            self._facing = facing(found.keypoints)

        sure, missed = found.scores >= SURE, np.delete(expected, old, axis=0)[np.delete(self._likely, old)]
        self._attention.note(time, boxes[sure], walking[sure], missed)
        lifeless = self._stillness.lifeless(picture, time, boxes)
        relit = self._lighting.has_changed(picture, time, anyone_there=bool(likely.any()))
        colours = np.zeros((len(boxes), COLUMNS)) if relit else appearance(picture, boxes)
        self._boxes, self._likely, self._time = boxes, likely, time
        detections = Detections(size, boxes, found.scores, self._facing, colours, lifeless)
        return Answer(detections, found.pixels, found.detail)

    def _hand_on_facing(self, count: int, new: Ints, old: Ints) -> None:
        known_facing, posed_at = np.full(count, np.nan), np.full(count, -np.inf)
        known_facing[new], posed_at[new] = self._facing[old], self._posed_at[old]
        self._facing, self._posed_at = known_facing, posed_at

    def _renew_facing(
        self, pose: Pose, boxes: Floats, likely: Flags, standing: Flags, request: InferenceRequest
    ) -> None:
        """Spends the budget on those who have waited longest."""
        time = request.frame.time
        earned = request.pose_rate * min(time - self._time, 1)
        self._poses_in_hand = self._poses_in_hand % 1 + earned
        waited = np.minimum(time - self._posed_at, FACING_HOLDS_S[1]) * np.where(standing, STANDING_FIRST, 1)
        waited[~likely | (covered(boxes, boxes[likely]) > MAX_COVERED)] = 0
        chosen = np.lexsort((self._posed_at, -waited))[: int(self._poses_in_hand)]
        chosen = chosen[waited[chosen] >= POSE_EVERY_S]
        if len(chosen):
            self._facing[chosen] = facing(pose.keypoints(request.frame.picture, boxes[chosen]))
            self._posed_at[chosen] = time
        self._facing[time - self._posed_at > np.take(FACING_HOLDS_S, standing)] = np.nan
