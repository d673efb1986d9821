import json
from dataclasses import replace

import numpy as np
import pytest

from groupwatch.activity.weights import FILE_NAME, load_weights
from groupwatch.core import Core
from groupwatch.errors import GroupwatchError
from groupwatch.labels import INTERACTIONS
from groupwatch.settings.optics import Optics
from groupwatch_training import cameras, fitting, pipeline, sgd, synthetic
from groupwatch_training.clips import read_clip
from groupwatch_training.detector import DetectorNoise, simulate_detections
from groupwatch_training.drafts import DraftWriter
from groupwatch_training.sequences import make_sequence
from tests.activity.test_recogniser import SCENES, after, commonest
from tests.rig.street import Camera, queue, ring


def draft(folder, actors):
    camera, core = Camera(fps=5), Core(Optics(), load_weights(None))
    writer = DraftWriter(folder, camera.fps, camera.size, 40)
    for frame, (time, _, detections) in enumerate(camera.film(actors, 8), 1):
        writer.add(frame, time, *core.step(time, detections))
    writer.close()


@pytest.fixture
def site(tmp_path, kernels):
    """Drafts of two queues and two conversations."""
    for name, actors in {"a": queue(4), "b": queue(5), "c": ring(2), "d": ring(3)}.items():
        draft(tmp_path / "site" / name, actors)
    return tmp_path / "site"


def test_corrected_drafts_change_what_the_weights_say(site, groupwatch):
    for table in site.glob("*/*.csv"):
        table.write_text(table.read_text().replace("talking", "waiting"))
    printed = groupwatch("train", site, "--views", 1, "--folds").stdout
    out = groupwatch.folder / "trained"
    assert "duality gap" in printed and str(out / FILE_NAME) in printed
    assert json.loads((out / "report.json").read_text())["accuracy"]["site"]["action"]["overall"] > 90
    told = Camera().watch(ring(2), 8, load_weights(out / FILE_NAME))  # of three, training never sees the hidden face
    assert told[max(told)].scene.activity == "waiting"
    for activity in ("queuing", "chasing", "dancing", "gathering"):  # what the clips do not show is not forgotten
        actors, seconds, _ = SCENES[activity]
        told = after(1.5, Camera().watch(actors, seconds, load_weights(out / FILE_NAME)))
        assert commonest(it.scene.activity for it in told) == activity
    groupwatch("check", "--config", out / "folds" / "site-a.toml")


def test_the_same_clips_give_the_same_bytes_and_a_fold_never_sees_its_own(site, tmp_path, monkeypatch):
    monkeypatch.setattr(sgd, "MAX_EPOCHS", 0)
    monkeypatch.setattr(fitting, "SSVM_EXAMPLES", 50)
    monkeypatch.setattr(fitting, "CALIBRATION_EXAMPLES", 50)
    monkeypatch.setattr(pipeline, "SYNTHETIC_PER_VIEW", 2 * len(synthetic.SCENARIOS))
    for out in ("first", "second"):
        pipeline.train([site], tmp_path / out, 1, write_folds=True, start=None)
    assert (tmp_path / "first" / FILE_NAME).read_bytes() == (tmp_path / "second" / FILE_NAME).read_bytes()

    people = site / "a" / "people.csv"
    people.write_text(people.read_text().replace("standing", "running"))
    pipeline.train([site], tmp_path / "third", 1, write_folds=True, start=None)
    own = (tmp_path / "first" / "folds" / "site-a.toml").read_text().split('"')[1]
    for file, same in ((f"folds/{own}", True), (FILE_NAME, False)):
        before, after = (load_weights(tmp_path / out / file).unary.action.layers[0] for out in ("first", "third"))
        assert np.array_equal(before, after) == same


def test_fine_tuning_starts_where_the_weights_were(monkeypatch):
    monkeypatch.setattr(sgd, "MAX_EPOCHS", 0)
    monkeypatch.setattr(sgd, "FINE_TUNING_RATE", 0)
    clip, shipped = synthetic.make_clip(0, np.random.default_rng(0)), load_weights(None)
    sequence = make_sequence(clip, 1, np.ones(len(INTERACTIONS), bool))
    tuned = fitting.Dataset([sequence], shipped).fit_unary_networks(np.ones(1, bool))
    for before, now in zip(shipped.unary.social.layers, tuned.social.layers, strict=True):
        assert now == pytest.approx(before, abs=1e-4)


def test_flow_carries_boxes_between_the_answers_of_a_slow_detector():
    rng = np.random.default_rng(0)
    scene = synthetic.make_clip(0, rng)
    rows = cameras.filmed(scene.rows, cameras.VirtualCamera(-15j, 1, 5, 0.3, 900, (1280, 720)), rng)
    clip = replace(scene, size=(1280, 720), rows=rows)
    seen = [it for _, it in simulate_detections(clip, DetectorNoise(answers_per_s=3), rng)]
    assert [it.fresh for it in seen[:6]] == [True, False, False, False, False, True]
    assert np.array_equal(seen[4].boxes[:, 2:], seen[0].boxes[:, 2:])
    assert np.array_equal(seen[4].facing, seen[0].facing, equal_nan=True)


def test_a_draft_is_a_clip_and_is_never_overwritten(site):
    clip = read_clip(site / "a")
    assert (clip.fps, clip.size, clip.frames, len(set(clip.rows.person))) == (5, (1280, 720), 40, 4)
    assert len(set(clip.rows.group[-4:])) == 1 and clip.pairs
    with pytest.raises(GroupwatchError, match="already holds labels"):
        draft(site / "a", queue(4))


@pytest.mark.parametrize("name", [FILE_NAME, "report.json", "folds/1.safetensors", "folds/site-a.toml", "folds", ""])
def test_a_file_of_another_kind_is_refused_before_the_training(site, tmp_path, monkeypatch, name):
    monkeypatch.delattr(pipeline, "make_sequences")
    (path := tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
    path.write_text('{"sales": 7}')
    with pytest.raises(GroupwatchError, match=r"exists and is not|Not a directory"):
        pipeline.train([site], tmp_path / "out", 1, write_folds=True, start=None)
    assert path.read_text() == '{"sales": 7}'


def test_one_clip_is_too_few(site, tmp_path):
    with pytest.raises(GroupwatchError, match="two or more clips"):
        pipeline.train([site / "a"], tmp_path / "out", 1, write_folds=False, start=None)


def test_a_clip_filmed_at_eye_level_and_lifted_is_where_it_was():
    rng = np.random.default_rng(0)
    scene = synthetic.make_clip(0, rng)
    focal = 640 / np.tan(np.radians(cameras.ASSUMED_FIELD_OF_VIEW / 2))
    seen = cameras.filmed(scene.rows, cameras.VirtualCamera(-3 - 15j, 1, 1.6, 0.0, focal, (1280, 720)), rng)
    true, unknown = seen.ground, np.full_like(seen.ground, np.nan)
    lifted = cameras.lifted(replace(scene, size=(1280, 720), rows=seen._replace(ground=unknown))).rows
    assert np.median(np.abs(lifted.ground / (true + 3 + 15j) - 1)) < 0.06
    assert lifted.facing == pytest.approx(scene.rows.facing[np.isin(scene.rows.ground, true)], abs=1e-6)
