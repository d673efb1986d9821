"""Each figure on a case small enough to work out on paper, and the command around them."""

import gzip
import importlib.util
import json
import math
import subprocess
import sys

import msgspec
import numpy as np
import pytest

from groupwatch import Counts, Event, Group, Interaction, Result, Scene, Track
from groupwatch.activity.weights import encode_weights, load_weights
from groupwatch.errors import GroupwatchError
from groupwatch.events.records import QueueCount
from groupwatch.labels import ACTIVITIES, UNNAMED
from groupwatch.settings.file import Settings
from groupwatch_training import pipeline
from groupwatch_training.annotations import Annotations
from groupwatch_training.scoring import grouping
from groupwatch_training.scoring.counting import LineScorer, QueueScorer
from groupwatch_training.scoring.events import EventScorer, FalseAlarmScorer
from groupwatch_training.scoring.presence import HeadScorer, PresenceScorer
from groupwatch_training.scoring.recognition import RecognitionScorer
from groupwatch_training.scoring.report import evaluate
from groupwatch_training.scoring.run import Run
from tests.rig import REPOSITORY, street
from tests.rig.clips import write_clip

HEADER = {"fps": 10, "width": 1000, "height": 1000, "frames": 300}
NOBODY = Result(None, 0, [], [], [], Scene(None, None, 0), [], [], Counts(0, 0, None, {}, {}, [], {}))


def result(**fields):
    return msgspec.structs.replace(NOBODY, **fields)


def track(number, x, action="standing", group=None, position=None):
    return Track(number, (x / 1000, 0.5, 0.04, 0.1), action, group, None, position, None, False, False)


def event(kind, **fields):
    return Event(**dict.fromkeys(Event.__struct_fields__) | {"type": kind, "members": (1, 2)} | fields)


def episodes(*spans):
    """Results for each (activity, first frame, last frame)."""
    results = {}
    for activity, first, last in spans:
        for frame, kind in (first, "activity.started"), (last, "activity.ended"):
            results[frame] = result(events=[event(kind, episode=(activity, first), activity=activity)])
    return dict(sorted(results.items()))


@pytest.fixture
def score(tmp_path):
    def score(scorer, results, header=None, **tables):
        (tmp_path / "clip.json").write_text(json.dumps(HEADER | (header or {})))
        for name, rows in ({"people": ["frame,id,x,y,w,h", "1,1,100,500,40,100"]} | tables).items():
            (tmp_path / f"{name}.csv").write_text("\n".join(rows))
        scorer.add(Run(Annotations(tmp_path), results, NOBODY))
        return scorer.figures()

    return score


def test_the_measures_of_a_grouping():
    table = np.array([[2, 1, 0], [0, 1, 1]])  # labelled abc de, published ab cd e
    assert (grouping.pair_counts(table), grouping.group_counts(table)) == ((1, 4, 2), (1, 2, 2))
    assert (grouping.purity(table), grouping.rand_index(table)) == pytest.approx((0.8, 0.6))
    shared = 0.4 * math.log(5 / 3) + 0.2 * math.log(5 / 6 * 5 / 4 * 5 / 2)
    assert grouping.normalised_mutual_information(table) == pytest.approx(2 * shared / (0.6730 + 1.0549), abs=1e-4)
    assert grouping.normalised_mutual_information(np.array([[3]])) == 1


def test_people_are_judged_by_their_tracks(score):
    people = [
        "frame,id,x,y,w,h,action,group,activity,ignore,ground_x,ground_y",
        "1,1,100,500,40,100,running,1,chasing,,,",  # in the first second
        "101,1,100,500,40,100,standing,1,talking,,0,5",
        "101,2,200,500,40,100,walking,1,talking,,2,5",
        "101,3,300,500,40,100,standing,1,talking,,,",  # missed
        "101,4,400,500,40,100,,,,1,,",
    ]
    tracks = [track(8, 200, group=0, position=(2.5, 5)), track(7, 103, group=0, position=(0, 5))]
    groups, interactions = [Group(0, (7, 8), "talking", 1)], [Interaction(7, 8, "dancing_together")]
    results = {99: result(tracks=tracks, groups=groups, interactions=interactions, scene=Scene("crossing", 1, 2))}
    pairs = ["frame,a,b,interaction", "101,2,1,none", "101,1,3,approaching"]
    scenes = ["frame,activity", "101,road_crossing", "111,fighting", "121,talking", "131,walking", "141,"]
    figures = {}
    for scorer in RecognitionScorer({"none", "approaching"}), PresenceScorer(), grouping.GroupingScorer():
        figures |= score(scorer, results, people=people, pairs=pairs, scenes=scenes)
    expected = {"action": 50, "group_activity": 66.7, "interaction": 100, "scene": 66.7, "scene_per_class": 50}
    expected |= {"coverage": 66.7, "distance_error": 25, "pair_f1": 50, "group_f1": 100}
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=0.05)


def test_labels_that_miss_every_tenth_frame_are_judged_too(score):
    people = ["frame,id,x,y,w,h,action", "11,1,100,500,40,100,", "15,1,100,500,40,100,standing"]
    assert score(RecognitionScorer(()), {1: result(tracks=[track(1, 100)])}, people=people)["action"] == 100


def test_a_wrong_or_repeated_event_costs_precision_and_a_missed_one_recall(score):
    names = ["talking"] * 12 + ["queuing"] * 8 + ["fighting"] * 5 + ["waiting"] * 5
    scenes = ["frame,activity", *(f"{10 * k + 1},{name}" for k, name in enumerate(names))]
    told = episodes(("talking", 21, 50), ("talking", 70, 110), ("queuing", 151, 190), ("chasing", 215, 240))
    figures = score(EventScorer(), told | episodes(("walking", 260, 290)), scenes=scenes)
    assert figures == pytest.approx({"event_recall": 200 / 3, "event_precision": 50, "event_delay_s": 3})


def test_events_in_ordinary_footfall_are_counted_by_the_hour(score):
    told = episodes(("talking", 21, 50), ("gathering", 70, 110), ("queuing", 151, 191))
    figures = score(FalseAlarmScorer(), told, {"ordinary": True})
    assert [figures[f"{name}_per_hour"] for name in ("stray_events", "false_events", "false_seconds")] == [
        240,
        120,
        480,
    ]


def test_a_crossing_counts_between_the_ends_in_its_direction_and_in_time(score):
    walks = {1: (500, [600, 400]), 2: (500, [400, 600]), 3: (800, [600, 400]), 4: (500, [485, 475, 485])}
    rows = [f"{50 * who + k},{who},{x},{y},40,100" for who, (y, xs) in walks.items() for k, x in enumerate(xs)]
    crossed = [result(events=[event("line.crossed", line="door", direction=way)]) for way in ("out", "in", "in")]
    header = {"lines": {"door": [[0.5, 0.7], [0.5, 0.1]]}}
    told = dict(zip((50, 60, 110), crossed, strict=True))
    figures = score(LineScorer(), told, header, people=["frame,id,x,y,w,h", *rows])
    assert figures == pytest.approx({"line_recall": 50, "line_precision": 100 / 3})


def test_the_longest_queue_is_compared(score):
    queues = [QueueCount(1, 5, 70, 80, ()), QueueCount(2, 2, 10, 10, ())]
    results = {20: result(counts=Counts(7, 2, None, {}, {}, queues, {}))}
    queue = ["frame,length,wait_s", "15,5,", "21,2,70", "31,6,60", "41,7,100", "51,4,"]
    assert score(QueueScorer(), results, queue=queue) == {"queue_within_one": 50, "wait_within_fifth": 50}


def test_a_box_accounts_for_one_head_in_its_top_third(score):
    heads = ["frame,x,y", "20,110,505", "20,130,505", "20,220,590", "20,900,100"]
    figures = score(HeadScorer(), {20: result(tracks=[track(1, 100), track(2, 200)])}, heads=heads)
    assert figures == {"head_recall": 25, "head_precision": 50, "count_error": 50}


@pytest.fixture
def ring(tmp_path):
    return lambda name, **header: write_clip(
        tmp_path / name, [(street.ring(3), "standing", "talking")], 6, "talking", **header
    )


@pytest.mark.parametrize("hidden", [False, True])
def test_tracking_is_scored_where_trackeval_is_installed(tmp_path, ring, monkeypatch, caplog, hidden):
    """The labels change one id half-way, and ignore another person."""
    clip = ring("set/a")
    rows = [row.split(",")[:6] for row in (clip / "people.csv").read_text().splitlines()[1:]]
    (clip / "det.txt").write_text("".join(f"{f},-1,{','.join(box)},0.9\n" for f, _, *box in rows))
    rows = [[f, "9" if who == "0" and int(f) > 30 else who, *box, str(int(who == "2"))] for f, who, *box in rows]
    (clip / "people.csv").write_text("\n".join(["frame,id,x,y,w,h,ignore", *map(",".join, rows)]))
    if hidden:
        monkeypatch.setitem(sys.modules, "groupwatch_training.scoring.tracking", None)
    [(_, figures, _)] = evaluate([tmp_path], Settings())
    assert figures["coverage"] == 100
    if hidden or not importlib.util.find_spec("trackeval"):
        assert "HOTA" not in figures and "extra `evaluate`" in caplog.text
    else:
        assert (figures["MOTA"], figures["IDF1"]) == pytest.approx((100, 75), abs=2) and figures["HOTA"] < 87


def test_the_command_scores_each_collection_the_same_every_time(groupwatch, ring):
    ring("one/a"), ring("one/b")
    people = ring("two/a") / "people.csv"
    people.with_suffix(".csv.gz").write_bytes(gzip.compress(people.read_bytes()))
    people.unlink()
    report = json.loads(groupwatch("evaluate", ".", "--json", "--confusion").stdout)
    assert [(name, figures["clips"]) for name, figures in report.items()] == [("one", 2), ("two", 1)]
    assert {truth for truth, _, _ in report["two"]["confusion"]["scene"]} == {"talking"}
    table = dict(map(str.split, groupwatch("evaluate", "two").stdout.splitlines()[1:]))
    assert table == {name: str(value) for name, value in report["two"].items() if name != "confusion"}
    assert "no clips in" in groupwatch("evaluate", "nowhere", status=1).stderr


def test_each_clip_runs_on_the_weights_of_its_fold(tmp_path, ring):
    clips, folds = [ring("one/a"), ring("two/a")], tmp_path / "folds"
    folds.mkdir()
    with pytest.raises(GroupwatchError, match="no fold for any"):
        list(evaluate(clips, Settings(), folds=folds))
    weights = load_weights(None)
    weights.ssvm[:] *= -1
    (folds / "0.safetensors").write_bytes(encode_weights(weights))
    (folds / "one-a.toml").write_text('weights = "0.safetensors"')
    assert [score.figures["scene"] > 50 for score in evaluate(clips, Settings(), folds=folds)] == [False, True]


def test_training_passes_over_what_is_for_evaluation_and_keeps_a_site_in_one_fold(tmp_path, ring):
    ring("behave/a"), ring("shop/kept", evaluate_only=True), ring("party/mine", evaluate_only=False)
    ring("shop/a", site="north"), ring("shop/b", site="south")
    scenes = ring("shop/c", site="north") / "scenes.csv"
    scenes.write_text(scenes.read_text().replace("talking", "fighting"))
    clips = pipeline.read_clips([tmp_path])
    assert clips[-1].scene[0].tolist() == [name == UNNAMED.name for name in ACTIVITIES]  # a fight teaches null
    folds = {name: fold for (_, name), fold in pipeline.assign_folds(clips).items()}
    assert folds.keys() == {"mine", "a", "b", "c"} and folds["a"] == folds["c"] != folds["b"]


def test_a_motchallenge_sequence_becomes_a_clip(tmp_path):
    sequence, clip = tmp_path / "MOT17-00", tmp_path / "mot17" / "00"
    kinds = "1,100,100,30,80,1,1,1", "2,200,100,30,80,0,12,1", "3,300,100,90,40,0,3,1"  # a person, a mirror, a car
    files = {
        "seqinfo.ini": "[Sequence]\nframeRate=10\nseqLength=100\nimWidth=640\nimHeight=480\n",
        "gt/gt.txt": "".join(f"{frame},{kind}\n" for kind in kinds for frame in range(1, 101)),
        "det/det.txt": "".join(f"{frame},-1,100,100,30,80,0.9,-1,-1,-1\n" for frame in range(45, 101)),
    }
    for name, text in files.items():
        (sequence / name).parent.mkdir(parents=True, exist_ok=True)
        (sequence / name).write_text(text)
    subprocess.run([sys.executable, REPOSITORY / "benchmarks/mot_clip.py", sequence, clip, "--second-half"], check=True)
    annotations = Annotations(clip)
    assert annotations.header.frames == 49 and annotations.people.ignored.tolist() == [False, True] * 49
    assert next(evaluate([clip], Settings())).figures["coverage"] == 100
