"""The colour of a light, from a name, a hex code, a temperature or three numbers."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from PIL import ImageColor

from facelight.arrays import Floats
from facelight.errors import SettingError
from facelight.media.color import linear_to_srgb

Rgb: TypeAlias = tuple[float, float, float]

KELVIN_RANGE = (1000, 15000)
_WHITE_KELVIN = 6500
_XYZ_TO_SRGB = np.array(  # IEC 61966-2-1
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
)


def parse_color(color: str | float | Sequence[float]) -> Rgb:
    """Encoded sRGB in [0, 1]. Three numbers count from 0 to 255 if any is above 1."""
    if isinstance(color, Real) and not isinstance(color, bool):
        return kelvin_to_srgb(float(color))
    if isinstance(color, str):
        return _parse_text(color)
    values: list[Any] = list(color) if isinstance(color, Sequence | np.ndarray) else []
    if len(values) != 3 or not all(isinstance(v, Real) and 0 <= float(v) <= 255 for v in values):
        raise SettingError(f"an RGB color is three numbers from 0 to 1 or 0 to 255, got {color!r}")
    r, g, b = (float(v) / (255 if max(values) > 1 else 1) for v in values)
    return r, g, b


def _parse_text(color: str) -> Rgb:
    text = color.strip().lower()
    if kelvin := re.fullmatch(r"(\d+(?:\.\d+)?) ?k|(\d{4,5})", text):
        return kelvin_to_srgb(float(kelvin[1] or kelvin[2]))
    number = r"(\d+(?:\.\d*)?|\.\d+)"
    if triplet := re.fullmatch(
        r"(?:rgb)?[(\[]?\s*" + r"[\s,/]+".join([number] * 3) + r"\s*[)\]]?", text
    ):
        return parse_color([float(value) for value in triplet.groups()])
    try:
        name = "#" + text if re.fullmatch(r"[0-9a-f]{6}", text) else text.replace(" ", "")
        r, g, b = ImageColor.getrgb(name)[:3]
    except ValueError:
        raise SettingError(
            f"unknown color {color!r}; use a name (orange), hex (#ffd9b0), kelvin (3200K) or R,G,B"
        ) from None
    return r / 255, g / 255, b / 255


def kelvin_to_srgb(kelvin: float) -> Rgb:
    """A black body's colour, with 6500 K as white and the strongest channel at 1."""
    low, high = KELVIN_RANGE
    if not low <= kelvin <= high:
        raise SettingError(f"a color temperature must be {low}K to {high}K, got {kelvin:g}K")
    linear = np.maximum(_black_body(kelvin) / _black_body(_WHITE_KELVIN), 0)
    r, g, b = linear_to_srgb(linear / linear.max()).round(6).tolist()
    return r, g, b


def _black_body(t: float) -> Floats:
    """Linear sRGB on the Planckian locus, by Krystek's 1985 fit in CIE 1960 (u, v)."""
    u = (0.860117757 + 1.54118254e-4 * t + 1.28641212e-7 * t**2) / (
        1 + 8.42420235e-4 * t + 7.08145163e-7 * t**2
    )
    v = (0.317398726 + 4.22806245e-5 * t + 4.20481691e-8 * t**2) / (
        1 - 2.89741816e-5 * t + 1.61456053e-7 * t**2
    )
    return _XYZ_TO_SRGB @ [3 * u, 2 * v, 4 - u - 10 * v]
