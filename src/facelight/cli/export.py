"""Turn a checkpoint into an ONNX model for relight --model."""

import argparse
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path, help="a run's folder, or its checkpoint")
    options.add_output(parser, "FILE", ".onnx")
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    options.check_outputs(args, args.output)
    with options.needing("train"):
        from facelight.training.checkpoint import Checkpoint
        from facelight.training.export import export

        difference = export(Checkpoint.load(args.checkpoint), args.output)
    print(f"wrote {printable(args.output)}, which differs from torch by at most {difference:.1e}")
