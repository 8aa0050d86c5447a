"""Render 3D people under many lights, to train on."""

import argparse
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import complain, printable
from facelight.errors import NoFaceError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, count = parser.add_argument, options.whole_number
    add("people", type=Path, help="a folder of glTF, FBX or OBJ people")
    options.add_output(parser, "FOLDER", "the set to make or finish")
    add("--scenes", type=count(1), default=8, metavar="N", help="for each person (default: 8)")
    add("--lights", type=count(1, 256), default=16, metavar="N", help="in each scene (default: 16)")
    add("--size", type=count(32, 2048), default=256, metavar="PIXELS", help="(default: 256)")
    add("--samples", type=count(1, 4096), default=8, metavar="N", help="a pixel (default: 8)")
    add(
        "--sampling",
        choices=["wide", "paper"],
        default="wide",
        help="the paper's poses and lights alone, or more varied ones too (default: wide)",
    )
    add("--faces", type=Path, metavar="FOLDER", help="evenly lit photos, as skins for bare models")
    add("--seed", type=count(0), default=0, metavar="N", help="(default: 0)")
    add(
        "--test",
        action="append",
        default=[],
        metavar="PATTERN",
        help="keep models whose path holds this out of training and validation; may be repeated",
    )
    add("--shard", type=_shard, default=(1, 1), metavar="I/N", help="only part I of N")
    add("--jobs", type=count(1), metavar="N", help="Blenders at once (default: one a core)")
    add("--blender", metavar="PROGRAM", help="Blender 5, or a Python that has bpy")


def run(args: argparse.Namespace) -> int:
    from facelight.renders import SetSettings
    from facelight.stage.blender import find_blender
    from facelight.stage.render import plan, render_set
    from facelight.stage.sheet import write_contact_sheet
    from facelight.stage.skins import read_skins

    test = tuple(sorted(args.test))
    skins = read_skins(args.faces) if args.faces else []
    settings = SetSettings(
        args.size, args.samples, args.lights, args.sampling, args.seed, test, len(skins)
    )
    sittings = plan(args.people, args.output, settings, args.scenes, args.shard)
    command = find_blender(args.blender)
    settings.claim(args.output)
    problems: dict[str, Exception] = {}

    def passed_over(name: str, error: Exception) -> None:
        if problems.setdefault(name, error) is error:
            complain(f"passed over {name}: {error}")

    render_set(sittings, settings, skins, command, args.jobs, passed_over)
    count = write_contact_sheet(args.output)
    print(f"{count} scenes in {printable(args.output)}")
    # A folder of people may well hold hair and props, which have no face.
    is_broken = any(not isinstance(error, NoFaceError) for error in problems.values())
    return int(is_broken or (bool(sittings) and not count))


def _shard(text: str) -> tuple[int, int]:
    part, _, parts = text.partition("/")
    if not (part.isdecimal() and parts.isdecimal() and 1 <= int(part) <= int(parts)):
        raise argparse.ArgumentTypeError(f"expected a part such as 1/4, got {text!r}")
    return int(part), int(parts)
