"""`groupwatch bench`: runs the real service for a while, and reads from its messages how well this machine keeps up."""

import math
import resource
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import msgspec

from groupwatch.delivery.payloads import Percentiles
from groupwatch.errors import GroupwatchError
from groupwatch.names import camera_folder
from groupwatch.preview.view import View
from groupwatch.service.job import Job
from groupwatch.service.run import run_cameras
from groupwatch.settings.delivery import Broker
from groupwatch.settings.file import Settings

STAGES = {
    "perception": "optical flow and camera motion",
    "core": "tracks, groups and activities",
    "events": "events, zones and rules",
    "publishing": "JSON and hand-over",
}


class Result(msgspec.Struct):
    camera: str
    backend: str
    frames: int
    frame_share: float  # of the source's frames
    fps: float
    detector_fps: float
    people: Percentiles
    stage_ms: dict[str, float]
    detection_age_ms: Percentiles
    detection_delay_ms: Percentiles
    detector_detail: float
    age_ms: dict[str, Percentiles]
    budget_ms: dict[str, float]
    memory_mb: int
    problems: list[str]


def measure(job: Job, seconds: float) -> list[Result]:
    """Sends nothing anywhere and touches no state, so that it may be given the settings of a running camera."""
    deadline = math.inf

    def stop_in_time(view: View) -> None:
        nonlocal deadline
        deadline = min(deadline, monotonic() + seconds)  # counted from the first frame
        job.signals.stop |= monotonic() >= deadline

    def harmless(settings: Settings) -> Settings:
        return msgspec.structs.replace(
            settings,
            broker=Broker(),
            state_dir=Path(scratch, camera_folder(settings.camera)),
            record_dir=None,
            metrics=msgspec.structs.replace(settings.metrics, port=None),
            preview=msgspec.structs.replace(settings.preview, enabled=False),
        )

    with tempfile.TemporaryDirectory() as scratch:
        job, lines = job.with_cameras(harmless), Path(scratch, "messages")
        run_cameras(replace(job, pace="live", jsonl=lines, viewers=[stop_in_time], needs_camera=True))
        memory_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        heard: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for message in msgspec.json.Decoder().decode_lines(lines.read_bytes()):
            heard[message["payload"]["camera"]][message["topic"].rsplit("/", 1)[1]].append(message["payload"])
    return [_sum_up(heard[settings.camera], settings, memory_mb) for settings in job.cameras]


def _sum_up(heard: dict[str, list[Any]], settings: Settings, memory_mb: int) -> Result:
    budgets = {"tracks": settings.budgets.tracks_ms, "groups": settings.budgets.groups_ms}
    tracks, status = heard["tracks"][1:], heard["status"][-1]  # the first frame waits for the detector
    if len(tracks) < 2:
        raise GroupwatchError("too few frames came to measure anything")
    ages = {topic: Percentiles.of([message["age_ms"] for message in heard[topic][1:]]) for topic in budgets}
    share = len(tracks) / (tracks[-1]["frame"] - tracks[0]["frame"] + 1)
    problems = list(dict.fromkeys(problem for message in heard["status"] for problem in message["problems"]))
    problems += [f"{topic} were over budget" for topic, budget in budgets.items() if (ages[topic].p99 or 0) > budget]
    return Result(
        camera=settings.camera,
        backend=status["backend"],
        frames=len(tracks),
        frame_share=round(share, 3),
        fps=round((len(tracks) - 1) / (tracks[-1]["time"] - tracks[0]["time"]), 1),
        detector_fps=status["detector_fps"],
        people=Percentiles.of([len(message["tracks"]) for message in tracks]),
        stage_ms=status["stage_ms"],
        detection_age_ms=Percentiles.of([message["detection_age_ms"] for message in tracks]),
        detection_delay_ms=Percentiles(**status["detection_delay_ms"]),
        detector_detail=status["detector_detail"],
        age_ms=ages,
        budget_ms=budgets | {"detection": settings.budgets.detection_ms},
        memory_mb=memory_mb,
        problems=problems,
    )


def describe(results: list[Result]) -> str:
    return "\n\n".join(_describe(result, named=len(results) > 1) for result in results)


def _describe(result: Result, *, named: bool) -> str:
    def spread(figures: Percentiles) -> str:
        return f"{figures.p50:g} ms in the median, {figures.p99:g} ms at the 99th percentile"

    rows = [
        *[("camera", result.camera)] * named,
        ("frames", f"{result.fps:g} a second, {result.frame_share:.0%} of the source's"),
        ("people", f"{result.people.p50:.0f} in the median, {result.people.p99:.0f} at the 99th percentile"),
        ("detector", f"{result.detector_fps:g} answers a second on {result.backend}"),
        ("its answer's age", spread(result.detection_age_ms)),
        ("without its rests", f"{spread(result.detection_delay_ms)} (budget {result.budget_ms['detection']:g})"),
        ("its detail", f"{result.detector_detail:.0%} of the wanted scale"),
        *((stage, f"{ms:.2f} ms a frame: {STAGES[stage]}") for stage, ms in result.stage_ms.items()),
        *((f"age of {t}", f"{spread(age)} (budget {result.budget_ms[t]:g})") for t, age in result.age_ms.items()),
        ("memory", f"{result.memory_mb} MB at the peak"),
        ("verdict", "; ".join(result.problems) or "this machine keeps up"),
    ]
    return "\n".join(f"{name:18}{text}" for name, text in rows)
