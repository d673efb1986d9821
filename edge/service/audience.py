"""Attaches to a service what people look at: the live page, the video, the progress bar and the summary."""

import contextlib
import sys
from collections.abc import Iterator

from edge.preview.summary import Summary
from edge.service.job import Job
from edge.service.lifecycle import Service


@contextlib.contextmanager
def attach_audience(job: Job, service: Service, frames: int | None, fps: float | None) -> Iterator[None]:
    """To be left after the service, whose last events belong in the summary. Imports only what is asked for."""
    audience, is_file, summary = service.audience, service.origin != "camera", Summary()
    with contextlib.ExitStack() as stack:
        if job.settings.preview.enabled and service.origin != "detections":
            from edge.preview.server import serve_page
            from edge.preview.studio import Studio

            studio = Studio(lambda: service.status, lambda: service.pipeline.counts if service.pipeline else None)
            stack.callback(studio.close)
            serve_page(job.settings.preview, studio)
            audience.viewers.append(studio.see)
            audience.listeners.append(studio.hear)
        if job.video_out:
            from edge.preview.video import VideoWriter

            writer = stack.enter_context(contextlib.closing(VideoWriter(job.video_out, fps, live=service.live)))
            audience.viewers.append(writer.see)
        if is_file and job.progress:
            from edge.preview.progress import progress_bar

            audience.viewers.append(stack.enter_context(progress_bar(frames)))
        if is_file:
            audience.listeners.append(summary.hear)
        yield
    if is_file and (end := service.timeline.now()).frame:
        print(summary.text(end.frame, end.time), file=sys.stderr)
