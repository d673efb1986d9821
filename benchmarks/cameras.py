"""What several cameras in one process cost: `groupwatch bench` on H.264 streams of the sample video, over RTSP.

python -m benchmarks.cameras memory     1 to 4 cameras of 1080p, with the default networks
python -m benchmarks.cameras budgets    8 cameras of 720p, with scripted networks that take a GPU's time
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np

from groupwatch.cli import main as groupwatch
from groupwatch.perception import backends
from groupwatch.perception.detector import Found
from groupwatch_models.store import sample_video
from tests.camera.rig import RtspCamera

FPS, SECONDS, PEOPLE = 15, 30, 8
DETECTOR_S, POSE_S = 0.023, 0.002  # as published for YOLOv8m and RTMPose-s on an Orin NX


class ScriptedNetworks:
    def find(self, picture, focus, max_pixels):
        time.sleep(DETECTOR_S)
        across = 100 + 130 * np.arange(PEOPLE) + 60 * np.sin(time.monotonic() + np.arange(PEOPLE))
        return Found(np.array([[x, 300, 50, 140] for x in across]), np.full(PEOPLE, 0.9), None, 640 * 640)

    def keypoints(self, picture, boxes):
        time.sleep(POSE_S * len(boxes))
        return np.ones((len(boxes), 17, 4))


def scripted_groupwatch(words):
    backends.plan = lambda settings, live: backends.Plan("script", None, None, None, *backends.RATES["tensorrt"])
    backends.load = lambda plan: nullcontext([ScriptedNetworks()] * 2)
    return groupwatch(words)


@contextmanager
def streaming(size, folder):
    """The URL of a stream that is encoded beforehand, so that sending it costs next to nothing."""
    clip, ffmpeg = folder / "clip.mp4", ["ffmpeg", "-v", "error", "-nostdin"]
    encode = ["-t", "20", "-vf", f"setpts=N/{FPS}/TB,scale={size}", "-r", str(FPS), "-preset", "veryfast", "-bf", "0"]
    subprocess.run([*ffmpeg, "-i", sample_video(), *encode, "-g", "30", "-b:v", "2M", clip], check=True)
    with closing(
        RtspCamera(folder).publish([*ffmpeg, "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"])
    ) as camera:
        yield camera.url()


def bench(count, url, folder, program):
    settings = folder / "shop.toml"
    settings.write_text(f"source = {json.dumps(url)}\n" + "".join(f"[cameras.c{k}]\n" for k in range(count)))
    command = [sys.executable, "-m", *program, "bench", "--config", settings, "--seconds", str(SECONDS), "--json"]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    return results if count > 1 else [results]


def main(job, *words):
    if job == "scripted":
        return scripted_groupwatch(words)
    counts, size = ([1, 2, 4], "1920x1080") if job == "memory" else ([1, 8], "1280x720")
    program = ["groupwatch.cli"] if job == "memory" else ["benchmarks.cameras", "scripted"]
    print("| cameras | MB | frames kept | answers a second | age of tracks, p99 | of groups | of detections, p50 |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch, streaming(size, Path(scratch)) as url:
        for count in counts:
            results = bench(count, url, Path(scratch), program)
            ages = (max(one["age_ms"][topic]["p99"] for one in results) for topic in ("tracks", "groups"))
            print(  # the worst camera's
                f"| {count} | {results[0]['memory_mb']} | {min(one['frame_share'] for one in results):.1%} |",
                f"{min(one['detector_fps'] for one in results)} |",
                "{:.0f} ms | {:.0f} ms |".format(*ages),
                f"{max(one['detection_age_ms']['p50'] for one in results):.0f} ms |",
            )
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
