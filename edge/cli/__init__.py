"""The command line."""

import argparse
import sys
from pathlib import Path
from time import monotonic

from edge.errors import GroupwatchError


def main() -> int:
    parser = argparse.ArgumentParser(prog="groupwatch")
    replay = parser.add_subparsers(required=True).add_parser("replay")
    replay.add_argument("detections", type=Path)
    replay.add_argument("--fps", type=float, required=True)
    replay.add_argument("--size", required=True)
    replay.add_argument("--config", type=Path)
    replay.add_argument("--jsonl", choices=["-"], required=True)
    try:
        _replay(parser.parse_args())
    except GroupwatchError as error:
        print(error, file=sys.stderr)
        return error.exit_status
    return 0


def _replay(arguments: argparse.Namespace) -> None:
    import msgspec

    from edge.activity.weights import load_weights
    from edge.core import Core
    from edge.delivery.encoder import Encoder, Moment
    from edge.replay.detections import DetectionFile
    from edge.settings.optics import Optics

    settings = msgspec.toml.decode(arguments.config.read_bytes()) if arguments.config else {}
    weights = load_weights(Path(settings["weights"]) if "weights" in settings else None)
    core = Core(msgspec.convert(settings.get("optics", {}), Optics), weights)
    encoder = Encoder("replay", "0")
    width, height = map(int, arguments.size.split("x"))
    line = b'{"topic":"groupwatch/replay/%s","payload":%s}\n'
    for number, detections in DetectionFile(arguments.detections, (width, height)):
        moment = Moment(number, (number - 1) / arguments.fps, monotonic())
        people, understanding = core.step(moment.time, detections)
        sys.stdout.buffer.write(line % (b"tracks", encoder.tracks(moment, people, understanding, 0)))
        sys.stdout.buffer.write(line % (b"groups", encoder.groups(moment, people, understanding)))
