"""CPU time of each step of perception, in milliseconds on one thread, from small inputs to large ones.

python benchmarks/perception.py
"""

import time
from functools import partial

import cv2
import numpy as np

from groupwatch.perception import flow
from groupwatch.perception.appearance import appearance
from groupwatch.perception.camera_motion import CameraMotion
from groupwatch.perception.cpu import CpuSession
from groupwatch.perception.detector import Detector
from groupwatch.perception.networks import choose_networks
from groupwatch.perception.pose import Pose
from groupwatch.perception.stillness import Stillness
from groupwatch.records import Frame
from groupwatch.settings.networks import Networks
from groupwatch_models import store

CASES = [((640, 480), 1), ((1920, 1080), 0), ((1920, 1080), 10), ((1920, 1080), 200), ((3840, 2160), 50)]


def milliseconds(work, repeats=5):
    times = []
    for _ in range(repeats):
        start = time.thread_time()
        work()
        times.append(time.thread_time() - start)
    return 1000 * np.median(times)


def main():
    cv2.setNumThreads(1)
    video = cv2.VideoCapture(str(store.sample_video()))
    frames = [video.read()[1] for _ in range(2)]
    detector_network, pose_network = choose_networks(Networks(), on_gpu=False)
    detector = Detector(detector_network, CpuSession(detector_network, threads=1))
    pose = Pose(pose_network, CpuSession(pose_network, threads=1))
    print("| picture | people | grey copy | flow | camera motion | DETR | appearance | stillness | one pose |")
    print("|---" * 9 + "|")
    for size, count in CASES:
        before, picture = (cv2.resize(frame, size) for frame in frames)
        person = np.array([0.4, 1]) * size[1] / 7
        boxes = np.c_[np.random.default_rng(0).random((count, 2)) * (size - person), np.tile(person, (count, 1))]
        sketches = [flow.grey_frame(Frame(1, moment, 0, one)) for moment, one in ((0, before), (0.1, picture))]
        camera, stillness = CameraMotion(), Stillness()
        camera.step(sketches[0], 0, boxes)
        steps = [
            partial(flow.grey_frame, Frame(1, 0, 0, picture)),
            partial(flow.carry, *sketches, flow.Carried.of(boxes)),
            partial(camera.step, sketches[1], 0.1, boxes),
            partial(detector.find, picture),
            partial(appearance, picture, boxes),
            partial(stillness.lifeless, picture, 0, boxes),
            partial(pose.keypoints, picture, np.array([[0, 0, *person]])),
        ]
        print(f"| {size[0]}x{size[1]} | {count} |", *(f"{milliseconds(step):.1f} |" for step in steps))


if __name__ == "__main__":
    main()
