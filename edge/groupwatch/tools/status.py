"""`groupwatch status`, for the services on this machine or the cameras on a broker."""

import logging
from collections.abc import Sequence
from time import time

import msgspec

from groupwatch.delivery.payloads import Status
from groupwatch.delivery.wording import EARLIEST_DATE, printable, status_line
from groupwatch.service.status_socket import ask_services
from groupwatch.tools.fleet import CameraReport

log = logging.getLogger(__name__)

STALE_S = 30  # status is renewed every 10 s


def local_cameras(names: Sequence[str]) -> list[CameraReport]:
    statuses = []
    for answer in ask_services():
        try:
            statuses.append(msgspec.json.decode(answer, type=Status))
        except ValueError:
            log.warning("a service here gives a status that this groupwatch does not know; restart it after an upgrade")
    running = [CameraReport(status.camera, True, status) for status in statuses if not names or status.camera in names]
    absent = [CameraReport(name) for name in names if all(camera.name != name for camera in running)]
    return sorted(running + absent, key=lambda camera: camera.name)


def is_well(camera: CameraReport) -> bool:
    status = camera.status
    return camera.online and status is not None and status.state == "running" and not _silence_s(status)


def table(cameras: Sequence[CameraReport]) -> str:
    width = max(len(camera.name) for camera in cameras)
    return "\n".join(printable(f"{camera.name:{width}}  {summary(camera)}") for camera in cameras)


def summary(camera: CameraReport) -> str:
    if not (camera.online and camera.status):
        return "online, with no status" if camera.online else "offline"
    silence = _silence_s(camera.status)
    return (f"silent for {silence} s, or its clock is wrong; was " if silence else "") + status_line(camera.status)


def details(cameras: Sequence[CameraReport]) -> str:
    return "\n".join(map(_details, cameras))


def _details(camera: CameraReport) -> str:
    status = camera.status
    if status is None or not camera.online:
        return table([camera])
    ground, answers = status.ground, status.detection_delay_ms
    rows = {
        "version": f"{status.version}, up for {status.uptime_s // 3600} h {status.uptime_s // 60 % 60} min",
        "frames": f"{status.fps:g} a second, {status.skipped} skipped",
        "detector": status.backend and f"{status.backend}, {status.detector_fps or 0:g} a second",
        "its detail": status.detector_detail and f"{status.detector_detail:.0%} of the wanted scale",
        "its answers": answers and answers.p50 is not None and f"median {answers.p50} ms old, 99% {answers.p99} ms",
        "delay": status.age_ms.p50 is not None and f"median {status.age_ms.p50} ms, 99% {status.age_ms.p99} ms",
        "messages": f"{status.outbox} in the outbox, {status.lost} lost, {status.late} late",
        "ground": ground
        and f"{ground.settled:.0%} settled, {ground.mounting_height:.1f} m high, {ground.pitch:.0f}° down",
        "temperature": status.temperature_c is not None and f"{status.temperature_c:.0f} °C",
        "power mode": status.power_mode,
    }
    return "\n".join([table([camera]), *(printable(f"  {name:12} {text}") for name, text in rows.items() if text)])


def _silence_s(status: Status) -> int:
    age = time() - status.time
    return round(age) if status.time > EARLIEST_DATE and age > STALE_S else 0
