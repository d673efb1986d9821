"""The tracker alone on labelled clips: what each cue earns, and a search for its parameters.

    python -m benchmarks.tracking cues FOLDER... [--rate 2]
    python -m benchmarks.tracking search FOLDER... --vary iou_weight match_bias

Clips without det.txt get the detections that `groupwatch evaluate` simulates. `--rate` thins them to about so many
answers a second. The search deals each set's clips into two folds, and scores each fold with what the other chose.
"""

import argparse
import dataclasses
import zlib
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.hota import count, hota
from groupwatch.replay.detections import DetectionFile
from groupwatch.settings.optics import Optics
from groupwatch.tracking.params import DEFAULT_PARAMS
from groupwatch.tracking.tracker import ALL_CUES, Cues, Tracker
from groupwatch_training.annotations import Annotations, find_clips
from groupwatch_training.clips import to_clip
from groupwatch_training.detector import simulate_detections
from groupwatch_training.scoring.playback import FIELD

PROBE = 0.3  # in the logarithm of each parameter
STEP = 0.1  # probes, for a usual difference in HOTA


def load(folders, rate):
    """By set: each clip's labels, frame rate and numbered detections."""
    sets = defaultdict(list)
    for clip in map(Annotations, find_clips(folders)):
        if clip.detections:
            frames = list(DetectionFile(clip.detections, clip.header.size))
        else:
            frames = list(
                simulate_detections(to_clip(clip), FIELD, np.random.default_rng(zlib.crc32(clip.name.encode())))
            )
        given = clip.header.fps / (frames[1][0] - frames[0][0])
        sets[clip.collection].append((clip.people, clip.header.fps, frames[:: max(round(given / rate), 1)]))
    return sets


def play(clips, cues=ALL_CUES, params=DEFAULT_PARAMS):
    counts = []
    for labels, fps, frames in clips:
        tracker = Tracker(Optics(), cues, params)
        counts.append(count(labels, {number: tracker.step((number - 1) / fps, seen) for number, seen in frames}))
    return counts


def show(title, counts_by_set):
    print(f"{title:24}", *(f"{name} {hota(counts):.1f} " for name, counts in counts_by_set.items()), flush=True)


def ablate(sets):
    show("all cues", {name: play(clips) for name, clips in sets.items()})
    for cue in [name for name in dataclasses.asdict(ALL_CUES) if name != "appearance"]:  # boxes alone have none
        show(f"without {cue}", {name: play(clips, Cues(**{cue: False})) for name, clips in sets.items()})


def scaled(names, logarithms):
    values = {
        name: np.multiply(getattr(DEFAULT_PARAMS, name), np.exp(x)) for name, x in zip(names, logarithms, strict=True)
    }
    return dataclasses.replace(DEFAULT_PARAMS, **{name: value.round(4).tolist() for name, value in values.items()})


def climb(sets, names, rounds, random):
    """Simultaneous perturbation: one swap moves HOTA by more than most parameters do, and this averages that out."""
    place, square = np.zeros(len(names)), 0.5
    for _ in range(rounds):
        probe = random.choice([-PROBE, PROBE], len(names))
        ahead, behind = (
            np.mean([hota(play(clips, params=scaled(names, place + way * probe))) for clips in sets]) for way in (1, -1)
        )
        square += 0.1 * ((ahead - behind) ** 2 - square)
        place += STEP * np.clip((ahead - behind) / np.sqrt(square), -2, 2) * probe
    return place


def search(sets, names, rounds):
    random, left_out, places = np.random.default_rng(0), defaultdict(list), []
    for fold in range(2):
        places.append(climb([clips[fold::2] for clips in sets.values()], names, rounds, random))
        for name, clips in sets.items():
            left_out[name] += play(clips[1 - fold :: 2], params=scaled(names, places[-1]))
    both = scaled(names, np.mean(places, axis=0))
    show("as they are", {name: play(clips) for name, clips in sets.items()})
    show("left out", left_out)
    show("mean of the folds", {name: play(clips, params=both) for name, clips in sets.items()})
    for name, one, other in zip(names, *places, strict=True):
        print(f"{name} = {getattr(both, name)}  # the folds' factors: {np.exp(one):.2f} and {np.exp(other):.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["cues", "search"])
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--rate", type=float, default=np.inf)
    parser.add_argument(
        "--vary", nargs="+", choices=dataclasses.asdict(DEFAULT_PARAMS), metavar="PARAMETER", default=[]
    )
    parser.add_argument("--rounds", type=int, default=100)
    given = parser.parse_args()
    if given.job == "search" and not given.vary:
        parser.error("name the parameters with --vary")
    sets = load(given.folders, given.rate)
    ablate(sets) if given.job == "cues" else search(sets, given.vary, given.rounds)


if __name__ == "__main__":
    main()
