"""The public call: a face under a canonical light."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from facelight.arrays import Floats, Indices
from facelight.lighting.checks import check_names
from facelight.media.color import SRGB, luminance
from facelight.media.photo import Photo
from facelight.media.read import Source, name_of, read
from facelight.recognition.canonical import CANONICAL_LIGHTS, EstimatedLight
from facelight.recognition.crops import Crop, crop_of
from facelight.recognition.filters import FILTERS

DEFAULT_METHOD = "detail"
METHODS = ("none", *CANONICAL_LIGHTS, *FILTERS)


@dataclass(frozen=True, eq=False, repr=False)
class Normalized(Photo):
    """An 8-bit sRGB crop with no metadata. Its other maps are worked out when asked for."""

    crop: Crop = field(kw_only=True)

    @classmethod
    def of(cls, crop: Crop, method: str, was_grey: bool = False) -> "Normalized":
        if method in FILTERS:
            grey = cv2.convertScaleAbs(FILTERS[method](crop).clip(0, 1), alpha=255)
            pixels = cv2.merge([grey] * 3)
        elif method in CANONICAL_LIGHTS:
            pixels = SRGB.encode(EstimatedLight(crop).relit(CANONICAL_LIGHTS[method]))
        else:
            pixels = crop.srgb
        return cls(pixels, was_grey=was_grey, crop=crop)

    @property
    def outliers(self) -> Indices:
        """(H, W) bool: pixels too dark or too bright to be relit."""
        return self._light.outliers

    @property
    def albedo(self) -> Floats:
        """(H, W, 3), linear."""
        return self._light.albedo

    @property
    def harmonic_images(self) -> Floats:
        """(9, H, W): the albedo's luminance times A_l Y_lm(normal)."""
        return np.moveaxis(self.crop.shape.basis, -1, 0) * luminance(self.albedo)

    @cached_property
    def _light(self) -> EstimatedLight:
        return EstimatedLight(self.crop)


def normalize(
    source: Source,
    *,
    cropped: bool = False,
    method: str = DEFAULT_METHOD,
    layout: str | None = None,
    face: int | None = None,
) -> Normalized:
    """A face with its lighting taken out, for recognition.

    source: a path, a PIL image or an RGB array.
    cropped: the source is an aligned crop, and the result has its size. Otherwise the largest
        face, or number `face` from the left, is found and aligned.
    method: `detail`; the paper's `uniform` or `frontal`, which still look like photos; `none`;
        or a baseline: `tan-triggs`, `weberfaces`, `gradientfaces`.
    layout: `tight` (168 x 192) or `arcface` (112 x 112, and the default for a square crop).
    """
    check_names([method], METHODS, "method")
    photo = read(source)
    crop = crop_of(photo, cropped, layout, face, name_of(source))
    return Normalized.of(crop, method, photo.was_grey)
