"""Rank the people of a gallery for each probe. A research matcher: not for access control."""

import argparse
import csv
import json
import sys
from pathlib import Path

from facelight.cli import options
from facelight.cli.output import Problems, as_cell, print_table
from facelight.errors import SettingError

_COLUMNS = ("probe", "rank", "person", "score", "photo")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("gallery", type=Path, help="a folder with a folder of photos for each person")
    add("probes", type=Path, help="a photo, or a folder of them")
    options.add_normalizer(parser, "; subspace, the distance to each face's harmonic images")
    add("--drop-outliers", action="store_true", help="leave out pixels that are too dark or bright")
    add(
        "--top",
        type=options.whole_number(1),
        default=3,
        metavar="N",
        help="people a probe (default: 3)",
    )
    add("--format", choices=["table", "csv", "json"], default="table")


def run(args: argparse.Namespace) -> int:
    from facelight.media.files import reading
    from facelight.media.formats import photos_in
    from facelight.recognition.identify import Gallery
    from facelight.recognition.match import SUBSPACE, Matcher

    if args.drop_outliers and args.method == SUBSPACE:
        raise SettingError("--drop-outliers works with correlation, and not with subspace")
    with reading(args.probes):
        args.probes.stat()
    probes = photos_in(args.probes) if args.probes.is_dir() else [args.probes]
    problems, matcher = Problems(), Matcher(args.method, args.drop_outliers)
    gallery = Gallery(args.gallery, matcher, args.cropped, args.layout, problems)
    rows = (
        (str(probe), rank, match.person, round(match.score, 4), str(match.photo))
        for probe, matches in gallery.identify(probes, args.top)
        for rank, match in enumerate(matches, start=1)
    )
    if args.format == "json":
        print(json.dumps([dict(zip(_COLUMNS, row, strict=True)) for row in rows], indent=2))
    elif args.format == "csv":
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(_COLUMNS)
        writer.writerows(map(as_cell, row) for row in rows)
    else:
        print_table([_COLUMNS[:4], *((p, str(r), who, f"{s:.3f}") for p, r, who, s, _ in rows)])
    return problems.status
