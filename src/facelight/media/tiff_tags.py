"""EXIF in TIFF files, which libvips neither reads nor writes."""

import struct
import warnings
from contextlib import suppress
from typing import BinaryIO

from PIL import ExifTags, Image

INCHES = 2  # as a ResolutionUnit

_TAG = ExifTags.Base
_DESCRIPTIVE = [
    *("DocumentName", "ImageDescription", "Make", "Model", "Software", "DateTime", "Artist"),
    *("HostComputer", "Rating", "RatingPercent", "Copyright"),
    *("XPTitle", "XPComment", "XPAuthor", "XPKeywords", "XPSubject"),
]
_SENSOR_DATA = (32803, 34892)  # photometric interpretations: colour filter array, linear raw


def read_tags(file: BinaryIO) -> Image.Exif:
    """The first directory of a TIFF. Its sub-directories are read from `file` on demand."""
    file.seek(0)
    tags = Image.Exif()
    tags.bigtiff = b"+" in file.read(4)
    file.seek(0)
    tags.load_from_fp(file)
    return tags


def is_camera_raw(tags: Image.Exif) -> bool:
    """Whether this TIFF holds sensor data, or is a camera's thumbnail in front of it."""
    is_preview = tags.get(_TAG.NewSubfileType) == 1 and _TAG.SubIFDs in tags
    has_sensor_data = tags.get(_TAG.PhotometricInterpretation) in _SENSOR_DATA
    return is_preview or has_sensor_data or _TAG.DNGVersion in tags


def exif_block(tags: Image.Exif) -> bytes | None:
    """What a TIFF's tags say of the photo and not of the file's layout, as JPEG stores it."""
    block = Image.Exif()
    _copy_description(tags, block)
    return block.tobytes() if len(block) else None


def dpi_of(block: bytes) -> tuple[float, float] | None:
    """The resolution that EXIF states, for formats that have none of their own."""
    tags = Image.Exif()
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, TypeError, struct.error):
        tags.load(block)
        per_inch = 1 if tags.get(_TAG.ResolutionUnit, INCHES) == INCHES else 2.54
        across, down = (float(tags.get(t, 0)) for t in (_TAG.XResolution, _TAG.YResolution))
        if across > 0 and down > 0:
            return across * per_inch, down * per_inch
    return None


def with_exif(tiff: bytes, block: bytes) -> bytes:
    """A TIFF in strips, with the EXIF of `block` added to its tags."""
    described, tags = Image.Exif(), Image.Exif()
    described.load(block)
    tags.load(tiff)
    _copy_description(described, tags)
    # Pillow moves the strip offsets past the directory that it writes, so the old file follows.
    return tags.tobytes().removeprefix(b"Exif\0\0") + tiff


def _copy_description(source: Image.Exif, target: Image.Exif) -> None:
    for tag in (getattr(_TAG, name) for name in _DESCRIPTIVE):
        if tag in source:
            target[tag] = _as_read(source[tag])
    for directory in (ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo):
        if directory in source:
            tags = source.get_ifd(directory).items()
            target[directory] = {t: _as_read(v) for t, v in tags if t != ExifTags.IFD.Interop}


def _as_read(value: object) -> object:
    """Pillow reads text as Latin-1, and would write what is not ASCII as question marks."""
    return value.encode("latin-1") if isinstance(value, str) and not value.isascii() else value
