"""Runs the service on a scripted camera while the camera and the broker fail at random.

    python -m benchmarks.soak [--minutes 30]

No event may be lost, and memory, threads and open files should stay flat.
"""

import argparse
import contextlib
import random
import tempfile
import time
from pathlib import Path

from tests.rig import until
from tests.rig.broker import Mosquitto
from tests.rig.program import Program
from tests.rig.scenes import BUSY, assert_nothing_lost

REPORTS = 6


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, default=30)
    seconds, dice, faults = 60 * parser.parse_args().minutes, random.Random(0), 0
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker = stack.enter_context(contextlib.closing(Mosquitto(scratch / "broker"))).start()
        groupwatch = stack.enter_context(contextlib.closing(Program(scratch)))
        subscriber = broker.subscribe()
        service = groupwatch.serve("--broker", broker.url, scene="pacing", settings=BUSY)
        until(lambda: subscriber.raw("tracks"), 300)
        began = time.monotonic()
        for report in range(1, REPORTS + 1):
            while time.monotonic() - began < seconds * report / REPORTS:
                cause_fault(dice.choice(["camera", "kill", "freeze"]), dice.uniform(1, 40), groupwatch, broker, service)
                faults += 1
                time.sleep(dice.uniform(8, 20))
            print(f"{(time.monotonic() - began) / 60:4.0f} min, {faults:3} faults: {usage(service.pid)}", flush=True)
        service.terminate()
        assert service.wait(5) == 0
        episodes = assert_nothing_lost(groupwatch, subscriber)
        print(f"{len(groupwatch.wrote('events'))} events arrived in order, and all {episodes} episodes were ended")


def cause_fault(kind, seconds, groupwatch, broker, service):
    begin, end = {
        "camera": (lambda: groupwatch.show("unplugged"), lambda: groupwatch.show("pacing")),
        "kill": (broker.kill, lambda: broker.start_unseen_by(service)),
        "freeze": (broker.freeze, broker.thaw),
    }[kind]
    begin()
    time.sleep(seconds)
    end()


def usage(pid):
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
    return f"{int(fields['VmRSS'].split()[0]) / 1024:.1f} MB, {int(fields['Threads'])} threads, {files} open files"


if __name__ == "__main__":
    main()
