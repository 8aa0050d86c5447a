"""Train the relighting network on rendered sets, or go on with a run that was stopped."""

import argparse
import math
import os
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import printable
from facelight.errors import SettingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("renders", type=Path, nargs="+", help="sets from facelight render")
    options.add_output(parser, "FOLDER", "for the checkpoint and curves")
    add("--config", metavar="NAME", help="paper, small or fast (default: the run's own, or paper)")
    add("--from", dest="start", type=Path, metavar="CHECKPOINT", help="begin with its weights")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting of the configuration, such as size=128; may be repeated",
    )
    add("--minutes", type=_minutes, help="stop when the run has trained this long in all")
    add(
        "--precision",
        choices=["no", "bf16", "fp16"],
        default="no",
        help="mixed precision (default: no)",
    )
    add(
        "--workers",
        type=options.whole_number(0),
        default=0,
        metavar="N",
        help="loading processes (default: 0)",
    )
    add("--cpu", action="store_true", help="leave a GPU unused")


def run(args: argparse.Namespace) -> None:
    from facelight.lighting.checks import unique

    with options.needing("train"):
        from facelight.training.checkpoint import FILE_NAME, Checkpoint
        from facelight.training.config import config_named
        from facelight.training.train import Machine, train

    if args.config is None and (args.output / FILE_NAME).exists():
        config = Checkpoint.load(args.output).config
    elif args.config is None and args.start:
        config = Checkpoint.load(args.start).config
    else:
        config = config_named(args.config or "paper")
    if wrong := [text for text in args.set if "=" not in text]:
        raise SettingError(f"--set takes NAME=VALUE, got {wrong[0]!r}")
    config = config.changed(unique(text.replace(" ", "").partition("=")[::2] for text in args.set))
    machine = Machine(args.minutes, args.precision, args.workers, args.cpu)
    state, processes = train(args.renders, args.output, config, machine, args.start)
    if os.environ.get("RANK", "0") == "0":
        where = printable(args.output / FILE_NAME)
        took = f"{state.step} steps in {state.seconds / 60:.1f} minutes"
        print(f"{took}{f' on {processes} processes' * (processes > 1)}; the checkpoint is {where}")


def _minutes(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"expected a number above 0, got {text!r}")
