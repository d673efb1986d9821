"""Detections as other programs write them give what a clean file gives, or a message that names the cause."""

import numpy as np
import pytest

from groupwatch.errors import GroupwatchError
from groupwatch.replay.detections import DetectionFile

SIZE = 768, 576
HEADER = "frame,x,y,w,h,score"


def people():
    """Frame, x, y, w and h of six who cross the picture, cut off at its edges."""
    rows = []
    for frame in range(1, 61):
        for k in range(6):
            x, y, h = (13 * frame + 130 * k) % 780 - 16, 60 + 75 * k, 60 + 12 * k
            left, right = max(x, 0), min(x + 24 + 4 * k, SIZE[0])
            rows.append((frame, left, y, right - left, h))
    return rows


def text(row, header=None, extra=()):
    return "\n".join([*filter(None, [header]), *(",".join(map(str, row(*person))) for person in people()), *extra])


def corners(f, x, y, w, h):
    return f, x, y, x + w, y + h, 0.9


def centres(f, x, y, w, h):
    return f, x + w / 2, y + h / 2, w, h, 0.9


def classed(name, person, other):
    return text(lambda *box: (*box, 0.9, person), f"{HEADER},{name}", [f"7,300,300,170,75,0.9,{other}"])


@pytest.fixture
def read(tmp_path):
    def read(text, size=SIZE, **options):
        (tmp_path / "d.csv").write_text(text)
        frames = DetectionFile(tmp_path / "d.csv", size, **options)
        frames.check_frame_numbers(25)
        return sorted((n, *box, s) for n, d in frames for box, s in zip(d.boxes.tolist(), d.scores, strict=True) if s)

    return read


SAME = {
    "no score as -1": (text(lambda f, *box: (f, 3, *box, -1, -1, -1, -1)), {}),
    "no score as nothing": (text(lambda *box: (*box, ""), HEADER), {}),
    "some without a score": (text(lambda f, *box: (f, *box, -1 if f % 2 else 0.9), HEADER), {}),
    "labels with a car": (text(lambda f, *box: (f, 3, *box, 0.9, 1, 1), extra=["7,9,300,300,170,75,0,3,1"]), {}),
    "places on the ground": (text(lambda f, *box: (f, 3, *box, 0.9, box[0] / 7, 5.5, 0)), {}),
    "corners by name": (text(corners, "frame,x1,y1,x2,y2,score"), {}),
    "corners by flag": (text(corners, HEADER), {"box_format": "xyxy"}),
    "centres by name": (text(centres, "frame,cx,cy,w,h,score"), {}),
    "class": (classed("class", "person", "car"), {}),
    "class with another name": (classed("Object type", "Pedestrian.", "truck"), {}),
    "class by number and name": (classed("class_id,name", "0,person", "2,car"), {}),
    "class by flag": (classed("cls", 0.0, 2), {"person_classes": ["0"]}),
    "one class": (text(lambda *box: (*box, 0.9, 0), f"{HEADER},class"), {}),
    "class without a header": (text(lambda f, *b: (f, -1, *b, 0.9, "person"), extra=["7,-1,9,9,170,75,1,car"]), {}),
}
REFUSED = {
    "corners": (text(corners, HEADER), "--boxes xyxy"),
    "corners without a header": (text(lambda f, x, y, w, h: (f, -1, x, y, x + w, y + h, 1)), "--boxes xyxy"),
    "centres": (text(centres, HEADER), "--boxes cxcywh"),
    "height first": (text(lambda f, x, y, w, h: (f, y, x, h, w, 0.9), HEADER), "another order"),
    "no id column": (text(lambda *box: (*box, 0.9, 90)), "scores run from 0 to 1"),
    "no id column, and a class": (text(lambda *box: (*box, 0.9, 1)), "another order"),
    "size as corners": (text(lambda *box: (*box, 0.9), "frame,x1,y1,x2,y2,score"), "no width or height"),
    "a larger picture": (text(lambda f, *box: (f, *np.multiply(box, 2), 0.9), HEADER), "outside a picture of 768x576"),
    "scores of 0": (text(lambda *box: (*box, 0), HEADER), "no score reaches"),
    "classes by number": (classed("class_id", 1, 3), "among 1, 3; name it with --person-class"),
    "classes by number, without a header": (text(lambda f, *box: (f, -1, *box, 0.9, f % 2)), "--person-class"),
    "no people": (classed("label", "Fußgänger", "Auto"), "--person-class"),
    "radians": (text(lambda f, *box: (f, *box, 0.9, f / 10), f"{HEADER},facing"), "radians"),
    "milliseconds": (text(lambda f, *box: (40 * f, *box, 0.9), HEADER), "milliseconds"),
}


@pytest.mark.parametrize("case", SAME)
def test_another_convention_gives_the_same_people(read, case):
    written, options = SAME[case]
    assert read(written, **options) == sorted((*person, 0.9) for person in people())


@pytest.mark.parametrize("case", REFUSED)
def test_what_is_unclear_is_refused_with_its_cause(read, case):
    written, cause = REFUSED[case]
    with pytest.raises(GroupwatchError, match=cause):
        read(written)


def test_a_size_that_is_turned_is_refused(read):
    with pytest.raises(GroupwatchError, match="outside a picture of 576x768"):
        read(text(lambda *box: (*box, 0.9), HEADER), SIZE[::-1])


@pytest.mark.parametrize(
    "row",
    [
        lambda f: (f, 20 + f, 10, 150, 400, 0.9),  # close to the camera, at the top left
        lambda f: (f, 300, 400 + 5 * f, 60, 160, 0.9),  # followed out of the picture
        lambda f: (f, 300 + f, 300, 62, 58, 0.9),  # from above
    ],
)
def test_unusual_boxes_that_are_right_are_taken(read, row):
    rows = [row(frame) for frame in range(1, 61)]
    assert read("\n".join([HEADER, *(",".join(map(str, row)) for row in rows)])) == rows


def test_the_flag_overrules_the_suspicion(read):
    assert len(read(text(centres, HEADER), box_format="xywh")) == len(people())


def test_scores_too_weak_for_a_track_are_named(read, caplog):
    read(text(lambda *box: (*box, 0.4), HEADER))
    assert "the best score is 0.4" in caplog.text
