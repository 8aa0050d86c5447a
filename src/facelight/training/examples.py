"""Examples for the fast network: a photo under mixed light, and what each answer should be."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from facelight.arrays import Floats, blur, log_uniform, scale, smoothstep
from facelight.engines import sight
from facelight.errors import ReadError
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import LUMINANCE, luminance
from facelight.renders import Scene
from facelight.training import camera
from facelight.training.camera import Camera
from facelight.training.config import Config
from facelight.training.markings import features_of, markings
from facelight.training.old_light import OldLight
from facelight.training.sightings import Library, Sighting, Studied

TARGETS = 2  # lights asked of each photo: they share the cost of reading it

_SKY_SHEEN = 0.025  # the part of an even sky that skin reflects as white
_GLOSS = (0.55, 1.5)  # times the rendered highlight
_OFF_FACE_WEIGHT = 0.2
_FEATURE_WEIGHT = 0.7  # more, on eyes, brows and mouth
_MOST_TRIES = 200
_FACE_WINDOW = (0.75, 0.62)  # shares of the rows and the columns
_STRIDE = 16  # of the network


class Example(NamedTuple):
    """Pictures are linear, and on the scale of the photo.

    planes: (15, S, S), from `sight.planes`. grid: from `sight.grid`.
    lights: (K, 5), from `sight.describe`. relit: (K, 3, S, S), of which sheen: (K, 1, S, S).
    flat: (3, S, S), under even light. shape: (4, S, S), normals and depth.
    weight: (1, S, S), how much each pixel counts. ambient: (K,), to add to each light.
    """

    planes: Tensor
    grid: Tensor
    lights: Tensor
    relit: Tensor
    sheen: Tensor
    flat: Tensor
    shape: Tensor
    weight: Tensor
    ambient: Tensor

    def about_faces(self) -> "Example":
        """A batch cut down to its faces, which costs half as much to learn from."""
        faces, size = self.planes[:, sight.GUIDES + sight.FACE], self.planes.shape[-1]
        windows = []
        for face in faces:
            window = []
            for profile, share in zip((face.sum(1), face.sum(0)), _FACE_WINDOW, strict=True):
                length = _STRIDE * math.ceil(share * size / _STRIDE)
                middle = profile.cpu() @ torch.arange(size).float() / (profile.sum().item() + 1e-6)
                start = min(max(round(middle.item() - length / 2), 0), size - length)
                window.append(slice(start, start + length))
            windows.append((..., *window))
        return Example(
            *(
                torch.stack([x[at] for x, at in zip(field, windows, strict=True)])
                if field.ndim > 3
                else field
                for field in self
            )
        )


class _View:
    """The network's crop of a scene, give or take, and perhaps mirrored."""

    def __init__(self, sighting: Sighting, size: int, span: float, rng: Generator) -> None:
        self.size, self.sign = size, int(rng.choice([-1, 1]))
        self.stretch = np.exp(rng.normal(0, 0.03, 2))
        steps = self.stretch * (self.sign, 1) * sighting.pixels_per_cm * span / size
        centre = sighting.centre + rng.normal(0, 0.3, 2) * sighting.pixels_per_cm
        self._to_scene = np.column_stack([np.diag(steps), centre - steps * (size - 1) / 2])

    def cut(self, halves: Tensor) -> Floats:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image = halves.float().numpy()
        parts = np.array_split(image, -(-image.shape[2] // 4), axis=2)
        size = (self.size, self.size)
        return cv2.merge([cv2.warpAffine(x, self._to_scene, size, flags=flags) for x in parts])

    def seen(self, light: Light) -> Light:
        return replace(light, azimuth=self.sign * light.azimuth)


class Examples(Dataset[Example]):
    """An endless series, in which example N is the same every time."""

    def __init__(self, scenes: Sequence[Scene], config: Config) -> None:
        self._scenes, self._shape, self._recipe = scenes, config.shape, config.recipe
        self._library = Library(scenes[0], config.shape.span)

    def __getitem__(self, index: int) -> Example:
        recipe, size, span = self._recipe, self._shape.size, self._shape.span
        rng = np.random.default_rng([recipe.seed, index % recipe.pairs if recipe.pairs else index])
        studied = self._pick(rng)
        sighting = studied.sightings[rng.integers(len(studied.sightings))]
        view = _View(sighting, size, span, rng)
        guide, shape, sky = (view.cut(x) for x in (sighting.guide, studied.shape, studied.sky))
        guide[..., 0] *= view.sign
        guide[..., sight.TWIN] /= view.stretch * (view.sign, 1)
        shape[..., 0] *= view.sign
        sky, matte, skin = sky[..., :3].copy(), sky[..., 3].copy(), guide[..., sight.SKIN] + 1e-6
        in_photo = _in_photo(rng, size)
        guide[..., sight.COVER] *= in_photo

        grid = sight.grid(size, span)
        points = grid.transpose(1, 2, 0).copy()
        points[..., 2] += shape[..., 3]
        marks, gloss = markings(rng, sky, points, guide)
        gloss = cv2.merge([gloss * np.float32(log_uniform(rng, *_GLOSS))] * 3)

        def dressed(lit: Floats) -> Floats:
            sheen = cv2.merge([lit[..., 3]] * 3)
            return (lit[..., :3] - sheen).clip(0, np.inf) * marks + gloss * sheen

        def under(number: int) -> Floats:
            return dressed(view.cut(studied.lit[number]))

        def level(image: Floats) -> float:
            return float(np.sqrt(np.vdot(luminance(image) ** 2, skin) / skin.sum())) + 1e-6

        sheen = np.minimum(cv2.merge([_SKY_SHEEN * matte] * 3), 0.65 * sky)
        flat = (sky - sheen) * marks
        lights = [view.seen(light) for light in studied.scene.lights]
        old = OldLight(lights, under, level, rng)
        mixed = old.usual(flat + gloss * sheen, shape[..., :3], points)
        mixed, lens, overexposure = old.with_trouble(mixed, Camera.random(rng), level(flat))

        # Exposure is relative to the photo, and white is the photo's own overall colour.
        default = under(0) + DEFAULT_AMBIENT * flat
        white = np.tensordot(skin, mixed, 2) / (np.tensordot(skin, default, 2) + 1e-6)
        white = (white / (white @ LUMINANCE + 1e-9)).astype(np.float32)
        sensed = lens.sense(mixed)
        sensed = sensed / level(sensed) + scale(camera.background(rng, size), 1 - matte)
        if lens.is_grey:
            sensed = cv2.merge([luminance(sensed)] * 3)
        photo = lens.record(lens.tone(sensed * np.float32(overexposure)), rng)
        # The tone curve stays on the albedo, where it is part of how the person looks.
        flat = lens.sense(flat * white)
        evenly = flat / level(flat) + np.float32(0.02)
        curve = lens.tone(evenly) / evenly
        curve *= level(photo) / level(lens.sense(default * white) * curve)

        choices = studied.scene.paper_lights if recipe.lights == "paper" else len(lights) - 1
        # A light from behind leaves little to see, and so little to learn.
        odds = 0.3 + smoothstep(
            -0.3, 0.3, np.array([x.direction[2] for x in lights[: choices + 1]])
        )
        numbers = rng.choice(len(odds), TARGETS, p=odds / odds.sum())
        lit = [view.cut(studied.lit[number]) for number in numbers]
        relit = np.array([lens.sense(dressed(x) * white) * curve for x in lit])
        sheens = np.array([x[..., 3] for x in lit]) * luminance(gloss * curve)
        face = smoothstep(0, 0.5, blur(guide[..., sight.FACE], 2))
        weight = smoothstep(0.96, 1, blur(matte, 0.5)) * (
            _OFF_FACE_WEIGHT + (1 - _OFF_FACE_WEIGHT) * face
        )
        weight *= 1 + _FEATURE_WEIGHT * features_of(guide)
        arrays = (
            sight.planes(photo, guide, span),
            grid,
            np.array([sight.describe(lights[number]) for number in numbers]),
            relit.transpose(0, 3, 1, 2),
            sheens[:, None],
            (flat * curve).transpose(2, 0, 1),
            shape.transpose(2, 0, 1),
            (weight * in_photo)[None],
            np.array([log_uniform(rng, 0.02, 0.2) for _ in numbers]),
        )
        return Example(*(torch.from_numpy(np.ascontiguousarray(x, np.float32)) for x in arrays))

    def _pick(self, rng: Generator) -> Studied:
        for _ in range(_MOST_TRIES):
            studied = self._library.study(self._scenes[int(rng.integers(len(self._scenes)))])
            if studied.sightings:
                return studied
        raise ReadError("no face can be found in these scenes; render them larger")


def _in_photo(rng: Generator, size: int) -> Floats:
    """(S, S), 0 where a tightly framed photo has ended."""
    inside = np.ones((size, size), np.float32)
    if rng.random() < 0.25:
        top, bottom, left, right = (size * rng.uniform(-0.2, 0.22, 4).clip(0)).astype(int)
        inside[:top] = inside[size - bottom :] = inside[:, :left] = inside[:, size - right :] = 0
    return inside
