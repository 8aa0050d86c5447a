"""A photo's own light, as one key light over an even fill, in numbers and in words."""

import math
from dataclasses import dataclass, field
from functools import cache, cached_property

import numpy as np

from facelight.arrays import Floats
from facelight.lighting.harmonics import fit_light, harmonic_basis
from facelight.lighting.light import Light
from facelight.media.color import LUMINANCE

_CHEEK = math.radians(50)  # how far the side of a face turns from the camera
_KEY_SAMPLES = 150
_EVEN_RATIO = 1.6  # below this ratio, a direction means little


@dataclass(frozen=True)
class LightEstimate:
    """key and ambient are on the scale of `relight`; harmonics are the nine L_lm of luminance.

    The key's colour, size and distance are not estimated.
    colors: (9, 3), harmonics for red, green and blue.
    extremes: the light on the skin's darkest sixth, and on its brightest.
    """

    key: Light
    ambient: float
    harmonics: tuple[float, ...]
    colors: Floats = field(compare=False, repr=False)
    extremes: tuple[float, float]

    @property
    def ratio(self) -> float:
        """The lighting ratio: the bright side of a face that looks at the camera to the dark."""
        off_axis = math.acos(self.key.direction[2])
        bright, dark = (
            self.ambient + self.key.intensity * max(math.cos(angle), 0)
            for angle in (max(off_axis - _CHEEK, 0), off_axis + _CHEEK)
        )
        return min(max(bright / max(dark, 1e-6), 1.0), 99.0)

    def __str__(self) -> str:
        if self.ratio < _EVEN_RATIO:
            return "even or frontal light, with no clear direction"
        azimuth, elevation = self.key.azimuth, self.key.elevation
        side = "left" if azimuth < 0 else "right"
        place = "front" if abs(azimuth) < 15 else f"front {side}" if abs(azimuth) < 60 else side
        height = "below" if elevation < -15 else "above" if elevation > 15 else "at eye level"
        contrast = "low" if self.ratio < 3 else "moderate" if self.ratio < 8 else "high"
        origin = "overhead" if elevation > 65 else f"the {place}, {height}"
        return f"light from {origin}, with {contrast} contrast"


@dataclass(frozen=True, eq=False)
class Shading:
    """The light that falls on N points of skin. normals, light: (N, 3). weights: (N,)."""

    normals: Floats
    light: Floats
    weights: Floats

    @cached_property
    def colors(self) -> Floats:
        """(9, 3) harmonics."""
        fitted = fit_light(harmonic_basis(self.normals), self.light, self.weights)
        return fitted.astype(np.float32)

    @property
    def brightness(self) -> Floats:
        """(9,) harmonics."""
        return self.colors @ LUMINANCE

    def estimate(self, brightness: Floats | None = None) -> LightEstimate:
        """brightness: harmonics to report in place of the plain fit."""
        seen, some = self.light @ LUMINANCE, np.s_[:: max(len(self.light) // _KEY_SAMPLES, 1)]
        key, ambient = fit_key(self.normals[some], seen[some], self.weights[some])
        order = np.argsort(seen)
        below = np.cumsum(self.weights[order])
        dark, bright = np.interp(np.array([1, 5]) / 6 * below[-1], below, seen[order]).tolist()
        harmonics = self.brightness if brightness is None else brightness
        return LightEstimate(key, ambient, tuple(harmonics.tolist()), self.colors, (dark, bright))


@cache
def _candidates() -> Floats:
    """(3, K): directions about 7 degrees apart, reaching a little behind the head."""
    index = np.arange(500) + 0.5
    z, angle = 1 - 1.25 * index / len(index), index * math.pi * (3 - math.sqrt(5))
    radius = np.sqrt(1 - z * z)
    return np.array([radius * np.cos(angle), radius * np.sin(angle), z], np.float32)


def fit_key(normals: Floats, shading: Floats, weights: Floats) -> tuple[Light, float]:
    """The light and ambient that best give (N,) `shading` on (N, 3) `normals`."""
    weights = (weights / (weights.sum() + 1e-12)).astype(np.float32)
    lit = np.maximum(normals @ _candidates(), 0)
    mean_lit, mean = weights @ lit, float(weights @ shading)
    variance = weights @ (lit * lit) - mean_lit**2 + 1e-4
    covariance = (weights * (shading - mean)) @ lit
    intensity = np.clip(covariance / variance, 0, mean / (mean_lit + 1e-6))
    best = np.argmax(intensity * (2 * covariance - intensity * variance))
    key = Light.toward(_candidates()[:, best], intensity=min(float(intensity[best]), 100))
    return key, max(mean - key.intensity * float(mean_lit[best]), 0.0)
