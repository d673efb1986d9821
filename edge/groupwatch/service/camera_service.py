"""What surrounds one camera's frame loop: its publisher, state, status and stop."""

import logging
import math
import queue
from collections.abc import Callable
from time import monotonic
from typing import Literal, NamedTuple

import msgspec

from groupwatch.activity.weights import load_weights
from groupwatch.core import Core
from groupwatch.delivery.output import Output
from groupwatch.delivery.publisher import Publisher
from groupwatch.errors import GroupwatchError
from groupwatch.preview.view import Sinks
from groupwatch.service.health import Health, describe_failure
from groupwatch.service.job import Job
from groupwatch.service.pipeline import Pipeline
from groupwatch.service.reload import RELOADABLE
from groupwatch.service.state import GroundKeeper, make_folder, state_folder
from groupwatch.service.timeline import Timeline
from groupwatch.settings.file import Settings

log = logging.getLogger(__name__)

CHORES_STEP_S = 0.5
STATUS_STEP_S = 10.0
SETTLING_S = 2.0  # the figures at a change of state are those of one frame, or of the state before
LAST_DELIVERY_S, CLOSING_S = 1.5, 2.0  # together within the bound of Signals

Origin = Literal["camera", "video", "detections"]


class Outputs(NamedTuple):
    """All cameras write into the same ones."""

    jsonl: Output | None
    mot: Output | None


class CameraService:
    """Publishes from the moment that it is made, and until its `with` block ends."""

    def __init__(
        self, job: Job, settings: Settings, origin: Origin, outputs: Outputs, stopping: Callable[[], bool]
    ) -> None:
        camera = origin == "camera"
        live = camera or job.pace == "live"  # the input arrives by the clock, and nothing may hold it up
        state_dir = state_folder(settings) if camera else settings.state_dir
        self.settings, self.origin, self.live = settings, origin, live
        self.timeline = Timeline(runs_on=camera, dated=live and origin != "detections")
        self.sinks = Sinks(viewers=list(job.viewers))
        self.reloads: queue.SimpleQueue[Settings] = queue.SimpleQueue()  # from another thread
        self.turned_at = monotonic()  # when the frame loop last showed that it runs
        self._stopping = stopping
        self._chores_at = -math.inf
        core = Core(settings.optics, load_weights(settings.weights))
        for folder in filter(None, (state_dir, None if origin == "detections" else settings.record_dir)):
            make_folder(folder)
        self.publisher = Publisher(settings, state_dir, *outputs, live=live)
        self.health = Health(self.publisher, live=live)
        for output in filter(None, outputs):
            if not output.replaces:  # the others wait until nothing can stop the start any more
                output.start()
        self.status = self.health.report(self.timeline.now(), "starting", [], None)
        self.publisher.status(self.status)
        self.publisher.start(self.timeline.now())
        self._status_at = monotonic() + STATUS_STEP_S
        self.ground_keeper = GroundKeeper(state_dir, core.tracker.ground) if state_dir else None
        self.pipeline = Pipeline(settings, core, self.publisher, self.sinks, self.timeline.now())

    def __enter__(self) -> "CameraService":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self.health.camera_problem = describe_failure(error)
        self._close()
        if losses := self.publisher.losses():
            if error is None and not self._stopping():
                raise GroupwatchError(losses)
            log.warning("%s", losses)

    def goes_on(self) -> bool:
        """Called once a turn of the frame loop, so that it shows when the loop hangs."""
        if (now := monotonic()) >= self._chores_at:
            self.turned_at, self._chores_at = now, now + CHORES_STEP_S
            while not self.reloads.empty():
                self._reload(self.reloads.get())
            self._report_if_due()
            if self.ground_keeper:
                self.ground_keeper.save_now_and_then()
        return not self._stopping()

    def _close(self) -> None:
        """Ends what is open, gives the broker its chance to take it, and says offline."""
        began = monotonic()
        hurried = self._stopping() or self.origin == "camera" or self.health.phase == "starting"
        try:
            self.pipeline.stop(self.timeline.now())
            self.publisher.deliver(lambda: (hurried or self._stopping()) and monotonic() - began > LAST_DELIVERY_S)
            self.health.phase = "stopped"
            self._report_if_due()
            if dropped := self.status.dropped_detections:
                log.warning("%d detections were dropped as broken, outside the picture or past the limit", dropped)
        finally:
            self.publisher.close(monotonic() + CLOSING_S if hurried or self.publisher.link else math.inf)
            if self.ground_keeper:
                self.ground_keeper.save()

    def _report_if_due(self) -> None:
        state, problems = self.health.judge(self.settings.budgets)
        changed = (state, problems) != (self.status.state, self.status.problems)
        if changed or monotonic() >= self._status_at:
            self._status_at = monotonic() + (SETTLING_S if changed else STATUS_STEP_S)
            self.status = self.health.report(self.timeline.now(), state, problems, self.pipeline)
            self.publisher.status(self.status)

    def _reload(self, wanted: Settings) -> None:
        settings = msgspec.structs.replace(self.settings, **{key: getattr(wanted, key) for key in RELOADABLE})
        if settings != self.settings:
            self.settings = settings
            self.publisher.configure(settings)
            self.pipeline.configure(settings, self.timeline.now())
