"""The light that an example's photo was taken in: a mixture of a scene's one-light renders."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from facelight.arrays import Floats, log_uniform, scale, smoothstep
from facelight.lighting.light import Light
from facelight.training.camera import Camera, cast, outside_shadow

# Shares of the photos.
_FRONTAL, _FLASH, _SHADOWED, _SECOND_LAMP, _SUNLIT = 0.2, 0.3, 0.22, 0.15, 0.12
# Beside the key light.
_OTHERS, _DARK_ROOM, _ROOM = (0.08, 2), (0.004, 0.08), (0.06, 3)
# Beside all the rest.
_LAMP, _SUN = (0.2, 1), (2, 10)
_LAMP_CAST = 0.5
_SHADE_LEVEL, _MOST_OVEREXPOSED = (0.2, 0.5), 2.2


class OldLight:
    """under: (S, S, 3), the person under the light of that number. level: of a picture's skin."""

    def __init__(
        self,
        lights: list[Light],
        under: Callable[[int], Floats],
        level: Callable[[Floats], float],
        rng: Generator,
    ) -> None:
        self.lights, self.under, self.level, self.rng = lights, under, level, rng
        odds = smoothstep(-0.15, 0.5, np.array([light.direction[2] for light in lights]))
        self.key = 0 if rng.random() < _FRONTAL else int(rng.choice(len(odds), p=odds / odds.sum()))

    def usual(self, evenly_lit: Floats, normals: Floats, points: Floats) -> Floats:
        """A key light, up to two others, and a sky and walls that differ from side to side."""
        rng, lights = self.rng, self.lights
        is_flash = rng.random() < _FLASH
        others = [
            self.under(int(rng.integers(len(lights))))
            * (cast(rng, 0.3) * np.float32(log_uniform(rng, *_OTHERS)))
            for _ in range(0 if is_flash else rng.integers(3))
        ]
        amount = log_uniform(rng, *(_DARK_ROOM if is_flash else _ROOM))
        slope = rng.normal((0, 0.3, 0.3), 0.45) + rng.normal(0, 0.08, (3, 3))
        lit = self.under(self.key) * cast(rng, 0.1)
        room = np.exp(cv2.transform(np.ascontiguousarray(normals), slope))
        room *= cast(rng, 0.2) * np.float32(amount)
        if rng.random() < _SHADOWED:
            lit = scale(lit, outside_shadow(rng, points, lights[self.key].direction))
        return sum(others, lit + evenly_lit * room)

    def with_trouble(
        self, mixed: Floats, lens: Camera, albedo: float
    ) -> tuple[Floats, Camera, float]:
        """Now and then one more light, with the camera for it and how far that overexposes."""
        rng, before = self.rng, self.level(mixed)
        if rng.random() < _SECOND_LAMP:
            # A window at one side and a bulb at the other.
            lamp = self._away_from(self.key) * cast(rng, _LAMP_CAST)
            power = before / self.level(lamp) * log_uniform(rng, *_LAMP)
            return mixed + lamp * np.float32(power), lens, 1
        if rng.random() < _SUNLIT:
            # The camera is set for the shade, and the sun bleaches the side that it grazes.
            sun = self._away_from(0) * cast(rng, 0.1)
            lens = replace(lens, level=log_uniform(rng, *_SHADE_LEVEL))
            mixed = mixed + sun * np.float32(before / albedo * log_uniform(rng, *_SUN))
            return mixed, lens, min(self.level(mixed) / before, _MOST_OVEREXPOSED)
        return mixed, lens, 1

    def _away_from(self, number: int) -> Floats:
        """Under a light that is well away from that one, and still reaches the face."""
        directions = np.array([light.direction for light in self.lights])
        apart = smoothstep(0.7, 0.2, directions @ directions[number])
        odds = apart * smoothstep(-0.6, -0.1, directions[:, 2]) + 1e-3
        return self.under(int(self.rng.choice(len(odds), p=odds / odds.sum())))
