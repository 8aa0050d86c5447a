"""A look: some lights and the settings that go with them, and its file."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeAlias, TypedDict, Unpack

from facelight.errors import SettingError
from facelight.lighting.checks import check_names, check_numbers, unique
from facelight.lighting.light import Light
from facelight.lighting.presets import PRESETS
from facelight.media.files import PathLike, reading, write_atomically

FILE_VERSION = 1
DEFAULT_AMBIENT = 0.2

_LARGEST_FILE = 1_000_000  # bytes
_RANGES = {
    "ambient": (0, 100),
    "keep": (0, 1),
    "exposure": (-10, 10),
    "strength": (0, 1),
    "background": (-10, 10),
}


class Settings(TypedDict, total=False):
    """The fields of a `Look` that a call may override."""

    ambient: float
    keep: float
    exposure: float
    strength: float
    background: float


@dataclass(frozen=True)
class Look:
    """Everything that says how a photo is relit.

    ambient: even light from all round, as a share of a light of intensity 1.
    keep: the share of the photo's own light that stays.
    exposure: stops, on the people.
    strength: 0 leaves the photo as it is, 1 applies the whole change.
    background: stops, on everything but the relit people.
    """

    lights: Sequence[Light] = ()
    ambient: float = DEFAULT_AMBIENT
    keep: float = 0.0
    exposure: float = 0.0
    strength: float = 1.0
    background: float = 0.0

    def __post_init__(self) -> None:
        check_numbers(self, _RANGES)
        lights = tuple(self.lights) if isinstance(self.lights, Iterable) else (self.lights,)
        for light in lights:
            if not isinstance(light, Light):
                raise SettingError(f"expected lights or a preset's name, got {light!r}")
        object.__setattr__(self, "lights", lights)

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
        return cls._from_dict(PRESETS[name])

    def save(self, path: PathLike) -> None:
        """Write a light file. An existing file is replaced, atomically."""
        text = json.dumps({"version": FILE_VERSION, **asdict(self)}, indent=2)
        write_atomically(path, f"{text}\n".encode())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a light file."""
        with reading(path), Path(path).open("rb") as file:
            data = file.read(_LARGEST_FILE + 1)
        try:
            if len(data) > _LARGEST_FILE:
                raise SettingError("a light file is at most 1 MB")
            return cls._from_dict(json.loads(data, object_pairs_hook=unique))
        except SettingError as error:
            raise SettingError(f"{path}: {error}") from None
        except (ValueError, RecursionError) as error:
            raise SettingError(f"{path} is not a light file (JSON): {error}") from None

    @classmethod
    def _from_dict(cls, content: Any) -> Self:
        settings = dict(content) if isinstance(content, dict) else {}
        if (version := settings.pop("version", FILE_VERSION)) not in (
            FILE_VERSION,
            str(FILE_VERSION),
        ):
            raise SettingError(
                f"its version is {version!r}, and this facelight reads version {FILE_VERSION}"
            )
        lights = settings.get("lights")
        if not isinstance(lights, list) or not all(isinstance(light, dict) for light in lights):
            raise SettingError('expected a list of lights, as in {"lights": [{"azimuth": -45}]}')
        settings["lights"] = [Light.from_dict(light) for light in lights]
        check_names(settings, [field.name for field in fields(cls)], "setting")
        return cls(**settings)


Lights: TypeAlias = Look | str | Light | Sequence[Light]
