"""A clip's files as they were written. Each is read and checked when it is first asked for."""

import difflib
from functools import cached_property
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from groupwatch.activity.motion import Vectors
from groupwatch.errors import GroupwatchError
from groupwatch.labels import ACTIONS, ACTIVITIES, INTERACTIONS
from groupwatch.records import Flags, Floats, Ints, Size
from groupwatch.replay.boxes import check_boxes, check_format
from groupwatch.replay.table import Table
from groupwatch.settings.site import Line, Point

MAX_FRAMES = 1_000_000
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers"}
SYNONYMS = {"road_crossing": "walking", "walking_opposite": "leaving"}
UNRECOGNISED = ("fighting",)  # activities that a clip may label, and for which the model has no word
LABEL_COLUMNS = ("action", "group", "activity")

Words = NDArray[np.str_]  # "" where there is no label


class Header(msgspec.Struct, frozen=True, omit_defaults=True):
    """clip.json"""

    fps: Annotated[float, msgspec.Meta(ge=1, le=1000)]
    width: Annotated[int, msgspec.Meta(ge=16, le=20_000)]
    height: Annotated[int, msgspec.Meta(ge=16, le=20_000)]
    frames: Annotated[int, msgspec.Meta(ge=0, le=MAX_FRAMES)]
    camera: str = "fixed"  # any other word, such as "handheld", means that it moves
    site: str | int | None = None  # clips of one site share a fold
    evaluate_only: bool | None = None
    ordinary: bool = False  # nothing happens but walking, waiting and talking
    scatters_after: Annotated[int, msgspec.Meta(ge=1)] | None = None  # the last frame that is surely calm
    lines: dict[str, tuple[Point, Point]] = {}

    def __post_init__(self) -> None:
        self.counting_lines()

    @property
    def size(self) -> Size:
        return self.width, self.height

    def counting_lines(self) -> dict[str, Line]:
        return {name: Line(*ends) for name, ends in self.lines.items()}


class PeopleLabels(NamedTuple):
    """One row for each person in each frame, in the order of the frames."""

    frame: Ints
    person: Ints
    boxes: Floats
    facing: Floats
    ground: Vectors  # NaN where unknown
    group: Ints  # -1 where unknown
    action: Words
    activity: Words
    ignored: Flags  # neither to be found nor to be missed

    def rows_in(self, frame: int) -> Ints:
        return np.arange(*self.frame.searchsorted((frame, frame + 1)))


class SceneLabels(NamedTuple):
    frame: Ints  # rising
    activity: Words
    paths: Words | None  # the second labelling, which tells crossing from walking


class PairLabels(NamedTuple):
    frame: Ints
    a: Ints
    b: Ints
    interaction: Words


class Measurements(NamedTuple):
    frame: Ints
    values: Floats


def find_clips(folders: list[Path]) -> list[Path]:
    """The clips at or below these folders."""
    found: set[Path] = set()
    for folder in folders:
        headers = list(folder.glob("**/clip.json"))
        if not headers:
            raise GroupwatchError(f"no clips in {folder}: a clip is a folder with clip.json and people.csv")
        for people in (*folder.glob("**/people.csv"), *folder.glob("**/people.csv.gz")):
            if not people.with_name("clip.json").exists():
                raise GroupwatchError(f"{people.parent} has {people.name}, but no clip.json")
        found.update(header.parent.resolve() for header in headers)
    return sorted(found, key=lambda clip: (clip.parent.name, clip.name, clip))


class Annotations:
    """What a clip lacks is None."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.collection, self.name = folder, folder.parent.name, folder.name
        try:
            text = (folder / "clip.json").read_text(encoding="utf-8-sig")
            self.header = msgspec.json.decode(text, type=Header, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise GroupwatchError(f"{folder / 'clip.json'}: {error}") from None
        self.video, self.detections = (_existing(folder / name) for name in ("video.mp4", "det.txt"))
        self._paths = {name: _table_path(folder, name) for name in ("people", "scenes", "pairs")}
        self._paths |= {name: _existing(folder / f"{name}.csv") for name in ("queue", "heads")}
        if not (self._paths["people"] or self.video or self.detections):
            raise GroupwatchError(f"{folder} has no people.csv")

    @property
    def names_activities(self) -> bool:
        return bool(self._paths["scenes"]) or "activity" in (self._people_table or ())

    @property
    def has_more_than_boxes(self) -> bool:
        table = self._people_table
        return table is not None and (self.names_activities or any(name in table for name in LABEL_COLUMNS))

    @cached_property
    def people(self) -> PeopleLabels | None:
        if (table := self._people_table) is None:
            return None
        frame, person, boxes = self._frames(table), _whole(table, "id"), table.numbers("x", "y", "w", "h")
        faults = (~np.isfinite(boxes)).sum(1) + (boxes[:, 2:] <= 0).sum(1)
        table.refuse(faults > 0, "a box needs x and y, and w and h above 0")
        try:
            check_format(boxes, self.header.size)
            check_boxes(boxes, self.header.size)
        except ValueError as error:
            raise GroupwatchError(f"{table.path}: {error}") from None
        order, repeated = np.lexsort((person, frame)), np.zeros(len(table), bool)
        repeated[order[1:]] = (np.diff(frame[order]) == 0) & (np.diff(person[order]) == 0)
        table.refuse(repeated, "this id is already in this frame")
        facing, x, y, group, ignore = (
            table.numbers(name)[:, 0] if name in table else np.full(len(table), np.nan)
            for name in ("facing", "ground_x", "ground_y", "group", "ignore")
        )
        groups = np.where(np.isnan(group), -1, np.unique(group, return_inverse=True)[1])
        action = _words(table, "action", ACTIONS, optional=True)
        activity = _words(table, "activity", ACTIVITIES + UNRECOGNISED, optional=True)
        columns = frame, person, boxes, facing, x + 1j * y, groups, action, activity, ignore > 0
        return PeopleLabels._make(column[order] for column in columns)

    @cached_property
    def scenes(self) -> SceneLabels | None:
        if (table := self._table("scenes")) is None:
            return None
        frame, twice = self._frames(table), "activity_paths" in table
        _check_spelling(table, ("activity", "activity_paths"))
        order, vocabulary = np.argsort(frame, kind="stable"), ACTIVITIES + UNRECOGNISED
        paths = _words(table, "activity_paths", vocabulary)[order] if twice else None
        return SceneLabels(frame[order], _words(table, "activity", vocabulary, optional=twice)[order], paths)

    @cached_property
    def pairs(self) -> PairLabels | None:
        if (table := self._table("pairs")) is None:
            return None
        people = _whole(table, "a"), _whole(table, "b")
        return PairLabels(self._frames(table), *people, _words(table, "interaction", INTERACTIONS))

    @property
    def queue(self) -> Measurements | None:
        return self._measurements("queue", "length", "wait_s")

    @property
    def heads(self) -> Measurements | None:
        return self._measurements("heads", "x", "y")

    @cached_property
    def _people_table(self) -> Table | None:
        if (table := self._table("people")) is not None:
            if not len(table):
                raise GroupwatchError(f"{table.path} has no rows")
            table.numbers("frame", "id")  # with a wrong header, labels would seem to be missing
            _check_spelling(table, ("facing", *LABEL_COLUMNS, "ground_x", "ground_y", "ignore"))
        return table

    def _table(self, name: str) -> Table | None:
        return Table(path) if (path := self._paths[name]) else None

    def _measurements(self, name: str, *columns: str) -> Measurements | None:
        table = self._table(name)
        return None if table is None else Measurements(self._frames(table), table.numbers(*columns))

    def _frames(self, table: Table) -> Ints:
        frame, last = _whole(table, "frame"), self.header.frames
        table.refuse((frame < 1) | (frame > last), f"frames run from 1 to {last}, as clip.json says")
        return frame


def _existing(path: Path) -> Path | None:
    return path if path.exists() else None


def _table_path(folder: Path, name: str) -> Path | None:
    """Labels that were saved under a like name, or in a spreadsheet's own format, must not go unread."""
    if path := _existing(folder / f"{name}.csv") or _existing(folder / f"{name}.csv.gz"):
        return path
    for other in sorted(folder.iterdir()):
        if other.name.lower().startswith(name[:-1]) and other.suffix.lower() in TABLE_SUFFIXES:
            raise GroupwatchError(f"{folder} has {other.name}, but no {name}.csv; save it as CSV under that name")
    return None


def _check_spelling(table: Table, optional: tuple[str, ...]) -> None:
    missing = [name for name in optional if name not in table]
    for name in table.names:
        if name not in optional and (near := difflib.get_close_matches(name, missing, n=1, cutoff=0.75)):
            raise GroupwatchError(f"{table.path} has a column {name!r}; did you mean {near[0]!r}?")


def _words(table: Table, name: str, vocabulary: tuple[str, ...], *, optional: bool = False) -> Words:
    if optional and name not in table:
        return np.full(len(table), "")
    meaning = {word: word for word in ("", *vocabulary)}
    meaning |= {synonym: word for synonym, word in SYNONYMS.items() if word in vocabulary}
    cells = [cell.replace(" ", "_").replace("-", "_") for cell in table.words(name)]
    for row, cell in enumerate(cells):
        if cell not in meaning:
            raise table.error(row, f"{name} is {cell[:40]!r}; use one of {', '.join(vocabulary)}, or leave it empty")
    return np.array([meaning[cell] for cell in cells], str)


def _whole(table: Table, name: str) -> Ints:
    numbers = table.numbers(name)[:, 0]
    table.refuse(~((np.abs(numbers) < 1e8) & (numbers == numbers.round())), f"{name} must be a whole number")
    return numbers.astype(np.int64)
