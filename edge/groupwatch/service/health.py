"""Keeps the figures that status reports, and judges them."""

from collections import deque
from collections.abc import Sequence
from time import monotonic, time
from typing import Any, NamedTuple

from groupwatch import __version__
from groupwatch.delivery import payloads
from groupwatch.delivery.encoder import Encoder, Moment
from groupwatch.delivery.publisher import Publisher
from groupwatch.errors import GroupwatchError
from groupwatch.logs import without_passwords
from groupwatch.service import board
from groupwatch.service.input_check import InputCheck
from groupwatch.service.pipeline import Pipeline
from groupwatch.settings.delivery import Budgets

WINDOW_S = 10.0
MAX_FRAMES = 1000
# Slowness is reported when more than the first share of frames is late, and until less than the second is.
SLOW_SHARE, RECOVERED_SHARE = 0.05, 0.01
STALE_SHARE, FRESH_SHARE = 0.2, 0.05  # the same for the detector's answers, of which one serves many frames


class _Frame(NamedTuple):
    done_at: float
    age_ms: float
    detection_delay_ms: float


def describe_failure(failure: Exception) -> str:
    return without_passwords(str(failure)) if isinstance(failure, GroupwatchError) else "a fault; see the log"


def status_after(failure: Exception, camera: str) -> payloads.Status:
    """Of a camera that failed before it could publish."""
    counts = "uptime_s", "fps", "people", "skipped", "dropped_detections", "late", "outbox", "lost"
    unknown = "backend", "detector_fps", "ground", "temperature_c", "power_mode"
    figures: dict[str, Any] = dict.fromkeys(counts, 0) | dict.fromkeys(unknown)
    return payloads.Status(
        *Encoder(camera).header("status", time()),
        state="stopped",
        problems=[describe_failure(failure)],
        version=__version__,
        age_ms=payloads.Percentiles.of([]),
        stage_ms={},
        **figures,
    )


class Health:
    def __init__(self, publisher: Publisher, *, live: bool) -> None:
        self.phase: payloads.State = "starting"
        self.backend: str | None = None
        self.detector_fps: float | None = None
        self.detector_detail: float | None = None
        self.shed: Sequence[str] = ()
        self.camera_problem: str | None = None
        self.settings_problem: str | None = None
        self.input = InputCheck()
        self._publisher, self._live = publisher, live
        self._started = monotonic()
        self._frames: deque[_Frame] = deque(maxlen=MAX_FRAMES)
        self._last_number = self._skipped = 0
        self._slow = self._stale = False

    def count_frame(self, number: int, arrived: float, detection_delay_s: float = 0) -> None:
        now = monotonic()
        self._frames.append(_Frame(now, 1000 * (now - arrived), 1000 * detection_delay_s))
        self._skipped += number - self._last_number - 1
        self._last_number = number
        self.phase, self.camera_problem = "running", None

    def judge(self, budgets: Budgets) -> tuple[payloads.State, list[str]]:
        while self._frames and self._frames[0].done_at < monotonic() - WINDOW_S:
            self._frames.popleft()
        if self._live:
            late = sum(frame.age_ms > budgets.tracks_ms for frame in self._frames)
            self._slow = late > max(2, len(self._frames) * (RECOVERED_SHARE if self._slow else SLOW_SHARE))
            stale = sum(frame.detection_delay_ms > budgets.detection_ms for frame in self._frames)
            self._stale = stale > max(2, len(self._frames) * (FRESH_SHARE if self._stale else STALE_SHARE))
        problems = [problem for problem in (self.camera_problem, self.settings_problem) if problem]
        problems += self.input.problems()
        if self.shed:
            problems.append(f"the machine cannot keep up, so it has cut down on {', '.join(self.shed)}")
        if self._slow:
            problems.append(f"tracks miss their budget of {budgets.tracks_ms:g} ms")
        if self._stale:
            problems.append(f"the detector's answers miss their budget of {budgets.detection_ms:g} ms")
        problems = [without_passwords(problem) for problem in problems + self._publisher.problems()]
        return "degraded" if problems and self.phase == "running" else self.phase, problems

    def report(
        self, moment: Moment, state: payloads.State, problems: list[str], pipeline: Pipeline | None
    ) -> payloads.Status:
        link, worker = self._publisher.link, self._publisher.worker
        tracker = pipeline.core.tracker if pipeline else None
        ages = [frame.age_ms for frame in self._frames]
        delays = [frame.detection_delay_ms for frame in self._frames]
        span = self._frames[-1].done_at - self._frames[0].done_at if ages and self.phase != "no_camera" else 0
        return payloads.Status(
            *self._publisher.encoder.header("status", moment.stamp),
            state=state,
            problems=problems,
            version=__version__,
            uptime_s=round(monotonic() - self._started),
            backend=self.backend,
            fps=round((len(ages) - 1) / span, 1) if span else 0,
            detector_fps=self.detector_fps and round(self.detector_fps, 1),
            age_ms=payloads.Percentiles.of(ages),
            detector_detail=self.detector_detail and round(self.detector_detail, 2),
            detection_delay_ms=payloads.Percentiles.of(delays) if self.backend else None,
            stage_ms=pipeline.stopwatch.means_ms() if pipeline else {},
            people=pipeline.counts.people if pipeline else 0,
            skipped=self._skipped,
            dropped_detections=tracker.malformed + tracker.surplus if tracker else 0,
            late=link.late if link else 0,
            outbox=worker.waiting if worker else 0,
            lost=worker.lost if worker else 0,
            ground=tracker.ground.status() if tracker else None,
            temperature_c=board.temperature_c(),
            power_mode=board.power_mode(),
        )
