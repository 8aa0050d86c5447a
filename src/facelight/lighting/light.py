"""One light: the description that the library, the command line and saved files share."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from facelight.arrays import Floats
from facelight.errors import SettingError
from facelight.lighting.checks import check_names, check_numbers, unique
from facelight.lighting.colors import parse_color
from facelight.media.color import linear_to_srgb, srgb_to_linear

_RANGES = {
    "azimuth": (-360, 360),
    "elevation": (-90, 90),
    "intensity": (0, 100),
    "size": (0, 180),
    "distance": (0.2, 1_000_000),
}
# A separator counts only before the next `name=`, so that `color=255,200,150` stays whole.
_BETWEEN_SETTINGS = re.compile(r"[,;\s]+(?=[A-Za-z_]+\s*=)")


@dataclass(frozen=True)
class Light:
    """A round light, placed as seen from each face.

    azimuth: degrees from the camera's axis toward the viewer's right; past 90 is behind the head.
    elevation: degrees above the horizontal.
    intensity: at the face. 1 from the front, with the default ambient, keeps its brightness.
    color: a name, hex code, temperature ("3200K") or sRGB triple. White is the photo's own colour.
    size: angular diameter in degrees. The larger, the softer its shadows.
    distance: metres. The nearer, the faster it falls off across the person.
    """

    azimuth: float = 0.0
    elevation: float = 0.0
    intensity: float = 1.0
    color: str | float | Sequence[float] = "white"
    size: float = 20.0
    distance: float = 2.0

    def __post_init__(self) -> None:
        check_numbers(self, _RANGES)
        rgb = parse_color(self.color)
        if not isinstance(self.color, str):
            is_triple = isinstance(self.color, Sequence | np.ndarray)
            object.__setattr__(self, "color", rgb if is_triple else f"{self.color:g}K")

    @cached_property
    def direction(self) -> Floats:
        """The unit vector toward the light: x to the viewer's right, y up, z to the camera."""
        a, e = math.radians(self.azimuth), math.radians(self.elevation)
        return np.array([math.sin(a) * math.cos(e), math.sin(e), math.cos(a) * math.cos(e)])

    @cached_property
    def linear_rgb(self) -> Floats:
        """Colour times intensity, in linear sRGB."""
        return srgb_to_linear(np.array(parse_color(self.color))) * self.intensity

    @classmethod
    def toward(cls, vector: Sequence[float] | Floats, **settings: Any) -> Self:
        """A light in the direction of (x, y, z)."""
        x, y, z = map(float, vector)
        azimuth, elevation = math.atan2(x, z), math.atan2(y, math.hypot(x, z))
        return cls(math.degrees(azimuth), math.degrees(elevation), **settings)

    @classmethod
    def of_power(cls, vector: Floats, linear_rgb: Floats, **settings: Any) -> Self:
        """A light in that direction, whose `linear_rgb` is the one given."""
        peak = float(linear_rgb.max())
        color = linear_to_srgb((linear_rgb / peak).clip(0, 1)).clip(0, 1).round(4).tolist()
        return cls.toward(vector, intensity=min(peak, 100), color=color, **settings)

    def to_paper(self) -> tuple[float, ...]:
        """(x, y, z, i, r, g, b): metres with y toward the camera and z up; sRGB in [0, 1]."""
        right, up, forward = (self.direction * self.distance).tolist()
        return (right, forward, up, self.intensity, *parse_color(self.color))

    @classmethod
    def from_paper(cls, values: Sequence[float]) -> Self:
        """The inverse of `to_paper`. The tuple has no size, so that takes its default."""
        if len(values) != 7:
            raise SettingError(f"expected (x, y, z, i, r, g, b), got {len(values)} values")
        x, y, z, intensity, *rgb = values
        return cls.toward((x, z, y), intensity=intensity, color=rgb, distance=math.hypot(x, y, z))

    @classmethod
    def from_dict(cls, settings: Mapping[str, Any]) -> Self:
        settings = unique(
            ("color" if name == "colour" else name, v) for name, v in settings.items()
        )
        check_names(settings, [field.name for field in fields(cls)], "light setting")
        return cls(**settings)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From the command line's form: `azimuth=-45,elevation=30,color=3200K`."""
        pairs = []
        for part in _BETWEEN_SETTINGS.split(text.strip(", ;")):
            name, equals, value = part.partition("=")
            if not equals:
                raise SettingError(
                    f"expected name=value pairs such as azimuth=-45,elevation=30, got {text!r}"
                )
            pairs.append((name.strip().lower(), value.strip()))
        return cls.from_dict(unique(pairs))
