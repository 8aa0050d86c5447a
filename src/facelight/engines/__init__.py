"""Engines: each looks at a person once, then answers any light with maps."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import TypedDict

from facelight.engines.harmonic import HarmonicReading
from facelight.engines.neural import NeuralEngine
from facelight.engines.pixels import PixelEngine
from facelight.engines.protocol import Engine
from facelight.engines.runtime import DEVICES, open_model
from facelight.errors import SettingError
from facelight.lighting.checks import check_names
from facelight.media.files import PathLike, reading

ENGINES = ("neural", "harmonic")

_SHIPPED = Path(__file__).with_name("neural.onnx")


class EngineChoice(TypedDict):
    engine: str | None
    model: PathLike | None
    device: str


def choose_engine(engine: str | None, model: PathLike | None, device: str) -> Engine:
    """A model is kept between calls for as long as its file does not change."""
    if model is not None and engine is not None:
        raise SettingError("give an engine or a model, not both")
    check_names([] if engine is None else [engine], ENGINES, "engine")
    check_names([device], DEVICES, "device")
    if engine == "harmonic":
        return lambda person, _: HarmonicReading(person)
    path = _SHIPPED if model is None else Path(model)
    with reading(path):
        stat = path.stat()
    return _load(path, device, stat.st_ino, stat.st_mtime_ns)


@lru_cache(maxsize=3)
def _load(path: Path, device: str, *_version: int) -> Engine:
    with reading(path):
        config, graphs = open_model(path.read_bytes(), path, device)
    if len(graphs) == 1:
        return PixelEngine(graphs[0], config["size"], config["span"], config["lights"] == "all")
    return NeuralEngine(graphs[0], graphs[1], config["size"], config["span"])


def model_digest(choice: EngineChoice) -> str:
    """The same for two choices only if they relight alike."""
    choose_engine(**choice)
    if choice["engine"] == "harmonic":
        return "harmonic"
    with reading(path := Path(choice["model"] or _SHIPPED)):
        return hashlib.sha256(path.read_bytes()).hexdigest()
