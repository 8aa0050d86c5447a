"""Show the faces in a photo and the light that it has."""

import argparse
import json
from typing import TYPE_CHECKING, Any

from facelight.cli import options
from facelight.cli.output import printable

if TYPE_CHECKING:
    from facelight.sitter import Sitter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_output(
        parser,
        "FOLDER",
        "write normals, depth, matte, albedo and shading there, as PNG",
        required=False,
    )
    options.add_analysis(parser, "a JPEG, PNG, TIFF, WebP, HEIC or AVIF")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options.add_overwrite(parser)


def run(args: argparse.Namespace) -> None:
    from facelight.media.files import make_folder
    from facelight.threads import in_parallel
    from facelight.views import VIEWS

    portrait = options.analyzed(args)
    if args.output:
        make_folder(args.output)
        paths = {name: args.output / f"{name}.png" for name in VIEWS}
        options.check_outputs(args, *paths.values())
        in_parallel(lambda name: portrait.view(name).save(paths[name]), VIEWS)

    faces = [_describe(face) for face in portrait.faces]
    width, height = portrait.photo.size
    if args.json:
        print(json.dumps({"width": width, "height": height, "faces": faces}, indent=2))
        return
    count = f"{len(faces)} face{'s' * (len(faces) > 1)}"
    print(f"{printable(args.photo)}: {width} x {height} pixels, {count}")
    for face in faces:
        left, top, right, bottom = face["box"]
        print(f"face {face['number']}: {right - left} x {bottom - top} pixels at {left}, {top}")
        print("  head: yaw {yaw:.0f}, pitch {pitch:.0f}, roll {roll:.0f}".format(**face))
        print(
            "  {description} ({ratio:.1f} to 1)\n"
            "  --light azimuth={azimuth:.0f},elevation={elevation:.0f},intensity={intensity:.2f}"
            " --ambient {ambient:.2f}".format(**face["light"])
        )


def _describe(face: "Sitter") -> dict[str, Any]:
    light, key = face.light, face.light.key
    return {
        "number": face.number,
        "box": face.box,
        **{
            name: round(a, 1) for name, a in zip(("yaw", "pitch", "roll"), face.angles, strict=True)
        },
        "light": {
            "description": str(light),
            "azimuth": round(key.azimuth, 1),
            "elevation": round(key.elevation, 1),
            "intensity": round(key.intensity, 3),
            "ambient": round(light.ambient, 3),
            "ratio": round(light.ratio, 2),
            "harmonics": [round(value, 4) for value in light.harmonics],
        },
    }
