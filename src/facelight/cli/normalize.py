"""Take the lighting out of faces, for recognition."""

import argparse
from pathlib import Path

from facelight.cli import clips, folders, options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", type=Path, help="a photo, a folder of them, or a clip")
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
    folders.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from facelight.jobs.tasks import Normalize
    from facelight.lighting.checks import check_names
    from facelight.media.files import write_atomically
    from facelight.media.formats import format_to_write, is_clip
    from facelight.recognition.crops import layout_named
    from facelight.recognition.normalize import METHODS

    check_names([args.method], METHODS, "method")
    layout = layout_named(args.layout)
    task = Normalize(args.cropped, args.method, args.layout, args.face)
    if args.source.is_dir():
        return folders.run(args, args.source, task, "normalised", args.outliers)
    options.refuse(args, "report ray", "is for a folder")
    options.check_outputs(args, args.output, args.outliers)
    if is_clip(args.source):
        from facelight.jobs.video import normalize_clip

        options.refuse(args, "cropped outliers", "does not go with a clip")
        return clips.run(
            args.source,
            args.output,
            "normalised",
            lambda clip, progress: normalize_clip(
                clip, args.output, args.method, layout, args.face, progress
            ),
        )
    outputs = [str(path) for path in (args.output, args.outliers) if path]
    for path in outputs:
        format_to_write(path)
    for path, data in zip(outputs, task(args.source, outputs), strict=True):
        write_atomically(path, data)
    return 0
