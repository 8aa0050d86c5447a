"""The command line. Each command imports what it needs when it runs, so `--help` is instant."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from facelight import __version__
from facelight.cli import (
    camera,
    evaluate,
    export,
    identify,
    inspect,
    normalize,
    relight,
    render,
    studio,
    train,
)
from facelight.cli.output import complain
from facelight.errors import FacelightError, SettingError
from facelight.threads import limit_cores

_COMMANDS = (relight, studio, camera, inspect, normalize, identify, evaluate, render, train, export)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingError(f"{message} (see {self.prog} --help)")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="facelight",
        description="Relight the faces in a photo or a clip, and change nothing but the light.",
    )
    parser.add_argument("--version", action="version", version=f"facelight {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name, summary = module.__name__.rpartition(".")[2], module.__doc__
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(run=module.run)
        module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 for work that failed, 2 for a bad setting, 130 for Ctrl-C."""
    # Each array is small, so these libraries' own threads would only take cores from the real work.
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(name, "1")
    try:
        args = build_parser().parse_args(argv)
        if "ray" in args:
            limit_cores(args.jobs)
        status = args.run(args) or 0
        sys.stdout.flush()
        return status
    except FacelightError as error:
        complain(error)
        return 2 if isinstance(error, SettingError) else 1
    except MemoryError:
        complain("there is not enough memory")
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        limit_cores(None)
