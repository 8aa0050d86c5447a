"""The options that describe a look."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from facelight.cli import options
from facelight.errors import SettingError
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
    group = parser.add_argument_group("light")
    group.add_argument(
        "--light",
        action="append",
        default=[],
        metavar="NAME=VALUE,...",
        help="add a light, such as azimuth=-45,elevation=30,color=3200K; it may also have "
        "intensity, size (degrees) and distance (metres); repeat for more lights",
    )
    start = group.add_mutually_exclusive_group().add_argument
    start(
        "--preset", metavar="NAME", help=f"{', '.join(PRESETS)} (with no light: {DEFAULT_PRESET})"
    )
    start("--lights", type=Path, metavar="FILE", help="read a light file")
    start("--environment", type=Path, metavar="FILE", help="an HDR panorama, .hdr or .exr")
    start("--match", type=Path, metavar="PHOTO", help="copy another portrait's light")
    group.add_argument("--rotate", metavar="DEGREES", help="turn the environment, as azimuth does")
    for name, (metavar, meaning) in _SETTINGS.items():
        group.add_argument(f"--{name}", metavar=metavar, help=meaning)


def look_of(args: argparse.Namespace) -> "Look":
    from facelight.lighting.light import Light
    from facelight.lighting.look import Look

    added = [Light.parse(text) for text in args.light]
    if args.rotate is not None and not args.environment:
        raise SettingError("--rotate turns an --environment, and none is given")
    if args.lights:
        look = Look.load(args.lights)
    elif args.environment:
        look = Look.environment(args.environment, 0 if args.rotate is None else args.rotate)
    elif args.match:
        from facelight.portrait import analyze

        look = analyze(args.match, **options.engine_of(args)).look()
    elif args.preset is not None or not added:
        look = Look.preset(DEFAULT_PRESET if args.preset is None else args.preset)
    else:
        look = Look()
    given = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    return replace(look, lights=[*look.lights, *added], **given)
