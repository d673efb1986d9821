"""groupwatch with one of the tracker's cues turned off, to score what that cue earns.

python benchmarks/without.py linking replay det.txt --fps 30 --size 1920x1080 --jsonl -
"""

import functools
import sys

import edge.core
from edge.cli import main
from edge.tracking.tracker import Cues, Tracker

if __name__ == "__main__":
    cue, *command = sys.argv[1:]
    edge.core.Tracker = functools.partial(Tracker, cues=Cues(**{cue: False}))
    sys.exit(main(command))
