"""A look: some lights and the settings that go with them, and its file."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from typing import Any, Self, TypeAlias, TypedDict, Unpack

import numpy as np

from facelight.errors import SettingError
from facelight.lighting.checks import as_number, check_names, check_numbers, unique
from facelight.lighting.environment import GRID, split_environment
from facelight.lighting.harmonics import turn_about_vertical
from facelight.lighting.light import Light
from facelight.lighting.presets import PRESETS
from facelight.media.files import Encoded, PathLike, name_of_file, opened, write_atomically
from facelight.media.panorama import read_panorama

FILE_VERSION = 1
DEFAULT_AMBIENT = 0.2

_LARGEST_FILE = 1_000_000  # bytes
_RANGES = {
    "ambient": (0, 100),
    "keep": (0, 1),
    "exposure": (-10, 10),
    "strength": (0, 1),
    "background": (-10, 10),
    "fill": (0, 1),
}
_RARE = ("fill", "surround", "reference")  # a file holds these only where they are used
_LARGEST_HARMONIC = 1000

Table: TypeAlias = Sequence[Sequence[float]]


class Settings(TypedDict, total=False):
    """The fields of a `Look` that a call may override."""

    ambient: float
    keep: float
    exposure: float
    strength: float
    background: float
    fill: float


@dataclass(frozen=True)
class Look:
    """Everything that says how a photo is relit.

    ambient: even light from all round, as a share of a light of intensity 1.
    keep: the share of the photo's own light that stays.
    exposure: stops, on the people.
    strength: 0 leaves the photo as it is, 1 applies the whole change.
    background: stops, on everything but the relit people.
    fill: how much of the fill light that each face needs is added, from 0 to 1.
    surround: more light from all round, as nine harmonics of (r, g, b); or none.
    reference: the harmonics of the portrait that this copies. A face that has them is spared.
    """

    lights: Sequence[Light] = ()
    ambient: float = DEFAULT_AMBIENT
    keep: float = 0.0
    exposure: float = 0.0
    strength: float = 1.0
    background: float = 0.0
    fill: float = 0.0
    surround: Table = ()
    reference: Table = ()

    def __post_init__(self) -> None:
        check_numbers(self, _RANGES)
        lights = tuple(self.lights) if isinstance(self.lights, Iterable) else (self.lights,)
        for light in lights:
            if not isinstance(light, Light):
                raise SettingError(f"expected lights or a preset's name, got {light!r}")
        object.__setattr__(self, "lights", lights)
        for name in ("surround", "reference"):
            object.__setattr__(self, name, as_table(getattr(self, name), name))

    @classmethod
    def of(cls, lights: Lights, **settings: Unpack[Settings]) -> Look:
        """The look that a call means: lights, a preset or a look, with `settings` on top."""
        check_names(settings, _RANGES, "setting")
        if isinstance(lights, str):
            lights = cls.preset(lights)
        if not isinstance(lights, Look):
            lights = cls([lights] if isinstance(lights, Light) else lights)
        return replace(lights, **settings)

    @classmethod
    @lru_cache
    def preset(cls, name: str) -> Self:
        name = "-".join(name.lower().replace("_", " ").split())
        check_names([name], PRESETS, "preset")
        return cls.from_dict(PRESETS[name])

    @classmethod
    def environment(cls, path: PathLike | Encoded, rotate: float = 0.0) -> Self:
        """The light of an HDR panorama (.hdr or .exr), turned by degrees of azimuth."""
        lights, surround = split_environment(read_panorama(path, GRID))
        return cls(lights, ambient=0, surround=as_table(surround)).turned(rotate)

    def turned(self, degrees: float | str) -> Self:
        """With that many degrees added to the azimuth of all its light."""
        angle = as_number("rotate", degrees, -360, 360)
        lights = [replace(x, azimuth=math.remainder(x.azimuth + angle, 360)) for x in self.lights]
        surround, reference = (
            as_table(turn_about_vertical(angle) @ np.array(table)) if table else ()
            for table in (self.surround, self.reference)
        )
        return replace(self, lights=lights, surround=surround, reference=reference)

    def to_dict(self) -> dict[str, Any]:
        """The content of its light file."""
        used = {name: value for name, value in asdict(self).items() if value or name not in _RARE}
        return {"version": FILE_VERSION, **used}

    def to_json(self) -> str:
        return f"{json.dumps(self.to_dict(), indent=2)}\n"

    def save(self, path: PathLike) -> None:
        """Write a light file. An existing file is replaced, atomically."""
        write_atomically(path, self.to_json().encode())

    @classmethod
    def load(cls, path: PathLike | Encoded) -> Self:
        """Read a light file."""
        with opened(path) as file:
            data = file.read(_LARGEST_FILE + 1)
        path = name_of_file(path)
        try:
            if len(data) > _LARGEST_FILE:
                raise SettingError("a light file is at most 1 MB")
            return cls.from_dict(json.loads(data, object_pairs_hook=unique))
        except SettingError as error:
            raise SettingError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise SettingError(f"{path} is not a light file (JSON): {error}") from None

    @classmethod
    def from_dict(cls, content: Any) -> Self:
        settings = dict(content) if isinstance(content, dict) else {}
        if (version := settings.pop("version", FILE_VERSION)) not in (
            FILE_VERSION,
            str(FILE_VERSION),
        ):
            raise SettingError(
                f"its version is {version!r}, and this facelight reads version {FILE_VERSION}"
            )
        lights = settings.get("lights")
        if not isinstance(lights, list | tuple) or not all(
            isinstance(light, dict) for light in lights
        ):
            raise SettingError('expected a list of lights, as in {"lights": [{"azimuth": -45}]}')
        settings["lights"] = [Light.from_dict(light) for light in lights]
        check_names(settings, [field.name for field in fields(cls)], "setting")
        return cls(**settings)


def as_table(values: Any, name: str = "harmonics") -> Table:
    """Nine rows of three numbers, or none, as tuples."""
    with suppress(TypeError, ValueError, OverflowError):
        table = np.array(values, float)
        if table.shape in ((0,), (9, 3)) and (np.abs(table) <= _LARGEST_HARMONIC).all():
            return tuple(map(tuple, table.round(6).tolist()))
    raise SettingError(f"{name} must be nine rows of three numbers")


Lights: TypeAlias = Look | str | Light | Sequence[Light]
