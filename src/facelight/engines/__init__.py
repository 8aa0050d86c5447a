"""Engines: each looks at a person once, then answers any light with maps."""

from facelight.engines.harmonic import HarmonicReading
from facelight.engines.protocol import Engine
from facelight.lighting.checks import check_names

DEFAULT_ENGINE = "harmonic"
_ENGINES: dict[str, Engine] = {"harmonic": HarmonicReading}


def engine_named(name: str | None) -> Engine:
    name = DEFAULT_ENGINE if name is None else name
    check_names([name], _ENGINES, "engine")
    return _ENGINES[name]
