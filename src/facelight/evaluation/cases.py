"""Relighting cases: a source photo, a light, and the real photo under that light."""

import csv
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path

import numpy as np

from facelight.errors import FacelightError, ReadError, SettingError
from facelight.evaluation.datasets import MULTI_PIE, STROBE_SIZE, Shot, Sitting, read_dataset
from facelight.lighting.checks import check_names, unique
from facelight.lighting.light import Light
from facelight.lighting.look import Look
from facelight.media.files import reading
from facelight.portrait import analyze

_ROOM = 0.04  # ambient light, beside a flash in a dark room
_SIDE_AZIMUTHS = (50, 45)  # Yale's and Multi-PIE's
_FAR_FROM_SOURCE = 0.7  # radians
_LIGHT_COLUMNS = ["light", "colour", *(field.name for field in fields(Light))]
_COLUMNS = ["source", "target", "mask", "task", "ambient", *_LIGHT_COLUMNS]


@dataclass(frozen=True)
class Case:
    """mask: a picture that is white where to compare; by default the face that is found."""

    task: str
    source: Shot
    target: Shot
    look: Look
    mask: Path | None


def read_cases(data: Path, report: Callable[[FacelightError], None]) -> tuple[str, list[Case]]:
    """From a data set's folder or a CSV file. Returns its name too."""
    if not data.is_dir():
        return data.name, _from_csv(data)
    name, sittings = read_dataset(data)
    if sittings[0].shots[0].light is None:
        raise ReadError(f"{name}'s file names give no light directions; list the pairs in a CSV")
    if name == MULTI_PIE:
        sittings = _turned_to_fit(sittings)
    cases = []
    for sitting in sittings:
        if not any(shot.is_frontal for shot in sitting.shots):
            report(ReadError(f"{sitting.name} has no frontally lit photo"))
        cases += _cases_of(sitting)
    return name, cases


def _cases_of(sitting: Sitting) -> list[Case]:
    """`from_front` aims at subsets 3 and 4. `from_side` must remove hard shadows."""
    lights = {shot: shot.light for shot in sitting.shots if shot.light}
    mask = sitting.shots[0].path.with_name("mask.png")
    pairs = [
        ("from_front", front, shot)
        for front in [shot for shot in lights if shot.is_frontal][:1]
        for shot in lights
        if shot.subset in (3, 4)
    ]
    sides = [
        s for s, at in lights.items() if abs(at.azimuth) in _SIDE_AZIMUTHS and not at.elevation
    ]
    pairs += [
        ("from_side", side, shot)
        for side in sides[:1]
        for shot, light in lights.items()
        if shot.subset < 5 and light.direction @ lights[side].direction < math.cos(_FAR_FROM_SOURCE)
    ]
    return [
        Case(task, source, target, Look([lights[target]], _ROOM), mask if mask.exists() else None)
        for task, source, target in pairs
    ]


def _turned_to_fit(sittings: list[Sitting]) -> list[Sitting]:
    """Mirror every light if the first sitting's pictures show its flashes to run the other way."""
    front = next((shot for shot in sittings[0].shots if shot.is_frontal), sittings[0].shots[0])
    left, top, right, bottom = analyze(front.photo()).faces[0].box
    agreement = 0.0
    for shot in sittings[0].shots:
        face = shot.photo().pixels[max(top, 0) : bottom, max(left, 0) : right]
        on_left, on_right = (half.mean() for half in np.array_split(face, 2, axis=1))
        agreement += (on_right - on_left) * (shot.light.azimuth if shot.light else 0)

    def turned(shot: Shot) -> Shot:
        return replace(shot, light=shot.light and replace(shot.light, azimuth=-shot.light.azimuth))

    if agreement >= 0:
        return sittings
    return [replace(sitting, shots=tuple(map(turned, sitting.shots))) for sitting in sittings]


def _from_csv(path: Path) -> list[Case]:
    """Columns `source` and `target`, and the light in `light` or in a column for each setting."""
    try:
        with reading(path):
            lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except UnicodeDecodeError as error:
        raise ReadError(f"{path} is not UTF-8 text; save it as CSV UTF-8") from error
    start, delimiter, names = _header(path, lines)
    rows, cases = (
        csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True),
        [],
    )
    try:
        # Other columns are the user's own notes, unless they look like a slip.
        check_names(
            [n for n in names if get_close_matches(n, _COLUMNS, cutoff=0.8)], _COLUMNS, "column"
        )
        for row in rows:
            cells = [cell.strip() for cell in row]
            if any(cells[len(names) :]) or any(
                c and not n for n, c in zip(names, cells, strict=False)
            ):
                raise SettingError("a value has no column; put quotes round a light with commas")
            if any(cells):
                cases.append(_case(path.parent, names, cells, decimal_comma=delimiter == ";"))
    except (SettingError, csv.Error) as error:
        raise SettingError(f"{path}, line {start + 1 + rows.line_num}: {error}") from None
    if not cases:
        raise ReadError(f"{path} lists no pairs")
    return cases


def _header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The line, delimiter and column names. Spreadsheets vary the first two."""
    for number, line in enumerate(lines[:20]):
        for delimiter in ",;\t|":
            cells = next(
                csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), []
            )
            if {"source", "target"} <= set(names := [cell.strip().lower() for cell in cells]):
                return number, delimiter, names
    raise ReadError(f"{path} has no header with the columns source and target")


def _case(folder: Path, names: list[str], cells: list[str], decimal_comma: bool) -> Case:
    given = unique((name, cell) for name, cell in zip(names, cells, strict=False) if name)
    row = defaultdict(str, given)
    numbers = {
        name: value.replace(",", ".")
        if decimal_comma and name not in ("light", "color", "colour")
        else value
        for name, value in given.items()
        if name in (*_LIGHT_COLUMNS, "ambient") and value
    }
    ambient = numbers.pop("ambient", _ROOM)
    needed = ["source", "target", *(name for name in ("azimuth", "elevation") if name in names)]
    if empty := [name for name in needed if not row[name]] or ["light"] * (not numbers):
        raise SettingError(f"{empty[0]} is empty")
    text = ",".join(
        value if name == "light" else f"{name}={value}" for name, value in numbers.items()
    )
    light = Light.parse(text)
    if "size" not in text.lower():
        light = replace(light, size=STROBE_SIZE)
    source, target, mask = (
        folder / row[name].replace("\\", "/") for name in ("source", "target", "mask")
    )
    shots = Shot(source, 0), Shot(target, 0)
    return Case(row["task"] or "all", *shots, Look([light], ambient), mask if row["mask"] else None)
