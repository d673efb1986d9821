"""A row in the table of activities is all that a new activity needs."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from groupwatch.labels import ACTIVITY_TABLE, GROUP_ACTIVITIES, GROUP_INTERACTIONS, PUBLISHED_ACTIVITIES
from tests.rig.program import payloads
from tests.rig.street import Camera, dancers, queue, ring, walkway

CAMERA = Camera(fps=5)
REPLAY = "replay", "--fps", "5", "--size", "1280x720"
RULE = '[rules.shelves]\nactivity = "browsing"\nmin_duration_s = 2\n'


@pytest.fixture
def grown(groupwatch):
    def run(*words):
        command = sys.executable, Path(__file__).with_name("grown_program.py"), *words
        done = subprocess.run(command, cwd=groupwatch.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    return run


def film(path, actors, seconds):
    with path.open("w", newline="") as file:
        csv.writer(file).writerow(("frame", "x", "y", "w", "h", "score", "facing"))
        for frame, (_, _, seen) in enumerate(CAMERA.film(actors, seconds), 1):
            csv.writer(file).writerows(
                (frame, *box, 0.9, way) for box, way in zip(seen.boxes, seen.facing, strict=True)
            )
    return path


def test_every_row_refers_to_labels_that_exist():
    assert len(PUBLISHED_ACTIVITIES) == len(ACTIVITY_TABLE) + 1
    for row in ACTIVITY_TABLE:
        assert (row.groups_do or row.name) in GROUP_ACTIVITIES
        assert set(row.interactions or ()) <= set(GROUP_INTERACTIONS)


def test_new_rows_and_another_order_change_nothing_that_the_old_weights_say(groupwatch, grown, tmp_path):
    hall = film(tmp_path / "hall.csv", [*queue(4), *ring(3, 3 + 15j), *dancers(2, 1), *walkway(12, every=1.5)], 12)
    before, after = (run(*REPLAY, hall, "--jsonl", "-") for run in (groupwatch, grown))

    def told(done):
        groups = [(it["groups"], it["interactions"], it["scene"]) for it in payloads(done.stdout, "groups")]
        return groups, [(it["frame"], it["type"], it["activity"]) for it in payloads(done.stdout, "events")]

    assert told(before) == told(after)
    assert len({activity for *_, activity in told(after)[1]}) > 2
    assert "fitted without browsing, stampeding" in after.stderr and "fitted without" not in before.stderr


def test_a_new_row_is_trained_published_and_watched_by_a_rule(groupwatch, grown, tmp_path):
    for people in (2, 3, 4):
        clip = tmp_path / "shop" / str(people)
        groupwatch(*REPLAY, film(tmp_path / f"{people}.csv", ring(people), 10), "--draft-labels", clip)
        for table in clip.glob("*.csv"):
            table.write_text(table.read_text().replace("talking", "browsing"))
    grown("train", "shop", "--views", "1")
    groupwatch.settings.write_text(f'weights = "trained/activity.safetensors"\n{RULE}')
    done = grown(*REPLAY, "3.csv", "--config", groupwatch.settings, "--jsonl", "-")
    assert payloads(done.stdout, "events", type="activity.started", activity="browsing")
    assert payloads(done.stdout, "alerts")[0]["message"] == "3 people have been looking at the shelves for 2 s"

    assert "browsing" in groupwatch("check", "--config", groupwatch.settings, status=78).stderr
