"""Checks on settings, whether they came from code, the command line or a file."""

import difflib
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from facelight.errors import SettingError

_AS_TYPED = str.maketrans("\N{MINUS SIGN}", "-", "\N{DEGREE SIGN}")


def as_number(name: str, value: Any, low: float, high: float) -> float:
    try:
        plain = value.translate(_AS_TYPED) if isinstance(value, str) else value
        number = math.nan if isinstance(value, bool) else float(plain)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not low <= number <= high:
        raise SettingError(f"{name} must be a number from {low} to {high}, got {value!r}")
    return number


def check_numbers(settings: object, ranges: Mapping[str, tuple[float, float]]) -> None:
    """Make the named fields of a frozen dataclass floats, and refuse any out of its range."""
    for name, limits in ranges.items():
        object.__setattr__(settings, name, as_number(name, getattr(settings, name), *limits))


def check_names(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name).lower(), known, n=1, cutoff=0.7)
            hint = f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"
            raise SettingError(f"unknown {what} {name!r}; {hint}")


def check_unchanged(old: Mapping[str, Any], new: Mapping[str, Any], made: str) -> None:
    """Refuse to go on with work under other settings. made: such as "set/ was rendered"."""
    for name, value in new.items():
        if value != old[name]:
            raise SettingError(
                f"{made} with {name} {old[name]}, not {value}; "
                "use the same settings or another folder"
            )


def unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Like `dict(pairs)`, but a repeated name is an error and not a silent loss."""
    settings: dict[str, Any] = {}
    for name, value in pairs:
        if name in settings:
            raise SettingError(f"{name} is given twice")
        settings[name] = value
    return settings
