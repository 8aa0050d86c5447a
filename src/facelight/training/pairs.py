"""Training pairs, mixed from one-light renders as they are loaded."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from facelight.arrays import Floats, scale
from facelight.face.geometry import HEAD_DROP_CM, drop_cm
from facelight.lighting.light import Light
from facelight.lighting.look import DEFAULT_AMBIENT
from facelight.media.color import SRGB, luminance
from facelight.renders import WIDTH_CM, Scene
from facelight.training.config import Config

PAPER_COLORS = [(1, 1, 1), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (1, 0, 1), (0, 1, 1)]
PAPER_INTENSITIES = (0.4, 1.0)

_BRIGHTNESS, _CONTRAST = 20 / 255, (0.8, 1.2)  # the paper's jitter
_SKY = (0.01, 2.0)  # beside a key light of 1
_STOPS = (-1.5, 0.7)
_GREY_SHARE = 0.2


class Pair(NamedTuple):
    """photo, relit: (3, S, S), sRGB in [0, 1]. light: (7,). foreground: (1, S, S), 0 or 1."""

    photo: Tensor
    light: Tensor
    relit: Tensor
    foreground: Tensor


class Pairs(Dataset[Pair]):
    """An endless series, in which pair N is the same every time."""

    def __init__(self, scenes: Sequence[Scene], config: Config) -> None:
        self._scenes, self._size, self._recipe = scenes, config.shape.size, config.recipe
        self._span = config.shape.span

    def __getitem__(self, index: int) -> Pair:
        recipe = self._recipe
        rng = np.random.default_rng([recipe.seed, index % recipe.pairs if recipe.pairs else index])
        scene = self._scenes[int(rng.integers(len(self._scenes)))]
        choices = scene.paper_lights if recipe.lights == "paper" else len(scene.lights) - 1
        number = 1 + int(rng.integers(choices))
        color = PAPER_COLORS[rng.integers(len(PAPER_COLORS)) * recipe.colors]
        light = replace(
            scene.lights[number], intensity=rng.uniform(*PAPER_INTENSITIES), color=color
        )
        photo, relit = _pair(scene, number, light, rng)

        is_mirrored = rng.random() < 0.5
        view = self._view(len(photo), is_mirrored, rng)
        light = replace(light, azimuth=-light.azimuth) if is_mirrored else light

        def cut(image: Floats) -> Floats:
            # Blurred first, against aliasing where the picture shrinks.
            smooth = cv2.GaussianBlur(image, (0, 0), 0.4 * view[1, 1])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(smooth, view, (self._size, self._size), flags=flags)

        before, after = (
            torch.tensor(SRGB.encode(cut(x))).permute(2, 0, 1) / 255 for x in (photo, relit)
        )
        foreground = torch.tensor(cut(scene["matte"]) > 0.01).float()[None]
        return Pair(before, torch.tensor(light.to_paper()), after, foreground)

    def _view(self, side: int, is_mirrored: bool, rng: np.random.Generator) -> Floats:
        """(2, 3), from the pair's pixels to the scene's: the engines' crop, give or take."""
        span = side * self._span / WIDTH_CM * rng.uniform(0.92, 1.08)
        steps = np.array([-1 if is_mirrored else 1, 1]) * span / self._size
        centre = (side - 1) / 2 + 0.015 * side * rng.normal(size=2)
        centre[1] -= (HEAD_DROP_CM - drop_cm(self._span)) * side / WIDTH_CM
        return np.column_stack([np.diag(steps), centre - steps * (self._size - 1) / 2])


def _pair(
    scene: Scene, number: int, light: Light, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """In linear light: a photo under a random mixture, and the person under `light` alone."""
    sky, matte, face = scene["sky"], scene["matte"], scene["face"] + 1e-6
    frontal = scene["light_0"]

    def level(image: Floats) -> float:
        return float(np.sqrt(np.average(luminance(image) ** 2, weights=face))) + 1e-6

    def cast(spread: float) -> Floats:
        return np.exp(spread * rng.normal() * np.array([1, 0, -1])).astype(np.float32)

    in_front = [n for n, lamp in enumerate(scene.lights) if lamp.direction[2] > 0.2]
    key = frontal if rng.random() < 0.25 else scene[f"light_{rng.choice(in_front)}"]
    photo: Floats = key + sky * (cast(0.1) * np.float32(np.exp(rng.uniform(*np.log(_SKY)))))
    if rng.random() < 0.4:
        photo += scene[f"light_{rng.integers(len(scene.lights))}"] * (cast(0.2) * rng.random())
    # Exposure is relative to the photo, and white is the photo's own colour.
    default = level(frontal + DEFAULT_AMBIENT * sky)
    balance = np.diag(cast(0.12))
    if rng.random() < _GREY_SHARE:
        balance = np.tile(rng.dirichlet((3, 6, 1)), (3, 1)) * 2 ** rng.uniform(0, 1)
    photo = cv2.transform(photo, balance * (2 ** rng.uniform(*_STOPS) * default / level(photo)))

    codes = SRGB.encode(photo) / np.float32(255)
    # Less of the paper's brightness in the shadows, or black would be lifted to grey.
    codes = codes * rng.uniform(*_CONTRAST) + rng.uniform(-1, 1) * _BRIGHTNESS * (4 * codes).clip(
        0, 1
    )
    codes += scale(
        rng.standard_normal(codes.shape[:2], np.float32)[..., None].repeat(3, 2), matte
    ) * (0.012 * rng.random())
    photo = SRGB.decode(cv2.convertScaleAbs(codes.clip(0, 1), alpha=255))
    relit, reference = (
        cv2.transform(x, balance)
        for x in (scene[f"light_{number}"], frontal + DEFAULT_AMBIENT * sky)
    )
    return photo, relit * (light.linear_rgb * level(photo) / level(reference)).astype(np.float32)
