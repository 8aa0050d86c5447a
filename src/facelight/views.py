"""What the analysis found, as pictures of the photo's size."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels, scale
from facelight.engines.protocol import Reading
from facelight.face.geometry import Surface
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
        on_head = reading.canvas.blend(on_head, on_body)
        for tile in matte.box.tiles(2**18, 2**10):
            values = scale(reading.canvas.sample(on_head, on_body, tile), matte.over(tile))
            codes = cv2.convertScaleAbs(values.clip(0, 1), alpha=255)
            codes = codes if codes.ndim == 3 else cv2.merge([codes] * 3)
            picture[tile.inside()] = cv2.add(picture[tile.inside()], codes)
    return picture


def _shading(person: Person, reading: Reading) -> list[Floats]:
    """E_old: the photo over what even light would make of it."""
    even, crop = reading.maps([], 1.0), reading.canvas.crop + np.float32(1e-4)
    shadings = crop / (crop * even.gain + even.add + 1e-9), 1 / (even.body_gain + 1e-9)
    return [linear_to_srgb((shading / _WHITE_SHADING).clip(0, 1)) for shading in shadings]


def _of_shape(shown: Callable[[Surface], Floats]) -> Callable[[Person, Reading], list[Floats]]:
    return lambda person, reading: [
        reading.canvas.head.take(shown(reading.head), reading.head.frame),
        shown(person.body),
    ]


_MAPS: dict[str, Callable[[Person, Reading], list[Floats]]] = {
    "normals": _of_shape(lambda part: 0.5 + 0.5 * part.normals),
    "depth": _of_shape(lambda part: part.depth / _WHITE_DEPTH_CM),
    "matte": _of_shape(lambda part: np.ones_like(part.depth)),
    "shading": _shading,
}
