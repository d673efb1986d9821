import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
PLAY = """
import numpy as np
from groupwatch.activity.weights import load_weights
from groupwatch.core import Core, warm_up
from groupwatch.settings.optics import Optics
from tests.rig.pinhole import Camera, Crowd

def play():
    core, camera, crowd = Core(Optics(), load_weights(None)), Camera(), Crowd(reach=1.5, every=0.7)
    random = np.random.default_rng(0)
    for frame in range(80):
        boxes = camera.boxes(*crowd.at(frame / 8))
        seen = camera.detect(boxes[np.sin(frame / 5 + boxes[:, 3] / 40) < 0.7], random)
        yield core.step(frame / 8, seen)
"""


def run(script, **environment):
    command = [sys.executable, "-c", PLAY + script]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


@pytest.mark.usefixtures("kernels")
def test_the_kernels_do_what_their_python_says():
    """Python also checks every index, which compiled code does not."""
    script = """
import json
print(json.dumps([[p.ids.tolist(), [g.members for g in u.groups], p.boxes.tolist()] for p, u in play()]))
"""
    compiled, plain = run(script), run(script, NUMBA_DISABLE_JIT="1")
    assert max(len(ids) for ids, _, _ in compiled) > 8
    for ours, theirs in zip(compiled, plain, strict=True):
        assert ours[:2] == theirs[:2]
        assert np.allclose(ours[2], theirs[2], atol=0.01)


@pytest.mark.usefixtures("kernels")
def test_after_the_warm_up_no_frame_waits_for_a_kernel():
    script = """
import gc, json, numba
kernels = [found for found in gc.get_objects() if isinstance(found, numba.core.dispatcher.Dispatcher)]
warm_up(load_weights(None))
ready = [len(kernel.signatures) for kernel in kernels]
list(play())
Core(Optics(), load_weights(None)).tracker.ground.standing_height(np.zeros((3, 2)), (1280, 720))
print(json.dumps([any(ready), [k.__name__ for k, count in zip(kernels, ready) if len(k.signatures) > count]]))
"""
    assert run(script) == [True, []]
