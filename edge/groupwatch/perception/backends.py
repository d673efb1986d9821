"""Chooses the back end and what it can afford, and opens the networks on it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from groupwatch.jetson import on_jetson
from groupwatch.perception import engines
from groupwatch.perception.detector import Detector, DetectorNetwork
from groupwatch.perception.networks import choose_networks
from groupwatch.perception.pose import Pose, PoseNetwork
from groupwatch.perception.session import Network, Session
from groupwatch.settings.networks import Networks

RATES = {"onnxruntime": (4.0, 8.0), "tensorrt": (15.0, 60.0)}  # detector answers and poses a second
MIN_LIVE_RATE = 8.0  # a live answer is late when it comes, so the next should not wait


@dataclass(frozen=True, slots=True)
class Plan:
    backend: str
    detector: DetectorNetwork
    pose: PoseNetwork | None
    open_session: Callable[[Network], Session]
    detector_rate: float
    pose_rate: float


def plan(settings: Networks, live: bool) -> Plan:
    on_gpu = settings.backend == "tensorrt" or (settings.backend == "auto" and on_jetson())
    open_session: Callable[[Network], Session]
    if on_gpu:
        detector, pose, open_session = engines.prepare(settings)
    else:
        from groupwatch.perception.cpu import CpuSession  # a service on TensorRT never loads onnxruntime

        detector, pose = choose_networks(settings, on_gpu=False)
        open_session = partial(CpuSession, threads=_cores())
    backend = "tensorrt" if on_gpu else "onnxruntime"
    detector_rate, pose_rate = RATES[backend]
    return Plan(
        backend,
        detector,
        pose,
        open_session,
        settings.detector_rate or max(detector_rate, live * MIN_LIVE_RATE),
        settings.pose_rate or pose_rate,
    )


@contextmanager
def load(plan: Plan) -> Iterator[tuple[Detector, Pose | None]]:
    with ExitStack() as sessions:
        detector = Detector(plan.detector, sessions.enter_context(closing(plan.open_session(plan.detector))))
        pose = Pose(plan.pose, sessions.enter_context(closing(plan.open_session(plan.pose)))) if plan.pose else None
        yield detector, pose


def _cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(usable or 1, 8)  # more gain nothing at these sizes
