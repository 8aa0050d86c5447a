"""Options that several commands share."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.errors import SettingError

if TYPE_CHECKING:
    from facelight.portrait import Portrait


def add_engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--engine", metavar="NAME", help="harmonic (the default)")


def add_analysis(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photo", type=Path, help="a JPEG, PNG or TIFF")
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


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")


def analyzed(args: argparse.Namespace) -> "Portrait":
    from facelight.portrait import analyze

    return analyze(args.photo, engine=args.engine, face=args.face, mask=args.mask)


def check_outputs(args: argparse.Namespace, *paths: Path | None) -> None:
    """Refuse the whole command if any of its outputs could not or must not be written."""
    from facelight.media.files import check_writable

    seen = set()
    for path in filter(None, paths):
        check_writable(path, overwrite=args.overwrite)
        if os.path.realpath(path) in seen:
            raise SettingError(f"{path} is named for two outputs")
        seen.add(os.path.realpath(path))


def _face_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"expected numbers such as 0 or 0,2, got {text!r}"
        ) from None
