"""Status as Prometheus metrics."""

from collections.abc import Callable, Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from groupwatch.delivery.payloads import State, Status
from groupwatch.errors import GroupwatchError
from groupwatch.settings.delivery import Metrics


class StatusCollector(Collector):
    def __init__(self, latest: Callable[[], list[Status]]) -> None:
        self._latest = latest

    def collect(self) -> Iterator[Metric]:
        states = GaugeMetricFamily("groupwatch_state", "1 for the present state", labels=["camera", "state"])
        metrics: dict[str, GaugeMetricFamily | CounterMetricFamily] = {}
        for status in self._latest():
            for state in get_args(State):
                states.add_metric([status.camera, state], state == status.state)
            for family, name, meaning, value in _figures(status):
                if value is not None:
                    metric = metrics.setdefault(name, family(f"groupwatch_{name}", meaning, labels=["camera"]))
                    metric.add_metric([status.camera], value)
        yield states
        yield from metrics.values()


def _figures(status: Status) -> list[tuple[type[GaugeMetricFamily | CounterMetricFamily], str, str, float | None]]:
    p50, p99 = (age and age / 1000 for age in (status.age_ms.p50, status.age_ms.p99))
    detection_ms = status.detection_delay_ms.p99 if status.detection_delay_ms else None
    detection_s = detection_ms and detection_ms / 1000
    gauge, counter = GaugeMetricFamily, CounterMetricFamily
    return [
        (gauge, "frames_per_second", "Frames processed", status.fps),
        (gauge, "detector_frames_per_second", "Frames that the detector answered for", status.detector_fps),
        (gauge, "age_p50_seconds", "Median delay from a frame's arrival to its tracks", p50),
        (gauge, "age_p99_seconds", "99th percentile of that delay", p99),
        (gauge, "detection_delay_p99_seconds", "99th percentile of the detector's delay", detection_s),
        (gauge, "people", "People in view", status.people),
        (gauge, "outbox_messages", "Events and alerts waiting for the broker", status.outbox),
        (gauge, "ground_settled", "From 0, a guess, to 1", status.ground.settled if status.ground else None),
        (gauge, "temperature_celsius", "The hottest sensor", status.temperature_c),
        (counter, "skipped_frames", "Frames that there was no time for", status.skipped),
        (counter, "dropped_detections", "Broken boxes, and the weakest past the limit", status.dropped_detections),
        (counter, "late_messages", "tracks and groups dropped for missing their budget", status.late),
        (counter, "lost_messages", "Events and alerts that the outbox could not keep", status.lost),
    ]


def serve_metrics(settings: Metrics, latest: Callable[[], list[Status]]) -> None:
    """For as long as the process lasts."""
    assert settings.port is not None
    registry = CollectorRegistry()
    registry.register(StatusCollector(latest))
    ProcessCollector(registry=registry)
    try:
        start_http_server(settings.port, settings.address, registry)
    except OSError as error:
        raise GroupwatchError(f"cannot serve metrics on {settings.address}:{settings.port}: {error.strerror}") from None
