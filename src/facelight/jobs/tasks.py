"""What is done to each photo of a folder. A task takes and gives bytes, so it can run anywhere."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Protocol

from facelight import __version__
from facelight.engines import EngineChoice, model_digest
from facelight.lighting.look import Look
from facelight.media.files import Encoded
from facelight.media.read import Source, read
from facelight.media.write import encode
from facelight.portrait import analyze
from facelight.recognition.normalize import normalize


class Task(Protocol):
    def __call__(self, source: Encoded, outputs: Sequence[str]) -> list[bytes]:
        """The content of each output, in the format that its name asks for."""

    def digest(self) -> str:
        """The same for two tasks only if they give the same results."""


@dataclass(frozen=True)
class Relight:
    look: Look
    engine: EngineChoice
    face: Sequence[int] | None = None
    strip_metadata: bool = False

    def __call__(self, source: Encoded, outputs: Sequence[str]) -> list[bytes]:
        relit = analyze(source, **self.engine, face=self.face).relight(self.look)
        return [encode(relit.stripped() if self.strip_metadata else relit, outputs[0])]

    def digest(self) -> str:
        return _digest(asdict(self) | {"engine": model_digest(self.engine)})


@dataclass(frozen=True)
class Normalize:
    """Its second output, if it has one, is the mask of outliers."""

    cropped: bool
    method: str
    layout: str | None
    face: int | None

    def __call__(self, source: Source, outputs: Sequence[str]) -> list[bytes]:
        face = normalize(source, **asdict(self))
        masks = [encode(read(face.outliers.view("uint8") * 255), name) for name in outputs[1:]]
        return [encode(face, outputs[0]), *masks]

    def digest(self) -> str:
        return _digest(asdict(self))


def _digest(settings: dict[str, Any]) -> str:
    text = json.dumps([__version__, settings], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()
