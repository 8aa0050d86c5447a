"""Relighting to a canonical light, as Qing et al. do it (sections 2.1 to 2.3)."""

from functools import cached_property

import cv2
import numpy as np

from facelight.arrays import Floats, Indices, scale
from facelight.lighting.harmonics import UNIFORM, fit_light, harmonics
from facelight.media.color import luminance
from facelight.recognition.crops import Crop

CANONICAL_LIGHTS = {"uniform": UNIFORM, "frontal": harmonics(np.array([0.0, 0, 1]))}
SKIN_ALBEDO = 0.2  # the constant that the paper assumes; one picture cannot tell it from the light

_SAMPLES = 2000
_STIFFNESS = 0.001
_LEAST_IRRADIANCE = 0.1  # of the face's mean: the ratio image divides by no less
_DARK = 0.2  # and below this a pixel is an outlier
_DOMINANT = 3.0  # L_00 squared over the first order's energy; a bare point light fits to 0.3 to 1.5
_SATURATED = 250


class EstimatedLight:
    """light: (9,), L of eq. 3. irradiance: (H, W), E_org."""

    def __init__(self, crop: Crop) -> None:
        self._crop, basis = crop, crop.shape.basis
        step = max(round((crop.size[0] * crop.size[1] / _SAMPLES) ** 0.5), 1)
        at = np.s_[step // 2 :: step, step // 2 :: step]
        weights = (crop.shape.skin[at] * np.where(self.saturated[at], 0.05, 1)).ravel() + 1e-4
        seen = luminance(crop.linear)[at].ravel() / SKIN_ALBEDO + 1e-5
        self.light = fit_light(basis[at].reshape(-1, 9), seen, weights, _STIFFNESS)
        self.irradiance = self._irradiance(self.light)
        self._mean = float(np.average(seen, weights=weights))

    @cached_property
    def saturated(self) -> Indices:
        return cv2.inRange(self._crop.srgb, (0,) * 3, (_SATURATED - 1,) * 3) == 0

    @cached_property
    def outliers(self) -> Indices:
        """(H, W): saturated pixels, and those that the light does not reach."""
        if self.light[0] ** 2 > _DOMINANT * np.sum(self.light[1:4] ** 2):
            return self.saturated
        return self.saturated | (self.irradiance < _DARK * self._mean)

    @cached_property
    def albedo(self) -> Floats:
        """(H, W, 3): I / E_org (eq. 9)."""
        divisor = self.irradiance.clip(_LEAST_IRRADIANCE * self._mean, np.inf)
        return scale(self._crop.linear, 1 / divisor)

    def relit(self, light: Floats) -> Floats:
        """(H, W, 3): the crop times the ratio image E_can / E_org (eq. 4 and 5)."""
        return scale(self.albedo, self._irradiance(light).clip(0, np.inf))

    def _irradiance(self, light: Floats) -> Floats:
        return self._crop.shape.basis @ light.astype(np.float32)
