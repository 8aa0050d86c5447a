"""Take the lighting out of faces, for recognition."""

import argparse
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import Problems, printable
from facelight.errors import FacelightError, SettingError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a photo, or a folder of them")
    options.add_output(parser, "PATH", "a file, or a folder")
    options.add_normalizer(parser, "")
    add(
        "--face",
        type=options.whole_number(0),
        metavar="N",
        help="from 0 at the left (default: the largest)",
    )
    add(
        "--outliers",
        type=Path,
        metavar="PATH",
        help="also write masks, white where too dark or bright",
    )
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> int:
    from facelight.lighting.checks import check_names
    from facelight.media.files import make_folder
    from facelight.media.formats import SUFFIXES, photos_in, suffix_of
    from facelight.recognition.crops import layout_named
    from facelight.recognition.normalize import METHODS
    from facelight.threads import in_parallel

    check_names([args.method], METHODS, "method")
    layout_named(args.layout)
    if not args.source.is_dir():
        _normalize(args, args.source, args.output, args.outliers)
        return 0

    folders = [folder.resolve() for folder in (args.output, args.outliers) if folder]
    if len({args.source.resolve(), *folders}) <= len(folders):
        raise SettingError("the input, the output and the outliers each need a folder of their own")
    inner = [folder for folder in folders if folder.is_relative_to(args.source.resolve())]
    paths = [p for p in photos_in(args.source) if not any(map(p.resolve().is_relative_to, inner))]
    make_folder(args.output)
    problems, taken = Problems(), set(paths)

    def work(path: Path) -> str | None:
        name = path.relative_to(args.source)
        as_png = name.with_name(f"{name.name}.png")
        is_writable = suffix_of(path) in SUFFIXES
        if not is_writable and args.source / as_png in taken:
            return f"{path} would be written over the result of {as_png.name}"
        try:
            output = args.output / (name if is_writable else as_png)
            _normalize(args, path, output, args.outliers and args.outliers / as_png, nested=True)
        except FacelightError as error:
            return str(error)
        return None

    for problem in filter(None, in_parallel(work, paths)):
        problems(problem)
    done = len(paths) - problems.count
    print(f"normalised {done} of {len(paths)} photos into {printable(args.output)}")
    return problems.status


def _normalize(
    args: argparse.Namespace, source: Path, output: Path, mask: Path | None, nested: bool = False
) -> None:
    from facelight.media.files import make_folder
    from facelight.media.formats import format_to_write
    from facelight.media.read import read
    from facelight.recognition.normalize import normalize

    for path in filter(None, (output, mask)):
        format_to_write(path)
        if nested:
            make_folder(path.parent)
    options.check_outputs(args, output, mask)
    face = normalize(
        source, cropped=args.cropped, method=args.method, layout=args.layout, face=args.face
    )
    face.save(output)
    if mask:
        read(face.outliers.view("uint8") * 255).save(mask)
