"""HEIC, which the libvips wheels lack, and the colour tags that it shares with AVIF."""

import io
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
import pyvips
from PIL import ExifTags, Image

from facelight.arrays import Pixels
from facelight.errors import ReadError, WriteError
from facelight.media.color import profile_of_tags
from facelight.media.photo import Photo, check_size
from facelight.media.tiff_tags import INCHES
from facelight.media.vips import to_vips

_TAG = ExifTags.Base
_FIELDS = {"exif": "exif-data", "xmp": "xmp-data"}
_ENCODING = {"quality": 72, "chroma": 420, "enc_params": {"preset": "ultrafast"}}
_LOSSLESS = -1
_FAILURES = (ValueError, EOFError, SyntaxError, RuntimeError, OSError)


def open_heif(file: BinaryIO, name: object) -> tuple[Any, bytes | None]:
    """A HEIC or AVIF, not yet decoded, and the profile that it has or that its tags stand for."""
    file.seek(0)
    try:
        heif = pillow_heif.open_heif(file, convert_hdr_to_8bit=False)
    except _FAILURES as error:
        raise ReadError(f"{name} is cut off or damaged") from error
    check_size(heif.size[0], heif.size[1], name)
    profile, tags = heif.info.get("icc_profile"), heif.info.get("nclx_profile")
    if tags and not profile:
        profile = profile_of_tags(tags["color_primaries"], tags["transfer_characteristics"], name)
    return heif, profile


def decode_heic(heif: Any, name: object) -> Any:
    """An upright libvips image, with its metadata."""
    try:
        pixels = np.asarray(heif)
    except _FAILURES as error:
        raise ReadError(f"{name} is cut off or damaged") from error
    image = to_vips(pixels)
    if heif.premultiplied_alpha:
        image = image.unpremultiply().cast(image.format)
    for key, field in _FIELDS.items():
        if heif.info.get(key):
            image.set_type(pyvips.GValue.blob_type, field, heif.info[key])
    return image


def encode_heic(channels: Pixels, photo: Photo, profile: bytes | None) -> bytes:
    """channels: (H, W, C), grey or RGB, with or without alpha."""
    rows, columns, count = channels.shape
    mode = ["L", "LA", "RGB", "RGBA"][count - 1] + ";16" * (channels.itemsize == 2)
    exif = Image.Exif()
    if isinstance(block := photo.metadata.get("exif-data"), bytes):
        exif.load(block)  # which leaves its thumbnail behind
        exif.pop(_TAG.Orientation, None)
    if photo.dpi:
        exif[_TAG.XResolution], exif[_TAG.YResolution] = photo.dpi
        exif[_TAG.ResolutionUnit] = INCHES
    given = {
        "icc_profile": profile,
        "exif": exif.tobytes() if len(exif) else None,
        "xmp": photo.metadata.get("xmp-data"),
    }
    settings = _ENCODING | {key: value for key, value in given.items() if value}
    if photo.is_transparent:
        settings["quality"] = _LOSSLESS  # or its alpha would change
    file = io.BytesIO()
    try:
        pillow_heif.encode(
            mode, (columns, rows), channels.tobytes(), file, bit_depth=photo.heif_bits, **settings
        )
    except _FAILURES as error:
        raise WriteError(f"HEIC cannot hold it: {error}") from error
    return file.getvalue()
