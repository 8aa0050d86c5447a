"""Put the people in a photo under a new light."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.cli import options
from facelight.lighting.presets import DEFAULT_PRESET, PRESETS

if TYPE_CHECKING:
    from facelight.lighting.look import Look

_SETTINGS = {
    "ambient": ("SHARE", "even light from all round (default: 0.2, or the preset's)"),
    "keep": ("SHARE", "how much of the photo's own light stays, 0 to 1 (default: 0)"),
    "exposure": ("STOPS", "brighten or darken the people (default: 0)"),
    "strength": ("SHARE", "how much of the change to apply, 0 to 1 (default: 1)"),
    "background": ("STOPS", "brighten or darken everything else (default: 0)"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_output(parser, "FILE", ".jpg, .png or .tif")
    options.add_analysis(parser)
    parser.add_argument(
        "--layer",
        type=Path,
        metavar="FILE",
        help="also write the change as a 16-bit .tif or .png, for an editor's Linear Light mode",
    )
    options.add_overwrite(parser)

    group = parser.add_argument_group("light")
    group.add_argument(
        "--light",
        action="append",
        default=[],
        metavar="NAME=VALUE,...",
        help="add a light, such as azimuth=-45,elevation=30,color=3200K; it may also have "
        "intensity, size (degrees) and distance (metres); repeat for more lights",
    )
    start = group.add_mutually_exclusive_group()
    start.add_argument(
        "--preset", metavar="NAME", help=f"{', '.join(PRESETS)} (with no light: {DEFAULT_PRESET})"
    )
    start.add_argument("--lights", type=Path, metavar="FILE", help="read a light file")
    group.add_argument("--save-lights", type=Path, metavar="FILE", help="write a light file")
    for name, (metavar, meaning) in _SETTINGS.items():
        group.add_argument(f"--{name}", metavar=metavar, help=meaning)


def run(args: argparse.Namespace) -> None:
    from facelight.errors import WriteError
    from facelight.media.formats import format_to_write
    from facelight.media.write import check_fits

    look = _look(args)
    format_to_write(args.output)
    if args.layer and format_to_write(args.layer) == "jpeg":
        raise WriteError(f"cannot write {args.layer}: a layer has 16 bits; use .tif or .png")
    outputs = args.output, args.layer, args.save_lights
    options.check_outputs(args, *outputs)

    portrait = options.analyzed(args)
    check_fits(portrait.photo, args.output)
    relit = portrait.relight(look)
    options.check_outputs(args, *outputs)
    relit.save(args.output)
    if args.layer:
        portrait.layer(relit).save(args.layer)
    if args.save_lights:
        look.save(args.save_lights)


def _look(args: argparse.Namespace) -> "Look":
    from facelight.lighting.light import Light
    from facelight.lighting.look import Look

    if args.lights:
        look = Look.load(args.lights)
    elif args.preset is not None or not args.light:
        look = Look.preset(DEFAULT_PRESET if args.preset is None else args.preset)
    else:
        look = Look()
    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    return replace(look, lights=[*look.lights, *map(Light.parse, args.light)], **given)
