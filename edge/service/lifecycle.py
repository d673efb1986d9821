"""What surrounds the frame loop: start-up, status, the watchdog, reloads and the stop."""

import contextlib
import datetime
import itertools
import logging
import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from time import time as unix_time
from typing import Literal

import msgspec

from edge.activity.weights import load_weights
from edge.core import Core, warm_up
from edge.delivery.encoder import Moment, encode
from edge.delivery.output import BackgroundOutput, Output
from edge.delivery.publisher import FrameListener, Outputs, Publisher
from edge.delivery.wording import status_line
from edge.errors import GroupwatchError, SettingsError
from edge.logs import flush_logs
from edge.preview.view import Audience
from edge.service.health import Health
from edge.service.pipeline import Pipeline
from edge.service.signals import Signals
from edge.service.state import GroundKeeper, make_folder, state_folder
from edge.service.status_socket import serve_status
from edge.service.systemd import Notifier
from edge.settings.file import Settings

log = logging.getLogger(__name__)

CHORES_STEP_S = 0.5
STATUS_STEP_S = 10.0
SETTLING_S = 2.0  # the figures at a change of state are those of one frame, or of the state before
QUIET_START_S = 5.0
START_EXTENSION_S = 60
LAST_DELIVERY_S, CLOSING_S = 1.5, 2.0  # together within the bound of Signals
RELOADABLE = ("zones", "lines", "masks", "rules", "budgets", "snapshots")


@dataclass(frozen=True)
class Job:
    """What the command line asks for."""

    settings: Settings
    signals: Signals
    reread: Callable[[], Settings]
    pace: Literal["live", "all"] = "all"
    jsonl: Path | None = None
    mot: Path | None = None
    video_out: Path | None = None
    progress: bool = False  # whether a file's progress is shown
    on_frame: FrameListener | None = None
    needs_camera: bool = False  # its loss is then a failure, and not waited out


class Service:
    """Publishes from the moment that it is made, and until its `with` block ends."""

    def __init__(self, job: Job, origin: Literal["camera", "video", "detections"]) -> None:
        camera = origin == "camera"
        live = camera or job.pace == "live"  # the input arrives by the clock, and nothing may hold it up
        state_dir = state_folder(job.settings) if camera else job.settings.state_dir
        self.settings = job.settings
        self.pipeline: Pipeline | None = None
        self.keeper: GroundKeeper | None = None
        self.origin, self.live = origin, live
        self.audience = Audience()
        self._dated = live and origin != "detections"  # times are published in Unix seconds
        self._job, self._state_dir, self._camera = job, state_dir, camera
        self._weights = load_weights(self.settings.weights)
        if state_dir:
            make_folder(state_dir)
        output = BackgroundOutput if live else Output
        jsonl, mot = (output(path, append=camera) if path else None for path in (job.jsonl, job.mot))
        self.publisher = Publisher(self.settings, Outputs(jsonl, mot, job.on_frame), state_dir, live=live)
        self.health = Health(self.publisher, live=live)
        self._notifier = Notifier()
        self._last = Moment(None, 0, 0, monotonic())
        self._chores_at = -math.inf

        self.status = self.health.report(self.now(), "starting", [], None)
        if self.settings.metrics.port:
            from edge.service.metrics import serve_metrics

            serve_metrics(self.settings.metrics, lambda: self.status)
        serve_status(lambda: encode(self.status))
        self.publisher.status(self.status)
        self.publisher.start(self.now())
        self._status_at = monotonic() + STATUS_STEP_S

    def __enter__(self) -> "Service":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        self._close()
        if losses := self.publisher.losses():
            if error is None and not self._job.signals.stop:
                raise GroupwatchError(losses)
            log.warning("%s", losses)

    def moment(self, frame: int | None, time: float, arrived: float) -> Moment:
        """Takes note of how far the input has come."""
        self._last = Moment(frame, time, unix_time() - (monotonic() - arrived) if self._dated else time, arrived)
        return self._last

    def now(self) -> Moment:
        """For what is told between frames."""
        last, now = self._last, monotonic()
        time = last.time + (now - last.arrived if self._camera else 0)
        return Moment(last.frame, time, unix_time() if self._dated else time, now)

    def clock(self) -> datetime.time | None:
        """The time of day, which saved input does not have."""
        return datetime.datetime.now().time() if self._dated else None

    @contextlib.contextmanager
    def starting(self) -> Iterator[Pipeline]:
        """Keeps systemd and the subscribers patient through the slow work that is done inside."""
        done = threading.Event()

        def reassure() -> None:
            for turn in itertools.count():
                if turn == QUIET_START_S / CHORES_STEP_S:
                    log.info("still starting; the first start compiles and fetches for a minute or two")
                self._notifier.send(EXTEND_TIMEOUT_USEC=START_EXTENSION_S * 10**6, STATUS=status_line(self.status))
                self._report_if_due()
                if done.wait(CHORES_STEP_S):
                    return

        core = Core(self.settings.optics, self._weights)
        self.keeper = GroundKeeper(self._state_dir, core.tracker.ground) if self._state_dir else None
        self.pipeline = Pipeline(self.settings, core, self.publisher, self.audience, self.now())
        thread = threading.Thread(target=reassure, name="starting", daemon=True)
        thread.start()
        try:
            if self.live or self.origin == "video":
                warm_up(self._weights)  # not to be interrupted: an exception inside Numba's compiler can crash it
            with self._job.signals.raising():
                yield self.pipeline
        finally:
            done.set()
            thread.join()
        self._last = self._last._replace(arrived=monotonic())
        self._notifier.send(READY=1)
        if not (self.publisher.link or self._job.jsonl or self._job.mot or self._job.on_frame or self._job.video_out):
            log.info("no broker is set, so nothing is sent; give --broker, or --jsonl - to see the messages")

    def goes_on(self) -> bool:
        """Called once a turn of the frame loop, so that the watchdog goes hungry when the loop hangs."""
        if monotonic() >= self._chores_at:
            self._chores_at = monotonic() + CHORES_STEP_S
            self._notifier.send(WATCHDOG=1)
            if self._job.signals.reload:
                self._job.signals.reload = False
                self._reload()
            self._report_if_due()
            if self.keeper:
                self.keeper.save_now_and_then()
            flush_logs()
        return not self._job.signals.stop

    def _close(self) -> None:
        """Ends what is open, gives the broker its chance to take it, and says offline."""
        self._notifier.send(STOPPING=1)
        began, signals = monotonic(), self._job.signals
        hurried = signals.stop or self._camera or self.health.phase == "starting"
        try:
            if self.pipeline:
                self.pipeline.stop(self.now())
            self.publisher.deliver(lambda: (hurried or signals.stop) and monotonic() - began > LAST_DELIVERY_S)
            self.health.phase = "stopped"
            self._report_if_due()
            if dropped := self.status.dropped_detections:
                log.warning("%d detections were dropped as broken, outside the picture or past the limit", dropped)
        finally:
            self.publisher.close(monotonic() + CLOSING_S if hurried or self.publisher.link else math.inf)
            if self.keeper:
                self.keeper.save()

    def _report_if_due(self) -> None:
        state, problems = self.health.judge(self.settings.budgets.tracks_ms)
        changed = (state, problems) != (self.status.state, self.status.problems)
        if changed or monotonic() >= self._status_at:
            self._status_at = monotonic() + (SETTLING_S if changed else STATUS_STEP_S)
            self.status = self.health.report(self.now(), state, problems, self.pipeline)
            self.publisher.status(self.status)
            self._notifier.send(STATUS=status_line(self.status))

    def _reload(self) -> None:
        assert self.pipeline is not None
        try:
            wanted = self._job.reread()
        except SettingsError as error:
            self.health.settings_problem = f"the old settings stay, because the new ones are wrong: {error}"
            log.error("%s", self.health.settings_problem)
            return
        self.settings = msgspec.structs.replace(self.settings, **{key: getattr(wanted, key) for key in RELOADABLE})
        self.publisher.configure(self.settings)
        self.pipeline.configure(self.settings, self.now())
        self.health.settings_problem = None
        log.info("reloaded the settings")
        keys = Settings.__struct_fields__
        if waiting := [key for key in keys if getattr(wanted, key) != getattr(self.settings, key)]:
            self.health.settings_problem = f"the change to {', '.join(waiting)} takes a restart"
            log.warning("%s", self.health.settings_problem)
