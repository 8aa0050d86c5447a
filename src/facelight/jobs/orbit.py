"""A light that circles a still portrait, as a clip or a GIF."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from PIL import Image

from facelight.arrays import Floats, Pixels
from facelight.errors import SettingError
from facelight.lighting.light import Light
from facelight.lighting.look import Look
from facelight.media.clips import writing_clip
from facelight.media.files import PathLike, replacing
from facelight.media.formats import suffix_of
from facelight.media.pictures import Picture
from facelight.portrait import Portrait
from facelight.proof import Proof

RATE = 25  # frames a second

_LONGEST_SIDE = {True: 640, False: 1920}  # of a GIF, and of a clip
_LEAST_ASIDE = math.sin(math.radians(40))  # a key light on the camera's axis would not move


def orbit(
    portrait: Portrait, look: Look, frames: int, output: PathLike, progress: Callable[[], object]
) -> None:
    """Once round the camera's axis, clockwise, so that the result loops."""
    if not look.lights:
        raise SettingError("this look has no light to circle the face; give a --light or a preset")
    is_gif = suffix_of(output) == ".gif"
    proof = Proof.of(portrait, _LONGEST_SIDE[is_gif])
    look = replace(look, lights=[_off_axis(look.lights[0]), *look.lights[1:]], reference=())

    def at(turn: float) -> Pixels:
        lights = [_turned(light, math.tau * turn) for light in look.lights]
        srgb = proof.relight(replace(look, lights=lights))
        return srgb[: len(srgb) // 2 * 2, : srgb.shape[1] // 2 * 2]

    def pictures() -> Iterator[Pixels]:
        for number in range(frames):
            yield at(number / frames)
            progress()

    if is_gif:
        # One palette for all the frames, or the still background would shimmer.
        samples = [at(turn) for turn in (0, 1 / 3, 2 / 3)]
        palette = Image.fromarray(np.vstack(samples)[::2, ::2]).quantize()
        first, *rest = (
            Image.fromarray(x).quantize(palette=palette, dither=Image.Dither.NONE)
            for x in pictures()
        )
        with replacing(output) as file:
            first.save(
                file, "GIF", save_all=True, append_images=rest, duration=1000 // RATE, loop=0
            )
        return
    shown = (Picture.of_rgb(x, n, Fraction(1, RATE)) for n, x in enumerate(pictures()))
    with writing_clip(output, example := next(shown), Fraction(RATE)) as writer:
        writer.write(example)
        for picture in shown:
            writer.write(picture)


def _off_axis(light: Light) -> Light:
    x, y, _ = light.direction
    return light if math.hypot(x, y) >= _LEAST_ASIDE else _aimed(light, Light(-45).direction)


def _turned(light: Light, radians: float) -> Light:
    (x, y, z), cos, sin = light.direction, math.cos(radians), math.sin(radians)
    return _aimed(light, (x * cos + y * sin, y * cos - x * sin, z))


def _aimed(light: Light, vector: Sequence[float] | Floats) -> Light:
    toward = Light.toward(vector)
    return replace(light, azimuth=toward.azimuth, elevation=toward.elevation)
