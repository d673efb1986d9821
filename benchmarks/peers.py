"""groupwatch beside the peers, in one run, timing whole processes.

    python -m benchmarks.peers --peer "PYTHON peer.py" --clips FOLDER --yolo yolo11n-pose.onnx

PEER takes `bytetrack DETECTIONS --fps F --size WxH` and `ultralytics VIDEO --weights FILE --pace PACE`, and prints a
line a frame. FOLDER holds mot17/ and video/. Run it on a quiet machine.
"""

import argparse
import contextlib
import json
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.rig.broker import Mosquitto
from tests.rig.program import COMMAND

LENGTHENED = 12


def seconds(*commands, rounds=3):
    """The best of a few rounds for each command, taking turns."""
    took = np.empty((rounds, len(commands)))
    for turn, column in np.ndindex(took.shape):
        began = time.perf_counter()
        subprocess.run(commands[column], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        took[turn, column] = time.perf_counter() - began
    return took.min(axis=0)


def replay(peer, clip, scratch):
    """Plays the clip to and fro, and takes off the time for playing it once, which holds the start-up."""
    rows, info = np.loadtxt(clip / "det.txt", delimiter=","), json.loads((clip / "clip.json").read_text())
    frames, laps = info["frames"], []
    for lap in range(LENGTHENED):
        numbers = lap * frames + (frames + 1 - rows[:, 0] if lap % 2 else rows[:, 0])
        laps.append(np.c_[numbers, rows[:, 1:]][np.argsort(numbers, kind="stable")])
    np.savetxt(long := scratch / "long.txt", np.concatenate(laps), "%.6g", ",")
    flags = "--fps", str(info["fps"]), "--size", f"{info['width']}x{info['height']}", "--jsonl", "-"
    tools = [*COMMAND, "replay"], [*peer, "bytetrack"]
    took = seconds(*([*tool, path, *flags] for tool in tools for path in (long, clip / "det.txt")))
    ours, theirs = 1000 * (took[::2] - took[1::2]) / ((LENGTHENED - 1) * frames)
    print(f"replay {clip.name}: {ours:.2f} ms a frame, ByteTrack {theirs:.2f}: {theirs / ours:.2f} times as fast")


def files(peer, clips, yolo):
    frames, took = 0, np.zeros(3)
    for clip in clips:
        flags = clip / "video.mp4", "--pace", "all", "--jsonl", "-"
        ours = [*COMMAND, "run", *flags]
        took += seconds([*peer, "ultralytics", *flags, "--weights", yolo], [*ours, "--detector", yolo], ours, rounds=1)
        frames += json.loads((clip / "clip.json").read_text())["frames"]
    for name, spent in zip(("Ultralytics", "groupwatch with its file", "groupwatch by default"), took, strict=True):
        print(f"run --pace all, {name}: {frames / spent:.1f} frames a second, {took[0] / spent:.2f} times the peer")


def live(peer, clip, yolo, scratch):
    video, frames = clip / "video.mp4", json.loads((clip / "clip.json").read_text())["frames"]
    with contextlib.closing(Mosquitto(scratch / "broker")) as broker:
        subscriber, began = broker.start().subscribe(), time.time()
        command = [*COMMAND, "run", video, "--pace", "live", "--broker", broker.url]
        _, status, usage = os.wait4(subprocess.Popen(command, stderr=subprocess.DEVNULL).pid, 0)
        assert status == 0
    for leaf in ("tracks", "groups", "events"):
        heard = [message for message in subscriber.heard if message.topic.endswith(leaf)]
        ages = [1000 * (message.at - json.loads(message.payload)["time"]) for message in heard]
        print(f"live {leaf}: {len(heard)} messages, age p50 and p99 {np.percentile(ages, [50, 99]).round()} ms")
    tracks = [message.at for message in subscriber.heard if message.topic.endswith("tracks")]
    print(f"live: {len(tracks) / frames:.1%} of the frames, {(len(tracks) - 1) / np.ptp(tracks):.1f} a second")
    print(f"live: first tracks after {tracks[0] - began:.1f} s, peak memory {usage.ru_maxrss / 1024:.0f} MB")
    command = [*peer, "ultralytics", video, "--pace", "live", "--weights", yolo]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    print(f"live, Ultralytics: {len(lines) / frames:.1%} of the frames")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", type=shlex.split, required=True)
    parser.add_argument("--clips", type=Path, required=True)
    parser.add_argument("--yolo", required=True)
    parser.add_argument("--only", choices=["replay", "files", "live"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(f"--help: {seconds([*COMMAND, '--help'])[0]:.2f} s")
        for name in ("MOT17-04", "MOT17-09") if given.only in (None, "replay") else ():
            replay(given.peer, given.clips / "mot17" / name, Path(scratch))
        if given.only in (None, "live"):
            live(given.peer, given.clips / "video/MOT16-09", given.yolo, Path(scratch))
        if given.only in (None, "files"):
            files(given.peer, sorted((given.clips / "video").iterdir()), given.yolo)


if __name__ == "__main__":
    main()
