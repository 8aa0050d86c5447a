"""Relight the faces in a photo or a clip, and change nothing but the light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from facelight.errors import (
    FacelightError,
    NoFaceError,
    ReadError,
    SettingError,
    SetupError,
    TooLargeError,
    WriteError,
)

if TYPE_CHECKING:
    from facelight.lighting.light import Light
    from facelight.lighting.look import Look
    from facelight.media.photo import Photo
    from facelight.portrait import Portrait, analyze, relight
    from facelight.recognition.normalize import Normalized, normalize
    from facelight.stream import Stream

__version__ = "0.3.0"
__all__ = [
    "FacelightError",
    "Light",
    "Look",
    "NoFaceError",
    "Normalized",
    "Photo",
    "Portrait",
    "ReadError",
    "SettingError",
    "SetupError",
    "Stream",
    "TooLargeError",
    "WriteError",
    "analyze",
    "normalize",
    "relight",
]

# Imported on first use, so that `facelight --help` loads no model or runtime.
_HOMES = {
    "Light": "lighting.light",
    "Look": "lighting.look",
    "Photo": "media.photo",
    "Portrait": "portrait",
    "Normalized": "recognition.normalize",
    "Stream": "stream",
    "analyze": "portrait",
    "normalize": "recognition.normalize",
    "relight": "portrait",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'facelight' has no attribute {name!r}")
    return getattr(import_module(f"facelight.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
