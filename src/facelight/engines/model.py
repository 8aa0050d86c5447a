"""An exported network as an engine. It answers with pixels, which become a gain map here."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facelight.arrays import Floats, blur, mix, scale, smoothstep, spread
from facelight.engines.harmonic import HarmonicReading
from facelight.engines.protocol import Maps
from facelight.errors import ReadError
from facelight.face.geometry import head_box
from facelight.face.person import Person
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE, SRGB, luminance, srgb_to_linear
from facelight.media.files import PathLike, reading
from facelight.media.frames import Frame
from facelight.threads import free_cores

MODEL_VERSION = 1
METADATA_KEY = "facelight"

_ASKED_INTENSITY = 0.8  # within the trained range, and too dim to clip
_RATIO_BLUR_CM = 0.45  # finer than this, the photo's detail is better than the network's
_BLACK = 0.06  # of the face's mean; light is added to what is darker, since no gain would show it
_FADE_SHARE = 0.1  # of the network's view, over which it gives way to the harmonic engine
_LEAST_FORWARD = 0.2  # the paper's volume holds no light whose direction has a smaller z


def onnx_session(model: bytes) -> Any:
    # ONNX Runtime reports its use to Microsoft unless it is told not to before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = free_cores(), 4
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Model:
    """image: (1, 3, S, S), sRGB in [0, 1] and black off the person. light: (1, 7), the paper's."""

    def __init__(self, path: PathLike) -> None:
        with reading(path):
            data = Path(path).read_bytes()
        try:
            self._session = onnx_session(data)
            facts = json.loads(self._session.get_modelmeta().custom_metadata_map[METADATA_KEY])
            if facts["version"] == MODEL_VERSION:
                self.size: int = facts["config"]["size"]
                self.span: float = facts["config"]["span"]
                self.knows_all_sides: bool = facts["config"]["lights"] == "all"
        except Exception as error:  # ONNX Runtime's own share no other base
            raise ReadError(
                f"{path} is not a model from facelight export, or is damaged"
            ) from error
        if facts["version"] != MODEL_VERSION:
            raise ReadError(f"{path} has version {facts['version']}; this reads {MODEL_VERSION}")

    def __call__(self, person: Person) -> "ModelReading":
        return ModelReading(self, person)

    def relit(self, image: Floats, light: Light) -> Floats:
        """(S, S), the linear luminance under a white light of intensity 1 from there."""
        # The network has seen no light outside the paper's volume, a cube of a metre each way.
        metres = min(light.distance, 1 / np.abs(light.direction).max())
        asked = replace(light, color="white", intensity=_ASKED_INTENSITY, distance=max(metres, 0.4))
        inputs = {"image": image, "light": np.array([asked.to_paper()], np.float32)}
        (relit,) = self._session.run(None, inputs)
        return luminance(cv2.merge(list(srgb_to_linear(relit[0])))) / _ASKED_INTENSITY


def load_model(path: PathLike) -> Model:
    """Kept between calls for as long as the file does not change."""
    with reading(path):
        stat = Path(path).stat()
    return _load(Path(path), stat.st_ino, stat.st_mtime_ns)


@lru_cache(maxsize=2)
def _load(path: Path, *_version: int) -> Model:
    return Model(path)


class ModelReading:
    """The network shades what it sees. The harmonic engine gives ambient light, and the rest."""

    def __init__(self, model: Model, person: Person) -> None:
        self._model, self._harmonic = model, HarmonicReading(person)
        self.light = self._harmonic.light
        pose, silhouette = person.head.pose, person.silhouette
        box = head_box(pose, model.span)
        self._head = head = person.head.frame
        self._frame = frame = Frame.over(box, (model.size, model.size))
        self._seen = head.fade(box, _FADE_SHARE * box.width)

        cover = head.take(silhouette.cover, silhouette.frame, outside=0)
        narrow = max(0.4 * frame.step / head.step, 0.3)
        crop = frame.take(blur(scale(person.crop, cover), narrow), head, outside=0)
        self._image = (SRGB.encode(crop) / np.float32(255)).transpose(2, 0, 1)[None].copy()
        self._cover = frame.take(cover, head, outside=0)

        tone = np.array(cv2.mean(person.crop, (person.fitted.cover > 0).view(np.uint8))[:3]) + 1e-5
        self._sigma = _RATIO_BLUR_CM * model.size / model.span
        self._before = blur(luminance(crop), self._sigma) + np.float32(_BLACK * tone @ LUMINANCE)
        inside = smoothstep(0.6, 1, blur(person.fitted.cover, 0.7 * person.head.pixels_per_cm))
        self._fill = cv2.transform(inside, _BLACK * tone[:, None])

    def maps(self, lights: Sequence[Light], ambient: float) -> Maps:
        even = self._harmonic.maps([], ambient)
        gain, add, body_gain = even.gain, even.add, even.body_gain
        for light in lights:
            plain = self._harmonic.maps([light], 0)
            lit, filled = plain.gain, plain.add
            if share := self._share(light):
                new = cv2.transform(self._ratio(light), light.linear_rgb[:, None])
                lit = mix(lit, new, share * self._seen)
                filled = mix(filled, new * self._fill, share * self._seen)
            gain, add, body_gain = gain + lit, add + filled, body_gain + plain.body_gain
        return Maps(gain, add, body_gain)

    def _ratio(self, light: Light) -> Floats:
        """(H, W) on the head frame: the network's picture over the photo."""
        after = blur(self._model.relit(self._image, light) * self._cover, self._sigma)
        return self._head.take(spread(after / self._before, self._cover, 0.5), self._frame)

    def _share(self, light: Light) -> float:
        """How much of a light the network answers: none of one from behind, unless it saw such."""
        forward = light.direction[2] + self._model.knows_all_sides * 2
        return float(smoothstep(0, _LEAST_FORWARD, forward))
