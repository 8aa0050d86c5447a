"""Engines: each looks at a person once, then answers any light with maps."""

from facelight.engines.harmonic import HarmonicReading
from facelight.engines.model import load_model
from facelight.engines.protocol import Engine
from facelight.errors import SettingError
from facelight.lighting.checks import check_names
from facelight.media.files import PathLike

DEFAULT_ENGINE = "harmonic"
_ENGINES: dict[str, Engine] = {"harmonic": HarmonicReading}


def choose_engine(name: str | None, model: PathLike | None) -> Engine:
    if model is not None:
        if name is not None:
            raise SettingError("give an engine or a model, not both")
        return load_model(model)
    name = DEFAULT_ENGINE if name is None else name
    check_names([name], _ENGINES, "engine")
    return _ENGINES[name]
