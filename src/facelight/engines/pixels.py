"""A network like the paper's as an engine. It answers with pixels, which become a gain map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from facelight.arrays import Floats, blur, mix, scale, smoothstep, spread
from facelight.engines.harmonic import HarmonicReading
from facelight.engines.protocol import Maps
from facelight.engines.runtime import Graph
from facelight.face.geometry import head_box
from facelight.face.person import Person
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE, SRGB, luminance, srgb_to_linear
from facelight.media.frames import Frame, Pyramid

_ASKED_INTENSITY = 0.8  # within the trained range, and too dim to clip
_RATIO_BLUR_CM = 0.45  # finer than this, the photo's detail is better than the network's
_BLACK = 0.06  # of the face's mean; light is added to what is darker, since no gain would show it
_FADE_SHARE = 0.1  # of the network's view, over which it gives way to the harmonic engine
_LEAST_FORWARD = 0.2  # the paper's volume holds no light whose direction has a smaller z


@dataclass(frozen=True, eq=False)
class PixelEngine:
    """The graph takes a (3, S, S) sRGB image, black off the person, and the paper's 7-tuple."""

    graph: Graph
    size: int
    span: float
    knows_all_sides: bool

    def __call__(self, person: Person, photo: Pyramid) -> "PixelReading":
        return PixelReading(self, person)

    def relit(self, image: Floats, light: Light) -> Floats:
        """(S, S), the linear luminance under a white light of intensity 1 from there."""
        # The network has seen no light outside the paper's volume, a cube of a metre each way.
        metres = min(light.distance, 1 / np.abs(light.direction).max())
        asked = replace(light, color="white", intensity=_ASKED_INTENSITY, distance=max(metres, 0.4))
        (relit,) = self.graph(image=image, light=np.array(asked.to_paper(), np.float32))
        return luminance(cv2.merge(list(srgb_to_linear(relit)))) / _ASKED_INTENSITY


class PixelReading:
    """The network shades what it sees. The harmonic engine gives ambient light, and the rest."""

    def __init__(self, model: PixelEngine, person: Person) -> None:
        self._model, self._harmonic = model, HarmonicReading(person)
        self.canvas, self.head, self.light = person.canvas, person.head, self._harmonic.light
        pose, silhouette = person.head.pose, person.silhouette
        box = head_box(pose, model.span)
        self._head = head = person.head.frame
        self._frame = frame = Frame.over(box, (model.size, model.size))
        self._seen = head.fade(box, _FADE_SHARE * box.width)

        cover = head.take(silhouette.cover, silhouette.frame, outside=0)
        narrow = max(0.4 * frame.step / head.step, 0.3)
        crop = frame.take(blur(scale(person.crop, cover), narrow), head, outside=0)
        self._image = (SRGB.encode(crop) / np.float32(255)).transpose(2, 0, 1).copy()
        self._cover = frame.take(cover, head, outside=0)

        tone = np.array(cv2.mean(person.crop, (person.fitted.cover > 0).view(np.uint8))[:3]) + 1e-5
        self._sigma = _RATIO_BLUR_CM * model.size / model.span
        self._before = blur(luminance(crop), self._sigma) + np.float32(_BLACK * tone @ LUMINANCE)
        inside = smoothstep(0.6, 1, blur(person.fitted.cover, 0.7 * person.head.pixels_per_cm))
        self._fill = cv2.transform(inside, _BLACK * tone[:, None])

    def maps(self, lights: Sequence[Light], ambient: float, surround: Floats | None = None) -> Maps:
        even = self._harmonic.maps([], ambient, surround)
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
