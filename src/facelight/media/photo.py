"""A photo in memory: upright pixels, with everything else that its file held."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels
from facelight.errors import TooLargeError
from facelight.media.color import SRGB, ColorSpace, to_8_bit
from facelight.media.files import PathLike, write_atomically

MAX_PIXELS = 250_000_000
MM_PER_INCH = 25.4


def check_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXELS:
        raise TooLargeError(
            f"{name} is {width} x {height} pixels ({width * height / 1e6:.0f} MP); "
            f"the limit is {MAX_PIXELS // 10**6} MP"
        )


def to_codes(values: Floats) -> Pixels:
    """Floats in [0, 1] as 16-bit code values; integers as they are."""
    if values.dtype.kind != "f":
        return values
    values = values.astype(np.float32, copy=False)
    return cv2.addWeighted(values, 65535, values, 0, 0, dtype=cv2.CV_16U).reshape(values.shape)


@dataclass(frozen=True, eq=False, repr=False)
class Photo:
    """An image and its colour space, alpha and metadata. `np.asarray(photo)` gives its pixels.

    pixels: (H, W, 3) RGB code values in `space`: uint8, uint16, or floats in [0, 1].
    alpha: (H, W) of the same dtype, not premultiplied.
    metadata: EXIF, XMP, IPTC and text, under libvips' field names.
    was_grey: the source had one channel, and so will the saved file if it has no colour.
    was_subsampled: the source was a JPEG with colour at half size, as a saved JPEG will be.
    heif_bits: the depth of a HEIC or AVIF written from more than 8 bits.
    """

    pixels: Pixels
    alpha: Pixels | None = None
    space: ColorSpace = SRGB
    metadata: Mapping[str, bytes | str] = field(default_factory=dict)
    dpi: tuple[float, float] | None = None
    was_grey: bool = False
    was_lossless_webp: bool = False
    heif_bits: int = 10
    was_subsampled: bool = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def is_transparent(self) -> bool:
        return self.alpha is not None and to_8_bit(to_codes(self.alpha)).min() < 255

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return np.array(self.pixels, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<Photo {self.size[0]}x{self.size[1]} {self.pixels.dtype}>"

    def stripped(self) -> Self:
        """Without its EXIF, XMP, IPTC and text. The profile stays, or the colours would change."""
        return replace(self, metadata={})

    def save(self, path: PathLike) -> None:
        """Write the format that the suffix names. An existing file is replaced, atomically."""
        from facelight.media.write import encode

        write_atomically(path, encode(self, path))
