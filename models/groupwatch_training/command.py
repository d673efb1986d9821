"""`groupwatch train`. Imports nothing heavy until it runs."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from groupwatch.errors import UsageError

VIEWS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("clips", nargs="+", type=Path, metavar="FOLDER", help="folders with labelled clips in or below")
    parser.add_argument("--out", type=Path, default=Path("trained"), metavar="DIR", help="default: ./trained")
    parser.add_argument(
        "--views", type=int, default=VIEWS, metavar="N", help=f"other views made of each clip (default: {VIEWS})"
    )
    parser.add_argument(
        "--folds", action="store_true", help="also write each fold's weights, and a settings file for each clip"
    )
    parser.add_argument("--from-scratch", action="store_true", help="start from nothing, not from the shipped weights")


def main(arguments: Namespace) -> None:
    if not 1 <= arguments.views <= 50:
        raise UsageError(f"--views is {arguments.views}; give a number from 1 to 50")

    from groupwatch.activity.weights import FILE_NAME, load_weights
    from groupwatch.delivery.wording import spoken
    from groupwatch_training.pipeline import train

    start = None if arguments.from_scratch else load_weights(None)
    report = train(arguments.clips, arguments.out, arguments.views, arguments.folds, start)
    print(f"Percent right on {report['clips']} clips, each left out of the fit that judged it (overall/per class):")
    for collection, tasks in report["accuracy"].items():
        figures = (f"{spoken(task)} {it['overall']}/{it['per_class']}" for task, it in tasks.items())
        print(f"  {collection}: {', '.join(figures)}")
    print(f"Structured SVM: objective {report['objective']}, duality gap {report['duality_gap']}")
    print(
        f'To use the weights, put this at the top of the settings: weights = "{(arguments.out / FILE_NAME).resolve()}"'
    )
