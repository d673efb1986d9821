"""The frame loop for cameras and videos."""

from contextlib import closing
from time import monotonic

from groupwatch.camera.address import parse
from groupwatch.camera.source import Source, open_source
from groupwatch.errors import GroupwatchError
from groupwatch.perception.perceiver import Perceiver, SharedNetworks
from groupwatch.perception.schedule import SHED_STEPS
from groupwatch.records import Frame
from groupwatch.replay.recording import Outage, Seen
from groupwatch.service.camera_service import CameraService, Origin
from groupwatch.service.camera_thread import CameraThread
from groupwatch.service.job import Job
from groupwatch.service.recorder import Recorder
from groupwatch.service.shedding import Shedder
from groupwatch.service.unit import Unit
from groupwatch.settings.file import Settings

READ_S = 0.25
NO_CAMERA_S = 5.0  # without a picture
LAST_WRITES_S = 0.5


def run_cameras(job: Job) -> None:
    """Each has a source."""
    endless = any(_origin(settings) == "camera" for settings in job.cameras)
    loaded: list[SharedNetworks] = []

    def watch(camera: CameraThread) -> None:
        settings, resources = camera.settings, camera.resources
        source = resources.enter_context(closing(open_source(str(settings.source), job.pace, settings.video)))
        service = camera.open_service(_origin(settings), source.frames, source.fps)
        loop = FrameLoop(service, source, loaded[0].perceiver(service.live), needs_camera=job.needs_camera)
        resources.enter_context(closing(loop)).run()

    def load() -> None:
        loaded.append(SharedNetworks(job.cameras[0].networks, live=endless or job.pace == "live"))

    try:
        Unit(job, watch, endless=endless).run(load)
    finally:
        for networks in loaded:
            networks.close()


def _origin(settings: Settings) -> Origin:
    return "video" if parse(str(settings.source)).kind == "file" else "camera"


class FrameLoop:
    def __init__(self, service: CameraService, source: Source, perceiver: Perceiver, *, needs_camera: bool) -> None:
        self._needs_camera = needs_camera
        self._service, self._pipeline, self._source, self._perceiver = service, service.pipeline, source, perceiver
        service.health.backend = perceiver.backend
        self._last_picture = service.timeline.now().time
        self._shedder = Shedder(len(SHED_STEPS))
        self._recorder = None
        if folder := service.settings.record_dir:
            ground = service.ground_keeper.loaded if service.ground_keeper else None
            self._recorder = Recorder(folder, service.publisher.encoder.boot, ground, live=service.live)

    def run(self) -> None:
        while self._service.goes_on():
            if frame := self._source.read(READ_S):
                self._process(frame)
            elif self._source.finished:
                return
            elif self._service.timeline.now().time - self._last_picture >= NO_CAMERA_S:
                self._do_without_camera()

    def close(self) -> None:
        self._source.stop()  # the camera is released while the last messages are delivered
        if self._recorder:
            self._recorder.close(monotonic() + LAST_WRITES_S)

    def _process(self, frame: Frame) -> None:
        service, perceiver = self._service, self._perceiver
        if service.live:
            perceiver.limit(self._shedder.level, service.settings.budgets.detection_ms / 1000)
        self._pipeline.stopwatch.start()
        detections = perceiver.perceive(frame)
        self._pipeline.stopwatch.lap("perception")
        moment = service.timeline.advance(frame.number, frame.time, frame.arrived)
        self._last_picture = frame.time
        if detections is None:
            return
        clock = service.timeline.time_of_day()
        if self._recorder:
            self._recorder.add(Seen.of(frame.number, frame.time, clock, detections))
        self._pipeline.step(moment, detections, clock, perceiver.detection_age_s, frame.picture)
        service.health.count_frame(frame.number, frame.arrived, perceiver.detection_delay_s)
        service.health.input.count_frame(frame.number, frame.time)
        service.health.input.note_rotation(perceiver.missing_rotation, service.settings.video.rotate)
        service.health.detector_fps, service.health.detector_detail = perceiver.detector_fps, perceiver.detector_detail
        if service.live:
            age_s = monotonic() - frame.arrived
            self._shedder.count(frame.number, frame.time, age_s, late=1000 * age_s > service.settings.budgets.tracks_ms)
            service.health.shed = SHED_STEPS[: self._shedder.level]

    def _do_without_camera(self) -> None:
        service = self._service
        moment, clock = service.timeline.now(), service.timeline.time_of_day()
        service.health.camera_problem = self._source.problem or "the camera sends no pictures"
        if self._source.awaits_key_frame:
            service.health.phase = "running"
            return
        service.health.phase = "no_camera"
        if self._needs_camera:
            raise GroupwatchError(service.health.camera_problem)
        if self._recorder:
            self._recorder.add(Outage(moment.time, self._last_picture, clock))
        self._pipeline.step_without_camera(moment, self._last_picture, clock)
