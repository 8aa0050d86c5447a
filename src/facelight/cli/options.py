"""Options that several commands share."""

import argparse
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facelight.errors import SettingError, SetupError

if TYPE_CHECKING:
    from tqdm import tqdm

    from facelight.engines import EngineChoice
    from facelight.portrait import Portrait


def add_engine(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--engine", metavar="NAME", help="neural (the default) or harmonic")
    either.add_argument(
        "--model", type=Path, metavar="FILE", help="a network from facelight export"
    )
    parser.add_argument(
        "--device",
        default="auto",
        metavar="NAME",
        help="where a network runs: cpu or gpu (default: a GPU if ONNX Runtime has one)",
    )


def engine_of(args: argparse.Namespace) -> "EngineChoice":
    return {"engine": args.engine, "model": args.model, "device": args.device}


def add_analysis(parser: argparse.ArgumentParser, source: str) -> None:
    parser.add_argument("photo", type=Path, help=source)
    parser.add_argument(
        "--face",
        type=_face_numbers,
        action="extend",
        metavar="N[,N]",
        help="only these faces, counted from 0 at the left (default: all)",
    )
    parser.add_argument(
        "--mask", type=Path, metavar="FILE", help="your own matte: white, or opaque, on the person"
    )
    add_engine(parser)


def add_normalizer(parser: argparse.ArgumentParser, more_methods: str) -> None:
    parser.add_argument("--cropped", action="store_true", help="the photos are aligned crops")
    parser.add_argument(
        "--method",
        default="detail",
        metavar="NAME",
        help="detail (the default); uniform or frontal, which still look like photos; none; "
        f"tan-triggs, weberfaces or gradientfaces{more_methods}",
    )
    parser.add_argument(
        "--layout",
        metavar="NAME",
        help="tight (168 x 192), or arcface (112 x 112, and the default for square crops)",
    )


def add_output(
    parser: argparse.ArgumentParser, metavar: str, meaning: str, *, required: bool = True
) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, required=required, metavar=metavar, help=meaning
    )


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def analyzed(args: argparse.Namespace) -> "Portrait":
    from facelight.portrait import analyze

    return analyze(args.photo, **engine_of(args), face=args.face, mask=args.mask)


def check_outputs(args: argparse.Namespace, *paths: Path | None) -> None:
    """Refuse the whole command if any of its outputs could not or must not be written."""
    from facelight.media.files import check_writable

    seen = set()
    for path in filter(None, paths):
        check_writable(path, overwrite=args.overwrite)
        if os.path.realpath(path) in seen:
            raise SettingError(f"{path} is named for two outputs")
        seen.add(os.path.realpath(path))


def refuse(args: argparse.Namespace, names: str, reason: str) -> None:
    """Options that mean nothing for this input are an error, and not silently ignored."""
    for name in names.split():
        if getattr(args, name):
            raise SettingError(f"--{name} {reason}")


def progress(total: int | None, unit: str) -> "tqdm[Any]":
    """A bar on a terminal, and nothing elsewhere."""
    from tqdm import tqdm

    return tqdm(total=total, unit=unit, disable=None, leave=False)


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn a failed import into advice."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise SetupError(
            f"this command needs the {extra} extra ({error.name} is missing); "
            f"in facelight's source folder, run: pip install '.[{extra}]'"
        ) from error


def whole_number(least: int, most: int = 10**9) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            span = f"from {least} to {most}" if most < 10**9 else f"of at least {least}"
            raise argparse.ArgumentTypeError(f"expected a whole number {span}, got {text!r}")
        return int(text)

    return parse


def _face_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected numbers such as 0 or 0,2, got {text!r}"
        ) from None
