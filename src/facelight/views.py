"""What the analysis found, as pictures of the photo's size."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, scale
from facelight.engines.protocol import Reading
from facelight.face.matte import Matte
from facelight.face.person import Person
from facelight.media.color import linear_to_srgb

VIEWS = ("normals", "depth", "matte", "albedo", "shading")

_WHITE_DEPTH_CM = 16.0
_WHITE_SHADING = 2.0


def paint(
    name: str, people: Sequence[tuple[Person, Reading, Matte]], size: tuple[int, int]
) -> Pixels:
    """(H, W, 3) uint8, black off the people. Any view but the albedo, which is a relighting."""
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    for person, reading, matte in people:
        on_head, on_body = _MAPS[name](person, reading)
        on_head = person.blend(on_head, on_body)
        for strip in matte.box.strips(2**18):
            values = scale(person.sample(on_head, on_body, strip), matte.over(strip))
            codes = cv2.convertScaleAbs(values.clip(0, 1), alpha=255)
            codes = codes if codes.ndim == 3 else cv2.merge([codes] * 3)
            picture[strip.inside()] = cv2.add(picture[strip.inside()], codes)
    return picture


def _shading(person: Person, reading: Reading) -> list[Floats]:
    """E_old: the photo over what even light would make of it."""
    even, crop = reading.maps([], 1.0), person.crop + np.float32(1e-4)
    shadings = crop / (crop * even.gain + even.add + 1e-9), 1 / (even.body_gain + 1e-9)
    return [linear_to_srgb(shading / _WHITE_SHADING) for shading in shadings]


_MAPS: dict[str, Callable[[Person, Reading], list[Floats]]] = {
    "normals": lambda p, _: [0.5 + 0.5 * part.normals for part in (p.head, p.body)],
    "depth": lambda p, _: [part.depth / _WHITE_DEPTH_CM for part in (p.head, p.body)],
    "matte": lambda p, _: [np.ones_like(part.depth) for part in (p.head, p.body)],
    "shading": _shading,
}
