"""Paths, PIL images and arrays, all to upright `Photo`s."""

from __future__ import annotations

import io
import os
import re
import struct
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any, BinaryIO, TypeAlias

import cv2
import numpy as np
import pyvips
from PIL import Image, ImageOps, JpegImagePlugin, PpmImagePlugin

from facelight.arrays import Pixels
from facelight.errors import ReadError
from facelight.media import metadata, tiff_tags
from facelight.media.color import (
    check_not_hdr,
    check_profile,
    profile_model,
    profile_of_tags,
    space_of,
    to_8_bit,
)
from facelight.media.files import Encoded, PathLike, name_of_file, opened, reading
from facelight.media.formats import SIGNATURE_BYTES, format_to_read, raw_error
from facelight.media.photo import MM_PER_INCH, Photo, check_size, to_codes

Source: TypeAlias = PathLike | Image.Image | Pixels | Photo | Encoded

_KEPT_FIELDS = re.compile(r"(exif|xmp|iptc|photoshop)-data|png-comment-.*|image-description")
_PNG_TAGS = re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL)
_LOSSLESS_WEBP = re.compile(rb"VP8L....\x2f", re.DOTALL)
_HEADER_BYTES = 2**16
_420 = 2  # as Pillow numbers it

# Its cache of operations would keep whole photos alive.
pyvips.cache_set_max(0)


def read(source: Source) -> Photo:
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source)
    if isinstance(source, Image.Image):
        return _from_pil(source)
    if isinstance(source, str | os.PathLike | Encoded):
        with opened(source) as file:
            return _from_file(file, name_of_file(source))
    raise ReadError(f"expected a path, a PIL image or an RGB array, got {type(source).__name__}")


def name_of(source: Source) -> str:
    """What to call an input in a message."""
    return name_of_file(source) if isinstance(source, str | os.PathLike | Encoded) else "the image"


def read_mask(source: Source, size: tuple[int, int]) -> Pixels:
    """(H, W) uint8 at `size`, 255 on the person: a cut-out's alpha, or else the grey values."""
    if isinstance(source, np.ndarray) and (source.dtype == bool or source.max(initial=0) == 1):
        source = source.astype(np.float32)
    photo = read(source)
    if photo.alpha is not None and photo.alpha.min() < photo.alpha.max():
        mask = to_8_bit(to_codes(photo.alpha))
    else:
        mask = cv2.cvtColor(to_8_bit(to_codes(photo.pixels)), cv2.COLOR_RGB2GRAY)
    (width, height), (own_width, own_height) = size, photo.size
    if abs(own_width * height / (own_height * width) - 1) > 0.01:
        raise ReadError(
            f"the mask is {own_width} x {own_height} pixels, "
            f"which is not the shape of the photo ({width} x {height})"
        )
    if not mask.any():
        raise ReadError("the mask is all black; it must be white on the person")
    return cv2.resize(mask, size)


def _from_array(array: Pixels) -> Photo:
    channels = array[..., None] if array.ndim == 2 else array
    if channels.ndim != 3 or channels.shape[2] > 4 or channels.size == 0:
        raise ReadError(f"expected an RGB array of shape (H, W, 3), got shape {array.shape}")
    check_size(array.shape[1], array.shape[0], "the array")
    if array.dtype.kind == "f":
        if not (array.min() > -1e-3 and array.max() < 1 + 1e-3):
            raise ReadError(f"expected floats from 0 to 1, got {array.min():g} to {array.max():g}")
    elif array.dtype not in (np.uint8, np.uint16):
        raise ReadError(f"expected an array of uint8, uint16 or floats, got {array.dtype}")
    return _from_channels(np.array(channels, order="C"))


def _from_channels(channels: Pixels) -> Photo:
    """(H, W, C): grey or RGB, with or without alpha."""
    count = channels.shape[2]
    alpha = np.ascontiguousarray(channels[..., -1]) if count in (2, 4) else None
    rgb = np.ascontiguousarray(channels[..., :3]) if count > 2 else channels[..., :1].repeat(3, 2)
    return Photo(rgb, alpha, was_grey=count < 3)


def _from_pil(image: Image.Image) -> Photo:
    check_size(*image.size, "the image")
    with reading("the image"):
        image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        array, kind = np.clip(np.asarray(image), 0, 65535).astype(np.uint16), "grey16"
    elif image.mode == "F":
        return _from_array(np.asarray(image))
    elif image.mode == "CMYK":
        array, kind = np.asarray(image), "cmyk"
    else:
        mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
        array = np.asarray(image.convert(mode + "A" * image.has_transparency_data))
        kind = "b-w" if mode == "L" else "srgb"
    across, down = (float(dpi) / MM_PER_INCH for dpi in image.info.get("dpi", (0, 0)))
    decoded = pyvips.Image.new_from_array(array).copy(interpretation=kind, xres=across, yres=down)
    for key, name in (
        ("icc_profile", "icc-profile-data"),
        ("exif", "exif-data"),
        ("xmp", "xmp-data"),
    ):
        if isinstance(image.info.get(key), bytes):
            decoded.set_type(pyvips.GValue.blob_type, name, image.info[key])
    return _from_vips(decoded)


def _from_file(file: BinaryIO, path: PathLike) -> Photo:
    head = file.read(_HEADER_BYTES)
    kind = format_to_read(path, head[:SIGNATURE_BYTES])
    if kind == "ppm":
        return _from_ppm(file, path)
    extras: dict[str, Any] = {}
    exif, profile = _tiff_exif(file, path) if kind == "tiff" else None, None
    if kind in ("heic", "avif"):
        from facelight.media.heif import decode_heic, open_heif

        heif, profile = open_heif(file, path)
        extras["heif_bits"] = 12 if heif.info["bit_depth"] > 10 else 10
    elif kind == "png" and (tags := _PNG_TAGS.search(head.partition(b"IDAT")[0])):
        check_not_hdr(ord(tags[2]), path)
        profile = None if b"iCCP" in head else profile_of_tags(ord(tags[1]), ord(tags[2]), path)
    elif kind == "jpeg":
        extras["was_subsampled"] = _is_420(file)
    elif kind == "webp":
        extras["was_lossless_webp"] = bool(_LOSSLESS_WEBP.search(head))
    try:
        if kind == "heic":
            image = decode_heic(heif, path)
        else:
            load = getattr(pyvips.Image, f"{'heif' if kind == 'avif' else kind}load_source")
            image = load(_for_vips(file), access="sequential", fail_on="error")
        check_size(image.width, image.height, path)
        if image.format not in ("uchar", "ushort"):
            raise ReadError(f"{path} is not 8 or 16 bits a channel; export it with 16")
        if profile:
            image = image.copy()
            image.set_type(pyvips.GValue.blob_type, "icc-profile-data", profile)
        check_profile(_field(image, "icc-profile-data"), path)
        # These two are turned as they are decoded, whatever their EXIF goes on to say.
        photo = replace(_from_vips(image, is_upright=kind in ("heic", "avif")), **extras)
    except pyvips.Error as error:
        raise ReadError(f"{path} is cut off or damaged") from error
    if kind in ("webp", "heic", "avif") and isinstance(
        own := photo.metadata.get("exif-data"), bytes
    ):
        return replace(photo, dpi=tiff_tags.dpi_of(own))
    return replace(photo, metadata={**photo.metadata, "exif-data": exif}) if exif else photo


def _for_vips(file: BinaryIO) -> Any:
    if isinstance(file, io.BytesIO):
        return pyvips.Source.new_from_memory(file.getvalue())
    os.lseek(file.fileno(), 0, os.SEEK_SET)  # which a seek within the buffer does not do
    return pyvips.Source.new_from_descriptor(file.fileno())


def _from_ppm(file: BinaryIO, path: PathLike) -> Photo:
    """PGM and PPM, in which face data sets are published. The libvips wheels lack them."""
    file.seek(0)
    try:
        image = PpmImagePlugin.PpmImageFile(file)
        check_size(*image.size, path)
        image.load()
    except (OSError, ValueError, SyntaxError) as error:
        raise ReadError(f"{path} is cut off or damaged") from error
    return _from_pil(image)


def _is_420(file: BinaryIO) -> bool:
    """libvips says so of 4:2:2 as well. A header that is damaged is left for it to report."""
    file.seek(0)
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, OSError, ValueError):
        return JpegImagePlugin.get_sampling(JpegImagePlugin.JpegImageFile(file)) == _420
    return False


def _tiff_exif(file: BinaryIO, path: PathLike) -> bytes | None:
    # Pillow warns of damage here, and libvips reports it as an error just after.
    with warnings.catch_warnings(action="ignore"):
        try:
            tags = tiff_tags.read_tags(file)
            if tiff_tags.is_camera_raw(tags):
                raise raw_error(path)
            return tiff_tags.exif_block(tags)
        except (SyntaxError, ValueError, TypeError, OverflowError, struct.error) as error:
            raise ReadError(f"{path} is cut off or damaged") from error


def _from_vips(image: Any, is_upright: bool = False) -> Photo:
    kept = filter(_KEPT_FIELDS.fullmatch, image.get_fields())
    fields = {name: metadata.current(name, image.get(name)) for name in kept}
    profile = _field(image, "icc-profile-data")
    if image.interpretation == "cmyk" and not (profile and profile_model(profile) == "CMYK"):
        # With no profile to name a press, the inks are ideal, as browsers and Pillow take them.
        white = 255 if image.format == "uchar" else 65535
        rgb = ((white - image[:3]) * (white - image[3]) / white).rint().cast(image.format)
        image, profile = rgb.bandjoin(image[4]) if image.bands > 4 else rgb, None
    elif image.interpretation == "cmyk":
        depth = 8 if image.format == "uchar" else 16
        image = image.icc_transform("srgb", embedded=True, depth=depth)
        profile = image.get("icc-profile-data")
    elif image.interpretation == "lab":
        image, profile = image.colourspace("srgb"), None
    if profile and profile_model(profile) == "GRAY" and image.bands > 2:
        profile = None
    orientation = 1 if is_upright else _field(image, "orientation") or 1
    # A file that gives no resolution reads as a pixel to the millimetre.
    dpi = image.xres * MM_PER_INCH, image.yres * MM_PER_INCH
    if orientation != 1:
        image = image.copy_memory().autorot()
    channels = image[:4].numpy() if image.bands > 4 else image.numpy()
    return replace(
        _from_channels(channels.reshape(image.height, image.width, -1)),
        space=space_of(profile),
        metadata=fields,
        dpi=(dpi[::-1] if orientation > 4 else dpi) if min(dpi) > MM_PER_INCH else None,
    )


def _field(image: Any, name: str) -> Any:
    return image.get(name) if image.get_typeof(name) else None
