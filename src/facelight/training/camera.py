"""What makes a render look like a photo: a room, its light, and a camera's faults."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.random import Generator

from facelight.arrays import Floats, blur, log_uniform, smoothstep
from facelight.media.color import LUMINANCE, SRGB, luminance

_FACE_LEVEL = (0.025, 0.5)  # linear, from a dim or dark face to a bright one
_GREY_SHARE = 0.2
_JPEG_SHARE = 0.15


def cast(rng: Generator, spread: float) -> Floats:
    """(3,), a colour of light of luminance 1: mostly warm or cool, a little green or magenta."""
    color = np.exp(spread * (rng.normal() * np.array([1, 0, -1]) + 0.3 * rng.normal(size=3)))
    return (color / (color @ LUMINANCE)).astype(np.float32)


def clouds(rng: Generator, size: int, cells: float, channels: int = 1) -> Floats:
    """(S, S) or (S, S, C) smooth noise, with about unit variance."""
    columns, rows = (max(round(cells * log_uniform(rng, 0.6, 1.6)), 2) for _ in range(2))
    noise = rng.standard_normal((rows, columns, channels), np.float32)
    return cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC)


def background(rng: Generator, size: int) -> Floats:
    """(S, S, 3), patches of colour, darker or brighter than a face of level 1."""
    patches = np.sign(clouds(rng, size, log_uniform(rng, 2, 12)))[..., None] * rng.random()
    stops = 0.3 * clouds(rng, size, 3, 3) + np.float32(0.7) * patches
    return np.exp(stops) * (cast(rng, 0.3) * np.float32(log_uniform(rng, 0.03, 3)))


def outside_shadow(rng: Generator, points: Floats, direction: Floats) -> Floats:
    """(S, S), the share of a light that passes a brim, a blind or leaves outside the frame.

    points: (S, S, 3) in cm.
    """
    axes = np.linalg.qr(np.column_stack([direction, rng.normal(size=(3, 2))]))[0][:, 1:]
    across = cv2.transform(points, axes.T)
    softness, kind = log_uniform(rng, 0.05, 0.8), rng.random()
    edge: Floats
    if kind < 0.45:
        bend = 0.04 * rng.normal() * across[..., 1] ** 2
        edge = across[..., 0] + bend + rng.uniform(-5, 6)
    elif kind < 0.6:
        width = rng.uniform(0.5, 2)
        edge = width * (np.sin(across[..., 0] / width + rng.uniform(0, 6)) + 0.3)
    else:
        leaves, at = 2 * clouds(rng, 64, rng.uniform(4, 11)) + rng.uniform(-2, 2), 1.6 * across + 32
        edge = cv2.remap(leaves, at, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return smoothstep(-softness, softness, edge).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Camera:
    """mixing: (3, 3), white balance and saturation. level: how bright it makes a face.

    softness: above 0 it blurs, and below it sharpens.
    """

    mixing: Floats
    level: float
    contrast: float
    shoulder: float
    softness: float
    is_grey: bool

    @classmethod
    def random(cls, rng: Generator) -> Self:
        saturation = rng.uniform(0.85, 1.2)
        mixing = (saturation * np.eye(3) + (1 - saturation) * LUMINANCE) * cast(rng, 0.15)
        if is_grey := rng.random() < _GREY_SHARE:
            mixing = np.tile(rng.dirichlet((3, 6, 1)), (3, 1))
        is_plain = rng.random() < 0.3
        contrast, shoulder = (1, 0) if is_plain else (rng.uniform(0.85, 1.35), rng.random())
        level = log_uniform(rng, *_FACE_LEVEL) ** 0.7 * _FACE_LEVEL[1] ** 0.3
        return cls(mixing, level, contrast, shoulder, rng.uniform(-1, 0.5), is_grey)

    def sense(self, light: Floats) -> Floats:
        light = cv2.addWeighted(light, 1 - self.softness, blur(light, 0.7), self.softness, 0)
        return cv2.transform(light, self.mixing).clip(0, np.inf)

    def tone(self, sensed: Floats) -> Floats:
        """Its tone curve, from light in which the face is about 1, to a linear photo."""
        toned = self.level * cv2.pow(sensed + np.float32(1e-6), self.contrast)
        return toned / cv2.sqrt(1 + self.shoulder * toned * toned)

    def record(self, toned: Floats, rng: Generator) -> Floats:
        """With flare, noise, 8 bits and JPEG."""
        toned = toned + np.float32(self.level * 0.02 * rng.normal() * rng.random() ** 2)
        grain = rng.standard_normal((*toned.shape[:2], 1 if self.is_grey else 3), np.float32)
        spread = cv2.sqrt(luminance(toned).clip(0, 1) + np.float32(0.01))[..., None]
        codes = SRGB.encode((toned + grain * spread * log_uniform(rng, 0.0007, 0.014)).clip(0, 1))
        if rng.random() < _JPEG_SHARE:
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 98))]
            jpeg = cv2.imencode(".jpg", cv2.cvtColor(codes, cv2.COLOR_RGB2BGR), quality)[1]
            codes = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB))
        return SRGB.decode(codes)
