"""Put the people in a photo, a folder or a clip under a new light."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.cli import clips, folders, lights, options
from facelight.errors import WriteError

if TYPE_CHECKING:
    from facelight.lighting.look import Look

_ORBIT_SECONDS = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    meaning = "a photo, folder or clip; from a photo, .mp4 or .gif shows the light circling it"
    options.add_output(parser, "PATH", meaning)
    options.add_analysis(parser, "a photo, a folder of them, or a clip")
    add(
        "--layer",
        type=Path,
        metavar="FILE",
        help="also write the change as a 16-bit .tif or .png, for an editor's Linear Light mode",
    )
    add("--save-lights", type=Path, metavar="FILE", help="write a light file")
    add("--strip-metadata", action="store_true", help="drop EXIF, GPS, XMP, IPTC and a clip's tags")
    add(
        "--seconds",
        type=options.whole_number(1, 30),
        metavar="N",
        help=f"for a circling light to go round (default: {_ORBIT_SECONDS})",
    )
    options.add_overwrite(parser)
    lights.add_arguments(parser)
    folders.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from facelight.media.formats import is_clip, suffix_of

    if args.photo.is_dir():
        work, unused = _folder, "layer mask seconds"
    elif is_clip(args.photo):
        work, unused = _clip, "layer mask seconds report ray"
    elif is_clip(args.output) or suffix_of(args.output) == ".gif":
        work, unused = _orbit, "layer report ray"
    else:
        work, unused = _photo, "seconds report ray"
    options.refuse(args, unused, f"does not go with {args.photo} and {args.output}")
    look = lights.look_of(args)
    files = () if work is _folder else (args.output, args.layer)
    options.check_outputs(args, *files, args.save_lights)
    status = work(args, look)
    if args.save_lights:
        look.save(args.save_lights)
    return status


def _photo(args: argparse.Namespace, look: "Look") -> int:
    from facelight.media.formats import format_to_write
    from facelight.media.write import check_fits

    format_to_write(args.output)
    if args.layer and format_to_write(args.layer) not in ("tiff", "png"):
        raise WriteError(f"cannot write {args.layer}: a layer has 16 bits; use .tif or .png")
    portrait = options.analyzed(args)
    check_fits(portrait.photo, args.output)
    relit = portrait.relight(look)
    options.check_outputs(args, args.output, args.layer, args.save_lights)
    (relit.stripped() if args.strip_metadata else relit).save(args.output)
    if args.layer:
        portrait.layer(relit).save(args.layer)
    return 0


def _folder(args: argparse.Namespace, look: "Look") -> int:
    from facelight.jobs.tasks import Relight

    task = Relight(look, options.engine_of(args), args.face, args.strip_metadata)
    return folders.run(args, args.photo, task, "relit", None)


def _clip(args: argparse.Namespace, look: "Look") -> int:
    from facelight.jobs.video import relight_clip
    from facelight.stream import Stream

    stream, tagged = (
        Stream(look, **options.engine_of(args), face=args.face),
        not args.strip_metadata,
    )
    return clips.run(
        args.photo,
        args.output,
        "relit",
        lambda clip, progress: relight_clip(clip, args.output, stream, tagged, progress),
    )


def _orbit(args: argparse.Namespace, look: "Look") -> int:
    from facelight.jobs.orbit import RATE, orbit

    frames = RATE * (args.seconds or _ORBIT_SECONDS)
    with options.progress(frames, "frame") as bar:
        orbit(options.analyzed(args), look, frames, args.output, bar.update)
    return 0
