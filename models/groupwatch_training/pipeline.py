"""From folders of clips to weights, cross-validated on the way."""

import logging
import math
import multiprocessing
import os
import threading
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from groupwatch.activity.weights import Weights
from groupwatch.errors import GroupwatchError
from groupwatch.labels import INTERACTIONS
from groupwatch.records import Flags
from groupwatch_training import synthetic
from groupwatch_training.annotations import Annotations, find_clips
from groupwatch_training.clips import Clip, to_clip
from groupwatch_training.evaluation import Metrics, reliability_diagram
from groupwatch_training.fitting import Dataset, predict_out_of_fold
from groupwatch_training.frank_wolfe import ARGMAX, Solution
from groupwatch_training.results import ClipName, Results
from groupwatch_training.sequences import LabelledSequence, make_sequence

log = logging.getLogger(__name__)

FOLDS = 5
HELD_OUT = ("behave", "party")  # the labelled public sets that docs/evaluating.md keeps for evaluation
FULL_VIEWS_CLIPS = 40  # a collection with more clips has fewer views of each
SYNTHETIC_PER_VIEW = 6 * len(synthetic.SCENARIOS)

Report = dict[str, Any]


def train(folders: list[Path], out: Path, views: int, write_folds: bool, start: Weights | None) -> Report:
    """Writes the weights and report.json into `out`, and returns the report. No `start` is a start from nothing."""
    clips = read_clips(folders)
    fold_of = assign_folds(clips)
    results = Results(out, fold_of if write_folds else {})
    with threadpool_limits(1):  # small products gain nothing from threads, and their sums would vary
        weights, folds, report = cross_validate(make_sequences(clips, views), fold_of, start)
    results.write(weights, folds, report)
    return report


def read_clips(folders: list[Path]) -> list[Clip]:
    clips: dict[ClipName, Clip] = {}
    for folder in find_clips(folders):
        annotations = Annotations(folder)
        if reason := _reason_not_to_fit(annotations):
            log.info("passing over %s: %s", folder, reason)
            continue
        clip = to_clip(annotations)
        if clip.collection == synthetic.COLLECTION or clips.setdefault((clip.collection, clip.name), clip) is not clip:
            raise GroupwatchError(f"the name {clip.collection}/{clip.name} is taken; rename the folder above that clip")
    if len(clips) < 2:
        raise GroupwatchError(
            f"training needs two or more clips with actions, groups or activities; found {len(clips)}"
        )
    return list(clips.values())


def assign_folds(clips: list[Clip]) -> dict[ClipName, int]:
    """Deals the clips out in turn, sorted by collection and commonest scene, so that each fold gets some of each.

    The clips of one site stay together, or a fold would be judged on a view that it was fitted on.
    """
    turns: dict[tuple[object, ...], int] = {}
    fold_of = {}
    for clip in sorted(clips, key=lambda clip: (clip.collection, int(clip.scene.sum(0).argmax()), clip.name)):
        unit = clip.collection, clip.site, clip.name if clip.site is None else None
        fold_of[clip.collection, clip.name] = turns.setdefault(unit, len(turns)) % FOLDS
    if len(turns) < 2:
        raise GroupwatchError("all clips are of one site, which leaves none to judge by; take `site` out of clip.json")
    return fold_of


def make_sequences(clips: list[Clip], views: int) -> list[LabelledSequence]:
    """Each clip as filmed and in so many other views, then the synthetic clips."""
    unlabelled: defaultdict[str, Flags] = defaultdict(lambda: np.ones(len(INTERACTIONS), bool))
    for clip in clips:
        unlabelled[clip.collection][list({kind for pairs in clip.pairs.values() for kind in pairs.values()})] = False
    scenes = [
        synthetic.make_clip(number, np.random.default_rng(number)) for number in range(SYNTHETIC_PER_VIEW * views)
    ]
    sizes = Counter(clip.collection for clip in clips)
    jobs = [
        (clip, range(_views_of(clip, views, sizes[clip.collection]) + 1), unlabelled[clip.collection]) for clip in clips
    ]
    jobs += [(scene, range(1, 2), unlabelled[scene.collection]) for scene in scenes]
    workers = min(os.cpu_count() or 1, 4)
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _end_with_parent) as pool:
        made = tqdm(pool.map(_sequences_of, *zip(*jobs, strict=True)), "tracking", len(jobs), unit="clip", disable=None)
        return [sequence for sequences in made for sequence in sequences if sequence.samples]


def cross_validate(
    sequences: list[LabelledSequence], fold_of: dict[ClipName, int], start: Weights | None
) -> tuple[Weights, list[Weights], Report]:
    """The weights fitted on everything, those fitted without each fold, and how the latter did on their fold."""
    count = max(fold_of.values()) + 1

    def fold(sequence: LabelledSequence) -> int:
        """Synthetic clips have a fold as well, so that their predictions too are out of fold."""
        if sequence.collection == synthetic.COLLECTION:
            return int(sequence.clip) // len(synthetic.SCENARIOS) % count
        return fold_of[sequence.collection, sequence.clip]

    dataset, folds_of_sequences = Dataset(sequences, start), np.array([fold(sequence) for sequence in sequences])
    rounds = [folds_of_sequences != left_out for left_out in range(count + 1)]  # the last leaves nothing out
    networks = [
        dataset.fit_unary_networks(included) for included in tqdm(rounds, "fitting networks", unit="fold", disable=None)
    ]
    out_of_fold = predict_out_of_fold(
        tqdm(sequences, "predicting out of fold", unit="view", disable=None),
        [networks[number] for number in folds_of_sequences],
    )
    *folds, (weights, solution) = (
        dataset.fit_second_stage(networks[left_out], out_of_fold, included)
        for left_out, included in enumerate(tqdm(rounds, "fitting the SVM", unit="fold", disable=None))
    )
    metrics, with_argmax = defaultdict[str, Metrics](Metrics), defaultdict[str, Metrics](Metrics)
    for sequence in sequences:
        if sequence.as_filmed:
            its_weights, _ = folds[fold(sequence)]
            metrics[sequence.collection].add(sequence, its_weights)
            with_argmax[sequence.collection].add(sequence, replace(its_weights, ssvm=ARGMAX))
    return weights, [fitted for fitted, _ in folds], {"clips": len(fold_of), **_report(solution, metrics, with_argmax)}


def _reason_not_to_fit(clip: Annotations) -> str | None:
    if clip.header.evaluate_only:
        return "its clip.json says evaluate_only"
    if clip.header.evaluate_only is None and clip.collection in HELD_OUT:
        return f'the public set {clip.collection} is for evaluation; to fit a clip, give it "evaluate_only": false'
    return None if clip.has_more_than_boxes else "it has no column action, group or activity, and no scenes.csv"


def _report(solution: Solution, metrics: dict[str, Metrics], with_argmax: dict[str, Metrics]) -> Report:
    return {
        "objective": round(solution.objective, 4),
        "duality_gap": round(solution.duality_gap, 4),
        "accuracy": {collection: each.confusions.accuracies() for collection, each in metrics.items()},
        "accuracy_with_argmax": {collection: each.confusions.accuracies() for collection, each in with_argmax.items()},
        "confidence": {task: reliability_diagram(list(metrics.values()), task) for task in ("group_activity", "scene")},
        "confusion": {collection: each.confusions.cells() for collection, each in metrics.items()},
    }


def _views_of(clip: Clip, views: int, clips_in_collection: int) -> int:
    """A view is at most a minute long, so a long clip gets more of them."""
    excerpts = min(1 + int(clip.frames / clip.fps / 150), 3)
    return math.ceil(views * excerpts * min(FULL_VIEWS_CLIPS / clips_in_collection, 1))


def _end_with_parent() -> None:
    """A worker whose parent is killed would otherwise wait for work for ever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _sequences_of(clip: Clip, views: range, unlabelled_kinds: Flags) -> list[LabelledSequence]:
    with threadpool_limits(1):
        return [make_sequence(clip, view, unlabelled_kinds) for view in views]
