"""Writes what groupwatch made of a recording as a clip, for a person to correct and then to train on."""

import csv
import json
import math
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from edge.errors import GroupwatchError
from edge.records import People, Size, Understanding

LABEL_EVERY_S = 1 / 3  # boxes are written for every frame, but labels only as often as training needs them
ALONE = 1_000_000  # plus the track's id, as the group of someone who is in none
COLUMNS = {
    "people.csv": ("frame", "id", "x", "y", "w", "h", "facing", "action", "group", "activity"),
    "pairs.csv": ("frame", "a", "b", "interaction"),
    "scenes.csv": ("frame", "activity"),
}


class DraftWriter:
    """clip.json is written last, so that a run that was cut short leaves nothing that looks like a clip."""

    def __init__(self, folder: Path, fps: float, size: Size) -> None:
        if any((folder / name).exists() for name in ("clip.json", *COLUMNS)):
            raise GroupwatchError(f"{folder} already holds labels, perhaps corrected ones; name a new folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._fps, self._size, self._frames = folder, fps, size, 0
        self._files = ExitStack()
        self._people, self._pairs, self._scenes = map(self._open, COLUMNS)

    def add(self, frame: int, people: People, understanding: Understanding) -> None:
        self._frames = frame
        labelled = (frame - 1) % max(int(LABEL_EVERY_S * self._fps), 1) == 0
        group_of = {member: group for group in understanding.groups for member in group.members}
        ids = people.ids.tolist()
        for track, box, facing in zip(ids, people.boxes.round(1).tolist(), people.facing.tolist(), strict=True):
            labels: tuple[object, ...] = ("", "", "")
            if labelled:
                group = group_of.get(track)
                company = (group.id, group.activity) if group else (ALONE + track, "")
                labels = (understanding.actions.get(track, ""), *company)
            self._people.writerow((frame, track, *box, "" if math.isnan(facing) else round(facing), *labels))
        if labelled:
            self._pairs.writerows((frame, pair.a, pair.b, pair.kind) for pair in understanding.interactions)
            self._scenes.writerow((frame, understanding.scene.activity))

    def close(self) -> None:
        self._files.close()
        header = {"fps": self._fps, "width": self._size[0], "height": self._size[1], "frames": self._frames}
        (self._folder / "clip.json").write_text(json.dumps(header | {"labels": "model-labelled"}) + "\n")

    def _open(self, name: str) -> Any:
        writer = csv.writer(self._files.enter_context((self._folder / name).open("w", newline="")))
        writer.writerow(COLUMNS[name])
        return writer
