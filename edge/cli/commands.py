"""One function for each command."""

import contextlib
import logging
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from edge.camera.address import parse
from edge.cli.arguments import SETTING
from edge.errors import GroupwatchError, SettingsError, UsageError
from edge.service.signals import Signals
from edge.settings.file import Settings, load_settings
from groupwatch_models.training import command as training

if TYPE_CHECKING:
    from edge.service.lifecycle import Job

log = logging.getLogger(__name__)

# A recording is replayed with its camera's settings, but must not speak for that camera or touch its state.
AT_A_DESK = {"broker.url": None, "state_dir": None, "metrics.port": None}


def demo(arguments: Namespace) -> None:
    from edge.tools.demo import show_demo

    show_demo(*_job_and_source(arguments, arguments.video))


def bench(arguments: Namespace) -> None:
    from edge.tools.bench import describe, measure

    result = measure(*_job_and_source(arguments, _settings(arguments).source), arguments.seconds)
    _print_json(result) if arguments.json else print(describe(result))
    if result.problems:
        raise GroupwatchError("this machine does not keep up with these settings")


def run(arguments: Namespace) -> None:
    job = _job(arguments)
    if job.settings.source is None:
        raise UsageError("name a SOURCE, or set source in the settings")
    _check_source(arguments, job.settings)
    from edge.service.run import run_source

    _check_outputs(arguments, parse(job.settings.source).target)
    run_source(job, job.settings.source)


def replay(arguments: Namespace) -> None:
    from edge.replay.recording import SUFFIX

    path, recording = arguments.detections, arguments.detections.suffix == SUFFIX
    job = _job(arguments, AT_A_DESK if recording else {})
    from edge.replay.detections import DetectionFile
    from edge.service.replay import replay_detections, replay_recording
    from groupwatch_models.training.drafts import DraftWriter

    _check_outputs(arguments, path)
    if not (arguments.fps and arguments.size) and (arguments.draft_labels or not recording):
        raise UsageError(f"{'--draft-labels' if recording else 'a detection file'} needs --fps and --size")
    with job.signals.raising():
        frames = None if recording else DetectionFile(path, arguments.size)
    draft = DraftWriter(arguments.draft_labels, arguments.fps, arguments.size) if arguments.draft_labels else None
    job = replace(job, on_frame=draft.add if draft else None)
    if frames is None:
        replay_recording(job, path)
    else:
        replay_detections(job, frames, arguments.fps)
    if draft:
        draft.close()


def watch(arguments: Namespace) -> None:
    from edge.delivery.client import Login
    from edge.tools import fleet

    login = Login(_settings(arguments).broker)
    leaves = ["availability", "alerts", *([] if arguments.alerts else ["events"])]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):  # the usual way out
        fleet.watch(login, arguments.cameras or [], leaves, lambda: log.info("watching %s", login.address))


def test_alert(arguments: Namespace) -> None:
    from edge.tools.trial import send_test_alert

    print(f"The broker took a test alert on {send_test_alert(_settings(arguments))}")


def check(arguments: Namespace) -> None:
    from edge.activity.weights import load_weights
    from edge.delivery.client import Login

    settings = _settings(arguments)
    _check_source(arguments, settings)
    load_weights(settings.weights)
    broker = f"broker {Login(settings.broker).address}" if settings.broker.url else "no broker"
    source = f"source {parse(settings.source).name}" if settings.source else "no source"
    print(f"The settings are valid: camera {settings.camera}, {source}, {broker}")
    for kind in ("zones", "lines", "masks", "rules"):
        if names := getattr(settings, kind):
            print(f"  {kind}: {', '.join(names)}")


def doctor(arguments: Namespace) -> None:
    from edge.tools.doctor import Doctor

    findings = []
    for finding in Doctor(_settings(arguments)).examine():
        findings.append(finding)
        if not arguments.json:
            print(f"{'ok' if finding.ok else 'FAIL':5}{finding.check:9}{finding.detail}", flush=True)
            if finding.remedy:
                print(f"{'':14}To mend it: {finding.remedy}.")
    if arguments.json:
        _print_json(findings)
    if failed := [finding.check for finding in findings if not finding.ok]:
        raise GroupwatchError(f"something is wrong with: {', '.join(failed)}")


def status(arguments: Namespace) -> None:
    from edge.delivery.client import Login
    from edge.tools import fleet, report

    settings = _settings(arguments)
    if getattr(arguments, SETTING + "broker.url"):
        cameras = fleet.list_cameras(Login(settings.broker), arguments.cameras or [])
        nobody, text = "no camera has published on this broker", report.table
    else:
        cameras = report.local_cameras(arguments.cameras or ([settings.camera] if arguments.config else []))
        nobody, text = "groupwatch is not running on this machine", report.details
    if arguments.json:
        _print_json(cameras)
    elif cameras:
        print(text(cameras))
    if not cameras:
        raise GroupwatchError(nobody)
    if unwell := sum(not report.is_well(camera) for camera in cameras):
        raise GroupwatchError(f"not running well: {unwell} of {len(cameras)}")


def build_engines(arguments: Namespace) -> None:
    from edge.perception import engines

    engines.build_engines(_settings(arguments).networks)


def train(arguments: Namespace) -> None:
    training.main(arguments)


def schemas(arguments: Namespace) -> None:
    from edge.delivery.payloads import json_schemas

    _print_json(json_schemas())


def _settings(arguments: Namespace, instead: Mapping[str, object] = {}) -> Settings:
    """A flag wins over `instead`, which wins over the file."""
    given = {name: value for name, value in vars(arguments).items() if name.startswith(SETTING) and value is not None}
    flags = {name.removeprefix(SETTING): value for name, value in given.items()}
    settings = load_settings(arguments.config, {**instead, **flags})
    if settings.source and "source" not in flags:
        try:
            address = parse(settings.source)
        except UsageError as error:
            raise SettingsError(f"{arguments.config}: source: {error}") from None
        if address.kind == "file":  # like the other paths in the file
            return msgspec.structs.replace(settings, source=str(arguments.config.parent / address.target))
    return settings


def _job_and_source(arguments: Namespace, source: str | None) -> tuple["Job", str]:
    """With no source, the sample video."""
    from groupwatch_models.store import SAMPLE_FPS, StoreError, sample_video

    if source:
        return _job(arguments), source
    try:
        sample = sample_video(_settings(arguments).networks.folder)
    except StoreError as error:
        raise GroupwatchError(str(error)) from None
    return _job(arguments, {"video.file_fps": SAMPLE_FPS}), str(sample)


def _job(arguments: Namespace, instead: Mapping[str, object] = {}) -> "Job":
    signals = Signals(reloads=arguments.config is not None)  # before the slow imports
    settings = _settings(arguments, instead)
    from edge.service.lifecycle import Job

    options = {name: getattr(arguments, name) for name in ("pace", "jsonl", "mot", "video_out") if name in arguments}
    prints = (
        arguments.command == "demo" or str(options.get("jsonl")) == "-"
    )  # which would tear a bar on the same terminal
    options["progress"] = sys.stderr.isatty() and not (prints and sys.stdout.isatty())
    return Job(settings, signals, lambda: _settings(arguments, instead), **options)


def _check_source(arguments: Namespace, settings: Settings) -> None:
    """A mistyped URL reads as a file's name. In the settings that is a mistake, which systemd must not retry."""
    if settings.source and not getattr(arguments, SETTING + "source", None):
        address = parse(settings.source)
        if address.kind == "file" and not os.access(address.target, os.F_OK):
            cause = f"there is no file {address.name}; a camera's URL starts with rtsp:// or http://"
            raise SettingsError(f"{arguments.config}: source: {cause}")


def _check_outputs(arguments: Namespace, source: str) -> None:
    paths = source, arguments.config, arguments.jsonl, arguments.mot, arguments.video_out
    files = [os.path.realpath(path) for path in paths if path]
    if len(set(files)) < len(files):
        raise UsageError("the input, the settings, --jsonl, --mot and --video-out must be different files")


def _print_json(value: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(value)).decode())
