"""Colour spaces: between a photo's own code values and linear light."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from facelight.arrays import Floats, Pixels
from facelight.errors import ReadError

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # of linear sRGB; ITU-R BT.709

# Encoding tables are fine enough for every code value to survive a round trip, even under a pure
# power curve. For 8 bits the index is a float's own top bits, and for 16 its square root.
_DROPPED_BITS = 14
_STEPS_16_BIT = 2**20 - 1

# Code points of ITU-T H.273, with which HEIC, AVIF, PNG and video tag their colours.
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
_SRGB_TRANSFERS, _SRGB_PRIMARIES, _P3_PRIMARIES = (1, 2, 6, 13, 14, 15), (1, 2, 5, 6), 12
_ICC_TAGS = re.compile(rb"cicp\0{4}(.)(.)", re.DOTALL)


def srgb_to_linear(encoded: Floats) -> Floats:
    """IEC 61966-2-1, on values in [0, 1]."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(linear: Floats) -> Floats:
    """The inverse of `srgb_to_linear`."""
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def luminance(linear: Floats) -> Floats:
    """(H, W, 3) linear sRGB -> (H, W)."""
    return cv2.transform(linear, LUMINANCE[None])


def to_8_bit(pixels: Pixels) -> Pixels:
    return pixels if pixels.dtype == np.uint8 else cv2.convertScaleAbs(pixels, alpha=1 / 257)


@dataclass(frozen=True, eq=False)
class ColorSpace:
    """A tone curve and three primaries.

    curve: linear light at evenly spaced code values, rising from 0 to 1.
    from_srgb: (3, 3), linear sRGB to this space's linear RGB.
    profile: the ICC profile that tags the photo, if any.
    """

    curve: Floats
    from_srgb: Floats
    profile: bytes | None = None

    @property
    def is_grey(self) -> bool:
        return self.profile is not None and profile_model(self.profile) == "GRAY"

    @cached_property
    def is_like_srgb(self) -> bool:
        same_curve = np.allclose(self._decode_8, SRGB._decode_8, atol=0.005)
        return same_curve and np.allclose(self.from_srgb, np.eye(3), atol=0.01)

    def decode(self, pixels: Pixels) -> Floats:
        """Code values to linear light in [0, 1], in this space's primaries."""
        return cv2.LUT(pixels, self._decode_8 if pixels.dtype == np.uint8 else self._decode_16)

    def encode(self, linear: Floats, dtype: np.typing.DTypeLike = np.uint8) -> Pixels:
        """Linear light to uint8 or uint16 code values. Clips at 0 and 1."""
        linear = linear.astype(np.float32, copy=False).clip(0, 1)
        if dtype == np.uint8:
            index = np.empty(linear.shape, np.uint16)
            np.right_shift(linear.view(np.uint32), _DROPPED_BITS, index, casting="unsafe")
            return cv2.LUT(index, self._encode_8)
        return self._encode_16.take((cv2.sqrt(linear) * _STEPS_16_BIT + 0.5).astype(np.int32))

    def own_to_srgb(self, linear: Floats) -> Floats:
        """(H, W, 3) from this space's primaries to sRGB's. Colours past its gamut go negative."""
        return linear if self.is_like_srgb else cv2.transform(linear, self._to_srgb)

    def srgb_to_own(self, linear: Floats) -> Floats:
        return linear if self.is_like_srgb else cv2.transform(linear, self.from_srgb)

    def to_linear_srgb(self, pixels: Pixels) -> Floats:
        """(H, W, 3) code values to linear sRGB; colours outside its gamut stop at 0."""
        return self.own_to_srgb(self.decode(pixels)).clip(0, np.inf)

    def to_srgb(self, pixels: Pixels) -> Pixels:
        """(H, W, 3) code values to 8-bit sRGB."""
        return to_8_bit(pixels) if self.is_like_srgb else SRGB.encode(self.to_linear_srgb(pixels))

    @cached_property
    def _to_srgb(self) -> Floats:
        return np.linalg.inv(self.from_srgb)

    @cached_property
    def _decode_8(self) -> Floats:
        return self._linear_at(np.linspace(0, 1, 2**8))

    @cached_property
    def _decode_16(self) -> Floats:
        return self._linear_at(np.linspace(0, 1, 2**16))

    @cached_property
    def _encode_8(self) -> Pixels:
        middles = (np.arange(1, 2**17, 2, dtype=np.uint32) << (_DROPPED_BITS - 1)).view(np.float32)
        return np.rint(self._codes_at(middles) * 255).astype(np.uint8)

    @cached_property
    def _encode_16(self) -> Pixels:
        squares = np.linspace(0, 1, _STEPS_16_BIT + 1) ** 2
        return np.rint(self._codes_at(squares) * 65535).astype(np.uint16)

    def _linear_at(self, codes: Floats) -> Floats:
        return np.interp(codes, np.linspace(0, 1, len(self.curve)), self.curve).astype(np.float32)

    def _codes_at(self, linear: Floats) -> Floats:
        return np.interp(linear, self.curve, np.linspace(0, 1, len(self.curve)))


SRGB = ColorSpace(srgb_to_linear(np.linspace(0, 1, 255 * 16 + 1)), np.eye(3, dtype=np.float32))


def profile_model(profile: bytes) -> str:
    """The colour model that an ICC profile describes: RGB, GRAY, CMYK (ICC.1, section 7.2.6)."""
    return profile[16:20].decode("latin-1").strip()


def check_not_hdr(transfer: int, name: object) -> None:
    if transfer in _HDR_TRANSFERS:
        raise ReadError(
            f"{name} is HDR ({_HDR_TRANSFERS[transfer]}), which facelight does not relight; "
            "export it as SDR first"
        )


def check_profile(profile: bytes | None, name: object) -> None:
    """Refuse a profile that is only a stand-in for an HDR encoding."""
    if tags := _ICC_TAGS.search(profile or b""):
        check_not_hdr(ord(tags[2]), name)


def profile_of_tags(primaries: int, transfer: int, name: object) -> bytes | None:
    """The ICC profile that says the same as a file's code points; None for sRGB."""
    check_not_hdr(transfer, name)
    if transfer not in _SRGB_TRANSFERS or primaries not in (*_SRGB_PRIMARIES, _P3_PRIMARIES):
        raise ReadError(
            f"{name} is in neither sRGB nor Display P3, and has no ICC profile; export it with one"
        )
    if primaries != _P3_PRIMARIES:
        return None
    import pyvips

    swatch = pyvips.Image.black(1, 1, bands=3).copy(interpretation="srgb")
    return swatch.icc_transform("p3", input_profile="srgb").get("icc-profile-data")


@lru_cache(maxsize=16)
def space_of(profile: bytes | None) -> ColorSpace:
    """The space of an RGB or grey ICC profile, measured by sending colours through it.

    With no profile, or one that viewers could not use either, the space is sRGB.
    """
    if not profile or profile_model(profile) not in ("RGB", "GRAY"):
        return SRGB
    import pyvips

    def measure(colors: Pixels, pcs: str, tag: bytes | None) -> Floats:
        swatches = pyvips.Image.new_from_array(colors[None].astype(np.uint8))
        swatches = swatches.copy(interpretation="srgb" if colors.ndim == 2 else "b-w")
        if tag:
            swatches.set_type(pyvips.GValue.blob_type, "icc-profile-data", tag)
        measured = swatches.icc_import(embedded=True, input_profile="srgb", pcs=pcs)
        return measured.numpy()[0].astype(float)

    is_grey = profile_model(profile) == "GRAY"
    ramp = np.arange(256) if is_grey else np.arange(256)[:, None].repeat(3, axis=1)
    # L* has the precision in the shadows that 16-bit XYZ lacks.
    lightness = measure(ramp, "lab", profile)[:, 0]
    curve = np.where(lightness > 8, ((lightness + 16) / 116) ** 3, lightness / 903.3)
    # The slight added slope keeps the curve invertible where a profile's is flat.
    curve = np.maximum.accumulate(curve) - curve[0] + np.linspace(0, 1e-3, 256)
    from_srgb = np.eye(3)
    if not is_grey:
        own, srgb = (measure(np.eye(3) * 255, "xyz", tag).T for tag in (profile, None))
        from_srgb = np.linalg.lstsq(own, srgb)[0]
        from_srgb /= from_srgb.sum(axis=1, keepdims=True)
    return ColorSpace(curve / curve[-1], from_srgb.astype(np.float32), profile)
